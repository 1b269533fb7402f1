import { read, readSync } from "node:fs";
import { promisify } from "node:util";
import { KIB, MIB } from "../../core/units.ts";
import { cleanBlock } from "../blocks.ts";
import { isDamage, type Unpacker, unpack } from "./compression.ts";

/** An open log, or one of its rotations. Plain data: a worker shares the process's descriptors. */
export interface LogFile {
  readonly path: string;
  readonly fd: number;
  readonly size: number;
  readonly modifiedMs: number;
  /** Only if it is compressed. */
  readonly unpacker?: Unpacker;
  readonly isRemote: boolean;
}

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

const CHUNK_BYTES = 256 * KIB;

/** A local read is quicker than the trip to another thread. A remote one may hang, and must not block. */
export async function readAt(
  { fd, isRemote }: Pick<LogFile, "fd" | "isRemote">,
  position: number,
  buffer: Buffer,
): Promise<Buffer> {
  const length = isRemote
    ? (await promisify(read)(fd, buffer, 0, buffer.length, position)).bytesRead
    : readSync(fd, buffer, 0, buffer.length, position);
  return buffer.subarray(0, length);
}

/** Unlike a read stream, this never closes the descriptor. */
async function* storedChunks(file: LogFile, { start, end }: ByteRange): AsyncGenerator<Buffer> {
  // An unpacker may still be reading a chunk when the next is asked for.
  const shared = file.unpacker ? undefined : Buffer.allocUnsafe(CHUNK_BYTES);
  for (let position = start; position < end; ) {
    const chunk = await readAt(
      file,
      position,
      (shared ?? Buffer.allocUnsafe(CHUNK_BYTES)).subarray(0, end - position),
    );
    if (chunk.length === 0) return;
    position += chunk.length;
    yield chunk;
  }
}

/** A range of a plain file, or a compressed one unpacked. A chunk lasts only until the next is asked for. */
export function chunksOf(file: LogFile, range: ByteRange): AsyncIterable<Buffer> {
  const stored = storedChunks(file, range);
  return file.unpacker ? unpack(file.unpacker, stored, CHUNK_BYTES) : stored;
}

const PIECES = 16;
const PIECE_BYTES = 8 * KIB;
const PROBE_BYTES = 2 * KIB;
const HEAD_BYTES = 192 * KIB;
/** bzip2 gives nothing until it has a whole block. */
const PACKED_HEAD_BYTES = MIB;

/** The whole lines in a piece of a plain file. The piece grows if its lines are long. */
export async function linesAt(file: LogFile, position: number, length = PROBE_BYTES): Promise<string[]> {
  const lines = cleanBlock((await readAt(file, position, Buffer.allocUnsafe(length))).toString()).split("\n");
  const isLast = position + length >= file.size;
  const whole = lines.slice(position === 0 ? 0 : 1, isLast ? undefined : -1);
  return whole.length >= 7 || isLast || length >= HEAD_BYTES ? whole : linesAt(file, position, length * 5);
}

async function headOf(file: LogFile): Promise<string> {
  let head: Buffer = Buffer.alloc(0);
  try {
    for await (const chunk of chunksOf(file, { start: 0, end: Math.min(file.size, PACKED_HEAD_BYTES) })) {
      head = Buffer.concat([head, chunk]);
      if (head.length >= HEAD_BYTES) break;
    }
  } catch (error) {
    if (!isDamage(error)) throw error;
  }
  return head.toString();
}

/** Lines from evenly spaced places in a file, from its start to its end. A small or compressed file gives one piece. */
export async function samplePieces(file: LogFile): Promise<string[][]> {
  if (file.unpacker || file.size <= HEAD_BYTES) return [cleanBlock(await headOf(file)).split("\n")];
  const step = (file.size - PIECE_BYTES) / (PIECES - 1);
  return Promise.all(
    Array.from({ length: PIECES }, (_, index) => linesAt(file, Math.ceil(index * step), PIECE_BYTES)),
  );
}
