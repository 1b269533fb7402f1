import { HOST_LIMITS } from "../../core/limits/host.ts";
import { seesKernelThreads } from "../cgroup.ts";
import { TICKS_PER_SECOND } from "../cpu.ts";
import { counter, words } from "../fields.ts";
import { collect, type Host } from "../host.ts";
import { readContainerKind } from "../identity.ts";

/** From /proc/PID/stat, which every account can read and which never waits. */
export interface ProcessStat {
  readonly pid: number;
  /** The kernel's name for it, usually cut to 15 bytes. */
  readonly name: string;
  /** R running, S sleeping, D in uninterruptible wait, Z zombie, T stopped, I idle. */
  readonly state: string;
  readonly parentPid: number;
  readonly isKernelThread: boolean;
  readonly cpuTicks: number;
  /** The CPU time of the children that it has waited for. */
  readonly childCpuTicks: number;
  readonly threads: number;
  /** Since boot. With the pid, it names a process for good. */
  readonly startTicks: number;
  readonly residentBytes: number;
}

const PF_KTHREAD = 0x0020_0000;
const USUAL_PAGE_BYTES = 4096;

/** See proc_pid_stat(5). The name may hold blanks, newlines and brackets, so it runs to the last `)`. */
export function parseProcessStat(text: string, pageBytes: number): ProcessStat | undefined {
  const open = text.indexOf(" (");
  const close = text.lastIndexOf(") ");
  const fields = text.slice(close + 2).split(" ", 22);
  if (open < 1 || close < open || fields.length < 22) return undefined;
  return {
    pid: counter(text.slice(0, open)),
    name: text.slice(open + 2, close),
    state: fields[0] ?? "",
    parentPid: counter(fields[1]),
    isKernelThread: (counter(fields[6]) & PF_KTHREAD) !== 0,
    cpuTicks: counter(fields[11]) + counter(fields[12]),
    childCpuTicks: counter(fields[13]) + counter(fields[14]),
    threads: counter(fields[17]),
    startTicks: counter(fields[19]),
    residentBytes: counter(fields[21]) * pageBytes,
  };
}

/** Node has no call for the page size, but gives in bytes what statm gives in pages. */
function readPageBytes(host: Host): number {
  const pages = counter(words(host.read("/proc/self/statm") ?? "")[1]);
  return pages > 0 ? 2 ** Math.round(Math.log2(process.memoryUsage.rss() / pages)) : USUAL_PAGE_BYTES;
}

export function listPids(host: Host): number[] {
  return (host.list("/proc") ?? []).map(Number).filter(Number.isInteger);
}

export function readProcess(host: Host, pid: number): ProcessStat | undefined {
  return parseProcessStat(host.readShort(`/proc/${pid}/stat`) ?? "", host.remember(readPageBytes));
}

export function readProcesses(host: Host, signal?: AbortSignal): Promise<ProcessStat[]> {
  return collect(listPids(host), (pid) => readProcess(host, pid), signal);
}

export interface Residence {
  readonly pid: number;
  readonly residentBytes: number;
  /** The part that comes from files or shared segments, which other processes may hold too. */
  readonly sharedBytes: number;
}

/** Every process's memory, from statm, which costs the kernel half of what stat does. */
export function readResidences(host: Host, signal?: AbortSignal): Promise<Residence[]> {
  const pageBytes = host.remember(readPageBytes);
  const read = (pid: number): Residence | undefined => {
    const pages = host.readShort(`/proc/${pid}/statm`)?.split(" ", 3);
    return (
      pages && {
        pid,
        residentBytes: counter(pages[1]) * pageBytes,
        sharedBytes: counter(pages[2]) * pageBytes,
      }
    );
  };
  return collect(listPids(host), read, signal);
}

/** The parent first, then its parent, up to init. */
export function readAncestors(host: Host, { parentPid }: ProcessStat): ProcessStat[] {
  const ancestors = new Map<number, ProcessStat>();
  for (
    let next = readProcess(host, parentPid);
    next && !ancestors.has(next.pid);
    next = readProcess(host, next.parentPid)
  ) {
    ancestors.set(next.pid, next);
  }
  return [...ancestors.values()];
}

export function ageSeconds({ startTicks }: ProcessStat, uptimeSeconds: number): number {
  return Math.max(0, Math.floor(uptimeSeconds - startTicks / TICKS_PER_SECOND));
}

/** The read needs a lock that a stuck process may hold for good (it is what hangs `ps`), so a child does it. */
async function readFromStuck(host: Host, pid: number): Promise<string> {
  const args = ["-c", String(HOST_LIMITS.searchedCommandChars), host.locate(`/proc/${pid}/cmdline`)];
  const result = await host.programs
    .run("head", args, { timeoutMs: HOST_LIMITS.sampleMs })
    .catch(() => undefined);
  return result?.stdout ?? "";
}

/** Command lines by pid, masked, so that neither a search nor a cut sees a credential. A process that shows none gets `[name]`, as in `ps`. */
export async function readCommands(
  host: Host,
  processes: readonly ProcessStat[],
  signal?: AbortSignal,
): Promise<Map<number, string>> {
  const stuck: ProcessStat[] = [];
  const read = (stat: ProcessStat): [number, string] => {
    const isStuck = stat.state === "D" && !stat.isKernelThread;
    if (isStuck) stuck.push(stat);
    const cmdline = isStuck || stat.isKernelThread ? "" : host.read(`/proc/${stat.pid}/cmdline`);
    return [stat.pid, (cmdline ?? "").slice(0, HOST_LIMITS.searchedCommandChars)];
  };
  const commands = new Map(await collect(processes, read, signal));
  await Promise.all(
    stuck.slice(0, HOST_LIMITS.sideListRows).map(async (stat) => {
      commands.set(stat.pid, await readFromStuck(host, stat.pid));
    }),
  );
  // Workers share one command line, which is masked once.
  const distinct = [...new Set(commands.values())];
  const masker = await host.masker(distinct.join(" ").replaceAll("\0", " "));
  const masked = new Map(
    await collect(distinct, (raw) => [raw, masker.commandLine(raw.split("\0")).trim()] as const, signal),
  );
  return new Map(processes.map(({ pid, name }) => [pid, masked.get(commands.get(pid) ?? "") || `[${name}]`]));
}

/** Why the process table may lack some of the machine's processes, if it may. */
export function whyProcessesAreHidden(host: Host): string | undefined {
  if (host.read("/proc/1/stat") === undefined) {
    return "Other accounts' processes are hidden from this one (/proc is mounted with hidepid).";
  }
  return !seesKernelThreads(host) && host.remember(readContainerKind)
    ? "Only this container's processes are visible."
    : undefined;
}
