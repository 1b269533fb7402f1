import { closeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Audit } from "../access/audit.ts";
import { outdatedPlan } from "../core/errors.ts";
import type { Answer } from "../core/operation.ts";
import type { Plan, Run } from "../core/plan.ts";
import { SECOND_MS } from "../core/units.ts";
import { digestOf, type Ending, eventOf, gistOf, type LifeCycle } from "./life-cycle.ts";
import { writeSpool } from "./spool.ts";
import type { Job, Store, Stored } from "./store.ts";

/** A tool's answer, with credentials masked. */
export interface Reply {
  readonly text: string;
  readonly result: Record<string, unknown>;
  readonly failure?: string;
}

/** What running a stored job needs of the gateway. */
export interface Planner {
  /** Plans it again, under the same checks as when it was called. */
  plan(job: Job, signal: AbortSignal, progress: (message: string) => void): Promise<Plan<Reply>>;
  explain(tool: string, thrown: unknown, signal?: AbortSignal): Answer & { readonly status: "error" };
}

export interface RunOptions {
  readonly store: Store;
  readonly lifeCycle: LifeCycle;
  readonly audit: Audit;
  readonly planner: Planner;
  /** The operation's output file, held. It is closed at the end. */
  readonly output: number;
  /** Aborted at the person's Stop. */
  readonly stop: AbortController;
  /** Aborted if this process must end, so that nobody will be there to take the change back later. */
  readonly leaving?: AbortSignal;
  /** The plan, if it was made in this process a moment ago. */
  readonly plan?: Plan<Reply>;
  progress(message: string): void;
}

const POLL_MS = 200;

function endingOf({ failure, ...reply }: Reply): Ending {
  const { exitCode, changeId } = reply.result;
  return {
    state: "finished",
    answer: { status: "success", ...reply },
    failure,
    exitCode: typeof exitCode === "number" ? exitCode : undefined,
    changeId: typeof changeId === "string" ? changeId : undefined,
  };
}

/** Runs an operation that has been claimed, in this process, and stores how it ended. */
export async function runOperation(operation: Stored, options: RunOptions): Promise<void> {
  const { store, lifeCycle, audit, planner, stop, leaving } = options;
  const { id, internals } = operation;
  const job = store.readPart(id, "job") as Job;
  const ordersTimer = setInterval(() => store.read(id)?.stoppedBy && stop.abort(), POLL_MS);
  let hasStarted = false;
  let hasEnded = false;

  async function awaitKeep(seconds: number): Promise<boolean> {
    // The change may itself set the clock.
    const deadline = performance.now() + seconds * SECOND_MS;
    const keepBy = new Date(Date.now() + seconds * SECOND_MS).toISOString();
    await lifeCycle.amend(id, (current) => ({ ...current, keepBy }));
    const isOver = (): boolean =>
      performance.now() > deadline || stop.signal.aborted || leaving?.aborted || hasEnded;
    while (!store.read(id)?.keptBy && !isOver()) await sleep(POLL_MS);
    // Under the lock, so that a Keep either counts or is told that it came too late.
    return (await lifeCycle.amend(id, (current) => ({ ...current, keepBy: undefined }))).keptBy !== undefined;
  }

  async function perform(): Promise<Reply> {
    const plan = options.plan ?? (await planner.plan(job, stop.signal, options.progress));
    const isCovered = internals.isShown ? digestOf(plan) === internals.digest : !plan.requireHuman;
    if (!isCovered) throw outdatedPlan("What it would do has changed since it was shown.");
    if (store.read(id)?.stoppedBy) stop.abort();
    stop.signal.throwIfAborted();
    audit.recordDurably({ ...eventOf(operation, "started"), arguments: job.recorded });
    hasStarted = true;
    const run: Run = {
      id,
      shown: internals.isShown,
      unconfined: operation.unconfined === true,
      signal: stop.signal,
      output: (chunk) => hasEnded || append(chunk),
      awaitKeep: () => awaitKeep(plan.confirmSeconds ?? 0),
    };
    return plan.apply(run);
  }

  function failed(thrown: unknown): Ending {
    const answer = planner.explain(job.tool, thrown, stop.signal);
    const state = hasStarted && answer.code !== "outdated" ? "finished" : "void";
    return { state, answer, failure: gistOf(answer.message) };
  }

  const append = writeSpool(options.output);
  try {
    await lifeCycle.end(operation, await perform().then(endingOf, failed), job.recorded);
  } finally {
    hasEnded = true;
    clearInterval(ordersTimer);
    closeSync(options.output);
  }
}
