import { basename } from "node:path";
import { top } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { bytes, count, DAY_MS, GIB, HOUR_MS, KIB, localTime } from "../../core/units.ts";
import { readCgroupOomKills } from "../../host/cgroup.ts";
import { percent } from "../../host/fields.ts";
import { type Memory, memoryParts, readMeminfo, readMemory, readOomKills } from "../../host/memory.ts";
import { readLargestPrograms } from "../../host/memory-breakdown.ts";
import { isInMemory } from "../../host/mounts.ts";
import { readStartMs } from "../../host/time.ts";
import { type LogEntry, PRIORITY } from "../../logs/entry.ts";
import { readRingBuffer } from "../../logs/kernel.ts";
import { type Check, call, type Observation } from "../check.ts";
import { describeProcess } from "../evidence.ts";
import type { Look } from "../look.ts";
import { MESSAGE_IDS } from "../services/unit-events.ts";
import { areLogsClosed, entriesOf } from "../sources.ts";

const WARNING = { share: 0.1, atMostBytes: 8 * GIB };
const CRITICAL = { share: 0.04, atMostBytes: 2 * GIB };
const SWAP_PERCENT = 90;
/** Full swap holds only idle pages while this much memory is free. */
const SWAP_MATTERS_BELOW_SHARE = 0.25;

const HOLDER_SHARE = 0.15;

type Shortage = { id: string; severity: "warning" | "critical"; title: string };

function shortage(what: string, availableBytes: number, totalBytes: number): Shortage[] {
  const isBelow = ({ share, atMostBytes }: typeof WARNING): boolean =>
    availableBytes < Math.min(totalBytes * share, atMostBytes);
  const title = `${what} is nearly used up: ${bytes(availableBytes)} available of ${bytes(totalBytes)}`;
  return isBelow(WARNING)
    ? [{ id: "memory:short", severity: isBelow(CRITICAL) ? "critical" : "warning", title }]
    : [];
}

function shortages({ totalBytes, swapTotalBytes, swapUsedBytes, cgroup, ...memory }: Memory): Shortage[] {
  const availableBytes = memory.availableBytes + (memory.zfsCache?.reclaimableBytes ?? 0);
  const swapPercent = percent(swapUsedBytes, swapTotalBytes);
  const isSwapShort = swapPercent >= SWAP_PERCENT && availableBytes < totalBytes * SWAP_MATTERS_BELOW_SHARE;
  const swapTitle = `Swap is ${swapPercent}% full, with ${bytes(availableBytes)} of memory available`;
  return [
    ...shortage("Memory", availableBytes, totalBytes),
    ...(cgroup ? shortage("The cgroup's memory limit", cgroup.availableBytes, cgroup.limitBytes) : []),
    ...(isSwapShort ? [{ id: "memory:short", severity: "warning", title: swapTitle } as const] : []),
  ];
}

/** By program, since a hundred small workers can outweigh one large process. */
export async function largestPrograms({ host, signal }: Look): Promise<string[]> {
  const programs = top(await readLargestPrograms(host, signal), ({ residentBytes }) => residentBytes);
  return programs.map(({ name, processes, largestPid, residentBytes }) => {
    const others = processes > 1 ? ` and ${count(processes - 1, "other")} of that name` : "";
    return `${bytes(residentBytes)}: ${describeProcess(host, { pid: largestPid, name })}${others}`;
  });
}

/** What takes much of the memory, yet shows in no list of processes. */
async function heldByNoProgram({ host, filesystems }: Look): Promise<string[]> {
  const { totalBytes, cgroup } = readMemory(host);
  const { hugePagesBytes, slabUnreclaimableBytes } = memoryParts(readMeminfo(host));
  const inMemory = (await filesystems().catch(() => [])).filter(({ type }) => isInMemory(type));
  const holders = [
    ...inMemory.map(({ mountPoint, space }) => ({
      size: space?.usedBytes ?? 0,
      what: `files in the tmpfs ${mountPoint}`,
    })),
    { size: cgroup ? 0 : hugePagesBytes, what: "reserved huge pages (vm.nr_hugepages)" },
    { size: cgroup ? 0 : slabUnreclaimableBytes, what: "the kernel's unreclaimable slab" },
  ];
  const leastBytes = (cgroup?.limitBytes ?? totalBytes) * HOLDER_SHARE;
  return top(holders, ({ size }) => (size >= leastBytes ? size : 0), 2).map(
    ({ size, what }) => `${bytes(size)}: ${what}`,
  );
}

