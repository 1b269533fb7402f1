import { once } from "node:events";
import { constants } from "node:os";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../confine/launcher/job.ts";
import { sendJob, unconfinable } from "../confine/launcher/launch.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { bytes, duration, SECOND_MS } from "../core/units.ts";
import type { Child } from "./child.ts";
import type { CommandOptions, CommandResult } from "./command.ts";
import { Capture, excerpts } from "./output.ts";

const POLL_MS = 20;

export interface Supervision extends CommandOptions {
  readonly timeoutSeconds: number;
  /** Whether what the shell leaves in the background may go on running. */
  readonly allowsSurvivors: boolean;
  /** For a child that is a launcher. One that cannot confine its job runs nothing, and that is an error. */
  readonly job?: Job;
  /** Asked regularly. Names the limit that the command has passed, if any. */
  readonly watchdog?: () => string | undefined;
}

/** Sees commands to their end. */
export interface Supervisor {
  /** Call it in the turn in which the command starts. */
  run(child: Child, supervision: Supervision): Promise<CommandResult>;
  /** Ends every command, and every survivor that still holds a command's output. */
  close(): Promise<void>;
}

interface Stop {
  readonly stopped: NonNullable<CommandResult["stopped"]>;
  readonly note: string;
}

const CANCELLED: Stop = { stopped: "cancelled", note: "Cancelled: the command and its children were ended." };

const SURVIVOR =
  "A background process that it started is still running and holds its output, which is no longer shown. " +
  "To outlive hostlamp, start it as: setsid COMMAND >FILE 2>&1 &";

function timedOut(seconds: number): Stop {
  const advice = seconds < COMMAND_LIMITS.maxTimeoutSeconds ? " If it needs longer, raise timeout." : "";
  return {
    stopped: "timeout",
    note: `Timed out after ${seconds} s: the command and its children were ended.${advice}`,
  };
}

async function within(waitMs: number, event: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([event, new Promise((resolve) => (timer = setTimeout(resolve, waitMs)))]);
  clearTimeout(timer);
}

/** SIGTERM, and SIGKILL for whatever is left after the grace. */
async function terminate(child: Child, graceMs: number): Promise<void> {
  const deadline = performance.now() + graceMs;
  if (graceMs > 0 && child.signalAll("SIGTERM")) {
    child.signalAll("SIGCONT");
    while (performance.now() < deadline && child.isRunning()) await sleep(POLL_MS);
  }
  // Each pass can miss a group that was made during it.
  for (let pass = 0; pass < 20 && child.signalAll("SIGKILL") && child.isRunning(); pass++) await sleep(1);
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
      const note = watchdog?.();
      if (note) resolve({ stopped: "limit", note });
    };
    cancel = () => resolve(CANCELLED);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    timers.push(setTimeout(() => resolve(timedOut(timeoutSeconds)), timeoutSeconds * SECOND_MS));
    if (progress) timers.push(setInterval(() => progress(report()), SECOND_MS));
    if (watchdog) timers.push(setInterval(checkLimits, COMMAND_LIMITS.watchdogMs));
    exit.then(() => resolve(undefined), reject);
  }).finally(() => {
    timers.forEach(clearTimeout);
    signal?.removeEventListener("abort", cancel);
  });
}

function statusOf({ process: { exitCode, signalCode } }: Child): Pick<CommandResult, "exitCode" | "signal"> {
  if (exitCode !== null) return { exitCode };
  // With neither, it is stuck in the kernel, and the SIGKILL that it was sent is still pending.
  const signal = signalCode ?? "SIGKILL";
  return { exitCode: 128 + constants.signals[signal], signal };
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
    if (isClosed) child.signalAll("SIGKILL");
    children.add(child);
    void Promise.allSettled([child.exit, drained]).then(() => children.delete(child));

    const stop = await watch(
      child.exit,
      supervision,
      () => `running for ${duration(elapsedMs() / SECOND_MS)}, ${bytes(totalBytes())} of output`,
    );
    if (stop) await terminate(child, stop.stopped === "limit" ? 0 : COMMAND_LIMITS.graceMs);
    await within(COMMAND_LIMITS.drainMs, Promise.all([child.exit, drained]));
    // A timer fires before waiting input is read.
    if (streams.some((stream) => !stream.readableEnded)) await nextTurn();
    const isHeld = streams.some((stream) => !stream.readableEnded);
    if (!supervision.allowsSurvivors) await terminate(child, 0);
    // A survivor's output is still read, or its next write would kill it.
    for (const handle of [child.process, ...streams]) handle.unref();

    const [stdout, stderr] = excerpts(out, err);
    const survivor = supervision.allowsSurvivors ? SURVIVOR : "What it left in the background was ended.";
    return {
      ...statusOf(child),
      stdout: stdout.text,
      stderr: stderr.text,
      totalBytes: totalBytes(),
      droppedBytes: stdout.droppedBytes + stderr.droppedBytes,
      durationMs: elapsedMs(),
      ...(stop && { stopped: stop.stopped }),
      notes: [...(stop ? [stop.note] : []), ...(isHeld ? [survivor] : [])],
    };
  }

  return {
    async run(child, supervision) {
      const launching = supervision.job && child.channel && sendJob(child.channel, supervision.job);
      const result = await run(child, supervision);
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
