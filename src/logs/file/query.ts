import { on } from "node:events";
import { Worker } from "node:worker_threads";
import { sum } from "../../core/collections.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { entryPath } from "../../core/package.ts";
import { createPace, createTurns, type InTurn } from "../../core/turns.ts";
import { PRIORITY } from "../entry.ts";
import { compileMatch } from "../match.ts";
import type { Answer, LogContext, Question, Report } from "../question.ts";
import { planReading, type Stretch } from "./plan.ts";
import { openLog } from "./rotations.ts";
import { type Scan, scanFiles } from "./scan.ts";

export interface WorkerJob {
  readonly scan: Scan;
  /** Set to 1 to make the worker give up. Terminating it would leave its xz or zstd process a zombie. */
  readonly stop: Int32Array;
}

export type WorkerMessage = { readonly progress: string } | { readonly answer: Answer };

const workerTurns = (): InTurn => createTurns(LOG_LIMITS.workers);

async function runWorker(scan: Scan, { signal, progress }: LogContext): Promise<Answer> {
  signal.throwIfAborted();
  const job: WorkerJob = { scan, stop: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(entryPath("log-scan"), { workerData: job, execArgv: [] });
  const exited = new Promise((resolve) => worker.on("error", () => undefined).once("exit", resolve));
  try {
    for await (const [message] of on(worker, "message", { signal }) as AsyncIterable<[WorkerMessage]>) {
      if ("answer" in message) return message.answer;
      progress(message.progress);
    }
    throw new Error("The log's worker ended without an answer.");
  } finally {
    Atomics.store(job.stop, 0, 1);
    // The caller closes the descriptors next.
    await exited;
  }
}

/** Runs a scan in a thread of its own, once there is room for one. */
function scanInWorker(scan: Scan, context: LogContext): Promise<Answer> {
  const { host, signal, progress } = context;
  const onWait = (): void => progress("Waiting for other log queries to end");
  return host.remember(workerTurns)(() => runWorker(scan, context), signal, onWait);
}

const USUAL_INFLATION = 20;

/** How many times the cost of skimming it takes to read every line, and to try a slow pattern on each. */
const FULL_READING_COST = 4;
const SLOW_MATCH_COST = 256;

function costPerByte({ match, priority }: Question): number {
  if (match !== undefined) return compileMatch(match).isSlow ? SLOW_MATCH_COST : 1;
  return priority <= PRIORITY.warning ? 1 : FULL_READING_COST;
}

/** The work ahead, as bytes to skim. */
function costOf(stretches: readonly Stretch[], question: Question): number {
  const textBytes = sum(
    stretches,
    ({ file, range }) => (range.end - range.start) * (file.unpacker ? USUAL_INFLATION : 1),
  );
  return textBytes * costPerByte(question);
}

/** Answers a question from a file and its rotations. */
export async function queryFile(path: string, question: Question, context: LogContext): Promise<Report> {
  const log = await openLog(context, path);
  try {
    const pace = createPace(context.signal);
    const stretches = await planReading(log, question, pace);
    const scan = { stretches, question };
    const answer =
      costOf(stretches, question) > LOG_LIMITS.inlineBytes
        ? await scanInWorker(scan, context)
        : await scanFiles(scan, pace, context.progress);
    const hasTimes = stretches.some(({ layout }) => layout.hasTimes);
    return {
      ...answer,
      source: path,
      rotations: stretches.filter(({ file }) => file.path !== path).length,
      window: hasTimes || answer.total === 0 ? question : {},
      notes: [...log.notes, ...answer.notes],
    };
  } finally {
    log.close();
  }
}
