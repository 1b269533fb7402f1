import { appendFileSync, mkdirSync, rmSync, statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { groupBy, sum, top } from "../../core/collections.ts";
import { UserError } from "../../core/errors.ts";
import { HISTORY_LIMITS } from "../../core/limits/history.ts";
import { KIB, SECOND_MS } from "../../core/units.ts";
import {
  CPU,
  keyOf,
  Ledger,
  MEASURES,
  MEMORY,
  merge,
  type Point,
  READ,
  rounded,
  type Use,
  WRITTEN,
} from "../../history/point.ts";
import {
  HISTORY_FORMAT,
  listSegments,
  readTier,
  segmentFor,
  sizeOf,
  TIERS,
  type Tier,
} from "../../history/store.ts";

export interface Writer {
  /** Takes a sample with all its programs, and sums up each coarser point that it completes. */
  add(sample: Point): void;
  /** Appends what waits. If that fails, it goes on waiting. */
  flush(): void;
  unwritten(): readonly Point[];
}

/** A gap shorter than this share of a tier's step does not end its point. */
const BRIDGED_SHARE = 1 / 12;
const LEAST_RATE = KIB;

function tidied([program, owner, cpu, memory, read, written]: Use): Use {
  return [program, owner, rounded(cpu), Math.round(memory), Math.round(read), Math.round(written)];
}

function leadersOf(uses: readonly Use[], howMany: number): Set<Use> {
  const least = { [CPU]: 0.5, [MEMORY]: 0, [READ]: LEAST_RATE, [WRITTEN]: LEAST_RATE };
  return new Set(MEASURES.flatMap((measure) => top(uses, (use) => use[measure] - least[measure], howMany)));
}

/** A sample keeps only its leaders, and those whose memory has just grown most. */
function thinSample(sample: Point, previous: Point | undefined): Point {
  const { leadersPerSample } = HISTORY_LIMITS;
  const before = new Map(previous?.uses.map((use) => [keyOf(use), use[MEMORY]]));
  const growth = new Map(sample.uses.map((use) => [use, use[MEMORY] - (before.get(keyOf(use)) ?? 0)]));
  const growers = top(sample.uses, (use) => growth.get(use) ?? 0, leadersPerSample);
  const uses = new Set([...leadersOf(sample.uses, leadersPerSample), ...growers]);
  return { ...sample, uses: [...uses].map(tidied) };
}

/** A coarser point keeps its leading programs, and adds up the rest of each service and container. */
function thinPoint(point: Point): Point {
  const kept = leadersOf(point.uses, HISTORY_LIMITS.leadersPerPoint);
  const rests = new Ledger();
  for (const use of point.uses) {
    const [program, owner] = use;
    if (!program) kept.delete(use);
    if (owner && !kept.has(use)) rests.add(use, 1, "");
  }
  const owners = top(rests.uses(), (use) => use[MEMORY] + use[CPU], HISTORY_LIMITS.ownersPerPoint);
  return { ...point, uses: [...kept, ...owners].map(tidied) };
}

/** Whether `next` belongs to the same coarser point as `last`. A gap or a step of the clock ends one. */
function continues(last: Point, next: Point, { stepMs }: Tier): boolean {
  const isSameStep = Math.floor(last.start / stepMs) === Math.floor(next.start / stepMs);
  const gapMs = next.start - last.end;
  return isSameStep && gapMs > -SECOND_MS && gapMs < stepMs * BRIDGED_SHARE;
}

function prune(stateDir: string, tier: Tier, current: string): void {
  const others = listSegments(stateDir, tier).filter(({ path }) => path !== current);
  const sizes = others.map(sizeOf);
  // The current file is counted as large as the one before, since it will grow.
  let totalBytes = sum(sizes, (size) => size) + (sizes.at(-1) ?? 0);
  for (const [index, { path }] of others.entries()) {
    if (others.length - index < tier.files && totalBytes <= tier.maxBytes) return;
    rmSync(path, { force: true });
    totalBytes -= sizes[index] ?? 0;
  }
}

/** Space that is freed on a full disk is meant for the fix, as the state folder's reserve is. */
function requireRoom(stateDir: string): void {
  const { bavail, bsize, blocks } = statfsSync(stateDir);
  if (blocks > 0 && bavail * bsize < HISTORY_LIMITS.leastFreeBytes)
    throw new UserError("unavailable", `The disk of ${stateDir} is full, so the history waits in memory.`);
}

/** Only the holder of the watch's lock may make one. It takes up the sums where the last writer left them. */
export function createWriter(stateDir: string, nowMs = Date.now()): Writer {
  const tiers = TIERS.map((tier) => ({ tier, parts: [] as Point[], waiting: [] as Point[], whole: "" }));
  let previous: Point | undefined;

  function queue(level: number, point: Point): void {
    const { waiting } = tiers[level] as (typeof tiers)[number];
    if (waiting.push(point) > HISTORY_LIMITS.unwrittenPoints) waiting.shift();
  }

  function sumUp(level: number, point: Point): void {
    const coarser = tiers[level];
    if (!coarser) return;
    const last = coarser.parts.at(-1);
    if (last && !continues(last, point, coarser.tier)) {
      const whole = thinPoint(merge(coarser.parts.splice(0), HISTORY_LIMITS.culprits));
      queue(level, whole);
      sumUp(level + 1, whole);
    }
    coarser.parts.push(point);
  }

  function append(entry: (typeof tiers)[number], path: string, points: readonly Point[]): void {
    const isNew = !statSync(path, { throwIfNoEntry: false })?.size;
    if (isNew) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      prune(stateDir, entry.tier, path);
    }
    // Unless our own last write to it succeeded, the file may end within a line.
    const opening = isNew ? `{"format":${HISTORY_FORMAT}}\n` : entry.whole === path ? "" : "\n";
    const lines = points.map(({ start, end, ...rest }) => `${JSON.stringify({ start, end, ...rest })}\n`);
    entry.whole = "";
    // Never synced, which spares flash memory.
    appendFileSync(path, opening + lines.join(""), { mode: 0o600 });
    entry.whole = path;
    entry.waiting = entry.waiting.filter((point) => !points.includes(point));
  }

  for (let level = TIERS.length - 1; level > 0; level--) {
    const [tier, finer] = [TIERS[level] as Tier, TIERS[level - 1] as Tier];
    const newest = listSegments(stateDir, tier).findLast(({ startMs }) => startMs <= nowMs);
    const summedMs =
      newest && (readTier(stateDir, tier, newest.startMs, nowMs).at(-1)?.end ?? newest.startMs);
    for (const point of readTier(stateDir, finer, summedMs ?? 0, nowMs)) sumUp(level, point);
  }

  return {
    add(sample) {
      queue(0, thinSample(sample, previous));
      sumUp(1, sample);
      previous = sample;
    },
    flush() {
      mkdirSync(stateDir, { recursive: true, mode: 0o700 });
      requireRoom(stateDir);
      for (const entry of tiers) {
        const byFile = groupBy(entry.waiting, ({ start }) => segmentFor(stateDir, entry.tier, start));
        for (const [path, points] of byFile) append(entry, path, points);
      }
    },
    unwritten: () => tiers[0]?.waiting ?? [],
  };
}
