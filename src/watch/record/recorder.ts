import { setTimeout as sleep } from "node:timers/promises";
import type { Figure } from "../../core/chart.ts";
import { messageOf } from "../../core/errors.ts";
import { HISTORY_LIMITS } from "../../core/limits/history.ts";
import { SECOND_MS } from "../../core/units.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { recordingOf } from "../../history/history.ts";
import type { Point } from "../../history/point.ts";
import { lastPassOf } from "../../host/processes/sampling.ts";
import { createSampler } from "./sampler.ts";
import { createWriter } from "./writer.ts";

/** A change by this many points of percent is written at once: it may be the last thing that the host does. */
const JUMPS: readonly [Figure, number][] = [
  ["cpu", 30],
  ["memory", 5],
  ["memoryPressure", 10],
  ["ioPressure", 30],
];

function hasJumped(written: Point, { mean }: Point): boolean {
  return JUMPS.some(
    ([figure, least]) => Math.abs((mean[figure] ?? 0) - (written.mean[figure] ?? 0)) >= least,
  );
}

/** Samples the host until `signal` is aborted. */
export async function record(
  { config, services: { host }, onError }: Gateway,
  signal: AbortSignal,
): Promise<void> {
  if (host.platform !== "linux") return;
  const intervalMs = config.watchInterval * SECOND_MS;
  const recording = recordingOf(host);
  const writer = createWriter(config.stateDir);
  const sample = createSampler(host, signal, lastPassOf(host));
  let written: Point | undefined;
  let complaint: string | undefined;

  /** A fault that lasts is told once. */
  function complain(error: unknown): void {
    if (!signal.aborted && messageOf(error) !== complaint) onError(error);
    complaint = messageOf(error);
  }

  async function takeSample(): Promise<void> {
    const point = await sample();
    if (!point) return;
    recording.latest = point;
    writer.add(point);
    const isDue = writer.unwritten().length >= HISTORY_LIMITS.samplesPerWrite;
    if (written && !isDue && !hasJumped(written, point)) return;
    writer.flush();
    [written, complaint] = [point, undefined];
  }

  recording.unwritten = writer.unwritten;
  // The first point comes after a second, so that a new server has something to show.
  for (let waitMs = SECOND_MS; !signal.aborted; waitMs = intervalMs) {
    const dueMs = performance.now() + waitMs;
    await takeSample().catch(complain);
    await sleep(Math.max(waitMs / 2, dueMs - performance.now()), undefined, { signal }).catch(
      () => undefined,
    );
  }
  recording.unwritten = recording.latest = lastPassOf(host).pass = undefined;
  writer.flush();
}
