import { setTimeout as sleep } from "node:timers/promises";
import { FIGURE_NAMES } from "../../core/chart.ts";
import { HISTORY_LIMITS } from "../../core/limits/history.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { shortLine } from "../../core/text.ts";
import { SECOND_MS } from "../../core/units.ts";
import { readDisks } from "../../history/disks.ts";
import { type Point, rounded, type Use } from "../../history/point.ts";
import { createUsageMeter } from "../../history/usage.ts";
import { readContainers } from "../../host/containers/engines.ts";
import { type CpuTicks, cpuShares, readCpuCount, readCpuTicks } from "../../host/cpu.ts";
import { percent } from "../../host/fields.ts";
import { readTemperatures } from "../../host/hardware.ts";
import type { Host } from "../../host/host.ts";
import { parseLoadAverages } from "../../host/load.ts";
import { readMachineMemory } from "../../host/memory.ts";
import type { LastPass } from "../../host/processes/sampling.ts";
import { readTrafficTotals, type TrafficTotals } from "../../host/vitals.ts";

/** The host's running totals. */
interface Totals extends TrafficTotals {
  /** On the clock that never steps. */
  readonly atMs: number;
  readonly ticks: CpuTicks;
  /** Microseconds in which some task waited for CPU, memory and I/O. */
  readonly stalls: readonly (number | undefined)[];
}

function readTotals(host: Host): Totals {
  const stalls = ["cpu", "memory", "io"].map((resource) => {
    const total = /total=(\d+)/.exec(host.readShort(`/proc/pressure/${resource}`) ?? "")?.[1];
    return total === undefined ? undefined : Number(total);
  });
  return { atMs: performance.now(), ticks: readCpuTicks(host), stalls, ...readTrafficTotals(host) };
}

function ratesBetween(before: Totals, after: Totals): Point["mean"] {
  const seconds = (after.atMs - before.atMs) / SECOND_MS;
  // A total falls when a disk or an interface goes away.
  const rate = (name: keyof TrafficTotals): number => Math.max(0, after[name] - before[name]) / seconds;
  const [cpuPressure, memoryPressure, ioPressure] = after.stalls.map(
    (total, index) => total && percent(total - (before.stalls[index] ?? total), seconds * 1e6),
  );
  const { busyPercent, ioWaitPercent, stealPercent } = cpuShares(before.ticks, after.ticks);
  return {
    cpu: busyPercent,
    ioWait: ioWaitPercent,
    steal: stealPercent,
    cpuPressure,
    memoryPressure,
    ioPressure,
    diskRead: rate("diskReadBytes"),
    diskWrite: rate("diskWrittenBytes"),
    networkIn: rate("networkReceivedBytes"),
    networkOut: rate("networkSentBytes"),
  };
}

/** Puts names in place of containers' ids, since a container may be gone by the time that someone asks. */
function createContainerNamer(host: Host, signal: AbortSignal): (uses: Use[]) => Use[] {
  let names = new Map<string, string>();
  let askedAtMs = Number.NEGATIVE_INFINITY;

  async function learn(owners: readonly string[]): Promise<void> {
    askedAtMs = performance.now();
    const { containers } = await readContainers(host, signal);
    const nameOf = (owner: string): string => {
      const known = containers.find(({ id }) => owner === `container ${id.slice(0, 12)}`);
      return known ? `container ${shortLine(known.name, 80)}` : owner;
    };
    names = new Map(owners.map((owner) => [owner, nameOf(owner)]));
  }

  return (uses) => {
    const owners = uses.map((use) => use[1]).filter((owner) => /^container [0-9a-f]{12}$/.test(owner));
    const mayAsk = performance.now() - askedAtMs > HISTORY_LIMITS.containerNamesMs;
    // Not awaited: an engine that hangs must not hold up the samples.
    if (mayAsk && owners.some((owner) => !names.has(owner))) learn(owners).catch(() => undefined);
    for (const use of uses) use[1] = names.get(use[1]) ?? use[1];
    return uses;
  };
}

const readHottest = async (host: Host): Promise<number | undefined> =>
  Math.max(0, ...(await readTemperatures(host)).map(({ celsius }) => celsius)) || undefined;

/** Each call gives the point since the one before. The first gives none. */
export function createSampler(
  host: Host,
  signal: AbortSignal,
  lastPass: LastPass = {},
): () => Promise<Point | undefined> {
  const meter = createUsageMeter(host);
  const nameContainers = createContainerNamer(host, signal);
  // Reading a sensor may ask its device, and heat changes slowly.
  const sensorReuseMs = 3 * host.config.watchInterval * SECOND_MS;
  let before: Totals | undefined;
  let lastEndMs = 0;

  return async () => {
    const [earlier, totals, end] = [before, readTotals(host), Date.now()];
    const elapsedMs = Math.max(1, Math.round(totals.atMs - (earlier?.atMs ?? 0)));
    const uses = nameContainers(await meter.measure(elapsedMs / SECOND_MS, signal));
    before = totals;
    lastPass.pass = { atMs: totals.atMs, ticks: totals.ticks, readings: meter.readings };
    // Points adjoin exactly, unless the clock has stepped or the machine has slept.
    const start = Math.abs(end - elapsedMs - lastEndMs) < SECOND_MS / 2 ? lastEndMs : end - elapsedMs;
    lastEndMs = end;
    if (!earlier) return undefined;

    const memory = readMachineMemory(host);
    const mean = {
      ...ratesBetween(earlier, totals),
      load: parseLoadAverages(host.readShort("/proc/loadavg") ?? "").load1,
      memory: (memory.usedBytes * 100) / memory.totalBytes,
      swap: memory.swapTotalBytes > 0 ? percent(memory.swapUsedBytes, memory.swapTotalBytes) : undefined,
      temperature: await host.remember(readHottest, sensorReuseMs),
    };
    for (const figure of FIGURE_NAMES) mean[figure] &&= rounded(mean[figure]);
    const cpus = readCpuCount(host);
    return { start, end, cpus, memoryBytes: memory.totalBytes, mean, disks: await readDisks(host), uses };
  };
}

export async function sampleBriefly(host: Host): Promise<Point | undefined> {
  const sample = createSampler(host, host.closed);
  await sample();
  await sleep(HOST_LIMITS.sampleMs);
  return sample();
}
