// Who used what between two passes over /proc. Names and units are read; command lines never are.
import { groupBy } from "../core/collections.ts";
import { shortLine } from "../core/text.ts";
import { KIB } from "../core/units.ts";
import { TICKS_PER_SECOND } from "../host/cpu.ts";
import { collect, type Host } from "../host/host.ts";
import { parseSupervisor, readStatus } from "../host/processes/owner.ts";
import { type IoBytes, inheritances, parseIo, type Reading } from "../host/processes/sampling.ts";
import { listPids, type ProcessStat, parseProcessStat } from "../host/processes/table.ts";
import { userName } from "../host/users.ts";
import { createGroupMeter, type Group, groupOf } from "./groups.ts";
import { CPU, Ledger, MEMORY, READ, type Use, WRITTEN } from "./point.ts";

interface Tracked extends Reading {
  /** Its line of /proc/PID/stat. While that stays the same, nothing else need be read. */
  readonly line: string;
  readonly program: string;
  readonly owner: string;
  readonly group: Group | undefined;
  readonly privateBytes: number;
  readonly sharedBytes: number;
  /** Whether it was seen before under this name. A new process may not have been moved to its unit yet. */
  readonly isSettled: boolean;
  readonly isEnded?: boolean;
}

export interface UsageMeter {
  /** Each program's use since the last call, which was `seconds` ago. `exceptPid` leaves out one process. */
  measure(seconds: number, signal?: AbortSignal, exceptPid?: number): Promise<Use[]>;
  readings(): Reading[];
}

const NAME_CHARS = 80;
const NO_IO: IoBytes = { read: 0, written: 0 };

/** A login or a desktop makes a new one of these each time, so the account says more. */
const PASSING_SCOPE = /^(session-|app-|vte-spawn-|tmux-spawn-|run-[urp][0-9a-f]).*\.scope$/;

function readOwnership(host: Host, stat: ProcessStat): Pick<Tracked, "program" | "owner" | "group"> {
  // kworker/3:1-events and ksoftirqd/0 are one program each.
  if (stat.isKernelThread)
    return { program: stat.name.split("/")[0] ?? "", owner: "kernel", group: undefined };
  const program = shortLine(stat.name, NAME_CHARS) || "?";
  const cgroup = host.readShort(`/proc/${stat.pid}/cgroup`) ?? "";
  const { unit, container } = parseSupervisor(cgroup);
  if (container || (unit && !PASSING_SCOPE.test(unit))) {
    const owner = shortLine(container ? `container ${container}` : (unit ?? ""), NAME_CHARS);
    return { program, owner, group: groupOf(cgroup, owner, container ?? unit ?? "") };
  }
  const uid = readStatus(host, stat.pid)?.uid;
  return { program, owner: uid === undefined ? "" : `user ${userName(host, uid)}`, group: undefined };
}

/** Resident size would count a database's shared buffers once for each worker, and miss what is swapped out. */
function readHeldMemory(host: Host, pid: number): Pick<Tracked, "privateBytes" | "sharedBytes"> {
  const status = host.readShort(`/proc/${pid}/status`) ?? "";
  const size = (field: string): number => {
    const at = status.indexOf(field);
    return at < 0
      ? 0
      : KIB * Number.parseInt(status.slice(at + field.length, at + field.length + 24), 10) || 0;
  };
  return { privateBytes: size("\nRssAnon:") + size("\nVmSwap:"), sharedBytes: size("\nRssShmem:") };
}

function track(host: Host, pid: number, known: Tracked | undefined): Tracked | undefined {
  const line = host.readShort(`/proc/${pid}/stat`) ?? "";
  if (known?.isSettled && line === known.line && known.stat.state !== "D") return known;
  // Pages are only compared, so their size does not matter.
  const stat = parseProcessStat(line, 1);
  if (!stat) return undefined;
  const earlier = known?.stat.startTicks === stat.startTicks ? known : undefined;
  const isSame = earlier?.stat.name === stat.name;
  const { program, owner, group } = isSame && earlier.isSettled ? earlier : readOwnership(host, stat);
  const { privateBytes, sharedBytes } =
    earlier?.stat.residentBytes === stat.residentBytes ? earlier : readHeldMemory(host, pid);
  const io = stat.isKernelThread ? undefined : parseIo(host.readShort(`/proc/${pid}/io`) ?? "");
  return { line, stat, io, atMs: 0, program, owner, group, privateBytes, sharedBytes, isSettled: isSame };
}

