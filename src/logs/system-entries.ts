import { createPace } from "../core/turns.ts";
import { count, localTime } from "../core/units.ts";
import { createCollector } from "./collector.ts";
import type { LogEntry } from "./entry.ts";
import { Joiner, journalEnvelope, peel, tagOf } from "./format/envelopes.ts";
import type { JournalEntry } from "./format/journal-entry.ts";
import { readLine } from "./format/reading.ts";
import { Stamps } from "./format/stamps.ts";
import type { Answer, LogContext, Question } from "./question.ts";
import { Sieve } from "./sieve.ts";

export type SystemEntry = LogEntry & Pick<JournalEntry, "pid" | "container" | "isPartial">;

function labelOf(entry: SystemEntry): string {
  return entry.timeMs === undefined ? tagOf(entry) : `${localTime(entry.timeMs)} ${tagOf(entry)}`;
}

/** Answers a question from the entries of the journal, the kernel or a container. `seen` counts them before any filter. */
export async function answerFromEntries(
  batches: AsyncIterable<readonly SystemEntry[]> | Iterable<readonly SystemEntry[]>,
  question: Question,
  { signal, progress }: LogContext,
): Promise<Answer & { seen: number }> {
  const pace = createPace(signal);
  const collector = createCollector(question, pace);
  const stamps = new Stamps(undefined, Date.now());
  const sieve = new Sieve(question, collector, ({ text, from, envelope }) => ({
    source: envelope?.source,
    message: text.slice(from).replace(/^[\]:\s]+/, "") || text,
  }));
  // Each line that a service prints is an entry, so its stack traces have to be put together again.
  const joiner = new Joiner(stamps, (line) => {
    if (line.text !== "" && !sieve.extend(line)) sieve.open(line, readLine(line), line.timeMs);
  });
  let seen = 0;
  for await (const batch of batches) {
    for (const entry of batch) {
      joiner.add(peel(entry.message, stamps, journalEnvelope(entry, labelOf(entry))));
      await pace();
    }
    seen += batch.length;
    progress(`Read ${count(seen, "entry", "entries")}`);
    await collector.tidy();
  }
  joiner.flush();
  sieve.close();
  return { ...(await collector.finish()), seen };
}
