import { HOUR_MS } from "../../core/units.ts";
import { type LogEntry, PRIORITY } from "../entry.ts";
import { messageSplitter } from "../format/header.ts";
import type { Layout } from "../format/layout.ts";
import { timeOfLine } from "../format/layout.ts";
import { guessedPriority, priorityOf, statedPriority } from "../format/levels.ts";
import { type FieldRecord, parseRecord, parseRequest } from "../format/records.ts";
import { type Stamp, Stamps } from "../format/stamps.ts";
import type { Sieve } from "../sieve.ts";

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

  /** The start of the last line with a timestamp that begins between `earliest` and `position`, or else `earliest`. */
  #entryStart(earliest: number, position: number): number {
    for (let within = position - 2; within > earliest; ) {
      const start = this.#block.lastIndexOf("\n", within) + 1;
      const line = this.#block.slice(start, this.#block.indexOf("\n", start));
      if (start > earliest && /^\S/.test(line) && timeOfLine(line, this.#stamps) !== undefined) return start;
      within = start - 2;
    }
    return earliest;
  }
}

/** A clock that goes back by more than this has passed midnight. */
const MIDNIGHT_STEP_MS = 2 * HOUR_MS;

const MOST_TITLE_LINES = 3;
const UNREADABLE_STAMP = /^\[?\d[\d ./T-]{0,20}:[\d:.,]*\d/;

/** Reads the lines of one file in order, and tells the sieve where entries begin. */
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
  readonly #split: ReturnType<typeof messageSplitter>;
  readonly #signs: readonly RegExp[];

  constructor(layout: Layout, sieve: Sieve, daysBeforeWritten = 0) {
    this.#layout = layout;
    this.#sieve = sieve;
    this.#split = messageSplitter(layout.header);
    this.#signs = layout.hasTimes && layout.form !== "clockOnly" ? sieve.signs(layout.hasRecords) : [];
    this.#stamps = new Stamps(layout.form, layout.writtenMs);
    this.#stamps.daysBeforeWritten = daysBeforeWritten;
  }

  read(block: string): void {
    const skimmer = this.#signs.length > 0 ? new Skimmer(block, this.#signs, this.#stamps) : undefined;
    for (let start = 0; start < block.length; ) {
      const end = block.indexOf("\n", start);
      this.lineCount++;
      if (end > start) this.#readLine(block.slice(start, end));
      start = skimmer && !this.#sieve.isKeeping ? skimmer.resumeFrom(end + 1) : end + 1;
    }
  }

  #readLine(line: string): void {
    const isIndented = line.charCodeAt(0) <= 0x20;
    if (isIndented && (line.trim() === "" || this.#sieve.extend(line))) return;
    const record = parseRecord(line, this.#stamps);
    if (record) {
      this.#open(line, record.timeMs, record.priority ?? statedPriority(record.message), record, 0);
      return;
    }
    const stamp = this.#findStamp(line);
    if (stamp) {
      const request = parseRequest(line, stamp.end);
      const priority = stamp.level
        ? priorityOf(stamp.level)
        : (request?.priority ?? statedPriority(line, stamp.end));
      this.#open(line, stamp.timeMs, priority, request, stamp.end);
    } else if (this.#isTitle(line)) {
      this.titleLines++;
    } else if (isIndented || !this.#sieve.extend(line)) {
      const from = this.#layout.form ? (UNREADABLE_STAMP.exec(line)?.[0].length ?? 0) : 0;
      this.#open(line, undefined, statedPriority(line, from), undefined, from);
    }
  }

  #isTitle(line: string): boolean {
    const isAtTop = this.lastMs === undefined && this.unstamped === 0 && this.titleLines < MOST_TITLE_LINES;
    if (
      !isAtTop ||
      !(this.#layout.form || (this.#layout.hasRecords && this.#layout.hasTimes)) ||
      /^\W?\d|^\{|\d:\d\d/.test(line)
    )
      return false;
    return statedPriority(line) === undefined && guessedPriority(line) === PRIORITY.info;
  }

  #findStamp(line: string): Stamp | undefined {
    const stamp = this.#stamps.find(line);
    if (this.#layout.form !== "clockOnly" || !stamp || stamp.timeMs >= (this.lastMs ?? 0) - MIDNIGHT_STEP_MS)
      return stamp;
    this.midnights++;
    this.#stamps.daysBeforeWritten--;
    return this.#stamps.find(line);
  }

  #open(
    line: string,
    ownMs: number | undefined,
    stated: number | undefined,
    record: FieldRecord | undefined,
    from: number,
  ): void {
    const isStamped = ownMs !== undefined;
    if (!isStamped && this.isMidway && this.lastMs === undefined) return;
    if (!isStamped) this.unstamped++;
    if (stated === undefined) this.guessed++;
    const timeMs = ownMs ?? this.lastMs;

    this.lastMs = timeMs;
    const priority = stated ?? guessedPriority(record?.message ?? line.slice(from));
    const describe = (): LogEntry => {
      if (record)
        return { timeMs, priority, source: record.source, message: record.message, outcome: record.outcome };
      const hasHeader = from > 0 === (this.#layout.form !== undefined) && from < line.length;
      if (!hasHeader) return { timeMs, priority, message: line.slice(from) || line };
      const { source, message, print } = this.#split(line.slice(from));
      return { timeMs, priority, source, message, print };
    };
    this.#sieve.open({ line, timeMs, priority, isStamped, describe });
  }
}
