import { parentPort, workerData } from "node:worker_threads";
import { PARSERS } from "./checkers/by-parser.ts";
import { hunksOf } from "./diff.ts";
import type { Job } from "./in-worker.ts";

const job = workerData as Job;
parentPort?.postMessage(
  "span" in job ? hunksOf(job.span) : await PARSERS[job.syntax](new TextDecoder().decode(job.body)),
);
