import { type ChildProcess, fork } from "node:child_process";
import { availableParallelism } from "node:os";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { entryPath } from "../../core/package.ts";
import type { Job, Report } from "./protocol.ts";

/** Shared by walks a job at a time, so that a long one does not hold up a short one. They never keep us alive. */
export interface Workers {
  readonly size: number;
  /** Settles after the job's last report. */
  run(job: Job, onReport: (report: Report) => void): Promise<void>;
  close(): void;
}

function runOn(worker: ChildProcess, job: Job, onReport: (report: Report) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const onExit = (): void => reject(new Error("A worker that measures folders ended early."));
    const onMessage = (report: Report): void => {
      onReport(report);
      if (!report.findings) return;
      worker.off("message", onMessage).off("error", reject).off("exit", onExit);
      resolve();
    };
    worker.on("message", onMessage).on("error", reject).on("exit", onExit).send(job);
  });
}

/**
 * Processes, not threads: a thread stuck on a mount that dies would block our exit, and one that is
 * stopped while koffi loads aborts the whole process.
 */
export function createWorkers(): Workers {
  const size = Math.min(FILE_LIMITS.sizeWorkers, availableParallelism());
  const all = new Set<ChildProcess>();
  const idle = new Set<ChildProcess>();
  const waiting: ((worker: ChildProcess) => void)[] = [];
  let idleTimer: NodeJS.Timeout | undefined;

  function release(worker: ChildProcess): void {
    const next = waiting.shift();
    if (next) next(worker);
    else idle.add(worker);
  }

  function start(): void {
    const worker = fork(entryPath("sizes-worker"), {
      execArgv: [],
      env: {},
      cwd: "/",
      serialization: "advanced",
      stdio: "ignore",
    });
    const drop = (): void => {
      worker.kill("SIGKILL");
      idle.delete(worker);
      if (all.delete(worker) && waiting.length > 0) start();
    };
    worker.on("error", drop).on("exit", drop).unref();
    worker.channel?.unref();
    all.add(worker);
    release(worker);
  }

  function close(): void {
    clearTimeout(idleTimer);
    for (const worker of all) worker.kill("SIGKILL");
    all.clear();
    idle.clear();
    waiting.length = 0;
  }

  async function run(job: Job, onReport: (report: Report) => void): Promise<void> {
    clearTimeout(idleTimer);
    if (idle.size === 0 && all.size < size) start();
    const [free] = idle;
    if (free) idle.delete(free);
    const worker = free ?? (await new Promise<ChildProcess>((take) => waiting.push(take)));
    await runOn(worker, job, onReport);
    if (all.has(worker)) release(worker);
    if (idle.size === all.size) idleTimer = setTimeout(close, FILE_LIMITS.sizeWorkerIdleMs).unref();
  }

  return { size, run, close };
}
