import { closeSync, openSync, readSync, writeSync } from "node:fs";
import { unlessMissing } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";

// An operation's output on the disk, for any process to follow. The file holds the total length, then the start
// of the output, then a ring with its end, so output of any length takes bounded room.

const HEADER_BYTES = 6;

export interface Excerpt {
  readonly bytes: Buffer;
  /** Where it starts. Later than was asked, if that part is not kept. */
  readonly offset: number;
  readonly totalBytes: number;
  /** What follows it is not kept. */
  readonly endsAtGap?: boolean;
}

/** Where each stretch of the output from `start` to `end` lies in the file. */
function* stretches(
  start: number,
  end: number,
  partBytes: number,
): Generator<[at: number, length: number, position: number]> {
  for (let offset = start; offset < end; ) {
    const within = offset % partBytes;
    const length = Math.min(end - offset, partBytes - within);
    yield [offset - start, length, HEADER_BYTES + (offset < partBytes ? 0 : partBytes) + within];
    offset += length;
  }
}

/** Gives the function that adds to the output. It never throws: a full disk must not end the command that frees it. */
export function writeSpool(
  fd: number,
  partBytes: number = CALL_LIMITS.operationOutputBytes,
): (chunk: Uint8Array | string) => void {
  const header = Buffer.alloc(HEADER_BYTES);
  let totalBytes = 0;
  return (chunk) => {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
    try {
      for (const stretch of stretches(totalBytes, totalBytes + bytes.length, partBytes))
        writeSync(fd, bytes, ...stretch);
      header.writeUIntBE(totalBytes + bytes.length, 0, HEADER_BYTES);
      writeSync(fd, header, 0, HEADER_BYTES, 0);
      totalBytes += bytes.length;
    } catch {
      // The result still has the start and the end of it.
    }
  };
}

/** Up to `maxBytes` from `offset` on. A negative offset counts from the end. */
export function readSpool(
  path: string,
  offset: number,
  maxBytes: number,
  partBytes: number = CALL_LIMITS.operationOutputBytes,
): Excerpt {
  const fd = unlessMissing(() => openSync(path, "r"));
  if (fd === undefined) return { bytes: Buffer.alloc(0), offset: 0, totalBytes: 0 };
  try {
    const header = Buffer.alloc(HEADER_BYTES);
    readSync(fd, header, 0, HEADER_BYTES, 0);
    const totalBytes = header.readUIntBE(0, HEADER_BYTES);
    const ringStart = Math.max(partBytes, totalBytes - partBytes);
    const wanted = offset < 0 ? Math.max(0, totalBytes + offset) : Math.min(offset, totalBytes);
    const start = wanted < partBytes ? wanted : Math.max(wanted, ringStart);
    const hasGapAhead = start < partBytes && ringStart > partBytes;
    const bytes = Buffer.alloc(Math.min(maxBytes, (hasGapAhead ? partBytes : totalBytes) - start));
    for (const stretch of stretches(start, start + bytes.length, partBytes)) readSync(fd, bytes, ...stretch);
    return { bytes, offset: start, totalBytes, endsAtGap: hasGapAhead && start + bytes.length === partBytes };
  } finally {
    closeSync(fd);
  }
}
