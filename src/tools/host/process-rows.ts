import { shorten } from "../../core/text.ts";
import { readOwner, readStatus } from "../../host/processes/owner.ts";
import type { SampledProcess } from "../../host/processes/sampling.ts";
import { ageSeconds, type ProcessStat, readCommands } from "../../host/processes/table.ts";
import { readUptime } from "../../host/time.ts";
import type { ToolContext } from "../tool.ts";
import type { ReportedProcess } from "./processes-report.ts";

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

/** Cuts within a word only if it is a path: half a credential would no longer be recognised, and so not masked. */
function cutCommand(command: string, maxChars: number): string {
  const lastWord = command.lastIndexOf(" ", maxChars - 2) + 1;
  const keepsWordsWhole = command.length > maxChars && lastWord > 0 && command[lastWord] !== "/";
  return keepsWordsWhole ? `${command.slice(0, lastWord)}…` : shorten(command, maxChars);
}

/** Adds what is too costly to read for every process. */
export async function describeProcesses(
  processes: readonly ListedProcess[],
  commandChars: number,
  { host, signal }: ToolContext,
): Promise<ReportedProcess[]> {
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
