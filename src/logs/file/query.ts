import { sum } from "../../core/collections.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { createPace } from "../../core/turns.ts";
import { PRIORITY } from "../entry.ts";
import { compileMatch } from "../match.ts";
import type { LogContext, Question, Report } from "../question.ts";
import { planReading, type Stretch } from "./plan.ts";
import { openLog } from "./rotations.ts";
import { scanFiles } from "./scan.ts";
import { scanInWorker } from "./worker.ts";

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
