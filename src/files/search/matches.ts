import { mayHoldLearned } from "../../confine/masking/known-values.ts";
import { createMasker, MASK_MARGIN_BYTES, type Masker } from "../../confine/masking/masking.ts";
import { hidden, type Span } from "../../confine/masking/spans.ts";
import type { Pinned } from "../../confine/pin.ts";
import { characterStart, nextCharacterStart, passLines } from "../../core/bytes.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { oneLine } from "../../core/text.ts";
import { plainChunks } from "../reading/chunks.ts";

export interface Match {
  line: number;
  text: string;
}

/** Text within a credential is never found, or a search could spell the credential out letter by letter. */
export interface Sought {
  readonly text: string;
  /** Called only if a matching line may hold a learned value. Without it, matches are found but not quoted. */
  readonly learned?: () => Promise<Masker>;
}

/** How much is searched with one look for credentials. */
const STRETCH_BYTES = MASK_MARGIN_BYTES;

/** The line around a match, or as much of a long line as fits, with the match in it. */
function excerpt(text: string, credentials: readonly Span[], at: number): string {
  const { matchLineBytes } = FILE_LIMITS;
  const lineStart = text.lastIndexOf("\n", at) + 1;
  const newline = text.indexOf("\n", at);
  const lineEnd = newline < 0 ? text.length : newline;
  const head = Buffer.from(text.slice(Math.max(lineStart, at - matchLineBytes), at));
  const tail = Buffer.from(text.slice(at, Math.min(lineEnd, at + matchLineBytes)));
  const headBytes = Math.min(head.length, Math.max(matchLineBytes / 2, matchLineBytes - tail.length));
  const start = at - head.toString("utf8", nextCharacterStart(head, head.length - headBytes)).length;
  const end = at + tail.toString("utf8", 0, characterStart(tail, matchLineBytes - headBytes)).length;
  const shown = hidden(text, credentials, start, end);
  return `${start > lineStart ? "…" : ""}${oneLine(shown.trim().replaceAll("\t", " "))}${end < lineEnd ? "…" : ""}`;
}

/** The matches that begin between `from` and `to`, one for each line. `from` is on `line`. */
async function* matchesIn(
  data: Buffer,
  from: number,
  to: number,
  line: number,
  sought: Sought,
  path: string,
): AsyncGenerator<Match> {
  if (!sought.learned) return yield { line, text: "" };
  const before = data.toString("utf8", Math.max(0, from - MASK_MARGIN_BYTES), from);
  const stretch = before + data.toString("utf8", from, to);
  const text = stretch + data.toString("utf8", to, to + MASK_MARGIN_BYTES);
  const isSuspect = text.split("\n").some((row) => row.includes(sought.text) && mayHoldLearned(row));
  const credentials = (isSuspect ? await sought.learned() : createMasker()).find(text, path);
  let [counted, next] = [before.length, 0];
  for (let at = text.indexOf(sought.text, counted); at >= 0 && at < stretch.length; ) {
    while ((credentials[next]?.end ?? text.length) <= at) next++;
    const isHidden = (credentials[next]?.start ?? text.length) < at + sought.text.length;
    if (!isHidden) {
      line += text.slice(counted, at).split("\n").length - 1;
      counted = at;
      yield { line, text: excerpt(text, credentials, at) };
    }
    const onward = isHidden ? at + 1 : text.indexOf("\n", at);
    at = onward < 0 ? -1 : text.indexOf(sought.text, onward);
  }
}

async function firstMatches(
  chunks: AsyncIterable<Buffer>,
  path: string,
  sought: Sought,
  max: number,
): Promise<Match[]> {
  const needle = Buffer.from(sought.text);
  const matches: Match[] = [];
  let data: Buffer = Buffer.alloc(0);
  let searched = 0;
  let line = 1;

  async function searchUpTo(limit: number): Promise<void> {
    while (matches.length < max && searched < limit) {
      const at = data.indexOf(needle, searched);
      const from = at >= 0 && at < limit ? at : limit;
      const to = from < limit ? nextCharacterStart(data, Math.min(from + STRETCH_BYTES, limit)) : limit;
      line += passLines(data.subarray(searched, from)).passed;
      for await (const match of from < to ? matchesIn(data, from, to, line, sought, path) : []) {
        if (matches.at(-1)?.line !== match.line && matches.push(match) === max) return;
      }
      line += passLines(data.subarray(from, to)).passed;
      searched = to;
    }
  }

  for await (const chunk of chunks) {
    // A margin on both sides of the seam, so that neither a match nor what shows it to be a credential is cut there.
    const dropped = Math.max(0, searched - MASK_MARGIN_BYTES);
    data = data.length === 0 ? chunk : Buffer.concat([data.subarray(dropped), chunk]);
    searched -= dropped;
    await searchUpTo(data.length - MASK_MARGIN_BYTES);
    if (matches.length === max) break;
  }
  await searchUpTo(data.length);
  return matches;
}

/** The first `max` lines that hold the text, in constant memory however long a line is. */
export function matchingLines(
  file: Pinned,
  sought: Sought,
  max: number,
  signal: AbortSignal,
): Promise<Match[]> {
  return firstMatches(plainChunks(file, 0, signal), file.realPath, sought, max);
}

/** As for ripgrep, a file that begins with binary data holds no text. */
export async function hasText(file: Pinned, sought: Sought, signal: AbortSignal): Promise<boolean> {
  async function* unlessBinary(): AsyncGenerator<Buffer> {
    let isFirst = true;
    for await (const chunk of plainChunks(file, 0, signal)) {
      if (isFirst && chunk.includes(0)) return;
      isFirst = false;
      yield chunk;
    }
  }
  return (await firstMatches(unlessBinary(), file.realPath, sought, 1)).length > 0;
}
