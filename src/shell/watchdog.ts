import { readFileSync } from "node:fs";
import { measureScratch } from "../confine/commands/scratch.ts";
import type { Scratch } from "../confine/launcher/job.ts";
import { sum } from "../core/collections.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { bytes, count, KIB } from "../core/units.ts";
import type { Child } from "./child.ts";

const { sandboxProcesses, sandboxMemoryBytes, sandboxScratchFiles } = COMMAND_LIMITS;

/** Pages of mapped files are left out: the kernel can take those back, and `journalctl` maps gigabytes. */
function memoryBytes(pid: number): number {
  try {
    const fields = readFileSync(`/proc/${pid}/status`, "latin1").matchAll(/^Rss(?:Anon|Shmem):\s+(\d+)/gm);
    return sum(fields, ([, size]) => Number(size) * KIB);
  } catch {
    return 0;
  }
}

function excess(child: Child, scratch?: Scratch): string | undefined {
  const members = child.members?.() ?? [];
  if (members.length > sandboxProcesses) return count(sandboxProcesses, "process", "processes");
  if (sum(members, memoryBytes) > sandboxMemoryBytes) {
    return `${bytes(sandboxMemoryBytes)} of memory`;
  }
  if (!scratch) return undefined;
  const usage = measureScratch(scratch.path);
  if (usage.bytes > scratch.maxBytes) return `${bytes(scratch.maxBytes)} of scratch space`;
  return usage.files > sandboxScratchFiles ? count(sandboxScratchFiles, "scratch file") : undefined;
}

/** The limits on a whole command, which no rlimit can express. Says which one has been passed. */
export function checkLimits(child: Child, scratch?: Scratch): string | undefined {
  const limit = excess(child, scratch);
  return limit && `The sandbox stopped it for passing its limit of ${limit}`;
}