export const memory: Check = {
  name: "memory",
  async run(look) {
    const found = shortages(readMemory(look.host));
    const evidence =
      found.length > 0 ? [...(await heldByNoProgram(look)), ...(await largestPrograms(look))] : [];
    return found.map((one, index) => ({
      ...one,
      evidence: index === 0 ? evidence : [],
      next: call("memory_info"),
    }));
  },
};

const HOST_WINDOW_MS = DAY_MS;
/** A kill at a cgroup's own limit harms only that group. */
const CGROUP_WINDOW_MS = HOUR_MS;

interface Kill {
  readonly timeMs: number;
  readonly victim: string;
  /** The last part of the victim's cgroup: usually its unit. */
  readonly group?: string;
  readonly wasAtLimit: boolean;
}

/** Since Linux 4.19, a line with the victim's cgroup comes just before the line of the kill. */
function parseKills(entries: readonly LogEntry[]): Kill[] {
  let group: string | undefined;
  return entries.flatMap(({ timeMs = 0, message }) => {
    group = /^oom-kill:.*task_memcg=([^,]*)/.exec(message)?.[1] ?? group;
    const [, name, residentKib] = /Killed process \d+ \((.*)\).* anon-rss:(\d+)kB/.exec(message) ?? [];
    if (name === undefined) return [];
    const victim = `${name}, using ${bytes(Number(residentKib) * KIB)}`;
    return {
      timeMs,
      victim,
      group: basename(group ?? "") || undefined,
      wasAtLimit: /^Memory cgroup/.test(message),
    };
  });
}

/** From the kernel's buffer; else from the journal, where systemd too records kills within units. */
async function readKills(look: Look): Promise<Kill[] | undefined> {
  if (areLogsClosed(look)) return undefined;
  const buffer = await readRingBuffer(look.programs, look.signal);
  const buffered = buffer && parseKills(buffer);
  if (buffered?.length || (await look.journalGap())) return buffered;

  const filter = { sinceMs: look.nowMs - HOST_WINDOW_MS, last: DIAGNOSIS_LIMITS.journalEntries };
  const logged = parseKills(await entriesOf(look, { ...filter, kernel: true, priority: PRIORITY.error }));
  if (logged.length > 0) return logged;
  const inUnits = await entriesOf(look, {
    ...filter,
    matches: [`MESSAGE_ID=${MESSAGE_IDS.oomKill}`],
  });
  return inUnits.map(({ timeMs, unit }) => ({ timeMs, victim: "a process", group: unit, wasAtLimit: true }));
}

export const oomKills: Check = {
  name: "OOM kills",
  async run(look): Promise<Observation[]> {
    const { host, nowMs, isContainer } = look;
    if (readOomKills(host) === 0) return [];
    const counted = (isContainer ? readCgroupOomKills(host) : readOomKills(host)) ?? 0;
    const startMs = readStartMs(host);
    const [kills, units] = await Promise.all([readKills(look), look.units().catch(() => [])]);
    if (!kills) {
      const title = `The kernel killed ${count(counted, "process", "processes")} for lack of memory`;
      if (counted === 0) return [];
      if (nowMs - startMs > HOST_WINDOW_MS)
        return [{ unseen: `${title}, but its log, which says when, is closed` }];
      const evidence = [`since ${localTime(startMs)}; its log, which says which, is closed`];
      return [{ id: "memory:kills", severity: "warning", title, evidence, next: call("memory_info") }];
    }

    const unitOf = (kill: Kill): string | undefined => units.find(({ name }) => name === kill.group)?.name;
    // A container shares the kernel's log with its neighbours. Of the rest, only its own count are its own.
    const own = isContainer
      ? kills.filter((kill, index) => unitOf(kill) || index >= kills.length - counted)
      : kills;
    const recent = own.filter(
      ({ timeMs, wasAtLimit }) =>
        timeMs > Math.max(startMs, nowMs - (wasAtLimit ? CGROUP_WINDOW_MS : HOST_WINDOW_MS)),
    );
    const last = recent.at(-1);
    if (!last) return [];
    const unit = last.wasAtLimit ? unitOf(last) : undefined;
    return [
      {
        id: "memory:kills",
        severity: recent.some((kill) => !kill.wasAtLimit && nowMs - kill.timeMs < HOUR_MS)
          ? "critical"
          : "warning",
        title: `Out of memory: the kernel's OOM killer ended ${count(recent.length, "process", "processes")}`,
        evidence: recent.slice(-3).map(({ timeMs, victim, group, wasAtLimit }) => {
          const cause = wasAtLimit ? "at its cgroup's memory limit" : "as the whole host ran out";
          return `${localTime(timeMs)} ${victim}${group ? `, in ${group}` : ""}, ${cause}`;
        }),
        next: unit ? call("service_status", { name: unit }) : call("memory_info"),
      },
    ];
  },
};
