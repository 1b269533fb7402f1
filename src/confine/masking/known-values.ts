import { lineBefore, type Span } from "./spans.ts";
import { lookOf } from "./vocabulary.ts";

/** A credential that was read from a file, to be masked in other text. */
export interface KnownValue {
  readonly value: string;
  /** Where it counts: in any text, as a word of its own, as a line of its own, or only after `lead`. */
  readonly reach: "anywhere" | "word" | "line" | "lead";
  readonly lead?: string;
}

export interface Lesson {
  /** Safe to mask in every result. */
  readonly general: readonly KnownValue[];
  /** Common words and short values, which are masked only in the output of a command that names their file. */
  readonly local: readonly KnownValue[];
}

const LEAD_CHARS = 16;
const INDEXED_CHARS = 3;

/** Whether text can be taken to be this value wherever it turns up. `admin` and `postgres` cannot. */
function isDistinctive(value: string): boolean {
  const look = lookOf(value);
  const isLongEnough = value.length >= { random: 6, label: 7, number: 12, word: 20 }[look];
  // Brackets around a word do not make it rare.
  return isLongEnough && (look === "word" || mayHoldLearned(value));
}

/** False for text of plain words, numbers, paths and the headers of log lines, which need not wait for the host's files to be read. */
export function mayHoldLearned(text: string): boolean {
  const pathless = text.replace(
    /(?<![^\s"'=])\/[a-z]\S*|(?<!\w)\d{4}-\d\d-\d\dT(?=\d\d:\d\d)|\[\d{1,7}\](?=: )/g,
    " ",
  );
  if (/[A-Za-z\d][!#$%^&*~?([][A-Za-z\d]|[A-Za-z\d-]{20}|\d{12}/.test(pathless)) return true;
  const words = pathless.match(/[A-Za-z\d]{5,}/g) ?? [];
  return words.some((word) => lookOf(word) === "random" || (lookOf(word) === "label" && word.length >= 7));
}

/** As a URL or JSON would spell it, and the pieces that `cut` and `awk` would make of it. */
function spellings(value: string): string[] {
  const pieces = value
    .split(/[\s=:,;]+/)
    .filter(
      (piece) =>
        lookOf(piece) === "random" &&
        /[A-Za-z\d]{6}/.test(piece) &&
        lookOf(piece.replace(/[^A-Za-z\d]/g, " ")) === "random",
    );
  const inUrl = new URLSearchParams({ "": value }).toString().slice(1).replaceAll("+", "%20");
  return [...new Set([value, inUrl, JSON.stringify(value).slice(1, -1), ...pieces])];
}

/** What to learn from a file's credentials. `shown` is the file with them masked. */
export function lessonFrom(text: string, spans: readonly Span[], shown: string): Lesson {
  const general: KnownValue[] = [];
  const local: KnownValue[] = [];
  for (const { start, end } of spans) {
    const value = text.slice(start, end);
    if (value.length < INDEXED_CHARS) continue;
    // Masking a password that is also the user's name would hide the name, and tell that the two are the same.
    const isAlsoSetting = lookOf(value) !== "random" && shown.includes(value);
    if (isDistinctive(value) && !isAlsoSetting) {
      for (const spelling of spellings(value))
        general.push({ value: spelling, reach: lookOf(value) === "random" ? "anywhere" : "word" });
      continue;
    }
    const lead = lineBefore(text, start, LEAD_CHARS).trimStart();
    if (lead.length >= 4) general.push({ value, reach: "lead", lead });
    local.push({ value, reach: isAlsoSetting ? "line" : "word" });
  }
  return { general, local };
}

function counts({ value, reach, lead = "" }: KnownValue, text: string, at: number): boolean {
  if (!text.startsWith(value, at)) return false;
  if (reach === "anywhere") return true;
  const [before, after] = [
    lineBefore(text, at, LEAD_CHARS),
    text.slice(at + value.length, at + value.length + 2),
  ];
  if (reach === "line") return /^["' ]?$/.test(before) && /^["']?(?:[\r\n]|$)/.test(after);
  return (
    !/^[A-Za-z\d]/.test(after) && (reach === "lead" ? before.endsWith(lead) : !/[A-Za-z\d]$/.test(before))
  );
}

const keyAt = (text: string, at: number): number =>
  ((text.charCodeAt(at) & 1023) << 20) |
  ((text.charCodeAt(at + 1) & 1023) << 10) |
  (text.charCodeAt(at + 2) & 1023);

export type KnownFinder = (text: string) => Span[];

/** Finds all the values in one pass, however many there are. */
export function createKnownFinder(known: readonly KnownValue[]): KnownFinder {
  const byStart = new Map<number, KnownValue[]>();
  for (const entry of known) {
    const key = keyAt(entry.value, 0);
    if (!byStart.get(key)?.push(entry)) byStart.set(key, [entry]);
  }
  return (text) => {
    const spans: Span[] = [];
    for (let at = 0; byStart.size > 0 && at <= text.length - INDEXED_CHARS; at++) {
      const candidates = byStart.get(keyAt(text, at));
      if (!candidates) continue;
      for (const entry of candidates)
        if (counts(entry, text, at)) spans.push({ start: at, end: at + entry.value.length });
    }
    return spans;
  };
}
