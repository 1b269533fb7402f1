/** Keeps a read-only command at the lowest priority, yet sees that it answers on a host whose processors are all busy. */
import { readdirSync, writeFileSync } from "node:fs";
import { constants, getPriority, setPriority } from "node:os";
import { sum } from "../core/collections.ts";
import { unlessFailing } from "../core/errors.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { statFields } from "./child.ts";

const { PRIORITY_LOW, PRIORITY_NORMAL } = constants.priority;
/** Its session is not lowered at once, or on a busy host even `echo` would take a second. */
const HEAD_START_MS = 250;
/** USER_HZ is 100 on every processor that the sandbox supports. */
const TICK_MS = 10;
/** Its own and its ended children's time, in user and kernel mode. */
const TIME_FIELDS = [11, 15] as const;

export interface Priority {
  /** Called many times a second with the command's processes. */
  adjust(members: readonly number[]): void;
  /** Gives them an ordinary priority. A process needs the processor even to die. */
  raise(members: readonly number[]): void;
}

const threadsOf = (pid: number): number[] =>
  unlessFailing(() => readdirSync(`/proc/${pid}/task`).map(Number)) ?? [];

/** Only root may raise a thread. For others, the session has to do. */
function renice(threads: readonly number[], nice: number): void {
  for (const thread of threads) unlessFailing(() => setPriority(thread, nice));
}

/** Where the scheduler groups processes by session, their own niceness counts only within it: sched(7). */
function reniceSession(members: readonly number[], nice: number): boolean {
  const write = (pid: number): boolean => {
    writeFileSync(`/proc/${pid}/autogroup`, String(nice));
    return true;
  };
  return members.slice(0, 2).some((pid) => unlessFailing(() => write(pid)));
}

const usedMsOf = (pid: number): number => sum(statFields(pid).slice(...TIME_FIELDS), Number) * TICK_MS;

/**
 * Beside three busy processes, niceness 19 gets a two-hundredth of a processor, and `ps` takes a minute. So a command
 * that is ready to run and has had less than a small share has an ordinary priority until it has caught up.
 */
export function createPriority(): Priority {
  let start: { atMs: number; usedMs: number } | undefined;
  let usedMs = 0;
  let sessionNice: number = PRIORITY_NORMAL;
  let wasStarved = false;

  function adjust(members: readonly number[]): void {
    // The launcher lowers its own niceness last, just before it becomes the command.
    if (!start && unlessFailing(() => getPriority(members[0])) !== PRIORITY_LOW) return;
    usedMs = Math.max(usedMs, sum(members, usedMsOf));
    start ??= { atMs: performance.now(), usedMs };
    const ageMs = performance.now() - start.atMs;
    const isBehind =
      ageMs > COMMAND_LIMITS.starvedAfterMs &&
      usedMs - start.usedMs < (ageMs * COMMAND_LIMITS.leastProcessorPercent) / 100;
    const threads = isBehind || wasStarved ? members.flatMap(threadsOf) : [];
    const isStarved = isBehind && threads.some((thread) => statFields(thread)[0] === "R");
    const nice = isStarved ? PRIORITY_NORMAL : PRIORITY_LOW;
    // From then on at every look, since a process that starts between two inherits the ordinary priority.
    wasStarved ||= isStarved;
    if (wasStarved) renice(threads, nice);
    if (ageMs >= HEAD_START_MS && sessionNice !== nice && reniceSession(members, nice)) sessionNice = nice;
  }

  return {
    adjust,
    raise(members) {
      reniceSession(members, PRIORITY_NORMAL);
      renice(members.flatMap(threadsOf), PRIORITY_NORMAL);
    },
  };
}
