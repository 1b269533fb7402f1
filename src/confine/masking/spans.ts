import { MASK } from "../../core/text.ts";

/** Where a credential lies in a text. It never holds a line end, so masking keeps lines and their numbers. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** In order, with those that touch or overlap joined. */
export function merged(spans: readonly Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.filter(({ start, end }) => end > start).sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (!last || span.start > last.end) joined.push(span);
    else joined[joined.length - 1] = { start: last.start, end: Math.max(last.end, span.end) };
  }
  return joined;
}

/** The text between `from` and `to`, with a mask for each merged span that reaches into it. */
export function hidden(text: string, spans: readonly Span[], from = 0, to = text.length): string {
  let shown = "";
  let at = from;
  for (const { start, end } of spans) {
    if (end <= from || start >= to) continue;
    shown += text.slice(at, Math.max(at, start)) + MASK;
    at = Math.min(end, to);
  }
  return shown + text.slice(at, to);
}

/** What each match's first group that took part holds. The pattern needs the flags `d` and `g`. */
export function captured(text: string, pattern: RegExp, offset = 0): Span[] {
  const spans: Span[] = [];
  // `matchAll` copies the pattern, which costs more than searching a short text does.
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const [start, end] = match.indices?.slice(1).find(Boolean) ?? [0, 0];
    spans.push({ start: offset + start, end: offset + end });
  }
  return spans;
}

export interface Row {
  readonly start: number;
  /** Without its line end. */
  readonly text: string;
}

export function* rowsOf(text: string, from = 0): Generator<Row> {
  for (let start = from; start < text.length; ) {
    const feed = text.indexOf("\n", start);
    const end = feed < 0 ? text.length : feed;
    yield { start, text: text.slice(start, text[end - 1] === "\r" ? end - 1 : end) };
    start = end + 1;
  }
}

/** A row without the blanks around it. */
export function trimmedSpan({ start, text }: Row): Span {
  return { start: start + text.length - text.trimStart().length, end: start + text.trimEnd().length };
}

/** What precedes `at` on its line, up to `maxChars` of it. */
export function lineBefore(text: string, at: number, maxChars: number): string {
  const before = text.slice(Math.max(0, at - maxChars), at);
  return before.slice(before.lastIndexOf("\n") + 1);
}
