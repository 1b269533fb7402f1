import { read, readSync } from "node:fs";
import { promisify } from "node:util";
import type { Pinned } from "../../confine/pin.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { oneLine } from "../../core/text.ts";
import { bytes, KIB, MIB } from "../../core/units.ts";

const readAsync = promisify(read);
const FIRST_CHUNK_BYTES = 64 * KIB;

/** A file's bytes from `start` to its end, which is wherever reading ends: files in /proc and /sys misstate their size. */
export async function* plainChunks(file: Pinned, start: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  const size = Number(file.stats.size);
  for (let position = start; ; ) {
    signal.throwIfAborted();
    const isEarly = position - start < FIRST_CHUNK_BYTES;
    const expected = size > position ? size - position + 1 : FIRST_CHUNK_BYTES;
    const buffer = Buffer.allocUnsafe(Math.min(expected, isEarly ? FIRST_CHUNK_BYTES : MIB));
    // A trip to the thread pool costs more than reading a small local file does.
    const length =
      isEarly && !file.isRemote
        ? readSync(file.fd, buffer, 0, buffer.length, position)
        : (await readAsync(file.fd, buffer, 0, buffer.length, position)).bytesRead;
    if (length === 0) return;
    yield buffer.subarray(0, length);
    position += length;
    if (position === size && length < buffer.length) return;
  }
}

async function* gunzippedChunks(file: Pinned, signal: AbortSignal): AsyncGenerator<Buffer> {
  const [{ pipeline }, { createGunzip }] = await Promise.all([import("node:stream"), import("node:zlib")]);
  const name = oneLine(file.realPath);
  const packed = plainChunks(file, 0, signal);
  let position = 0;
  try {
    for await (const chunk of pipeline(packed, createGunzip({ chunkSize: 256 * KIB }), () => undefined)) {
      signal.throwIfAborted();
      yield chunk;
      position += chunk.length;
      if (position > FILE_LIMITS.gunzipBytes) {
        const limit = bytes(FILE_LIMITS.gunzipBytes);
        throw new UserError(
          "too_large",
          `${name} unpacks to more than ${limit}, and only that much can be paged through. Use zcat in a command.`,
        );
      }
    }
  } catch (error) {
    if (!isGzipDamage(error)) throw error;
    throw new UserError(
      "invalid_input",
      `${name} is a damaged gzip file: ${messageOf(error)}. zcat in a command gives what is left of it.`,
    );
  } finally {
    // The caller closes the descriptor next, so no read may still be under way.
    await packed.return(undefined);
  }
}

/** By a file's first three bytes: the two of the magic number, and the one method that there is. See RFC 1952. */
export function isGzip(head: Buffer): boolean {
  return head.toString("hex", 0, 3) === "1f8b08";
}

/** Whether zlib gave up on damaged or unfinished data. */
export function isGzipDamage(error: unknown): boolean {
  return String((error as { code?: unknown } | null)?.code).startsWith("Z_");
}

/** A file's content as a reader wants it. */
export interface Source {
  /** Unless it is plain, positions count the unpacked or converted bytes, and are reached by reading up to them. */
  readonly form: "plain" | "gzip" | "utf-16le" | "utf-16be";
  chunks(start: number): AsyncIterable<Buffer>;
}

const HEAD_BYTES = 3;

function formOf({ fd, stats }: Pinned): Source["form"] {
  if (stats.size < HEAD_BYTES) return "plain";
  const head = Buffer.alloc(HEAD_BYTES);
  readSync(fd, head, 0, HEAD_BYTES, 0);
  if (isGzip(head)) return "gzip";
  const hex = head.toString("hex");
  if (hex.startsWith("fffe")) return "utf-16le";
  return hex.startsWith("feff") ? "utf-16be" : "plain";
}

async function* asUtf8(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

async function* from(start: number, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let position = 0;
  for await (const chunk of chunks) {
    if (position + chunk.length > start) yield chunk.subarray(Math.max(0, start - position));
    position += chunk.length;
  }
}

export function sourceOf(file: Pinned, signal: AbortSignal): Source {
  const form = formOf(file);
  if (form === "plain") return { form, chunks: (start) => plainChunks(file, start, signal) };
  const whole = (): AsyncIterable<Buffer> =>
    form === "gzip" ? gunzippedChunks(file, signal) : asUtf8(plainChunks(file, 0, signal), form);
  return { form, chunks: (start) => from(start, whole()) };
}
