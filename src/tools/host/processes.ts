import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { count, KIB } from "../../core/units.ts";
import type { CpuShares } from "../../host/cpu.ts";
import { sampleProcesses } from "../../host/processes/sampling.ts";
import {
  readAncestors,
  readCommands,
  readProcess,
  readProcesses,
  readResidences,
  whyProcessesAreHidden,
} from "../../host/processes/table.ts";
import type { ToolContext } from "../tool.ts";
import { describeProcesses, type ListedProcess } from "./process-rows.ts";
import { type ProcessesReport, processTable, type Sort } from "./processes-report.ts";
import { fittingRows } from "./wording.ts";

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
  { host, signal }: ToolContext,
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
}

async function survey({ sort, match }: ProcessQuery, rows: number, context: ToolContext): Promise<Survey> {
  const { host, signal } = context;
  if (sort === "memory" && !match) {
    const all = (await readResidences(host, signal)).sort((a, b) => b.residentBytes - a.residentBytes);
    return {
      total: all.length,
      candidates: all.slice(0, rows).flatMap(({ pid }) => readProcess(host, pid) ?? []),
    };
  }
  const sample =
    sort === "memory" ? undefined : await sampleProcesses(host, { signal, withIo: sort === "io" });
  const all = sample?.processes ?? (await readProcesses(host, signal));
  return {
    total: all.length,
    candidates: match ? await matching(all, match, context) : all,
    cpu: sample?.cpu,
  };
}

export async function rankProcesses(query: ProcessQuery, context: ToolContext): Promise<ProcessesReport> {
  const { sort, match, limit = HOST_LIMITS.processesShown } = query;
  const rowCount = Math.min(limit, HOST_LIMITS.rowsAtMost);
  const { total, candidates, cpu } = await survey(query, rowCount, context);

  const weight = WEIGHTS[sort];
  const byUse = (a: Usage, b: Usage): number => weight(b) - weight(a) || b.residentBytes - a.residentBytes;
  const top = candidates.sort(byUse).slice(0, rowCount);
  const rows = (await describeProcesses(top, HOST_LIMITS.commandChars, context)).sort(byUse);
  const maxBytes = limit > HOST_LIMITS.processesShown ? CALL_LIMITS.pageBytes - KIB : undefined;
  const processes = fittingRows(rows, (shown) => processTable(shown, sort), maxBytes);

  const withoutIo =
    sort === "io" ? candidates.filter((listed) => listed.readBytesPerSecond === undefined).length : 0;
  const notes = [
    whyProcessesAreHidden(context.host),
    withoutIo > 0 && `The I/O of ${count(withoutIo, "process", "processes")} is not visible to this account.`,
    limit > rowCount && `limit is at most ${rowCount}.`,
  ].filter((note) => typeof note === "string");
  return { sort, total, matched: match ? candidates.length : undefined, cpu, processes, notes };
}
