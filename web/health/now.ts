import { useCallback } from "react";
import type { Chart } from "../../src/core/chart.ts";
import { sum } from "../../src/core/collections.ts";
import { type Resource, useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { HISTORY_SECONDS, type Sample } from "./samples.ts";

/** The last minutes of the host in view. For another host, a failure to load them is how its death is noticed. */
export interface Now extends Resource<Sample[]> {
  /** Something keeps most of a CPU busy, or did a moment ago. */
  readonly isBusy: boolean;
}

const BUSY_CPUS = 0.75;
const BUSY_SAMPLES = 5;
const CALM_SAMPLES = 15;
const REMOTE_POLLING = { everyMs: 5000, patienceMs: 8000 };
/** One for each sample, at the recorder's usual pace. */
const REMOTE_POINTS = 30;

function samplesIn({ points, memoryTotalBytes = 0 }: Chart): Sample[] {
  const recorded = points.slice(0, points.findLastIndex(({ figures }) => figures) + 1);
  return recorded.map(({ timeMs, figures = {} }) => ({
    seconds: timeMs / 1000,
    cpuPercent: figures.cpu?.mean ?? null,
    memoryUsedBytes: figures.memory ? (figures.memory.mean * memoryTotalBytes) / 100 : null,
    memoryTotalBytes,
    diskRead: figures.diskRead?.mean ?? null,
    diskWritten: figures.diskWrite?.mean ?? null,
    networkReceived: figures.networkIn?.mean ?? null,
    networkSent: figures.networkOut?.mean ?? null,
  }));
}

function wasBusy(samples: readonly Sample[], cpus: number): boolean {
  const recent = samples.slice(-CALM_SAMPLES);
  return recent.some((_, index) => {
    const percent =
      sum(recent.slice(index, index + BUSY_SAMPLES), ({ cpuPercent }) => cpuPercent ?? 0) / BUSY_SAMPLES;
    return (percent * cpus) / 100 >= BUSY_CPUS;
  });
}

/** This machine is sampled by the page. Another host's figures come from its own recorder. */
export function useNow(local: Resource<Sample[]>): Now {
  const { server, host, info } = useWorkspace();
  const { remote = "" } = host;
  const load = useCallback(
    (signal: AbortSignal) =>
      server.history(
        { host: remote, since: `${HISTORY_SECONDS / 60}m`, points: String(REMOTE_POINTS), marks: "false" },
        signal,
      ),
    [server, remote],
  );
  const recent = useResource(remote ? load : undefined, REMOTE_POLLING);
  if (!remote) return { ...local, isBusy: wasBusy(local.data ?? [], info.data?.usableCpus ?? 1) };
  const chart = recent.data?.state === "recording" ? recent.data : undefined;
  const running = chart?.points.findLast(({ figures }) => figures)?.figures?.load?.mean ?? 0;
  return { ...recent, data: chart && samplesIn(chart), isBusy: running >= BUSY_CPUS };
}
