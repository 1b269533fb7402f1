import { cpus, freemem, totalmem } from "node:os";
import { sum } from "../core/collections.ts";
import { HOST_LIMITS } from "../core/limits/host.ts";
import { readCpuTicks, totalTicks } from "./cpu.ts";
import { counter, rows } from "./fields.ts";
import type { Host } from "./host.ts";
import { readMachineMemory } from "./memory.ts";
import { readOuterInterfaces, readTraffic } from "./network/interfaces.ts";

/** One point of the live charts. All but the time and memory are running totals: chart their differences. */
export interface Vitals {
  /** Since the epoch. */
  readonly timeMs: number;
  readonly cpuBusyTicks: number;
  readonly cpuTotalTicks: number;
  /** The host's or, in a container with a limit, that container's. */
  readonly memoryUsedBytes: number;
  readonly memoryTotalBytes: number;
  readonly diskReadBytes: number;
  readonly diskWrittenBytes: number;
  readonly networkReceivedBytes: number;
  readonly networkSentBytes: number;
}

export interface DiskCounters {
  readonly name: string;
  readonly readBytes: number;
  readonly writtenBytes: number;
}

/** diskstats counts in these whatever the disk's own sector size. */
const SECTOR_BYTES = 512;

/** Partitions, RAID, LVM and loop devices pass their traffic on to these, and would count it twice. */
const WHOLE_DISK = /^(?:(?:[shv]d|xvd|dasd)[a-z]+|nvme\d+n\d+|(?:mmcblk|pmem)\d+|cciss\/c\d+d\d+)$/;

export function parseDiskstats(text: string): DiskCounters[] {
  return rows(text).map((row) => ({
    name: row[2] ?? "",
    readBytes: counter(row[5]) * SECTOR_BYTES,
    writtenBytes: counter(row[9]) * SECTOR_BYTES,
  }));
}

function readWholeDisks(host: Host): DiskCounters[] {
  return parseDiskstats(host.read("/proc/diskstats") ?? "").filter(({ name }) => WHOLE_DISK.test(name));
}

type CpuAndMemory = Pick<Vitals, "cpuBusyTicks" | "cpuTotalTicks" | "memoryUsedBytes" | "memoryTotalBytes">;

function fromProc(host: Host): CpuAndMemory {
  const ticks = readCpuTicks(host);
  const { usedBytes, totalBytes } = readMachineMemory(host);
  return {
    cpuBusyTicks: ticks.busy,
    cpuTotalTicks: totalTicks(ticks),
    memoryUsedBytes: usedBytes,
    memoryTotalBytes: totalBytes,
  };
}

function fromNode(): CpuAndMemory {
  const times = cpus().map((cpu) => cpu.times);
  const busy = sum(times, ({ user, nice, sys, irq }) => user + nice + sys + irq);
  return {
    cpuBusyTicks: busy,
    cpuTotalTicks: busy + sum(times, ({ idle }) => idle),
    memoryUsedBytes: totalmem() - freemem(),
    memoryTotalBytes: totalmem(),
  };
}

export type TrafficTotals = Omit<Vitals, "timeMs" | keyof CpuAndMemory>;

export function readTrafficTotals(host: Host): TrafficTotals {
  const disks = readWholeDisks(host);
  const outer = host.remember(readOuterInterfaces, HOST_LIMITS.interfacesReuseMs);
  const links = readTraffic(host).filter(({ name }) => outer.has(name));
  return {
    diskReadBytes: sum(disks, (disk) => disk.readBytes),
    diskWrittenBytes: sum(disks, (disk) => disk.writtenBytes),
    networkReceivedBytes: sum(links, (link) => link.receivedBytes),
    networkSentBytes: sum(links, (link) => link.sentBytes),
  };
}

export function readVitals(host: Host): Vitals {
  const cpuAndMemory = host.platform === "linux" ? fromProc(host) : fromNode();
  return { timeMs: Date.now(), ...cpuAndMemory, ...readTrafficTotals(host) };
}