function account(before: ReadonlyMap<number, Tracked>, now: readonly Tracked[], seconds: number): Ledger {
  const earlierOf = ({ stat }: Tracked): Tracked | undefined => {
    const earlier = before.get(stat.pid);
    return earlier?.stat.startTicks === stat.startTicks ? earlier : undefined;
  };
  const inherited = inheritances(before, new Set(now.filter(earlierOf).map(({ stat }) => stat.pid)));
  const rate = (amount: number): number => Math.max(0, amount) / seconds;
  const percent = (ticks: number): number => (rate(ticks) * 100) / TICKS_PER_SECOND;
  const ledger = new Ledger();
  const shared = new Map<Use, number>();
  for (const one of now) {
    const { stat, io = NO_IO, program, owner } = one;
    const earlier = earlierOf(one);
    if (earlier === one && stat.isKernelThread) continue;
    const use = ledger.entry(program, owner);
    // A program's processes mostly share the same segments, so only the largest share counts.
    const moreShared = Math.max(0, one.sharedBytes - (shared.get(use) ?? 0));
    if (moreShared > 0) shared.set(use, one.sharedBytes);
    use[MEMORY] += one.privateBytes + moreShared;
    if (earlier === one) continue;

    const legacy = inherited.get(stat.pid);
    // A process that was closed to us shows all its life's traffic at once when it opens.
    const { read, written } = earlier ? (earlier.io ?? io) : NO_IO;
    const childPercent = percent(
      stat.childCpuTicks - (earlier?.stat.childCpuTicks ?? 0) - (legacy?.ticks ?? 0),
    );
    use[CPU] += percent(stat.cpuTicks - (earlier?.stat.cpuTicks ?? 0));
    // The kernel adds an ended child's traffic to its parent's own, so the busier of the two is taken for it.
    const children = childPercent > 0 ? ledger.entry(`children of ${program}`, owner) : undefined;
    if (children) children[CPU] += childPercent;
    const worker = children && childPercent > use[CPU] ? children : use;
    worker[READ] += rate(io.read - read - (legacy?.read ?? 0));
    worker[WRITTEN] += rate(io.written - written - (legacy?.written ?? 0));
  }
  return ledger;
}

/**
 * A child may end between the reading of its parent and its own. Its counts then reach the parent only in the next
 * pass, so it is kept for that one, or its whole life would count as one sample's use.
 */
function notYetInherited(before: ReadonlyMap<number, Tracked>, now: ReadonlyMap<number, Tracked>): Tracked[] {
  const ended = [...before.values()].filter(({ stat, isEnded }) => !isEnded && !now.has(stat.pid));
  const late = ended.filter(({ stat }) => {
    const [was, is] = [before.get(stat.parentPid), now.get(stat.parentPid)];
    return was && is && is.stat.childCpuTicks - was.stat.childCpuTicks < stat.cpuTicks + stat.childCpuTicks;
  });
  // Its own ended children come with it. The loop goes on over those that it adds.
  const byParent = groupBy(ended, ({ stat }) => stat.parentPid);
  for (const { stat } of late) late.push(...(byParent.get(stat.pid) ?? []));
  return late;
}

export function createUsageMeter(host: Host): UsageMeter {
  const measureGroups = createGroupMeter(host);
  let tracked = new Map<number, Tracked>();

  return {
    async measure(seconds, signal, exceptPid) {
      const pids = listPids(host).filter((pid) => pid !== exceptPid);
      const now = await collect(pids, (pid) => track(host, pid, tracked.get(pid)), signal);
      const before = tracked;
      tracked = new Map(now.map((one) => [one.stat.pid, one]));
      const late = notYetInherited(before, tracked);
      for (const one of late) {
        before.delete(one.stat.pid);
        tracked.set(one.stat.pid, { ...one, isEnded: true });
      }
      const ledger = account(before, now, seconds);
      const groups = now.flatMap(({ group, io }) => (group ? { group, isIoClosed: !io } : []));
      // A unit's own counters also hold what its processes do not show: orphans that ended, and others' traffic.
      for (const total of measureGroups(groups, seconds)) {
        const programs = [...(ledger.get(total[1])?.values() ?? [])];
        for (const measure of [CPU, READ, WRITTEN] as const) {
          const rest = programs.reduce((left, use) => left - use[measure], total[measure]);
          // The two are read a moment apart, and ticks are coarse.
          if (rest > Math.max(1, total[measure] / 5)) ledger.entry("", total[1])[measure] += rest;
        }
      }
      return ledger.uses();
    },
    readings: () => [...tracked.values()].filter(({ isEnded }) => !isEnded),
  };
}
