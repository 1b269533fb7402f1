// Growth up to now: from the history where there is one, and else from a short look.
import { setTimeout as sleep } from "node:timers/promises";
import { HISTORY_LIMITS } from "../../core/limits/history.ts";
import { bytes, DAY_MS, duration, HOUR_MS, KIB, SECOND_MS } from "../../core/units.ts";
import { readDisks } from "../../history/disks.ts";
import { extendTracks, type Growth, type Tracks } from "../../history/growth.ts";
import { readHistory, recordingOf } from "../../history/history.ts";
import { keyOf, MEMORY, type Point, type Use } from "../../history/point.ts";
import { createUsageMeter } from "../../history/usage.ts";
import type { Host, HostCall } from "../../host/host.ts";
import { readMachineMemory } from "../../host/memory.ts";

/** Long enough to have seen a monthly rotation. */
export const TREND_MS = 35 * DAY_MS;

/** A span, in more detail the nearer it comes to its end. */
export function readReceding(host: Host, sinceMs: number, untilMs: number): Point[] {
  let points: Point[] = [];
  for (const backMs of [4 * DAY_MS, 6 * HOUR_MS, HOUR_MS / 2, HOUR_MS / 20, 0]) {
    const [fromMs, toMs] = [points.at(-1)?.end ?? sinceMs, untilMs - backMs];
    if (toMs <= fromMs) continue;
    const more = readHistory(host, fromMs, toMs, HISTORY_LIMITS.closerReadBytes);
    points = points.concat(more.filter(({ start }) => points.length === 0 || start >= fromMs));
  }
  return points;
}

interface Distant {
  readonly tracks: Tracks;
  untilMs: number;
}

function readDistant(host: Host): Distant {
  const [sinceMs, untilMs] = [Date.now() - TREND_MS, Date.now() - HOUR_MS / 20];
  const points = readReceding(host, sinceMs, untilMs);
  return { tracks: extendTracks(new Map(), points), untilMs: points.at(-1)?.end ?? untilMs };
}

/** The checks run every minute, so a process reads only what is new to it, and now and then starts afresh. */
export function readTracks(host: Host, nowMs: number): Distant {
  const known = host.remember(readDistant, HISTORY_LIMITS.pastReuseMs);
  const points = readHistory(host, known.untilMs, nowMs).filter(({ start }) => start >= known.untilMs);
  extendTracks(known.tracks, points);
  known.untilMs = points.at(-1)?.end ?? known.untilMs;
  return known;
}

/** Samples list only the leaders, so a program that has since been restarted or has ended would seem to grow on. */
export async function stillHeld(growths: readonly Growth[], { host, signal }: HostCall): Promise<Growth[]> {
  if (growths.every(({ kind }) => kind !== "program")) return [...growths];
  const uses = recordingOf(host).latest?.uses ?? (await createUsageMeter(host).measure(1, signal));
  // Only the recorder knows containers by name.
  const isIt = (use: Use, key: string): boolean =>
    keyOf(use) === key ||
    (/^container [0-9a-f]{12}$/.test(use[1]) && key.startsWith("container ") && key.endsWith(`\n${use[0]}`));
  return growths.filter(
    ({ kind, key, fromBytes, nowBytes }) =>
      kind !== "program" || uses.some((use) => isIt(use, key) && use[MEMORY] > (fromBytes + nowBytes) / 2),
  );
}

const LEAST_LIVE_BYTES = { disk: 4 * KIB, program: 64 * KIB };
/** Of two rises, the smaller must be this much of the larger. */
const EVENNESS = 0.2;

/** What rose twice in three looks, about a second apart. Of the disks that are named, one rise is enough. */
export async function watchGrowth(
  { host, signal }: HostCall,
  named: (mountPoints: string[]) => string[],
): Promise<Growth[]> {
  const meter = createUsageMeter(host);
  const looks: Point[] = [];
  const startMs = performance.now();
  for (let index = 0; index < 3; index++) {
    await sleep(Math.max(0, startMs + index * HISTORY_LIMITS.liveStepMs - performance.now()), undefined, {
      signal,
    });
    const [end, { totalBytes, usedBytes }] = [performance.now(), readMachineMemory(host)];
    const [disks, uses] = await Promise.all([readDisks(host), meter.measure(1, signal, process.pid)]);
    const mean = { memory: (usedBytes * 100) / totalBytes };
    looks.push({ start: end, end, cpus: 1, memoryBytes: totalBytes, mean, disks, uses });
  }
  const namedDisks = named(looks[0]?.disks.map(([mountPoint]) => mountPoint) ?? []);
  const found = [...extendTracks(new Map(), looks)].flatMap(([key, track]): Growth[] => {
    const { kind, name, sizes, timesMs, roomBytes, totalBytes } = track;
    const [fromBytes = 0, between = 0, nowBytes = 0] = sizes;
    const rises = [between - fromBytes, nowBytes - between];
    if (kind === "memory" || sizes.length < looks.length || rises.some((rise) => rise < 0)) return [];
    const isEven = Math.min(...rises) >= Math.max(LEAST_LIVE_BYTES[kind], Math.max(...rises) * EVENNESS);
    if (!isEven && !(namedDisks.includes(key) && nowBytes > fromBytes)) return [];
    const spanMs = (timesMs[2] as number) - (timesMs[0] as number);
    const bytesPerMs = (nowBytes - fromBytes) / spanMs;
    const rates = { bytesPerHour: bytesPerMs * HOUR_MS, leftMs: roomBytes / bytesPerMs };
    return [
      { key, kind, name, roomBytes, totalBytes, spanMs, fromBytes, nowBytes, ...rates, isFamiliar: false },
    ];
  });
  return found.sort((a, b) => a.leftMs - b.leftMs);
}

/** `/srv grows by 1.2 GiB/h: full in 7h 10m at that rate` */
export function growthTitle({ kind, name, bytesPerHour, leftMs }: Growth): string {
  const rate = leftMs > 2 * DAY_MS ? `${bytes(bytesPerHour * 24)}/day` : `${bytes(bytesPerHour)}/h`;
  const end = leftMs > 365 * DAY_MS ? "more than a year" : duration(leftMs / SECOND_MS);
  if (kind === "disk") return `${name} grows by ${rate}: full in ${end} at that rate`;
  const subject = kind === "program" ? `The memory of ${name}` : name;
  return `${subject} grows by ${rate}: memory runs out in ${end} at that rate`;
}

export function growthFacts({
  kind,
  fromBytes,
  nowBytes,
  spanMs,
  roomBytes,
  totalBytes,
  isFamiliar,
}: Growth): string {
  const facts = [
    `from ${bytes(fromBytes)} to ${bytes(nowBytes)} in the last ${duration(spanMs / SECOND_MS)}`,
    `${bytes(roomBytes)} of ${bytes(totalBytes)} available`,
    kind === "memory" && "no program accounts for it: see tmpfs and the kernel's slab",
    isFamiliar && "it was this large before, and shrank again",
  ];
  return facts.filter(Boolean).join("; ");
}
