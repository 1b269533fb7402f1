import { createMasker, type Masker } from "../confine/masking/masking.ts";
import { LOG_LIMITS } from "../core/limits/logs.ts";
import { MASK } from "../core/text.ts";
import type { Collector } from "./collector.ts";
import { detached, type LogEntry, PRIORITY } from "./entry.ts";
import { signsOfPriority } from "./format/levels.ts";
import { abridge, continues, isTraceLine } from "./format/traces.ts";
import { compileMatch, type Matcher } from "./match.ts";
import type { Question } from "./question.ts";

/** The first line of an entry. Its message is worked out only if the entry turns out to be wanted. */
export interface Opening {
  readonly line: string;
  readonly timeMs: number | undefined;
  readonly priority: number;
  readonly isStamped: boolean;
  describe(): LogEntry;
}

/** Puts entries together from their lines, and hands on those that the question asks for. */
export class Sieve {
  readonly #question: Question;
  readonly #collector: Collector;
  readonly #matcher: Matcher | undefined;
  readonly #masker: Masker;
  /** Matched text that a line has shown openly, and so is no credential. It spares most lines the masking. */
  readonly #seenUnmasked = new Set<string>();
  #opening: Opening | undefined;
  #text = "";
  #lastLine = "";
  #isInTrace = false;
  #isCandidate = false;
  #isMatched = false;

  constructor(question: Question, collector: Collector) {
    this.#question = question;
    this.#collector = collector;
    this.#matcher = question.match === undefined ? undefined : compileMatch(question.match);
    this.#masker = createMasker(question.known);
  }

  /** Text within a credential never matches, or a query could spell the credential out letter by letter. */
  #matches(line: string): boolean {
    if (!this.#matcher) return true;
    if (!this.#matcher.test(line)) return false;
    const hit = this.#matcher.hitIn?.(line) ?? "";
    if (this.#seenUnmasked.has(hit)) return true;
    const shown = this.#masker.text(line).replaceAll(MASK, "\0");
    if (hit && shown.includes(hit) && this.#seenUnmasked.size < LOG_LIMITS.results)
      this.#seenUnmasked.add(detached(hit));
    return this.#matcher.test(shown);
  }

  /** Masks before cutting, since half a credential is not recognised. Uncut text is masked by whoever returns it. */
  #abridged(): string {
    const { entryChars } = LOG_LIMITS;
    if (this.#text.length <= entryChars) return this.#text;
    return abridge(this.#masker.text(abridge(this.#text, 2 * entryChars)), entryChars);
  }

  /** Patterns of which one occurs in every entry that is wanted. None if the question allows no such shortcut. */
  signs(hasRecords: boolean): RegExp[] {
    return this.#matcher
      ? [new RegExp(this.#matcher.signs, "gim")]
      : signsOfPriority(this.#question.priority, hasRecords);
  }

  /** Whether the open entry is, so far, one to hand on. */
  get isKeeping(): boolean {
    return this.#isMatched;
  }

  /** Ends the entry before, and begins another. */
  open(opening: Opening): void {
    this.close();
    const { line, timeMs, priority } = opening;
    const { sinceMs, untilMs } = this.#question;
    const isTooEarly = sinceMs !== undefined && (timeMs === undefined || timeMs < sinceMs);
    const isTooLate = untilMs !== undefined && timeMs !== undefined && timeMs > untilMs;
    this.#opening = opening;
    this.#text = line;
    this.#lastLine = line;
    this.#isInTrace = !opening.isStamped && isTraceLine(line);
    this.#isCandidate = priority <= this.#question.priority && !isTooEarly && !isTooLate;
    this.#isMatched = this.#isCandidate && this.#matches(line);
  }

  /** Adds a line to the open entry if it belongs there. */
  extend(line: string): boolean {
    if (!this.#opening) return false;
    const { isStamped, priority } = this.#opening;
    const isTrouble = priority <= PRIORITY.warning;
    if (!continues(line, { isStamped, isTrouble, isInTrace: this.#isInTrace, lastLine: this.#lastLine }))
      return false;
    this.#isInTrace ||= isTraceLine(line);
    this.#lastLine = line;
    if (!this.#isCandidate) return true;
    this.#isMatched ||= this.#matches(line);
    this.#text += `\n${line}`;
    if (this.#text.length > 2 * LOG_LIMITS.entryChars) this.#text = this.#abridged();
    return true;
  }

  close(): void {
    if (this.#opening && this.#isMatched) {
      this.#collector.add(this.#opening.describe(), this.#abridged());
    }
    this.#opening = undefined;
  }
}
