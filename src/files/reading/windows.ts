import { isUtf8 } from "node:buffer";
import { characterStart, NEWLINE, nextCharacterStart, passLines } from "../../core/bytes.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";

export interface Position {
  readonly line: number;
  readonly byte: number;
}

export type Chunks = (start: number) => AsyncIterable<Buffer>;

export interface Cut {
  readonly data: Buffer;
  readonly startByte: number;
  readonly isAtEnd: boolean;
}

// One byte more than a page shows whether the file goes on, and whether the cut would split a character.
export const WINDOW_BYTES = CALL_LIMITS.pageBytes + 1;

/** The start of line `wanted`. If the file is shorter, the position after its last line. */
export async function seekLine(chunks: Chunks, from: Position, wanted: number): Promise<Position> {
  let { line, byte } = from;
  let isInLine = false;
  if (line === wanted) return from;
  for await (const chunk of chunks(byte)) {
    const { passed, end } = passLines(chunk, wanted - line);
    line += passed;
    if (line === wanted) return { line, byte: byte + end };
    byte += chunk.length;
    isInLine = end < chunk.length;
  }
  return { line: isInLine ? line + 1 : line, byte };
}

/** At least a window of data, unless the file ends first. */
export async function readWindow(chunks: Chunks, startByte: number): Promise<Buffer> {
  let window: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks(startByte)) {
    window = window.length === 0 ? chunk : Buffer.concat([window, chunk]);
    if (window.length >= WINDOW_BYTES) break;
  }
  return window;
}

export async function cutHead(chunks: Chunks, startByte: number, maxLines: number): Promise<Cut> {
  const window = await readWindow(chunks, startByte);
  const end = headEnd(window.subarray(0, WINDOW_BYTES), maxLines, CALL_LIMITS.pageBytes);
  return { data: window.subarray(0, end), startByte, isAtEnd: end === window.length };
}

export async function cutTail(chunks: Chunks, from: number, maxLines: number): Promise<Cut> {
  let window: Buffer = Buffer.alloc(0);
  let endByte = from;
  for await (const chunk of chunks(from)) {
    window = (chunk.length >= WINDOW_BYTES ? chunk : Buffer.concat([window, chunk])).subarray(-WINDOW_BYTES);
    endByte += chunk.length;
  }
  // A log that was emptied under its writer begins with a hole.
  const afterHole = window.subarray(window.lastIndexOf(0) + 1);
  const source = afterHole.includes(NEWLINE) && isUtf8(afterHole) ? afterHole : window;
  const data = source.subarray(tailStart(source, maxLines, CALL_LIMITS.pageBytes));
  return { data, startByte: endByte - data.length, isAtEnd: true };
}

/** Each byte that is not UTF-8 takes three once it is replaced. */
function roomFor(data: Buffer, maxBytes: number): number {
  const inner = data.subarray(nextCharacterStart(data, 0), characterStart(data, data.length - 1));
  return data.length * 3 <= maxBytes || isUtf8(inner) ? maxBytes : Math.floor(maxBytes / 3);
}

/** Where a page that begins `data` ends: after whole lines, unless the first alone is too long. */
export function headEnd(data: Buffer, maxLines: number, maxBytes: number): number {
  const room = roomFor(data, maxBytes);
  const { passed, end } = passLines(data.subarray(0, room), maxLines);
  if (passed === maxLines) return end;
  if (data.length <= room) return data.length;
  return end > 0 ? end : characterStart(data, room);
}

/** Where a page that ends `data` begins. */
export function tailStart(data: Buffer, maxLines: number, maxBytes: number): number {
  const earliest = Math.max(0, data.length - roomFor(data, maxBytes));
  let start = data.length;
  for (let lines = 0; lines < maxLines && start > 0; lines++) {
    const lineStart = start < 2 ? 0 : data.lastIndexOf(NEWLINE, start - 2) + 1;
    if (lineStart < earliest) return lines > 0 ? start : nextCharacterStart(data, earliest);
    start = lineStart;
  }
  return start;
}
