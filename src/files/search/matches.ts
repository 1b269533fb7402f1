import type { Pinned } from "../../confine/pin.ts";
import { characterStart, NEWLINE, nextCharacterStart, passLines } from "../../core/bytes.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { oneLine } from "../../core/text.ts";
import { plainChunks } from "../reading/chunks.ts";
import { KEY_LOOK_BACK_BYTES, maskKeyRemainder } from "../reading/key-remainder.ts";

export interface Match {
  line: number;
  text: string;
}

/** As for ripgrep, a file that begins with binary data holds no text. */
export async function hasText(file: Pinned, needle: Buffer, signal: AbortSignal): Promise<boolean> {
  let carried: Buffer = Buffer.alloc(0);
  for await (const chunk of plainChunks(file, 0, signal)) {
    if (carried.length === 0 && chunk.includes(0)) return false;
    if (chunk.includes(needle)) return true;
    const seam = Buffer.concat([carried, chunk.subarray(0, needle.length)]);
    if (seam.includes(needle)) return true;
    carried = (chunk.length < needle.length ? seam : chunk).subarray(-needle.length);
  }
  return false;
}

/** The line around a match, or as much of a long line as fits, with the match in it. */
function excerpt(data: Buffer, at: number): string {
  const { matchLineBytes } = FILE_LIMITS;
  const lineStart = data.lastIndexOf(NEWLINE, at) + 1;
  const newline = data.indexOf(NEWLINE, at);
  const lineEnd = newline < 0 ? data.length : newline;
  const start = Math.max(lineStart, Math.min(at - matchLineBytes / 2, lineEnd - matchLineBytes));
  const end = Math.min(lineEnd, start + matchLineBytes);
  const whole = data.toString("utf8", nextCharacterStart(data, start), characterStart(data, end));
  const text = maskKeyRemainder(data.subarray(0, start), whole);
  return `${start > lineStart ? "…" : ""}${oneLine(text.trim().replaceAll("\t", " "))}${end < lineEnd ? "…" : ""}`;
}

/** The first `max` lines that hold `needle`, in constant memory however long a line is. */
export async function matchingLines(
  file: Pinned,
  needle: Buffer,
  max: number,
  signal: AbortSignal,
): Promise<Match[]> {
  const margin = needle.length + FILE_LIMITS.matchLineBytes;
  const matches: Match[] = [];
  let data: Buffer = Buffer.alloc(0);
  let searched = 0;
  let line = 1;

  function searchUpTo(limit: number): void {
    while (matches.length < max && searched < limit) {
      const at = data.indexOf(needle, searched);
      const isFound = at >= 0 && at < limit;
      line += passLines(data.subarray(searched, isFound ? at : limit)).passed;
      if (isFound && matches.at(-1)?.line !== line) matches.push({ line, text: excerpt(data, at) });
      const lineEnd = isFound ? data.indexOf(NEWLINE, at) : -1;
      searched = lineEnd < 0 ? limit : lineEnd;
    }
  }

  for await (const chunk of plainChunks(file, 0, signal)) {
    // A margin on both sides of the seam, so that neither a match nor its excerpt is cut there.
    const dropped = Math.max(0, searched - margin - KEY_LOOK_BACK_BYTES);
    data = Buffer.concat([data.subarray(dropped), chunk]);
    searched -= dropped;
    searchUpTo(data.length - margin);
    if (matches.length === max) break;
  }
  searchUpTo(data.length);
  return matches;
}
