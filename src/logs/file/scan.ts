import { basename } from "node:path";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { oneLine } from "../../core/text.ts";
import type { Pace } from "../../core/turns.ts";
import { bytes, count, localTime } from "../../core/units.ts";
import { cleanBlock, lineBlocks } from "../blocks.ts";
import { createCollector } from "../collector.ts";
import { PRIORITY } from "../entry.ts";
import type { Answer, Question } from "../question.ts";
import { chunksOf } from "./bytes.ts";
import { isDamage } from "./compression.ts";
import { LineReader } from "./line-reader.ts";
import type { Stretch } from "./plan.ts";

export interface Scan {
  readonly stretches: readonly Stretch[];
  readonly question: Question;
}

/** Real logs shrink to a tenth or a thirtieth. */
const INFLATION = 100;
const SHORTEST_REAL_LINE_BYTES = 32;

/** Hears how the reading of one file goes. */
interface Onlooker {
  readonly note: (text: string) => void;
  readonly onBytes: (count: number) => Promise<void> | undefined;
}

async function* boundedChunks(
  { file, range }: Stretch,
  reader: LineReader,
  { note, onBytes }: Onlooker,
): AsyncGenerator<Buffer> {
  const most = Math.max(LOG_LIMITS.inflatedBytes, file.size * INFLATION);
  let total = 0;
  try {
    for await (const chunk of chunksOf(file, range)) {
      yield chunk;
      await onBytes(chunk.length);
      total += chunk.length;
      if (file.unpacker && Math.max(total, reader.lineCount * SHORTEST_REAL_LINE_BYTES) > most) {
        return note(`it expands to more than a real log does, and only the first ${bytes(total)} were read.`);
      }
    }
  } catch (error) {
    if (!isDamage(error)) throw error;
    note("it is damaged or unfinished, and was read only up to there.");
  }
}

async function readStretch(stretch: Stretch, reader: LineReader, onlooker: Onlooker): Promise<void> {
  const onCut = (): void =>
    onlooker.note(`only the first ${bytes(LOG_LIMITS.lineBytes)} of longer lines were read.`);
  const { file, range } = stretch;
  // A range found by bisecting begins and ends within a line. The first block is that first, partial line.
  let isPartial = range.start > 0;
  const isUnfinished = range.end < file.size;
  reader.isMidway = isPartial;
  for await (const block of lineBlocks(boundedChunks(stretch, reader, onlooker), { onCut, isUnfinished })) {
    if (!isPartial) reader.read(cleanBlock(block));
    isPartial = false;
    await onlooker.onBytes(0);
  }
}

/** A log with no dates ends on the day that it was last written, so its midnights are counted first. */
async function daysSpanned(
  stretch: Stretch,
  question: Question,
  onlooker: Onlooker,
  pace: Pace,
): Promise<number> {
  if (stretch.layout.form !== "clockOnly") return 0;
  const nothing = { ...question, priority: -1 };
  const reader = new LineReader(stretch.layout, nothing, createCollector(nothing, pace));
  await readStretch(stretch, reader, onlooker);
  onlooker.note("its times have no dates, so days were counted back from the file's last change.");
  return reader.midnights;
}

/** Answers a question from stretches of files, in constant memory. */
export async function scanFiles(
  { stretches, question }: Scan,
  pace: Pace,
  progress: (message: string) => void,
): Promise<Answer> {
  const collector = createCollector(question, pace);
  const notes = new Set<string>();
  const hasWindow = question.sinceMs !== undefined || question.untilMs !== undefined;
  let bytesRead = 0;
  let newestMs: number | undefined;
  for (const stretch of stretches) {
    const { file, layout } = stretch;
    const name = oneLine(basename(file.path));
    const onlooker: Onlooker = {
      note: (text) => void notes.add(`${name}: ${text}`),
      onBytes(more) {
        bytesRead += more;
        if (more > 0) progress(`Read ${bytes(bytesRead)}, now in ${name}`);
        return collector.tidy() ?? pace();
      },
    };
    const asked = layout.hasTimes ? question : { ...question, sinceMs: undefined, untilMs: undefined };
    const reader = new LineReader(
      layout,
      asked,
      collector,
      await daysSpanned(stretch, question, onlooker, pace),
    );
    await readStretch(stretch, reader, onlooker);
    reader.finish();

    if (stretch.range.end === file.size) newestMs = reader.lastMs ?? newestMs;
    if (reader.titleLines > 0 && !hasWindow)
      onlooker.note(`${count(reader.titleLines, "line")} above the first timestamp did not count.`);
    if (layout.guessedOrder)
      onlooker.note(`its dates are ambiguous, and were read as ${layout.guessedOrder}.`);
    if (!layout.hasTimes && reader.unstamped > 0) {
      onlooker.note(
        `its timestamps could not be read${hasWindow ? ", so since and until were not applied: all of it is counted" : ""}.`,
      );
    } else if (hasWindow && reader.unstamped > 0) {
      onlooker.note("some lines have no readable timestamp, and took the time of the entry before, if any.");
    }
    if (reader.guessed > 0 && question.priority < PRIORITY.info) {
      notes.add('Lines that name no level were judged by words such as "error" and "failed".');
    }
  }
  const answer = await collector.finish();
  if (answer.total === 0 && newestMs !== undefined && newestMs < (question.sinceMs ?? 0)) {
    notes.add(`The log's last entry is from ${localTime(newestMs)}.`);
  }
  return { ...answer, notes: [...answer.notes, ...notes] };
}
