import { useMemo } from "react";
import type { Vitals } from "../../src/host/vitals.ts";
import type { Server } from "../lib/server.ts";
import { type Resource, useResource } from "../lib/use-resource.ts";

/** The rates between two readings. They are null across a pause, so that a chart shows a gap, not a guess. */
export interface Sample {
  readonly seconds: number;
  readonly cpuPercent: number | null;
  readonly memoryUsedBytes: number | null;
  readonly memoryTotalBytes: number;
  readonly diskRead: number | null;
  readonly diskWritten: number | null;
  readonly networkReceived: number | null;
  readonly networkSent: number | null;
}

export const HISTORY_SECONDS = 300;
const PAUSE_SECONDS = 10;

function sampleBetween(before: Vitals, after: Vitals): Sample {
  const elapsed = (after.timeMs - before.timeMs) / 1000;
  const isUnbroken = elapsed > 0 && elapsed < PAUSE_SECONDS;
  // A total falls when a disk or an interface goes away.
  const rate = (total: keyof Vitals): number | null =>
    isUnbroken && after[total] >= before[total] ? (after[total] - before[total]) / elapsed : null;
  const [busy, all] = [rate("cpuBusyTicks"), rate("cpuTotalTicks")];
  return {
    seconds: after.timeMs / 1000,
    cpuPercent: busy !== null && all ? Math.min(100, (100 * busy) / all) : null,
    memoryUsedBytes: isUnbroken ? after.memoryUsedBytes : null,
    memoryTotalBytes: after.memoryTotalBytes,
    diskRead: rate("diskReadBytes"),
    diskWritten: rate("diskWrittenBytes"),
    networkReceived: rate("networkReceivedBytes"),
    networkSent: rate("networkSentBytes"),
  };
}

export function samplesOf(readings: readonly Vitals[]): Sample[] {
  return readings.slice(1).map((after, index) => sampleBetween(readings[index] as Vitals, after));
}

/** Adds a reading, and drops those that are too old or, after the clock was set back, too new. */
export function withReading(readings: readonly Vitals[], reading: Vitals): Vitals[] {
  const oldestMs = reading.timeMs - HISTORY_SECONDS * 1000;
  return [...readings.filter(({ timeMs }) => timeMs >= oldestMs && timeMs < reading.timeMs), reading];
}

/** The last minutes of the host's vital figures, growing each second. */
export function useSamples(server: Server): Resource<Sample[]> {
  const load = useMemo(() => {
    let readings: Vitals[] = [];
    return async () => {
      const reading = await server.vitals();
      readings = withReading(readings, reading);
      return samplesOf(readings);
    };
  }, [server]);
  return useResource(load, { everyMs: 1000 });
}
