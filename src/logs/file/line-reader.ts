import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { HOUR_MS } from "../../core/units.ts";
import type { Collector } from "../collector.ts";
import { PRIORITY } from "../entry.ts";
import { Joiner, type Peeled, peel } from "../format/envelopes.ts";
import { messageSplitter } from "../format/header.ts";
import { headedText, type Layout } from "../format/layout.ts";
import { type Reading, readLine } from "../format/reading.ts";
import { surelyOpens } from "../format/sequels.ts";
import { Stamps } from "../format/stamps.ts";
import type { Question } from "../question.ts";
import { type Describe, Sieve } from "../sieve.ts";

/** A line that an engine cut. What is sought may straddle the cut. */
const CUT_LINE = String.raw`[^n]","stream"|\\\\n","stream"| std... P `;
/** An escape, other than that of the line's end. What is sought may be stored otherwise than it reads. */
const ESCAPE = String.raw`\\(?!n")|#0[13]`;

/** Passes over the entries of a block that show no sign of being wanted. Searching is far cheaper than reading them. */
class Skimmer {
  readonly #block: string;
  readonly #stamps: Stamps;
  /** Each sign, and where it was last found. */
  readonly #searches: { readonly sign: RegExp; foundAt: number }[];
  #nextSignAt = -1;

  constructor(block: string, signs: readonly RegExp[], stamps: Stamps) {
    this.#block = block;
    this.#stamps = stamps;
    this.#searches = signs.map((sign) => ({ sign, foundAt: -1 }));
  }

