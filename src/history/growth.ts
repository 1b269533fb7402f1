// What grows steadily. Growth is judged by the troughs, so that a sawtooth or one large step is none.
import { sum } from "../core/collections.ts";
import { DAY_MS, HOUR_MS, KIB, MIB, MINUTE_MS } from "../core/units.ts";
import { keyOf, MEMORY, nameOf, type Point, peakValue } from "./point.ts";

/** The size of one thing through time. */
export interface Track {
  /** `memory` is the whole host's. */
  readonly kind: "disk" | "program" | "memory";
  /** A mount point, or a program with its owner. */
  readonly name: string;
  readonly timesMs: number[];
  readonly sizes: number[];
  /** The most within each point. */
  readonly highs: number[];
  /** What was left at the last point: of the disk, or of the host's memory. */
  roomBytes: number;
  totalBytes: number;
}

export type Tracks = Map<string, Track>;

export interface Growth extends Pick<Track, "kind" | "name" | "roomBytes" | "totalBytes"> {
  readonly key: string;
  readonly spanMs: number;
  readonly fromBytes: number;
  readonly nowBytes: number;
  readonly bytesPerHour: number;
  /** Until the room is used up at that rate. */
  readonly leftMs: number;
  /** It has been about this large before, came down again, and did no harm. */
  readonly isFamiliar: boolean;
}

const SLICES = 6;
/** What each rise from slice to slice must reach, of their mean. */
const LEAST_STEP = 0.25;
/** The last two rises must be this much of the first two, or it is levelling off. */
const LEAST_LATE_SHARE = 0.65;
/** Each span that is tried is this much of the one before. */
const SHRINK = 0.75;
const LEAST_BYTES = { disk: 64 * KIB, program: 2 * MIB, memory: 64 * MIB };
/** Of its own size for a program, of the whole for the host's memory. */
const LEAST_SHARE = 0.03;
/** What took this much of the room, and a good part of the whole, has done harm. */
const HARMFUL_SHARE = 0.9;

function startTrack(tracks: Tracks, key: string, kind: Track["kind"], name: string): Track {
  const track = { kind, name, timesMs: [], sizes: [], highs: [], roomBytes: 0, totalBytes: 0 };
  tracks.set(key, track);
  return track;
}

function extend(
  track: Track,
  timeMs: number,
  size: number,
  high: number,
  roomBytes: number,
  totalBytes: number,
): void {
  track.timesMs.push(timeMs);
  track.sizes.push(size);
  track.highs.push(high);
  track.roomBytes = roomBytes;
  track.totalBytes = totalBytes;
}

/** Adds points to the tracks. A program that a point does not list is unknown there, not absent. */
export function extendTracks(tracks: Tracks, points: readonly Point[]): Tracks {
  for (const point of points) {
    const { start, end, memoryBytes } = point;
    for (const [path, used, available, most = used] of point.disks) {
      extend(
        tracks.get(path) ?? startTrack(tracks, path, "disk", path),
        end,
        used,
        most,
        available,
        used + available,
      );
    }
    // A disk is measured at the end of a point, and memory is the mean of it.
    const middleMs = (start + end) / 2;
    const inBytes = (percent = 0): number => (percent * memoryBytes) / 100;
    const usedBytes = inBytes(point.mean.memory);
    const roomBytes = memoryBytes - usedBytes;
    const host = tracks.get("memory") ?? startTrack(tracks, "memory", "memory", "Memory in use");
    extend(host, middleMs, usedBytes, inBytes(peakValue(point, "memory")), roomBytes, memoryBytes);
    for (const use of point.uses) {
      if (!use[0] || use[MEMORY] < LEAST_BYTES.program) continue;
      const key = keyOf(use);
      const track = tracks.get(key) ?? startTrack(tracks, key, "program", nameOf(use));
      extend(track, middleMs, use[MEMORY], use[MEMORY], roomBytes, memoryBytes);
    }
  }
  return tracks;
}

/** The index of the lowest size in each slice of a span, unless a slice has none. */
function troughs({ timesMs, sizes }: Track, sinceMs: number, untilMs: number): number[] | undefined {
  const lowest: number[] = new Array(SLICES).fill(-1);
  for (let index = sizes.length - 1; index >= 0 && (timesMs[index] as number) >= sinceMs; index--) {
    const share = ((timesMs[index] as number) - sinceMs) / (untilMs - sinceMs);
    const slice = Math.min(SLICES - 1, Math.floor(share * SLICES));
    const known = lowest[slice] as number;
    if (known < 0 || (sizes[index] as number) <= (sizes[known] as number)) lowest[slice] = index;
  }
  return lowest.includes(-1) ? undefined : lowest;
}

function leastGrowth({ kind, totalBytes }: Track, nowBytes: number): number {
  const share = { disk: 0, program: nowBytes * LEAST_SHARE, memory: totalBytes * LEAST_SHARE };
  return Math.max(LEAST_BYTES[kind], share[kind]);
}

/** Memory runs out at the day's peak, so a leak has only the room that was left at the fullest of late. */
function roomFor(track: Track, host: Track | undefined, sinceMs: number): number {
  if (track.kind === "disk" || !host) return track.roomBytes;
  const first = host.timesMs.findLastIndex((timeMs) => timeMs < sinceMs) + 1;
  return host.highs
    .slice(first)
    .reduce((room, high) => Math.min(room, Math.max(0, host.totalBytes - high)), track.roomBytes);
}

