import { parentPort, workerData } from "node:worker_threads";
import type { WorkerJob, WorkerMessage } from "./query.ts";
import { scanFiles } from "./scan.ts";

const PROGRESS_EVERY_MS = 200;

const { scan, stop } = workerData as WorkerJob;
const send = (message: WorkerMessage): void => parentPort?.postMessage(message);
let reportedAt = 0;

function progress(text: string): void {
  if (Date.now() - reportedAt < PROGRESS_EVERY_MS) return;
  reportedAt = Date.now();
  send({ progress: text });
}

/** Nothing else runs in this thread, so it never needs to pause. */
function pace(): undefined {
  if (Atomics.load(stop, 0) === 1) throw new Error("The scan was stopped.");
}

send({ answer: await scanFiles(scan, pace, progress) });
