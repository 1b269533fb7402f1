/** Holds a read-only command to a share of what is free, and ends it if hostlamp is killed. */
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { measureScratch, roomAt } from "../confine/commands/scratch.ts";
import { sum } from "../core/collections.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { searchPath } from "../core/programs.ts";
import { bytes, count, GIB, KIB } from "../core/units.ts";
import type { Child } from "./child.ts";
import { createPriority } from "./priority.ts";

/** With less than this free, a command could take it all between two ordinary looks. */
const TIGHT_BYTES = GIB;
/** Threads' stacks count against the kernel's limit before they are used. Below this, ordinary programs fail to start. */
const LEAST_PROCESS_BYTES = GIB / 4;
/** The kernel limits each file but not their total, so one file gets only a part of the allowance. */
const FILES_PER_ALLOWANCE = 4;

/** The limits that the kernel holds, and a check of the totals, which no rlimit can express. */
export interface Watchdog {
  readonly processBytes: number;
  readonly fileBytes: number;
  readonly everyMs: number;
  /** Says which limit the command has passed, if any. */
  check(): string | undefined;
  /** Gives the command an ordinary priority, so that it can be ended promptly. */
  hurry(): void;
}

/** Pages of mapped files are left out: the kernel can take those back, and `journalctl` maps gigabytes. */
function memoryOf(pid: number): number {
  try {
    const fields = readFileSync(`/proc/${pid}/status`, "latin1").matchAll(/^Rss(?:Anon|Shmem):\s+(\d+)/gm);
    return sum(fields, ([, size]) => Number(size) * KIB);
  } catch {
    return 0;
  }
}

/** Shares are of what would be free without this command, so they shrink as others take theirs. */
export function createWatchdog(
  child: Child,
  scratch: string | undefined,
  freeMemory: () => number,
): Watchdog {
  const {
    sandboxProcesses,
    sandboxMemoryBytes,
    sandboxLeastMemoryBytes,
    sandboxScratchBytes,
    sandboxScratchFiles,
  } = COMMAND_LIMITS;
  const memoryShare = (freeBytes: number): number => Math.min(sandboxMemoryBytes, Math.floor(freeBytes / 2));

  function scratchExcess(folder: string, used: { bytes: number; files: number }): string | undefined {
    const room = roomAt(folder);
    const maxBytes = Math.min(sandboxScratchBytes, (room.bytes + used.bytes) / 4);
    const maxFiles = Math.min(sandboxScratchFiles, Math.ceil((room.files + used.files) / 4));
    if (used.bytes > maxBytes) return `${bytes(maxBytes)} of scratch space, a share of what is free`;
    return used.files > maxFiles ? count(maxFiles, "scratch file") : undefined;
  }

  const room = scratch ? roomAt(scratch) : undefined;
  const memoryAtStart = freeMemory();
  const tightest = Math.min(room?.bytes ?? Infinity, memoryAtStart);
  const roomBytes = room?.isInMemory ? tightest : (room?.bytes ?? 0);

  const priority = createPriority();
  const everyMs = tightest < TIGHT_BYTES ? COMMAND_LIMITS.tightWatchdogMs : COMMAND_LIMITS.watchdogMs;

  function excess(members: readonly number[]): string | undefined {
    if (members.length > sandboxProcesses) return count(sandboxProcesses, "process", "processes");
    const used = scratch ? measureScratch(scratch, members) : { bytes: 0, files: 0 };
    const memory = sum(members, memoryOf) + (room?.isInMemory ? used.bytes : 0);
    if (memory > sandboxLeastMemoryBytes) {
      const maxBytes = memoryShare(freeMemory() + memory);
      if (memory > maxBytes) return `${bytes(maxBytes)} of memory, a share of what is free`;
    }
    return scratch && used.files > 0 ? scratchExcess(scratch, used) : undefined;
  }

  return {
    processBytes: Math.min(
      COMMAND_LIMITS.sandboxProcessBytes,
      Math.max(LEAST_PROCESS_BYTES, memoryShare(memoryAtStart)),
    ),
    fileBytes: Math.min(sandboxScratchBytes, Math.floor(roomBytes / 4 / FILES_PER_ALLOWANCE)),
    everyMs,
    check() {
      const members = child.members?.() ?? [];
      priority.adjust(members);
      const limit = excess(members);
      return limit && `The sandbox stopped it for passing its limit of ${limit}`;
    },
    hurry: () => priority.raise(child.members?.() ?? []),
  };
}

// A shell, since it costs next to nothing while it waits. Its input ends when hostlamp does.
// In /proc/PID/stat, the state, parent, group and session follow the name, which may hold anything.
const JANITOR = `
  trap '' HUP INT TERM
  session=$1 scratch=$2
  read -r _
  passes=0 found=yes
  while [ "$found" ] && [ $((passes += 1)) -le 200 ]; do
    found=
    for stat in /proc/[0-9]*/stat; do
      last=
      while read -r line; do last=$line; done <"$stat"
      set -- \${last##*) }
      [ "$4" = "$session" ] && [ "$1" != Z ] && found=yes && kill -s KILL -- "-$3"
    done
    [ -z "$found" ] || sleep 0.05
  done
  [ -d "$scratch" ] && [ ! -L "$scratch" ] && chmod -R u+rwx -- "$scratch"
  [ -z "$scratch" ] || rm -rf -- "$scratch"
`;

/** Ends the child's session and removes its scratch folder, should hostlamp end without doing so. Kill it when done. */
export function startJanitor({ process: { pid } }: Child, scratch = ""): ChildProcess {
  // The script travels in the environment, so that it does not clutter `ps`.
  const janitor = spawn("/bin/sh", ["-c", 'eval "$JANITOR"', "hostlamp-janitor", String(pid), scratch], {
    cwd: "/",
    env: { PATH: searchPath({}).join(":"), JANITOR },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  janitor.on("error", () => undefined).unref();
  (janitor.stdin as Socket | undefined)?.unref();
  return janitor;
}