function growthOver(tracks: Tracks, key: string, sinceMs: number, untilMs: number): Growth | undefined {
  const track = tracks.get(key) as Track;
  const { kind, name, timesMs, sizes, highs, roomBytes, totalBytes } = track;
  const lows = troughs(track, sinceMs, untilMs);
  if (!lows) return undefined;
  const floors = lows.map((index) => sizes[index] as number);
  const [first, last] = [lows[0] as number, lows.at(-1) as number];
  const [fromBytes, nowBytes] = [floors[0] as number, sizes.at(-1) as number];
  const rise = (floors.at(-1) as number) - fromBytes;
  const steps = floors
    .slice(1)
    .map((floor, index) => ((floor - (floors[index] as number)) * (SLICES - 1)) / rise);
  // The troughs lie early in their slices, so they would not yet show that it has stopped.
  const lateRise = ((nowBytes - (floors.at(-1) as number)) * (SLICES - 1)) / rise;
  const hasStopped =
    untilMs - (timesMs[last] as number) > (untilMs - sinceMs) / SLICES / 2 && lateRise < LEAST_STEP;
  const [early, late] = [sum(steps.slice(0, 2), Number), sum(steps.slice(-2), Number)];
  const isSteady = steps.every((step) => step >= LEAST_STEP) && late >= early * LEAST_LATE_SHARE;
  if (rise < leastGrowth(track, nowBytes) || !isSteady || hasStopped) return undefined;

  const bytesPerMs = rise / ((timesMs[last] as number) - (timesMs[first] as number));
  const earlierHigh = highs.slice(0, first).reduce((most, high) => Math.max(most, high), 0);
  const didHarm = earlierHigh >= Math.max((nowBytes + roomBytes) * HARMFUL_SHARE, totalBytes / 4);
  return {
    key,
    kind,
    name,
    roomBytes,
    totalBytes,
    spanMs: untilMs - sinceMs,
    fromBytes,
    nowBytes,
    bytesPerHour: bytesPerMs * HOUR_MS,
    leftMs: roomFor(track, tracks.get("memory"), Math.max(sinceMs, untilMs - DAY_MS)) / bytesPerMs,
    isFamiliar: nowBytes <= earlierHigh * 1.05 && !didHarm,
  };
}

/** Whether programs account for most of a rise in the host's memory. Each of them is then judged on its own. */
function isOfPrograms({ spanMs, fromBytes, nowBytes }: Growth, tracks: Tracks, untilMs: number): boolean {
  const rise = sum(tracks.values(), ({ kind, timesMs, sizes }) => {
    const first = timesMs.findIndex((timeMs) => timeMs >= untilMs - spanMs);
    return kind === "program" && first >= 0
      ? Math.max(0, (sizes.at(-1) as number) - (sizes[first] as number))
      : 0;
  });
  return rise >= (nowBytes - fromBytes) / 2;
}

/** For each track, the longest span up to `untilMs` over which it grew steadily and `accept` holds. Soonest out first. */
export function findGrowth(tracks: Tracks, untilMs: number, accept = (_: Growth): boolean => true): Growth[] {
  const found: Growth[] = [];
  for (const [key, track] of tracks) {
    const { timesMs, sizes } = track;
    const nowBytes = sizes.at(-1) as number;
    if (!sizes.some((size) => nowBytes - size >= leastGrowth(track, nowBytes))) continue;
    const shortestMs = Math.max(1, untilMs - (timesMs.at(-SLICES) ?? Number.NEGATIVE_INFINITY));
    for (let spanMs = untilMs - (timesMs[0] as number); spanMs >= shortestMs; spanMs *= SHRINK) {
      const growth = growthOver(tracks, key, untilMs - spanMs, untilMs);
      if (!growth || !accept(growth)) continue;
      found.push(growth);
      break;
    }
  }
  return found
    .filter((one) => one.kind !== "memory" || !isOfPrograms(one, tracks, untilMs))
    .sort((a, b) => a.leftMs - b.leftMs);
}

/** The longer that something has grown, the further ahead its end is believed: [watched for, ends within]. */
const HORIZONS = [
  // Longer than a weekly and a daily cycle, whose rising half looks like growth.
  [8 * DAY_MS, 21 * DAY_MS],
  [30 * HOUR_MS, 4 * DAY_MS],
  [4 * HOUR_MS, 8 * HOUR_MS],
] as const;
/** Growth of less than four hours counts if as much again would use up the room. */
const LEAST_SPAN_MS = 5 * MINUTE_MS;
/** A cache that warms up looks like a leak at first. So memory that has grown for only hours must also be short. */
const SHORT_SHARE = 0.2;

/** Whether to warn of it unasked. `pace` is the sampling interval as a share of the usual one. */
export function isThreat(
  { kind, spanMs, leftMs, roomBytes, totalBytes, isFamiliar }: Growth,
  pace = 1,
): boolean {
  if (isFamiliar || spanMs < LEAST_SPAN_MS * Math.min(1, pace)) return false;
  if (kind !== "disk" && spanMs < HORIZONS[1][0] && roomBytes > totalBytes * SHORT_SHARE) return false;
  return leftMs <= (HORIZONS.find(([watchedMs]) => spanMs >= watchedMs)?.[1] ?? spanMs);
}
