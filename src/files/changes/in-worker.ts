import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { messageOf, UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { entryPath } from "../../core/package.ts";
import { MIB } from "../../core/units.ts";
import type { Span } from "./bytes.ts";
import type { Syntax } from "./checkers/checker.ts";

export type Job = { readonly span: Span } | { readonly syntax: Syntax; readonly body: Uint8Array };

/** Does work that would hold up other calls, within a limit of time and memory. */
export async function inWorker<Result>(job: Job, signal: AbortSignal): Promise<Result> {
  const worker = new Worker(entryPath("change-worker"), {
    workerData: job,
    resourceLimits: { maxOldGenerationSizeMb: CHANGE_LIMITS.workerMemoryBytes / MIB },
  });
  const timer = setTimeout(
    () => worker.emit("error", new Error("it takes too long")),
    CHANGE_LIMITS.checkerMs,
  );
  try {
    return (await once(worker, "message", { signal }))[0];
  } catch (cause) {
    signal.throwIfAborted();
    throw new UserError("too_large", `This content is too much to work through: ${messageOf(cause)}.`, {
      cause,
    });
  } finally {
    clearTimeout(timer);
    void worker.on("error", () => undefined).terminate();
  }
}
