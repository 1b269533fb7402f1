import { availableParallelism } from "node:os";
import { readCpuQuota } from "./cgroup.ts";
import { counter, percent, words } from "./fields.ts";
import type { Host } from "./host.ts";

/** USER_HZ, the unit of times in /proc. It is 100 on every architecture that Node runs on. */
export const TICKS_PER_SECOND = 100;

/** Ticks since boot over all CPUs. The four do not overlap. */
export interface CpuTicks {
  readonly busy: number;
  readonly idle: number;
  readonly ioWait: number;
  readonly steal: number;
}

export interface CpuShares {
  readonly busyPercent: number;
  readonly ioWaitPercent: number;
  readonly stealPercent: number;
}

/** The first line of /proc/stat. Its guest columns are left out: user and nice include them. */
export function parseCpuTicks(stat: string): CpuTicks {
  const columns = words(/^cpu .*/m.exec(stat)?.[0] ?? "").slice(1);
  const [user = 0, nice = 0, system = 0, idle = 0, ioWait = 0, irq = 0, softIrq = 0, steal = 0] =
    columns.map(counter);
  return { busy: user + nice + system + irq + softIrq, idle, ioWait, steal };
}

export function readCpuTicks(host: Host): CpuTicks {
  return parseCpuTicks(host.read("/proc/stat") ?? "");
}

export function totalTicks({ busy, idle, ioWait, steal }: CpuTicks): number {
  return busy + idle + ioWait + steal;
}

/** Steal and iowait can run backwards, which counts as no time. */
export function cpuShares(before: CpuTicks, after: CpuTicks): CpuShares {
  const since = (kind: keyof CpuTicks): number => Math.max(0, after[kind] - before[kind]);
  const spent = { busy: since("busy"), idle: since("idle"), ioWait: since("ioWait"), steal: since("steal") };
  const total = totalTicks(spent);
  return {
    busyPercent: percent(spent.busy, total),
    ioWaitPercent: percent(spent.ioWait, total),
    stealPercent: percent(spent.steal, total),
  };
}

/** The number of CPUs in a list such as `0-3,8`. */
export function parseCpuList(list: string): number {
  let total = 0;
  for (const [, first, last = first] of list.matchAll(/(\d+)(?:-(\d+))?/g)) {
    total += Math.max(0, counter(last) - counter(first) + 1);
  }
  return total;
}

/** The host's online CPUs. */
export function readCpuCount(host: Host): number {
  return (
    parseCpuList(host.read("/sys/devices/system/cpu/online") ?? "") ||
    (host.read("/proc/stat")?.match(/^cpu\d/gm)?.length ?? availableParallelism())
  );
}

/** The CPUs that a cpuset or an affinity mask leaves to this process. */
function readAllowedCpuCount(host: Host): number | undefined {
  const list = /^Cpus_allowed_list:(.*)/m.exec(host.read("/proc/self/status") ?? "")?.[1];
  return parseCpuList(list ?? "") || undefined;
}

export interface Cpus {
  readonly cpus: number;
  /** What a cgroup quota, a cpuset or an affinity mask leaves of them. */
  readonly usableCpus: number;
}

export function readCpus(host: Host): Cpus {
  const cpus = readCpuCount(host);
  const usable = Math.min(cpus, readAllowedCpuCount(host) ?? cpus, readCpuQuota(host) ?? cpus);
  return { cpus, usableCpus: Math.round(usable * 1000) / 1000 };
}
