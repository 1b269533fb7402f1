// The history on disk: a folder for each tier, holding files of JSON lines named by when they begin, in
// seconds since the epoch. A file's first line is {"format":2}. Each other is a `Point` that begins with
// `start` and `end`.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { UserError, unlessMissing } from "../core/errors.ts";
import { HISTORY_LIMITS } from "../core/limits/history.ts";
import { DAY_MS, HOUR_MS, MIB, MINUTE_MS, SECOND_MS } from "../core/units.ts";
import type { Point } from "./point.ts";

export const HISTORY_FORMAT = 2;

export interface Tier {
  readonly name: string;
  /** What one point covers. Samples come as often as the setting says. */
  readonly stepMs: number;
  readonly fileMs: number;
  /** Files are dropped by count and size, never by age: a clock that jumps ahead must not erase the past. */
  readonly files: number;
  readonly maxBytes: number;
}

/** Finest first. Together they stay below 100 MB. */
export const TIERS: readonly Tier[] = [
  { name: "samples", stepMs: 0, fileMs: HOUR_MS, files: 49, maxBytes: 28 * MIB },
  { name: "5m", stepMs: 5 * MINUTE_MS, fileMs: 6 * HOUR_MS, files: 57, maxBytes: 16 * MIB },
  { name: "1h", stepMs: HOUR_MS, fileMs: 4 * DAY_MS, files: 93, maxBytes: 38 * MIB },
  { name: "1d", stepMs: DAY_MS, fileMs: 32 * DAY_MS, files: 13, maxBytes: 6 * MIB },
];

export interface Segment {
  readonly path: string;
  readonly startMs: number;
}

const tierFolder = (stateDir: string, { name }: Tier): string => join(stateDir, "history", name);

export function segmentFor(stateDir: string, tier: Tier, timeMs: number): string {
  return join(tierFolder(stateDir, tier), `${(timeMs - (timeMs % tier.fileMs)) / SECOND_MS}.jsonl`);
}

/** Oldest first. */
export function listSegments(stateDir: string, tier: Tier): Segment[] {
  const folder = tierFolder(stateDir, tier);
  return (unlessMissing(() => readdirSync(folder)) ?? [])
    .filter((name) => /^\d+\.jsonl$/.test(name))
    .map((name) => ({ path: `${folder}/${name}`, startMs: Number.parseInt(name, 10) * SECOND_MS }))
    .sort((a, b) => a.startMs - b.startMs);
}

export const sizeOf = ({ path }: Segment): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

const SPAN = /^\{"start":(\d+),"end":(\d+),/;

function parsePoint(line: string): Point | undefined {
  try {
    const point: Point = JSON.parse(line);
    const hasRows = (rows: unknown): boolean => Array.isArray(rows) && rows.every(Array.isArray);
    return point.end > point.start && point.mean && hasRows(point.disks) && hasRows(point.uses)
      ? point
      : undefined;
  } catch {
    // A crash or a full disk cut it short.
    return undefined;
  }
}

/** The points of a file that reach into a span. The others are not parsed. */
export function parseSegment(text: string, sinceMs: number, untilMs: number): Point[] {
  const format = Number(/^\{"format":(\d+)/.exec(text)?.[1] ?? HISTORY_FORMAT);
  if (format > HISTORY_FORMAT) {
    throw new UserError(
      "unavailable",
      `The history has format ${format}, which needs a newer hostlamp. Upgrade this one.`,
    );
  }
  const points: Point[] = [];
  for (const line of text.split("\n")) {
    const span = SPAN.exec(line);
    const point = span && Number(span[2]) > sinceMs && Number(span[1]) < untilMs && parsePoint(line);
    if (point) points.push(point);
  }
  return points;
}

/** A point lies in the file of its start, and may end a little after that file's time. */
function segmentsIn(stateDir: string, tier: Tier, sinceMs: number, untilMs: number): Segment[] {
  return listSegments(stateDir, tier).filter(
    ({ startMs }) => startMs < untilMs && startMs + tier.fileMs + 5 * MINUTE_MS > sinceMs,
  );
}

/** Oldest first. Where the clock was set back, points overlap. */
export function readTier(stateDir: string, tier: Tier, sinceMs: number, untilMs: number): Point[] {
  return segmentsIn(stateDir, tier, sinceMs, untilMs)
    .flatMap(({ path }) =>
      parseSegment(unlessMissing(() => readFileSync(path, "utf8")) ?? "", sinceMs, untilMs),
    )
    .sort((a, b) => a.start - b.start);
}

function estimateBytes(stateDir: string, tier: Tier, sinceMs: number, untilMs: number): number {
  let total = 0;
  for (const segment of segmentsIn(stateDir, tier, sinceMs, untilMs)) {
    const endMs = Math.min(segment.startMs + tier.fileMs, Math.max(Date.now(), segment.startMs + 1));
    const overlapMs = Math.min(endMs, untilMs) - Math.max(segment.startMs, sinceMs);
    total += (sizeOf(segment) * Math.max(0, overlapMs)) / (endMs - segment.startMs);
  }
  return total;
}

function readTiers(
  stateDir: string,
  tiers: readonly Tier[],
  sinceMs: number,
  untilMs: number,
  budgetBytes: number,
): Point[] {
  const fits = tiers.findIndex((tier) => estimateBytes(stateDir, tier, sinceMs, untilMs) <= budgetBytes);
  const chosen = fits < 0 ? tiers.length - 1 : fits;
  let points: Point[] = [];
  for (const tier of tiers.slice(0, chosen + 1).reverse()) {
    const fromMs = points.at(-1)?.end ?? sinceMs;
    if (fromMs < untilMs) points = points.concat(readTier(stateDir, tier, fromMs, untilMs));
  }
  const [firstMs, coarser] = [points[0]?.start ?? Number.POSITIVE_INFINITY, tiers.slice(chosen + 1)];
  if (firstMs <= sinceMs || coarser.length === 0) return points;
  // A tier that reaches back that far has nothing there because nothing was recorded.
  const oldestMs = listSegments(stateDir, tiers[chosen] as Tier)[0]?.startMs ?? untilMs;
  if (points.length === 0 && oldestMs <= sinceMs) return [];
  const older = readTiers(stateDir, coarser, sinceMs, Math.min(firstMs, untilMs), budgetBytes);
  return older.filter(({ end }) => end <= firstMs).concat(points);
}

/**
 * A span in as much detail as `budgetBytes` allows. What the chosen tier has dropped comes from coarser ones,
 * and what it has not yet summed up from finer ones.
 */
export function readSpan(
  stateDir: string,
  sinceMs: number,
  untilMs: number,
  budgetBytes: number = HISTORY_LIMITS.readBytes,
): Point[] {
  return readTiers(stateDir, TIERS, sinceMs, untilMs, budgetBytes);
}
