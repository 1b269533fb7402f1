import { HOST_LIMITS } from "../../core/limits/host.ts";
import { shorten } from "../../core/text.ts";
import { count, SECOND_MS } from "../../core/units.ts";
import type { CpuShares } from "../cpu.ts";
import type { HostCall } from "../host.ts";
import { readUptime } from "../time.ts";
import { type Owner, readOwner, readStatus } from "./owner.ts";
import { type SampledProcess, sampleProcesses, sampleSinceLastPass } from "./sampling.ts";
import {
  ageSeconds,
  type ProcessStat,
  readAncestors,
  readCommands,
  readProcess,
  readProcesses,
  readResidences,
  whyProcessesAreHidden,
} from "./table.ts";

export type Sort = "cpu" | "memory" | "io";

export interface DescribedProcess extends Owner, Partial<Omit<SampledProcess, keyof ProcessStat>> {
  readonly pid: number;
  readonly parentPid: number;
  readonly name: string;
  readonly state: string;
  readonly threads: number;
  readonly ageSeconds: number;
  readonly residentBytes: number;
  readonly swapBytes: number;
  readonly command: string;
}

export interface Ranking {
  readonly sort: Sort;
  readonly total: number;
  readonly matched?: number | undefined;
  readonly cpu?: CpuShares | undefined;
  readonly processes: DescribedProcess[];
  readonly notes: string[];
}

export type ListedProcess = ProcessStat & Partial<SampledProcess>;

const STATE_NAMES: Record<string, string> = {
  R: "running",
  S: "sleeping",
  D: "blocked",
  Z: "zombie",
  T: "stopped",
  t: "traced",
  I: "idle",
};

/** Cuts within a word only if it is a path. */
function cutCommand(command: string, maxChars: number): string {
  const lastWord = command.lastIndexOf(" ", maxChars - 2) + 1;
  const keepsWordsWhole = command.length > maxChars && lastWord > 0 && command[lastWord] !== "/";
  return keepsWordsWhole ? `${command.slice(0, lastWord)}…` : shorten(command, maxChars);
}

/** Adds what is too costly to read for every process. */
export async function describeProcesses(
  processes: readonly ListedProcess[],
  commandChars: number,
  { host, signal }: HostCall,
): Promise<DescribedProcess[]> {
  const commands = await readCommands(host, processes, signal);
  const uptime = readUptime(host);
  return processes.map((listed) => {
    const {
      pid,
      parentPid,
      name,
      state,
      threads,
      cpuPercent,
      childCpuPercent,
      readBytesPerSecond,
      writtenBytesPerSecond,
    } = listed;
    const status = readStatus(host, pid);
    return {
      pid,
      parentPid,
      name,
      ...readOwner(host, pid, status),
      state: STATE_NAMES[state] ?? state,
      threads,
      ageSeconds: ageSeconds(listed, uptime.seconds),
      residentBytes: status?.residentBytes || listed.residentBytes,
      swapBytes: status?.swapBytes ?? 0,
      cpuPercent,
      childCpuPercent,
      readBytesPerSecond,
      writtenBytesPerSecond,
      command: cutCommand(commands.get(pid) ?? name, commandChars),
    };
  });
}

export interface ProcessQuery {
  readonly sort: Sort;
  readonly match: string | undefined;
  readonly limit: number | undefined;
}

type Usage = Pick<
  ListedProcess,
  "residentBytes" | "cpuPercent" | "childCpuPercent" | "readBytesPerSecond" | "writtenBytesPerSecond"
>;

const WEIGHTS: Record<Sort, (usage: Usage) => number> = {
  cpu: ({ cpuPercent = 0, childCpuPercent = 0 }) => cpuPercent + childCpuPercent,
  memory: ({ residentBytes }) => residentBytes,
  io: ({ readBytesPerSecond = 0, writtenBytesPerSecond = 0 }) => readBytesPerSecond + writtenBytesPerSecond,
};

async function matching(
  processes: ListedProcess[],
  match: string,
  { host, signal }: HostCall,
): Promise<ListedProcess[]> {
  const commands = await readCommands(host, processes, signal);
  const self = readProcess(host, process.pid);
  // Asked from a command line, the question itself would match.
  for (const { pid } of self ? [self, ...readAncestors(host, self)] : []) {
    if (commands.get(pid)?.includes("list_processes")) commands.delete(pid);
  }
  const wanted = match.trim().toLowerCase();
  return processes.filter(({ pid, name }) =>
    `${name}\n${commands.get(pid) ?? ""}`.toLowerCase().includes(wanted),
  );
}

interface Survey {
  readonly total: number;
  /** At least those that can make the list. */
  readonly candidates: ListedProcess[];
  readonly cpu?: CpuShares | undefined;
  readonly spanMs?: number | undefined;
}

async function survey({ sort, match }: ProcessQuery, rows: number, context: HostCall): Promise<Survey> {
  const { host, signal } = context;
  if (sort === "memory" && !match) {
    const all = (await readResidences(host, signal)).sort((a, b) => b.residentBytes - a.residentBytes);
    return {
      total: all.length,
      candidates: all.slice(0, rows).flatMap(({ pid }) => readProcess(host, pid) ?? []),
    };
  }
  const recorded = sort === "cpu" ? await sampleSinceLastPass(host, signal) : undefined;
  const sample =
    sort === "memory"
      ? undefined
      : (recorded ?? (await sampleProcesses(host, { signal, withIo: sort === "io" })));
  const all = sample?.processes ?? (await readProcesses(host, signal));
  return {
    total: all.length,
    candidates: match ? await matching(all, match, context) : all,
    cpu: sample?.cpu,
    spanMs: recorded?.spanMs,
  };
}

export async function rankProcesses(query: ProcessQuery, context: HostCall): Promise<Ranking> {
  const { sort, match, limit = HOST_LIMITS.processesShown } = query;
  const rowCount = Math.min(limit, HOST_LIMITS.rowsAtMost);
  const { total, candidates, cpu, spanMs = 0 } = await survey(query, rowCount, context);

  const weight = WEIGHTS[sort];
  const byUse = (a: Usage, b: Usage): number => weight(b) - weight(a) || b.residentBytes - a.residentBytes;
  const top = candidates.sort(byUse).slice(0, rowCount);
  const processes = (await describeProcesses(top, HOST_LIMITS.commandChars, context)).sort(byUse);

  const withoutIo =
    sort === "io" ? candidates.filter((listed) => listed.readBytesPerSecond === undefined).length : 0;
  const notes = [
    whyProcessesAreHidden(context.host),
    withoutIo > 0 && `The I/O of ${count(withoutIo, "process", "processes")} is not visible to this account.`,
    spanMs > SECOND_MS && `CPU is the mean of the last ${Math.round(spanMs / SECOND_MS)} s.`,
    limit > rowCount && `limit is at most ${rowCount}.`,
  ].filter((note) => typeof note === "string");
  return { sort, total, matched: match ? candidates.length : undefined, cpu, processes, notes };
}
