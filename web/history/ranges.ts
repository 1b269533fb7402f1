import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/units.ts";
import type { HealthAddress } from "../lib/route.ts";

export const RANGES = {
  "1h": HOUR_MS,
  "6h": 6 * HOUR_MS,
  "24h": DAY_MS,
  "7d": 7 * DAY_MS,
  "30d": 30 * DAY_MS,
  "1y": 365 * DAY_MS,
};

export type Range = keyof typeof RANGES;

export const RANGE_NAMES = Object.keys(RANGES) as Range[];

export interface Span {
  readonly range: Range;
  /** Absent if it ends now, and moves on with the clock. */
  readonly untilMs?: number;
}

/** An address may have been typed or cut short, so what makes no sense is left out. */
export function spanIn({ range = "", until = "" }: HealthAddress): Span {
  return {
    range: RANGE_NAMES.find((name) => name === range.trim().toLowerCase()) ?? "1h",
    untilMs: Date.parse(until) || undefined,
  };
}

export function addressOf({ range, untilMs }: Span, nowMs: number): HealthAddress {
  const isPast = untilMs !== undefined && untilMs < nowMs - MINUTE_MS;
  return { range, until: isPast ? `${new Date(untilMs).toISOString().slice(0, 16)}Z` : undefined };
}

/** The next shorter range, with this moment in its middle. */
export function zoomedIn(range: Range, atMs: number): Span | undefined {
  const shorter = RANGE_NAMES[RANGE_NAMES.indexOf(range) - 1];
  return shorter && { range: shorter, untilMs: atMs + RANGES[shorter] / 2 };
}

export interface Tick {
  readonly timeMs: number;
  readonly label: string;
}

const STRIDES = [
  { unit: "minute", unitMs: MINUTE_MS, counts: [5, 10, 15, 30] },
  { unit: "hour", unitMs: HOUR_MS, counts: [1, 2, 3, 6, 12] },
  { unit: "day", unitMs: DAY_MS, counts: [1, 2, 4, 7, 14] },
  { unit: "month", unitMs: 30 * DAY_MS, counts: [1, 2, 3, 6] },
].flatMap(({ counts, ...stride }) => counts.map((count) => ({ ...stride, count })));

function labelOf(date: Date, unit: string): string {
  if (unit === "month")
    return date.toLocaleString(undefined, date.getMonth() === 0 ? { year: "numeric" } : { month: "short" });
  if (unit === "day" || date.getHours() + date.getMinutes() === 0)
    return date.toLocaleString(undefined, { day: "numeric", month: "short" });
  return date.toLocaleString(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/** Round moments on the browser's clock, no more than about `most`. */
export function ticksOf(sinceMs: number, untilMs: number, most: number): Tick[] {
  const fitting = STRIDES.find(({ unitMs, count }) => unitMs * count * most >= untilMs - sinceMs);
  const { unit, count } = fitting ?? { unit: "month", count: 12 };
  const since = new Date(sinceMs);
  const [year, month, day] = [since.getFullYear(), since.getMonth(), since.getDate()];
  // Counted on the calendar, since days and months differ in length.
  const nth = (steps: number): Date => {
    if (unit === "month") return new Date(year, steps);
    if (unit === "day") return new Date(year, month, day + steps);
    return new Date(year, month, day, 0, unit === "hour" ? 60 * steps : steps);
  };
  const ticks = new Map<number, Tick>();
  for (let steps = 0; nth(steps).getTime() < untilMs; steps += count) {
    const timeMs = nth(steps).getTime();
    if (timeMs > sinceMs) ticks.set(timeMs, { timeMs, label: labelOf(nth(steps), unit) });
  }
  return [...ticks.values()];
}
