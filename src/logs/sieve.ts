import { createMasker, type Masker } from "../confine/masking/masking.ts";
import { LOG_LIMITS } from "../core/limits/logs.ts";
import { MASK } from "../core/text.ts";
import type { Collector } from "./collector.ts";
import type { LogEntry } from "./entry.ts";
import type { Peeled } from "./format/envelopes.ts";
import { guessedPriority, type Mixture, signsOfPriority, statedPriority } from "./format/levels.ts";
import type { Reading } from "./format/reading.ts";
import { isBareHeader, type Preceding, sequelOf } from "./format/sequels.ts";
import { abridge, causeOf, isTraceLine, opensTraceback } from "./format/traces.ts";
import { compileMatch, type Matcher } from "./match.ts";
import type { Question } from "./question.ts";

/** Splits a line into its writer and its message. It is called only for the entries that are wanted. */
export type Describe = (line: Peeled) => Pick<LogEntry, "source" | "message" | "print">;

/** An entry that may yet get more lines. */
interface Draft extends Preceding {
  readonly timeMs: number | undefined;
  /** The time of its latest line. */
  lastMs: number | undefined;
  reading: Reading;
  lastLine: string;
  lineCount: number;
  isInTrace: boolean;
  text: string;
  isCandidate: boolean;
  isMatched: boolean;
}

/** Puts entries together from their lines, and hands on those that the question asks for. */
export class Sieve {
  readonly #question: Question;
  readonly #collector: Collector;
  readonly #describe: Describe;
  readonly #matcher: Matcher | undefined;
  readonly #masker: Masker;
  /** Entries before the latest, oldest first. They stay open where several writers' lines are mixed. */
  readonly #earlier: Draft[] = [];
  #latest: Draft | undefined;
  #matchedCount = 0;

  constructor(question: Question, collector: Collector, describe: Describe) {
    this.#question = question;
    this.#collector = collector;
    this.#describe = describe;
    this.#matcher = question.match === undefined ? undefined : compileMatch(question.match);
    this.#masker = createMasker(question.known);
  }

  /** Text within a credential never matches, or a query could spell the credential out letter by letter. */
  #matches(line: string): boolean {
    if (!this.#matcher) return true;
    if (!this.#matcher.test(line)) return false;
    const shown = this.#masker.text(line).replaceAll(MASK, "\0");
    return shown === line || this.#matcher.test(shown);
  }

  /** Masks before cutting, since half a credential is not recognised. Uncut text is masked by whoever returns it. */
  #abridged(text: string): string {
    const { entryChars } = LOG_LIMITS;
    if (text.length <= entryChars) return text;
    return abridge(this.#masker.text(abridge(text, 2 * entryChars)), entryChars);
  }

  /** Patterns of which one occurs in every entry that is wanted. None if the question allows no such shortcut. */
  signs(mixture: Mixture): RegExp[] {
    return this.#matcher
      ? [new RegExp(this.#matcher.signs, "gim")]
      : signsOfPriority(this.#question.priority, mixture);
  }

  /** Whether an open entry is, so far, one to hand on. */
  get isKeeping(): boolean {
    return this.#matchedCount > 0;
  }

  /** Begins an entry, and ends those that can get no more lines. */
  open(opening: Peeled, reading: Reading, timeMs: number | undefined): void {
    if (opening.envelope && this.#latest) {
      this.#earlier.push(this.#latest);
      while (this.#isOver(this.#earlier[0], timeMs)) this.#finish(this.#earlier.shift());
    } else this.close();
    const { line, text, from } = opening;
    const draft: Draft = {
      opening,
      reading,
      timeMs,
      lastMs: timeMs,
      lastLine: text,
      lineCount: 1,
      isInTrace: from === 0 ? isTraceLine(text) : text.endsWith("call last):"),
      text: line,
      isCandidate: false,
      isMatched: false,
    };
    this.#latest = draft;
    this.#judge(draft);
  }

  #isOver(draft: Draft | undefined, nowMs = 0): boolean {
    if (!draft) return false;
    return (
      this.#earlier.length > LOG_LIMITS.openEntries || nowMs - (draft.lastMs ?? 0) > LOG_LIMITS.entryGapMs
    );
  }

  #judge(draft: Draft): void {
    const { timeMs, reading } = draft;
    const { sinceMs, untilMs, priority } = this.#question;
    const isTooEarly = sinceMs !== undefined && (timeMs === undefined || timeMs < sinceMs);
    const isTooLate = untilMs !== undefined && timeMs !== undefined && timeMs > untilMs;
    draft.isCandidate = reading.priority <= priority && !isTooEarly && !isTooLate;
    this.#setMatched(draft, draft.isCandidate && this.#matches(draft.opening.line));
  }

  #setMatched(draft: Draft, isMatched: boolean): void {
    this.#matchedCount += Number(isMatched) - Number(draft.isMatched);
    draft.isMatched = isMatched;
  }

  /** The entry that a line could go on: its writer's latest, if that is recent. */
  #draftFor({ envelope, timeMs }: Peeled): Draft | undefined {
    let draft = this.#latest;
    if (envelope && draft?.opening.envelope?.writer !== envelope.writer)
      draft = this.#earlier.findLast(({ opening }) => opening.envelope?.writer === envelope.writer);
    return draft && (timeMs ?? 0) - (draft.lastMs ?? 0) <= LOG_LIMITS.entryGapMs ? draft : undefined;
  }

  /** Adds a line to an open entry if it belongs there. */
  extend(line: Peeled): boolean {
    const draft = line.record ? undefined : this.#draftFor(line);
    const sequel = draft && sequelOf(line, draft);
    if (!draft || sequel === undefined) return false;
    if (isBareHeader(draft)) {
      const stated = statedPriority(sequel);
      const priority = stated ?? guessedPriority(sequel);
      const message = sequel.replace(/^[A-Z]+: |^\s+/, "");
      draft.reading = { priority, isStated: stated !== undefined, status: undefined, message };
      this.#judge(draft);
    }
    draft.isInTrace ||= isTraceLine(sequel);
    draft.lastLine = sequel;
    draft.lastMs = line.timeMs ?? draft.lastMs;
    draft.lineCount++;
    if (!draft.isCandidate) return true;
    if (!draft.isMatched) this.#setMatched(draft, this.#matches(line.line));
    draft.text += `\n${sequel}`;
    if (draft.text.length > 2 * LOG_LIMITS.entryChars) draft.text = this.#abridged(draft.text);
    return true;
  }

  #finish(draft: Draft | undefined): void {
    if (!draft?.isMatched) return;
    this.#matchedCount--;
    const { opening, reading, timeMs, text } = draft;
    // Every traceback begins alike, and is told from others by its end.
    const cause =
      draft.isInTrace && opensTraceback(opening.text) ? causeOf(text.split("\n").slice(1)) : undefined;
    const known = cause ?? reading.message;
    const { source, message, print } =
      known === undefined
        ? this.#describe(opening)
        : {
            source: opening.envelope?.source ?? opening.record?.source,
            message: known,
            print: undefined,
          };
    const entry = { timeMs, priority: reading.priority, source, message, print, outcome: reading.status };
    this.#collector.add(entry, this.#abridged(text));
  }

  /** Ends every open entry. */
  close(): void {
    while (this.#earlier.length > 0) this.#finish(this.#earlier.shift());
    this.#finish(this.#latest);
    this.#latest = undefined;
  }
}
