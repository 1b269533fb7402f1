// A point tells of one span of time. It is stored as it is, one to a line: see store.ts.
import { FIGURE_NAMES, type Figure } from "../core/chart.ts";
import { sum, top } from "../core/collections.ts";
import { bytes } from "../core/units.ts";

/** All processes of one name under one owner. An empty program stands for the rest of that owner's. */
export type Use = [
  program: string,
  /** A unit, `container NAME`, `user NAME`, `kernel`, or empty. */
  owner: string,
  /** 100 is one whole CPU. */
  cpuPercent: number,
  /** What it would give back by ending: no file cache, but what is swapped out. */
  memoryBytes: number,
  readBytesPerSecond: number,
  writtenBytesPerSecond: number,
];

/** Where each measure is in a `Use`. */
export const [CPU, MEMORY, READ, WRITTEN] = [2, 3, 4, 5] as const;
export const MEASURES = [CPU, MEMORY, READ, WRITTEN] as const;
export type Measure = (typeof MEASURES)[number];

export type Culprit = [program: string, owner: string, amount: number];
export type Peak = [value: number, atMs: number, culprits?: Culprit[]];

/** As at the end of the span, and the most that was used during it. */
export type Disk = [mountPoint: string, usedBytes: number, availableBytes: number, mostUsedBytes?: number];

export interface Point {
  /** Milliseconds since the epoch. */
  readonly start: number;
  readonly end: number;
  readonly cpus: number;
  readonly memoryBytes: number;
  readonly mean: Partial<Record<Figure, number>>;
  /** Absent from a single sample, which is its own peak. */
  readonly peak?: Partial<Record<Figure, Peak>>;
  readonly disks: Disk[];
  readonly uses: Use[];
}

/** What a figure's culprits are ranked by. */
const BLAMED_ON: Partial<Record<Figure, readonly Measure[]>> = {
  cpu: [CPU],
  cpuPressure: [CPU],
  memory: [MEMORY],
  memoryPressure: [MEMORY],
  diskRead: [READ],
  diskWrite: [WRITTEN],
  ioPressure: [READ, WRITTEN],
  ioWait: [READ, WRITTEN],
};

/** One that used less than this share of the leader's is no culprit. */
const CULPRIT_SHARE = 0.15;

export const keyOf = (use: Use | Culprit): string => `${use[1]}\n${use[0]}`;

export function nameOf([program, owner]: Use | Culprit): string {
  return program && owner ? `${program} (${owner})` : program || owner;
}

export function describeAmount(figure: Figure, amount: number): string {
  const [measure] = BLAMED_ON[figure] ?? [];
  if (measure === CPU) return `${Math.round(amount)}% CPU`;
  return measure === MEMORY ? bytes(amount) : `${bytes(amount)}/s`;
}

/** Three digits, which keeps lines short. */
export const rounded = (value: number): number =>
  value >= 100 ? Math.round(value) : Math.round(value * 10) / 10;

export function culpritsOf(uses: readonly Use[], figure: Figure, howMany: number): Culprit[] {
  const [first, second] = BLAMED_ON[figure] ?? [];
  if (!first) return [];
  const amountOf = (use: Use): number => use[first] + (second ? use[second] : 0);
  const leaders = top(uses, amountOf, howMany);
  return leaders
    .filter((use) => amountOf(use) >= amountOf(leaders[0] as Use) * CULPRIT_SHARE)
    .map((use) => [use[0], use[1], amountOf(use)]);
}

export const peakValue = ({ peak, mean }: Point, figure: Figure): number | undefined =>
  peak?.[figure]?.[0] ?? mean[figure];

export function peakOf(point: Point, figure: Figure, howMany: number): Peak {
  const stored = point.peak?.[figure];
  if (stored) return stored;
  const value = point.mean[figure] ?? 0;
  const culprits = value > 0 ? culpritsOf(point.uses, figure, howMany) : [];
  return culprits.length > 0 ? [value, point.start, culprits] : [value, point.start];
}

export const spanMs = ({ start, end }: { start: number; end: number }): number => end - start;

/** Sums by owner, then by program. Two maps spare the making of a key, which counts over a year of points. */
export class Ledger extends Map<string, Map<string, Use>> {
  entry(program: string, owner: string): Use {
    let programs = this.get(owner);
    if (!programs) {
      programs = new Map();
      this.set(owner, programs);
    }
    let use = programs.get(program);
    if (!use) {
      use = [program, owner, 0, 0, 0, 0];
      programs.set(program, use);
    }
    return use;
  }

  /** Adds `share` of a use, by default under its own program. */
  add(use: Use, share = 1, program = use[0]): void {
    const total = this.entry(program, use[1]);
    total[CPU] += use[CPU] * share;
    total[MEMORY] += use[MEMORY] * share;
    total[READ] += use[READ] * share;
    total[WRITTEN] += use[WRITTEN] * share;
  }

  uses(): Use[] {
    return [...this.values()].flatMap((programs) => [...programs.values()]);
  }
}

/** Each program's mean over the points. A point that does not list it counts as nothing. */
export function meanUses(points: readonly Point[]): Use[] {
  const totalMs = sum(points, spanMs);
  const ledger = new Ledger();
  for (const point of points) for (const use of point.uses) ledger.add(use, spanMs(point) / totalMs);
  return ledger.uses();
}

/** A figure's mean over the points, and the one that has its peak. */
export function summarise(
  points: readonly Point[],
  figure: Figure,
): { mean: number; highest: Point } | undefined {
  let [total, totalMs, most] = [0, 0, -1];
  let highest: Point | undefined;
  for (const point of points) {
    const value = point.mean[figure];
    if (value === undefined) continue;
    total += value * spanMs(point);
    totalMs += spanMs(point);
    const peak = peakValue(point, figure) ?? 0;
    if (peak > most) [most, highest] = [peak, point];
  }
  return highest && { mean: rounded(total / totalMs), highest };
}

/** One point for several that follow each other. Each figure keeps its highest sample, with that one's culprits. */
export function merge(points: readonly Point[], culprits: number): Point {
  const last = points.at(-1) as Point;
  const [mean, peak]: [Point["mean"], NonNullable<Point["peak"]>] = [{}, {}];
  for (const figure of FIGURE_NAMES) {
    const summary = summarise(points, figure);
    if (!summary) continue;
    mean[figure] = summary.mean;
    if (peakValue(summary.highest, figure)) peak[figure] = peakOf(summary.highest, figure, culprits);
  }
  const disks = new Map<string, Disk>();
  for (const [mountPoint, used, available, most = used] of points.flatMap((point) => point.disks)) {
    disks.set(mountPoint, [mountPoint, used, available, Math.max(most, disks.get(mountPoint)?.[3] ?? 0)]);
  }
  const start = (points[0] as Point).start;
  return { ...last, start, mean, peak, disks: [...disks.values()], uses: meanUses(points) };
}
