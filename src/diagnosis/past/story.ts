// The episodes of a span, each with who caused it and what the logs say of that time.
import { type ChartMark, FIGURES, type Figure } from "../../core/chart.ts";
import { groupBy, top } from "../../core/collections.ts";
import { HISTORY_LIMITS } from "../../core/limits/history.ts";
import { bytes, count, duration, localTime, MINUTE_MS, SECOND_MS } from "../../core/units.ts";
import { type Episode, findEpisodes, levelsOf } from "../../history/episodes.ts";
import { readHistory } from "../../history/history.ts";
import { type Culprit, describeAmount, nameOf, type Point } from "../../history/point.ts";
import type { Host } from "../../host/host.ts";
import { type About, relevance } from "../about.ts";
import type { EndedJob } from "./events.ts";
import { figuresAsked } from "./topics.ts";

export interface Told {
  start: string;
  /** Absent if only the moment of its peak is still known. */
  seconds?: number | undefined;
  isOngoing: boolean;
  rises: { figure: Figure; peak: number; usual: number }[];
  culprits: { name: string; use: string }[];
  /** Further episodes of the same figure and culprit. */
  repeats: number;
  /** What ended, failed or changed around then. */
  events: string[];
}

interface Blamed extends Episode {
  readonly blamed: Culprit[];
  readonly repeats: number;
}

/** A cause may come this long before its episode, and a failure this long after. */
const NEAR_MS = 2 * MINUTE_MS;

const leaderOf = ({ blamed }: Blamed): string | undefined => blamed[0] && (blamed[0][1] || blamed[0][0]);

function spanOf({ isBrief, peakMs, start, end }: Episode): [number, number] {
  return isBrief ? [peakMs, peakMs + 10 * SECOND_MS] : [start, end];
}

/** Whether two figures rose for one reason, as disk writes and the wait for them do. */
function isSameEvent(a: Blamed, b: Blamed): boolean {
  const [[aStart, aEnd], [bStart, bEnd]] = [spanOf(a), spanOf(b)];
  const overlapMs = Math.min(aEnd, bEnd) - Math.max(aStart, bStart);
  // Two brief peaks of one job need not fall into the same sample.
  const isOneCause =
    leaderOf(a) === leaderOf(b) && (overlapMs > 0 || (leaderOf(a) !== undefined && a.start === b.start));
  const isOneTime = overlapMs > Math.max(aEnd - aStart, bEnd - bStart) / 2;
  return a.level.figure !== b.level.figure && (isOneCause || isOneTime);
}

/** The same episode from a finer tier, if one still holds it. */
function closer(host: Host, episode: Blamed, coarseMs: number): Blamed {
  const { level, start, end, peakMs } = episode;
  const marginMs = Math.min(coarseMs, end - start);
  const points = readHistory(host, start - marginMs, end + marginMs, HISTORY_LIMITS.closerReadBytes);
  const finer = findEpisodes(points, level).find(
    (one) => one.peakMs === peakMs || (one.start <= peakMs && peakMs < one.end && !one.isBrief),
  );
  return finer ? { ...finer, blamed: finer.culprits(), repeats: episode.repeats } : episode;
}

function tell([lead, ...others]: readonly [Blamed, ...Blamed[]], lastMs: number): Told {
  const all = [lead, ...others];
  const [start, end] = spanOf(lead);
  const culprits = new Map<string, string>();
  for (const { level, blamed } of all) {
    for (const one of blamed)
      culprits.set(nameOf(one), culprits.get(nameOf(one)) ?? describeAmount(level.figure, one[2]));
  }
  return {
    start: new Date(start).toISOString(),
    seconds: lead.isBrief ? undefined : Math.round((end - start) / SECOND_MS),
    isOngoing: end >= lastMs && Date.now() - lastMs < NEAR_MS,
    rises: all.map(({ level: { figure, usual }, peak }) => ({ figure, peak, usual })),
    culprits: [...culprits].slice(0, HISTORY_LIMITS.listed).map(([name, use]) => ({ name, use })),
    repeats: lead.repeats,
    events: [],
  };
}

/** Episodes of one figure and one leading culprit, the weightiest first. Those that the question names lead. */
function kindsOf(points: readonly Point[], about: About): Blamed[][] {
  const figures = figuresAsked(about);
  const all = levelsOf(points)
    .flatMap((level) => findEpisodes(points, level))
    .map((one): Blamed => ({ ...one, blamed: one.culprits(), repeats: 0 }))
    // Of those that are much alike, the latest is known in most detail.
    .sort((a, b) => Math.round(b.weight) - Math.round(a.weight) || b.start - a.start);
  const interest = ([{ level, blamed }]: readonly [Blamed]): number =>
    1 +
    Number(figures.includes(level.figure)) +
    2 * Number(blamed.some((one) => relevance(about, nameOf(one)) > 0));
  const kinds = [...groupBy(all, (one) => `${one.level.figure} ${leaderOf(one)}`).values()];
  return top(kinds, (kind) => interest(kind as [Blamed]), kinds.length);
}

