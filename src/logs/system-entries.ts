import { createPace } from "../core/turns.ts";
import { count, localTime } from "../core/units.ts";
import { createCollector } from "./collector.ts";
import { type LogEntry, PRIORITY } from "./entry.ts";
import { priorityOfEntry } from "./format/levels.ts";
import { isTraceLine } from "./format/traces.ts";
import type { Answer, LogContext, Question } from "./question.ts";
import { Sieve } from "./sieve.ts";

type SystemEntry = LogEntry & { readonly pid?: number };

/** A trace is printed at once. An indented line that comes later is about something else. */
const TRACE_GAP_MS = 1000;

function asLine({ timeMs, source = "unknown", pid, message }: SystemEntry): string {
  return `${timeMs === undefined ? "" : `${localTime(timeMs)} `}${source}${pid ? `[${pid}]` : ""}: ${message}`;
}

/** Answers a question from the entries of the journal or the kernel. `seen` counts them before any filter. */
export async function answerFromEntries(
  batches: AsyncIterable<readonly SystemEntry[]> | Iterable<readonly SystemEntry[]>,
  question: Question,
  { signal, progress }: LogContext,
): Promise<Answer & { seen: number }> {
  const pace = createPace(signal);
  const collector = createCollector(question, pace);
  const sieve = new Sieve(question, collector);
  let previous: SystemEntry | undefined;
  let seen = 0;
  for await (const batch of batches) {
    for (const entry of batch) {
      const { pid, timeMs = 0, message } = entry;
      // Each line that a service prints is an entry, so its stack traces have to be put together again.
      const isSameBurst =
        pid !== undefined && pid === previous?.pid && timeMs - (previous.timeMs ?? 0) < TRACE_GAP_MS;
      previous = entry;
      if (isSameBurst && entry.priority >= PRIORITY.info && (message === "" || sieve.extend(message)))
        continue;
      const priority = priorityOfEntry(entry);
      const describe = (): LogEntry => ({ ...entry, priority });
      sieve.open({
        line: asLine(entry),
        timeMs: entry.timeMs,
        priority,
        isStamped: !isTraceLine(message),
        describe,
      });
      await pace();
    }
    seen += batch.length;
    progress(`Read ${count(seen, "entry", "entries")}`);
    await collector.tidy();
  }
  sieve.close();
  return { ...(await collector.finish()), seen };
}
