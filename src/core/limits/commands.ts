import { GIB, KIB, MIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const COMMAND_LIMITS = {
  /** The text of a command. Linux takes no argument longer than 128 KiB. */
  commandBytes: 120 * KIB,
  /** A read-only command's timeout unless it names one. An approved command has none unless it names one. */
  defaultTimeoutSeconds: 30,
  /** The longest timeout that a read-only command may name. */
  maxTimeoutSeconds: 3600,
  /** The longest timeout that an approved command may name. */
  maxApprovedTimeoutSeconds: 7 * 24 * 3600,
  /** Time between SIGTERM and SIGKILL. */
  graceMs: 2 * SECOND_MS,
  /** The same when hostlamp itself exits. MCP clients wait only two seconds for that. */
  closeGraceMs: 500,
  /** How long to wait for more output once the shell has exited. */
  drainMs: 200,
  /** Read-only commands that run at once. Further ones wait their turn. */
  sandboxesAtOnce: 8,
  /** Processes of one read-only command. */
  sandboxProcesses: 256,
  /** Private memory of each process of a read-only command, or less when little is free. */
  sandboxProcessBytes: GIB,
  /** Memory of all processes of a read-only command, or half of what is free if that is less. */
  sandboxMemoryBytes: 2 * GIB,
  /** Memory that it may take however little is free. */
  sandboxLeastMemoryBytes: 32 * MIB,
  /** A read-only command's scratch folder, or a quarter of the free space if that is less. One file may take a sixteenth. */
  sandboxScratchBytes: 2 * GIB,
  /** Files in that scratch folder. */
  sandboxScratchFiles: 5000,
  /** The share of one processor that a read-only command gets even on a saturated host, in percent. */
  leastProcessorPercent: 10,
  /** How long it runs before it is helped to that share. */
  starvedAfterMs: SECOND_MS,
  /** How often a read-only command's processes, memory and scratch folder are measured. */
  watchdogMs: 50,
  /** The same when less than 1 GiB of memory or scratch space is free. */
  tightWatchdogMs: 10,
  /** How long an unused launcher waits for the next read-only command. */
  launcherIdleMs: 10 * MINUTE_MS,
  /** How long a helper program such as systemctl may take, unless it has a limit of its own. */
  helperMs: 15 * SECOND_MS,
  /** What such a program may print. */
  helperOutputBytes: 64 * MIB,
} as const;
