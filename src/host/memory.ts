import { sum } from "../core/collections.ts";
import { UserError } from "../core/errors.ts";
import { HOST_LIMITS } from "../core/limits/host.ts";
import { type CgroupMemory, readCgroupMemory, readContainerMemory } from "./cgroup.ts";
import { type Counters, counter, parseCounters, percent, rows } from "./fields.ts";
import type { Host } from "./host.ts";

/** The host's memory as `free` counts it. */
export interface HostMemory {
  readonly totalBytes: number;
  /** Total less available. */
  readonly usedBytes: number;
  readonly freeBytes: number;
  readonly availableBytes: number;
  /** `free`'s buff/cache. */
  readonly cacheBytes: number;
  readonly usedPercent: number;
  readonly swapTotalBytes: number;
  readonly swapUsedBytes: number;
}

export interface Memory extends HostMemory {
  readonly cgroup?: CgroupMemory | undefined;
  readonly zfsCache?: ZfsCache | undefined;
}

/** Where the kernel says that memory is. The parts overlap little, but do not add up to the total. */
export interface MemoryParts {
  readonly programsBytes: number;
  readonly fileCacheBytes: number;
  readonly dirtyBytes: number;
  /** tmpfs and shared memory. It counts as cache, yet cannot be dropped. */
  readonly sharedBytes: number;
  readonly slabReclaimableBytes: number;
  readonly slabUnreclaimableBytes: number;
  /** Page tables and kernel stacks. */
  readonly kernelTablesBytes: number;
  readonly hugePagesBytes: number;
}

function adder(meminfo: Counters): (...names: string[]) => number {
  return (...names) => sum(names, (name) => meminfo.get(name) ?? 0);
}

export function hostMemory(meminfo: Counters): HostMemory {
  const add = adder(meminfo);
  const totalBytes = add("MemTotal");
  const freeBytes = add("MemFree");
  const cacheBytes = add("Buffers", "Cached", "SReclaimable");
  // Kernels before 3.14, and some sandboxes, make no estimate of their own.
  const estimate = meminfo.get("MemAvailable") ?? Math.max(freeBytes, freeBytes + cacheBytes - add("Shmem"));
  // Under lxcfs the estimate can be the host's and the total the container's; `free` then takes MemFree.
  const availableBytes = estimate > totalBytes ? Math.min(freeBytes, totalBytes) : estimate;
  const usedBytes = totalBytes - availableBytes;
  return {
    totalBytes,
    usedBytes,
    freeBytes,
    availableBytes,
    cacheBytes,
    usedPercent: percent(usedBytes, totalBytes),
    swapTotalBytes: add("SwapTotal"),
    swapUsedBytes: Math.max(0, add("SwapTotal") - add("SwapFree")),
  };
}

export function memoryParts(meminfo: Counters): MemoryParts {
  const add = adder(meminfo);
  return {
    programsBytes: add("AnonPages"),
    fileCacheBytes: Math.max(0, add("Buffers", "Cached") - add("Shmem")),
    dirtyBytes: add("Dirty", "Writeback"),
    sharedBytes: add("Shmem"),
    slabReclaimableBytes: add("SReclaimable"),
    slabUnreclaimableBytes: add("SUnreclaim"),
    kernelTablesBytes: add("PageTables", "KernelStack"),
    hugePagesBytes: meminfo.get("Hugetlb") ?? add("HugePages_Total") * add("Hugepagesize"),
  };
}

export function readMeminfo(host: Host): Counters {
  const meminfo = parseCounters(host.read("/proc/meminfo") ?? "");
  if (meminfo.has("MemTotal")) return meminfo;
  throw new UserError("unavailable", "/proc/meminfo cannot be read. Mount /proc where hostlamp runs.");
}

/** ZFS keeps its cache outside the page cache, so the kernel counts all of it as used. */
export interface ZfsCache {
  readonly sizeBytes: number;
  readonly reclaimableBytes: number;
}

export function parseZfsCache(arcstats: string): ZfsCache | undefined {
  const values = new Map(rows(arcstats).map(([name, , value]) => [name, counter(value)]));
  const sizeBytes = values.get("size");
  if (!sizeBytes) return undefined;
  return { sizeBytes, reclaimableBytes: Math.max(0, sizeBytes - (values.get("c_min") ?? 0)) };
}

const ARCSTATS = "/proc/spl/kstat/zfs/arcstats";
const hasZfs = (host: Host): boolean => host.read(ARCSTATS) !== undefined;

function readZfsCache(host: Host): ZfsCache | undefined {
  // A read that fails costs more than all the rest of a memory reading.
  return host.remember(hasZfs, HOST_LIMITS.reuseMs) ? parseZfsCache(host.read(ARCSTATS) ?? "") : undefined;
}

/** Processes killed for memory since boot, in any container. Counted from Linux 4.13. */
export function readOomKills(host: Host): number | undefined {
  return parseCounters(host.read("/proc/vmstat") ?? "").get("oom_kill");
}

export function readMemory(host: Host): Memory {
  const memory = hostMemory(readMeminfo(host));
  return { ...memory, cgroup: readCgroupMemory(host, memory.totalBytes), zfsCache: readZfsCache(host) };
}

export type MachineMemory = Pick<HostMemory, "totalBytes" | "usedBytes" | "swapTotalBytes" | "swapUsedBytes">;

/** The memory of the machine that is watched: the host or a whole container, whatever limit hostlamp itself is under. */
export function readMachineMemory(host: Host): MachineMemory {
  const memory = hostMemory(readMeminfo(host));
  const container = readContainerMemory(host, memory.totalBytes);
  if (container) return { ...memory, totalBytes: container.limitBytes, usedBytes: container.usedBytes };
  return {
    ...memory,
    usedBytes: Math.max(0, memory.usedBytes - (readZfsCache(host)?.reclaimableBytes ?? 0)),
  };
}
