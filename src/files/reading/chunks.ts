import { read, readSync } from "node:fs";
import { promisify } from "node:util";
import type { Pinned } from "../../confine/pin.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { oneLine } from "../../core/text.ts";
import { bytes, KIB, MIB } from "../../core/units.ts";
import { isGzipDamage } from "./gzip.ts";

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

export async function* gunzippedChunks(file: Pinned, signal: AbortSignal): AsyncGenerator<Buffer> {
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
