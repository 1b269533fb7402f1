import { isUtf8 } from "node:buffer";
import { diffArrays } from "diff";
import { NEWLINE } from "../../core/bytes.ts";
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { bytes } from "../../core/units.ts";
import { commonEnd, commonStart, lineAt, type Span } from "./bytes.ts";
import { inWorker } from "./in-worker.ts";

export interface Diff {
  /** Unified hunks, without the two header lines. */
  readonly hunks: string;
  readonly linesAdded: number;
  readonly linesRemoved: number;
}

const CONTEXT_LINES = 3;

// The search for the shortest diff costs lines × edits. Past these it gives up, and the diff is longer but as true.
// They are counts, not a time, so that the same change always gets the same diff.
const SEARCH_STEPS = 20_000_000;
const SEARCH_EDITS = 500;

/** Each line with its end. As Latin-1 a character is a byte, so nothing is lost whatever the encoding. */
function rawLines(content: Uint8Array): string[] {
  return (
    Buffer.from(content)
      .toString("latin1")
      .match(/[^\n]*\n|[^\n]+/g) ?? []
  );
}

/** The positions, old and new, of the lines that stay. */
function* linesKept(old: string[], next: string[]): Generator<[number, number]> {
  // A line that only one side has cannot stay, and leaving those out makes most searches trivial.
  const alsoIn = (lines: string[], others: Set<string>): number[] =>
    [...lines.keys()].filter((at) => others.has(lines[at] as string));
  const [left, right] = [alsoIn(old, new Set(next)), alsoIn(next, new Set(old))];
  const runs = diffArrays(left, right, {
    comparator: (from, to) => old[from] === next[to],
    maxEditLength: Math.min(SEARCH_EDITS, Math.ceil(SEARCH_STEPS / (left.length + right.length + 1))),
  });
  let [from, to] = [0, 0];
  for (const { added, removed, count } of runs ?? []) {
    for (let step = 0; !added && !removed && step < count; step++)
      yield [left[from + step] as number, right[to + step] as number];
    if (!added) from += count;
    if (!removed) to += count;
  }
}

/** Every line of both sides, marked with a blank, a minus or a plus. */
function mark(old: string[], next: string[]): string[] {
  const marked: string[] = [];
  let [from, to] = [0, 0];
  const catchUp = (oldEnd: number, nextEnd: number): void => {
    while (from < oldEnd) marked.push(`-${old[from++]}`);
    while (to < nextEnd) marked.push(`+${next[to++]}`);
  };
  for (const [oldAt, nextAt] of linesKept(old, next)) {
    catchUp(oldAt, nextAt);
    marked.push(` ${old[from++]}`);
    to++;
  }
  catchUp(old.length, next.length);
  return marked;
}

function readable(line: string): string {
  const ended = line.endsWith("\n") ? line : `${line}\n\\ No newline at end of file\n`;
  if (!/[\x80-\xff]/.test(line)) return ended;
  const raw = Buffer.from(ended, "latin1");
  if (isUtf8(raw)) return raw.toString();
  return ended.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The stretches of `marked`, as start and end, that hold changes and their context. */
function stretches(marked: string[]): [number, number][] {
  const found: [number, number][] = [];
  marked.forEach((line, at) => {
    if (line[0] === " ") return;
    const last = found.at(-1);
    if (last && at - CONTEXT_LINES <= last[1]) last[1] = at + 1 + CONTEXT_LINES;
    else found.push([Math.max(0, at - CONTEXT_LINES), at + 1 + CONTEXT_LINES]);
  });
  return found;
}

export function hunksOf({ firstLine, old, next }: Span): Diff {
  const marked = mark(rawLines(old), rawLines(next));
  const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;
  let [hunks, linesAdded, linesRemoved] = ["", 0, 0];
  for (const [start, end] of stretches(marked)) {
    const lines = marked.slice(start, end);
    const added = lines.filter((line) => line[0] === "+").length;
    const removed = lines.filter((line) => line[0] === "-").length;
    const oldRange = range(firstLine + start - linesAdded, lines.length - added);
    const newRange = range(firstLine + start - linesRemoved, lines.length - removed);
    hunks += `@@ -${oldRange} +${newRange} @@\n${lines.map(readable).join("")}`;
    linesAdded += added;
    linesRemoved += removed;
  }
  return { hunks, linesAdded, linesRemoved };
}

/** Both sides without the lines that they share at either end, but for the context. */
function narrow(before: Buffer, after: Buffer): Span {
  const lineStart = (at: number): number => (at <= 0 ? 0 : before.lastIndexOf(NEWLINE, at - 1) + 1);
  let start = lineStart(commonStart(before, after));
  let end = before.length - commonEnd(before.subarray(start), after.subarray(start));
  for (let line = 0; line < CONTEXT_LINES; line++) start = lineStart(start - 1);
  for (let line = 0; line <= CONTEXT_LINES; line++) end = before.indexOf(NEWLINE, end) + 1 || before.length;
  return {
    firstLine: lineAt(before, start),
    old: before.subarray(start, end),
    next: after.subarray(start, after.length - (before.length - end)),
  };
}

export async function diffOf(before: Buffer, after: Buffer, signal: AbortSignal): Promise<Diff> {
  const span = narrow(before, after);
  const spanBytes = span.old.length + span.next.length;
  if (spanBytes > CHANGE_LIMITS.diffBytes) {
    throw new UserError(
      "too_large",
      `This change spans more than ${bytes(CHANGE_LIMITS.diffBytes)}, too much to show for approval. Change less at once, or use execute_command.`,
    );
  }
  return spanBytes <= CHANGE_LIMITS.diffedInlineBytes ? hunksOf(span) : inWorker<Diff>({ span }, signal);
}
