import { once } from "node:events";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../confine/launcher/job.ts";
import { sendJob, unconfinable } from "../confine/launcher/launch.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { bytes, count, duration, SECOND_MS } from "../core/units.ts";
import { type Child, discardForGood, type Status } from "./child.ts";
import type { CommandOptions, CommandResult } from "./command.ts";
import { Capture, excerpts } from "./output.ts";
import type { Watchdog } from "./watchdog.ts";

const POLL_MS = 10;
const NAMED_PROCESSES = 10;

export interface Supervision extends CommandOptions {
  readonly timeoutSeconds?: number;
  /** Whether what the shell leaves in the background may go on running. */
  readonly allowsSurvivors: boolean;
  /** For a child that is a launcher. One that cannot confine its job runs nothing, and that is an error. */
  readonly job?: Job;
  readonly watchdog?: Watchdog;
}

/** Sees commands to their end. */
export interface Supervisor {
  /** Call it in the turn in which the command starts. */
  run(child: Child, supervision: Supervision): Promise<CommandResult>;
  /** Ends every command that still runs. */
  close(): Promise<void>;
}

interface Stop {
  readonly stopped: NonNullable<CommandResult["stopped"]>;
  readonly why: string;
}

/** Stuck in the kernel, with the SIGKILL that it was sent still pending. */
const UNKILLED: Status = { exitCode: 137, signal: "SIGKILL" };

const SURVIVOR = "A background process that it started is still running. Its further output is discarded.";

/** Says that everything was ended only if that is known. */
function stopNote({ stopped, why }: Stop, child: Child): string {
  const left = child.members?.();
  if (left?.length) {
    const named = left.slice(0, NAMED_PROCESSES).join(", ");
    return `${why}, but ${count(left.length, "process", "processes")} of it could not be ended, being another account's or stuck in the kernel: pid ${named}.`;
  }
  const ended = left
    ? "the command and its children were ended"
    : "its process group was signalled, and other children may still run";
  const advice = {
    timeout: " If it needs longer, raise timeout.",
    limit: " Ask for less, or use execute_command.",
    cancelled: "",
  };
  return `${why}: ${ended}.${advice[stopped]}`;
}

async function within<T>(waitMs: number, event: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, waitMs, undefined)));
  return Promise.race([event, late]).finally(() => clearTimeout(timer));
}

/** SIGTERM, and SIGKILL for whatever is left after the grace. */
async function terminate(child: Child, graceMs: number): Promise<void> {
  const graceEnd = performance.now() + graceMs;
  let isWarned = false;
  // Each pass can miss a process that was started during it.
  while (child.isRunning() && performance.now() < graceEnd + COMMAND_LIMITS.graceMs) {
    if (performance.now() >= graceEnd) child.signalAll("SIGKILL");
    else if (!isWarned && child.signalAll("SIGTERM")) {
      isWarned = true;
      child.signalAll("SIGCONT");
    }
    await sleep(POLL_MS);
  }
}

/** Resolves when the command ends by itself, or with the reason to end it. */
function watch(
  exit: Promise<unknown>,
  supervision: Supervision,
  report: () => string,
): Promise<Stop | undefined> {
  const { timeoutSeconds, signal, progress, watchdog } = supervision;
  const timers: NodeJS.Timeout[] = [];
  let cancel = (): void => undefined;
  return new Promise<Stop | undefined>((resolve, reject) => {
    const checkLimits = (): void => {
      const why = watchdog?.check();
      if (why) resolve({ stopped: "limit", why });
    };
    cancel = () => resolve({ stopped: "cancelled", why: "Stopped" });
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    if (timeoutSeconds) {
      const stop: Stop = { stopped: "timeout", why: `Timed out after ${timeoutSeconds} s` };
      timers.push(setTimeout(resolve, timeoutSeconds * SECOND_MS, stop));
    }
    if (progress) timers.push(setInterval(() => progress(report()), SECOND_MS));
    if (watchdog) timers.push(setInterval(checkLimits, watchdog.everyMs));
    exit.then(() => resolve(undefined), reject);
  }).finally(() => {
    timers.forEach(clearTimeout);
    signal?.removeEventListener("abort", cancel);
  });
}

export function createSupervisor(): Supervisor {
  const children = new Set<Child>();
  let isClosed = false;

  async function run(child: Child, supervision: Supervision): Promise<CommandResult> {
    const startedAt = performance.now();
    const elapsedMs = (): number => Math.round(performance.now() - startedAt);
    const [out, err] = [new Capture(), new Capture()];
    const totalBytes = (): number => out.totalBytes + err.totalBytes;
    const streams = [child.stdout, child.stderr];
    child.stdout.on("data", (chunk: Buffer) => out.add(chunk));
    child.stderr.on("data", (chunk: Buffer) => err.add(chunk));
    const drained = Promise.allSettled(streams.map((stream) => stream.closed || once(stream, "close")));
    for (const stream of streams) if (supervision.output) stream.on("data", supervision.output);
    if (isClosed) void terminate(child, 0);

    const stop = await watch(
      child.exit,
      supervision,
      () => `running for ${duration(elapsedMs() / SECOND_MS)}, ${bytes(totalBytes())} of output`,
    );
    if (stop) supervision.watchdog?.hurry();
    if (stop) await terminate(child, stop.stopped === "limit" ? 0 : COMMAND_LIMITS.graceMs);
    const status = (await within(COMMAND_LIMITS.drainMs, child.exit)) ?? UNKILLED;
    await within(COMMAND_LIMITS.drainMs, drained);
    // A timer fires before waiting input is read.
    if (streams.some((stream) => !stream.readableEnded)) await nextTurn();
    const held = streams.filter((stream) => !stream.readableEnded);
    if (!supervision.allowsSurvivors) await terminate(child, 0);
    for (const stream of held) {
      if (supervision.allowsSurvivors && !stream.destroyed) discardForGood(stream);
      else stream.destroy();
    }

    // A new process must first find the host's credentials, which a silent command need not wait for.
    const masker =
      totalBytes() > 0 ? await supervision.masker?.(`${out.keptText()}\n${err.keptText()}`) : undefined;
    const [stdout, stderr] = excerpts(out, err, masker);
    const survivor = supervision.allowsSurvivors ? SURVIVOR : "What it left in the background was ended.";
    return {
      ...status,
      stdout: stdout.text,
      stderr: stderr.text,
      totalBytes: totalBytes(),
      droppedBytes: stdout.droppedBytes + stderr.droppedBytes,
      durationMs: elapsedMs(),
      ...(stop && { stopped: stop.stopped }),
      notes: [...(stop ? [stopNote(stop, child)] : []), ...(held.length > 0 && !stop ? [survivor] : [])],
    };
  }

  return {
    async run(child, supervision) {
      const launching = supervision.job && child.channel && sendJob(child.channel, supervision.job);
      children.add(child);
      const result = await run(child, supervision).finally(() => {
        children.delete(child);
        child.release();
      });
      // A launcher that was stopped may be stuck on a dead mount, and never answer.
      const failure = result.stopped ? undefined : await launching;
      if (failure === undefined) return result;
      throw unconfinable(
        failure || result.stderr.trim() || `its launcher ended with status ${result.exitCode}`,
      );
    },
    async close() {
      isClosed = true;
      await Promise.all([...children].map((child) => terminate(child, COMMAND_LIMITS.closeGraceMs)));
    },
  };
}