  /** Where to go on reading, given the start of the next line. The last entry is always read: it may go on in the next block. */
  resumeFrom(start: number): number {
    if (start <= this.#nextSignAt) return start;
    this.#nextSignAt = this.#block.length - 1;
    for (const search of this.#searches) {
      if (search.foundAt < start) {
        // A sign may begin with the line end before its line.
        search.sign.lastIndex = start - 1;
        search.foundAt = (search.sign.exec(this.#block)?.index ?? this.#block.length) + 1;
      }
      this.#nextSignAt = Math.min(this.#nextSignAt, search.foundAt);
    }
    return this.#entryStart(start, this.#nextSignAt);
  }

  /** Where the entry at `position` begins at the latest, or else `earliest`. */
  #entryStart(earliest: number, position: number): number {
    let sought: Peeled | undefined;
    let laterMs: number | undefined;
    for (let within = position - 1; within > earliest; ) {
      const start = this.#block.lastIndexOf("\n", within) + 1;
      if (start <= earliest) break;
      const line = peel(this.#block.slice(start, this.#block.indexOf("\n", start)), this.#stamps);
      sought ??= line;
      const isOfWriter = !sought.envelope || line.envelope?.writer === sought.envelope.writer;
      const isLongBefore = (laterMs ?? 0) - (line.timeMs ?? Number.POSITIVE_INFINITY) > LOG_LIMITS.entryGapMs;
      if (line.timeMs !== undefined && (isLongBefore || (isOfWriter && surelyOpens(line)))) return start;
      if (isOfWriter && line.envelope) laterMs = line.timeMs;
      within = start - 2;
    }
    return earliest;
  }
}

/** A clock that goes back by more than this has passed midnight. */
const MIDNIGHT_STEP_MS = 2 * HOUR_MS;

const MOST_TITLE_LINES = 3;
const UNREADABLE_STAMP = /^\[?\d[\d ./T-]{0,20}:[\d:.,]*\d/;

function describer({ header, isHeaderStamped }: Layout): Describe {
  const split = messageSplitter(header);
  return (line) => {
    const { text, from, envelope } = line;
    const rest = headedText(line, isHeaderStamped);
    if (!rest) return { source: envelope?.source, message: text.slice(from) || text };
    const parts = split(rest);
    return envelope?.source && !envelope.rest ? { ...parts, source: envelope.source } : parts;
  };
}

/** Reads the lines of one file in order, and gives the collector the entries that a question asks for. */
export class LineReader {
  lineCount = 0;
  /** Entries with no timestamp of their own, which get that of the entry before. Those passed over do not count. */
  unstamped = 0;
  /** Lines above the first timestamp, which are no entries. */
  titleLines = 0;
  /** Entries that name no level. */
  guessed = 0;
  /** How often the clock passed midnight, in a log that has no dates. */
  midnights = 0;
  /** Reading began in the middle of the file, perhaps within an entry. */
  isMidway = false;
  lastMs: number | undefined;
  readonly #layout: Layout;
  readonly #stamps: Stamps;
  readonly #sieve: Sieve;
  readonly #joiner: Joiner;
  readonly #signs: readonly RegExp[];

  constructor(layout: Layout, question: Question, collector: Collector, daysBeforeWritten = 0) {
    this.#layout = layout;
    this.#sieve = new Sieve(question, collector, describer(layout));
    this.#stamps = new Stamps(layout.form, layout.writtenMs);
    this.#stamps.daysBeforeWritten = daysBeforeWritten;
    this.#joiner = new Joiner(this.#stamps, (line) => this.#readLine(line));
    this.#signs = this.#signsFor(question);
  }

  #signsFor({ match }: Question): RegExp[] {
    const { hasTimes, form, hasRecords, hasEnvelopes } = this.#layout;
    const signs = hasTimes && form !== "clockOnly" ? this.#sieve.signs(this.#layout) : [];
    if (signs.length === 0 || !hasEnvelopes) return signs;
    if (match === undefined) return [...signs, new RegExp(CUT_LINE, "g")];
    return hasRecords && /[$^]/.test(match) ? [] : [...signs, new RegExp(`${CUT_LINE}|${ESCAPE}`, "g")];
  }

  read(block: string): void {
    const skimmer = this.#signs.length > 0 ? new Skimmer(block, this.#signs, this.#stamps) : undefined;
    for (let start = 0; start < block.length; ) {
      const end = block.indexOf("\n", start);
      this.lineCount++;
      if (end > start) this.#joiner.add(this.#peel(block.slice(start, end)));
      const maySkip = skimmer && !this.#sieve.isKeeping && !this.#joiner.isWaiting;
      start = maySkip ? skimmer.resumeFrom(end + 1) : end + 1;
      // What follows a skipped stretch belongs to no entry before it.
      if (start > end + 1) this.#sieve.close();
    }
  }

  /** Call after the last block. */
  finish(): void {
    this.#joiner.flush();
    this.#sieve.close();
  }

  #peel(stored: string): Peeled {
    const line = peel(stored, this.#stamps);
    if (this.#layout.form !== "clockOnly" || line.record || line.timeMs === undefined) return line;
    if (line.timeMs >= (this.lastMs ?? 0) - MIDNIGHT_STEP_MS) return line;
    this.midnights++;
    this.#stamps.daysBeforeWritten--;
    return peel(stored, this.#stamps);
  }

  #readLine(line: Peeled): void {
    const { text, timeMs } = line;
    if (!(text.charCodeAt(0) > 0x20) && text.trim() === "") return;
    if (this.#sieve.extend(line)) return;
    if (timeMs !== undefined) {
      this.#open(line, readLine(line));
      return;
    }
    if (this.isMidway && this.lastMs === undefined) return;
    const from = this.#layout.form && !line.record ? (UNREADABLE_STAMP.exec(text)?.[0].length ?? 0) : 0;
    const reading = readLine({ ...line, from });
    if (this.#isTitle(line, reading)) {
      this.titleLines++;
      return;
    }
    this.unstamped++;
    this.#open({ ...line, from }, reading);
  }

  #isTitle({ text, record, envelope }: Peeled, { isStated, priority }: Reading): boolean {
    const isAtTop = this.lastMs === undefined && this.unstamped === 0 && this.titleLines < MOST_TITLE_LINES;
    if (!isAtTop || !(this.#layout.form || (this.#layout.hasRecords && this.#layout.hasTimes))) return false;
    return (
      !record && !envelope && !/^\W?\d|^\{|\d:\d\d/.test(text) && !isStated && priority === PRIORITY.info
    );
  }

  #open(line: Peeled, reading: Reading): void {
    if (!reading.isStated) this.guessed++;
    this.lastMs = line.timeMs ?? this.lastMs;
    this.#sieve.open(line, reading, this.lastMs);
  }
}