/** Takes out of `kinds` what other figures did at the time of `lead`. What recurs with it goes too. */
function takeCompanions(kinds: readonly Blamed[][], lead: Blamed, times: number): Blamed[] {
  return kinds.flatMap((kind) => {
    const index = kind.findIndex((other) => isSameEvent(lead, other));
    const companion = kind[index];
    if (companion && kind.length <= times + 1) kind.length = 0;
    else if (companion) kind.splice(index, 1);
    return companion ?? [];
  });
}

/** The weightiest episodes, in the order of time. */
export function tellEpisodes(
  host: Host,
  points: readonly Point[],
  about: About,
): { told: Told[]; total: number } {
  const kinds = kindsOf(points, about);
  const coarseMs = points.reduce((most, { peak, start, end }) => Math.max(most, peak ? end - start : 0), 0);
  const told: Told[] = [];
  for (const kind of kinds) {
    if (told.length === HISTORY_LIMITS.episodes) break;
    const [lead, ...repeats] = kind.splice(0);
    if (!lead) continue;
    const companions = takeCompanions(kinds, lead, repeats.length + 1);
    const shown = { ...(coarseMs > 0 ? closer(host, lead, coarseMs) : lead), repeats: repeats.length };
    told.push(tell([shown, ...companions], points.at(-1)?.end ?? 0));
  }
  const total = told.length + kinds.filter((kind) => kind.length > 0).length;
  return { told: told.sort((a, b) => a.start.localeCompare(b.start)), total };
}

/** The time around an episode in which an event may be its cause or effect. */
function surroundings({ start, seconds = 0 }: Told): [sinceMs: number, untilMs: number] {
  return [Date.parse(start) - NEAR_MS, Date.parse(start) + seconds * SECOND_MS + NEAR_MS];
}

/** The surroundings of episodes that are in the order of time. Those that overlap are one, so that no event is in two. */
export function spansAround(episodes: readonly Told[]): [sinceMs: number, untilMs: number][] {
  const spans: [number, number][] = [];
  for (const [sinceMs, untilMs] of episodes.map(surroundings)) {
    const last = spans.at(-1);
    if (last && sinceMs <= last[1]) last[1] = Math.max(last[1], untilMs);
    else spans.push([sinceMs, untilMs]);
  }
  return spans;
}

/** A failure comes before other events. */
export const weightOfMark = (text: string): number => (text.endsWith("failed") ? 2 : 1);

export const describeJob = ({ unit, what, timeMs }: EndedJob): string =>
  `${unit} ${what} and ended at ${localTime(timeMs)}`;

export function withEvents(episode: Told, jobs: readonly EndedJob[], marks: readonly ChartMark[]): Told {
  const [sinceMs, untilMs] = surroundings(episode);
  const isNear = ({ timeMs }: { timeMs: number }): boolean => timeMs >= sinceMs && timeMs <= untilMs;
  const ended = top(jobs.filter(isNear), ({ effort }) => effort, 2).map(
    ({ unit, what }) => `${unit} ${what} and ended`,
  );
  const texts = top(marks.filter(isNear), ({ text }) => weightOfMark(text), marks.length).map(
    ({ text }) => text,
  );
  return { ...episode, events: [...ended, ...new Set(texts)].slice(0, HISTORY_LIMITS.listed) };
}

export function describeValue(figure: Figure, value: number): string {
  const { unit } = FIGURES[figure];
  if (unit === "bytesPerSecond") return `${bytes(value)}/s`;
  return { percent: `${Math.round(value)}%`, celsius: `${Math.round(value)} °C`, number: value.toFixed(1) }[
    unit
  ];
}

/** `2027-01-02 03:00:10 for 12m: CPU up to 98% (usually 4%). By xz (backup.service) 190% CPU.` */
export function describeEpisode({ start, seconds, isOngoing, rises, culprits, repeats }: Told): string {
  const length =
    seconds === undefined ? ", briefly" : ` for ${duration(seconds)}${isOngoing ? " so far" : ""}`;
  const figures = rises.slice(0, 3).map(({ figure, peak, usual }, index) => {
    const before = index === 0 ? ` (usually ${describeValue(figure, usual)})` : "";
    return `${FIGURES[figure].label} up to ${describeValue(figure, peak)}${before}`;
  });
  const by =
    culprits.length > 0 ? ` By ${culprits.map(({ name, use }) => `${name} ${use}`).join(", ")}.` : "";
  return `${localTime(start)}${length}: ${figures.join(", ")}.${by}${repeats > 0 ? ` ${count(repeats, "other")} like it.` : ""}`;
}
