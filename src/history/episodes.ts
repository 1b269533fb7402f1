// An episode is a stretch of time in which a figure stood well above what is usual for the host.
import { FIGURE_NAMES, type Figure } from "../core/chart.ts";
import { sum } from "../core/collections.ts";
import { HISTORY_LIMITS } from "../core/limits/history.ts";
import { MIB, SECOND_MS } from "../core/units.ts";
import {
  type Culprit,
  culpritsOf,
  keyOf,
  MEMORY,
  meanUses,
  type Point,
  peakOf,
  peakValue,
  spanMs,
  summarise,
  type Use,
} from "./point.ts";

/** What counts as raised, for one figure of one host. */
export interface Level {
  readonly figure: Figure;
  readonly usual: number;
  readonly raised: number;
}

export interface Episode {
  readonly level: Level;
  readonly start: number;
  readonly end: number;
  readonly peak: number;
  readonly peakMs: number;
  /** It was over within one coarse point, so only the moment of its peak is known. */
  readonly isBrief: boolean;
  /** For ranking: how far above the usual, and for how long. */
  readonly weight: number;
  culprits(): Culprit[];
}

/** The least rise above the usual, and what is high however usual it is. */
type Rule = (usual: number, cpus: number) => [rise: number, high?: number];

const traffic: Rule = (usual) => [Math.max(10 * MIB, 3 * usual)];

const RULES: Partial<Record<Figure, Rule>> = {
  // Most of one CPU on a small host, a tenth of a large one.
  cpu: (_, cpus) => [Math.min(30, Math.max(10, 70 / cpus)), 85],
  memory: () => [10, 90],
  swap: () => [15],
  cpuPressure: () => [30, 60],
  memoryPressure: () => [5, 10],
  ioPressure: () => [20, 40],
  ioWait: () => [20, 40],
  steal: () => [10, 20],
  diskRead: traffic,
  diskWrite: traffic,
  networkIn: traffic,
  networkOut: traffic,
  temperature: () => [25, 85],
};

/** The usual value is the one that this share of the time lies below. Low, since a span may be mostly its spike. */
const USUAL_SHARE = 0.25;
const USUAL_PROBES = 250;
/** A dip of this many points does not end an episode. */
const DIP_POINTS = 2;
const ADJOINING_MS = 2 * SECOND_MS;

/** From values at even steps through the recorded time, since points differ in length. */
function usualOf(points: readonly Point[], figure: Figure): number | undefined {
  const stepMs = sum(points, spanMs) / USUAL_PROBES;
  const values: number[] = [];
  let aheadMs = stepMs / 2;
  for (const point of points) {
    const value = point.mean[figure];
    for (aheadMs -= spanMs(point); aheadMs < 0; aheadMs += stepMs)
      if (value !== undefined) values.push(value);
  }
  return Float64Array.from(values).sort()[Math.floor(values.length * USUAL_SHARE)];
}

export function levelsOf(points: readonly Point[]): Level[] {
  return FIGURE_NAMES.flatMap((figure) => {
    const [rule, usual] = [RULES[figure], RULES[figure] && usualOf(points, figure)];
    if (!rule || usual === undefined) return [];
    const [rise, high = Number.POSITIVE_INFINITY] = rule(usual, points.at(-1)?.cpus ?? 1);
    return { figure, usual, raised: Math.min(usual + rise, high) };
  });
}

/** Memory is blamed on who took more than before. The largest may have held the same for weeks. */
function blame(figure: Figure, run: readonly Point[], highest: Point, before: Point | undefined): Culprit[] {
  const { culprits } = HISTORY_LIMITS;
  if (figure !== "memory" && figure !== "memoryPressure") return culpritsOf(meanUses(run), figure, culprits);
  const held = new Map(before?.uses.map((use) => [keyOf(use), use[MEMORY]]));
  const largest = peakOf(highest, figure, culprits)[2] ?? [];
  // Of a coarse point, only the largest are known as they were at its peak.
  const all = [...highest.uses.map((use): Culprit => [use[0], use[1], use[MEMORY]]), ...largest];
  const sizes = new Map(all.map((one) => [keyOf(one), one]));
  const rises = [...sizes].map(([key, one]): Use => [one[0], one[1], 0, one[2] - (held.get(key) ?? 0), 0, 0]);
  const risen = culpritsOf(rises, figure, culprits).map((one) => sizes.get(keyOf(one)) as Culprit);
  return risen.length > 0 ? risen : largest;
}

function episodeOf(level: Level, points: readonly Point[], first: number, last: number): Episode {
  const { figure, usual, raised } = level;
  const run = points.slice(first, last + 1);
  const { mean, highest } = summarise(run, figure) as { mean: number; highest: Point };
  const [peak, peakMs, atPeak = []] = peakOf(highest, figure, HISTORY_LIMITS.culprits);
  const [start, end] = [(run[0] as Point).start, (run.at(-1) as Point).end];
  const isBrief = run.length === 1 && mean < raised;
  const excessSeconds = (Math.max(0, mean - usual) / Math.max(peak - usual, 1)) * ((end - start) / SECOND_MS);
  return {
    level,
    start,
    end,
    peak,
    peakMs,
    isBrief,
    weight: Math.min(3, peak / raised) * Math.log(2 + excessSeconds),
    culprits: () =>
      isBrief && figure !== "memory" ? atPeak : blame(figure, run, highest, points[first - 1]),
  };
}

/** An episode seldom begins and ends with a coarse point, so its peak also shows in the point on either side. */
function isEdge(points: readonly Point[], index: number, { figure, raised }: Level): boolean {
  const point = points[index] as Point;
  const leaderOf = (one: Point): string | undefined => peakOf(one, figure, 1)[2]?.map(keyOf)[0];
  return [points[index - 1], points[index + 1]].some(
    (other) =>
      other &&
      (other.mean[figure] ?? 0) >= raised &&
      Math.max(other.start - point.end, point.start - other.end) <= ADJOINING_MS &&
      leaderOf(other) === leaderOf(point),
  );
}

export function findEpisodes(points: readonly Point[], level: Level): Episode[] {
  const { figure, raised } = level;
  const episodes: Episode[] = [];
  let run: [first: number, last: number] | undefined;
  const close = (): void => {
    if (run) episodes.push(episodeOf(level, points, ...run));
    run = undefined;
  };
  for (let index = 0; index < points.length; index++) {
    const point = points[index] as Point;
    const followsGap = point.start - (points[index - 1]?.end ?? 0) > ADJOINING_MS;
    if (run && (followsGap || index - run[1] > (point.peak ? 1 : DIP_POINTS + 1))) close();
    if ((point.mean[figure] ?? 0) >= raised) run = [run?.[0] ?? index, index];
    else if ((peakValue(point, figure) ?? 0) >= raised && !isEdge(points, index, level))
      episodes.push(episodeOf(level, points, index, index));
  }
  close();
  return episodes;
}

export interface Gap {
  readonly start: number;
  readonly end: number;
}

/** The stretches between points in which nothing was recorded. */
export function findGaps(points: readonly Point[]): Gap[] {
  const gaps: Gap[] = [];
  let reachedMs = points[0]?.end ?? 0;
  for (const { start, end } of points) {
    if (start - reachedMs > ADJOINING_MS) gaps.push({ start: reachedMs, end: start });
    reachedMs = Math.max(reachedMs, end);
  }
  return gaps;
}
