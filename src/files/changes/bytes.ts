import { createHash, subtle } from "node:crypto";
import { passLines } from "../../core/bytes.ts";
import { KIB } from "../../core/units.ts";

const STRIDE = 4096;
/** Up to here, hashing costs less than a trip to the thread pool. */
const HASHED_INLINE_BYTES = 64 * KIB;

/** SHA-256. No file has no digest. */
export async function digestOf(content: Buffer | undefined): Promise<string | undefined> {
  if (!content) return undefined;
  if (content.length <= HASHED_INLINE_BYTES) return createHash("sha256").update(content).digest("hex");
  return Buffer.from(await subtle.digest("SHA-256", content as BufferSource)).toString("hex");
}

/** How many bytes are the same at the start of both. */
export function commonStart(a: Buffer, b: Buffer): number {
  const most = Math.min(a.length, b.length);
  let same = 0;
  while (same + STRIDE <= most && a.compare(b, same, same + STRIDE, same, same + STRIDE) === 0)
    same += STRIDE;
  while (same < most && a[same] === b[same]) same++;
  return same;
}

/** How many bytes are the same at the end of both. */
export function commonEnd(a: Buffer, b: Buffer): number {
  const most = Math.min(a.length, b.length);
  let same = 0;
  const stride = (of: Buffer): Buffer => of.subarray(of.length - same - STRIDE, of.length - same);
  while (same + STRIDE <= most && stride(a).equals(stride(b))) same += STRIDE;
  while (same < most && a[a.length - same - 1] === b[b.length - same - 1]) same++;
  return same;
}

/** The number, from 1, of the line that holds the byte at `offset`. */
export function lineAt(content: Buffer, offset: number): number {
  return passLines(content.subarray(0, offset)).passed + 1;
}

/** A file's content with its byte order mark set aside. */
export interface Unwrapped {
  /** UTF-8, or whatever bytes an unmarked file holds. */
  readonly body: Buffer;
  /** Puts a new body in the file's own form. */
  wrap(body: Buffer): Buffer;
}

const UTF8_MARK = Buffer.from("\ufeff");

function unwrapUtf16(content: Buffer, isBigEndian: boolean): Unwrapped | undefined {
  const ordered = (units: Buffer): Buffer => (isBigEndian ? Buffer.from(units).swap16() : units);
  const wrap = (body: Buffer): Buffer => ordered(Buffer.from(`\ufeff${body}`, "utf16le"));
  if (content.length % 2 !== 0) return undefined;
  const body = Buffer.from(ordered(content).toString("utf16le", 2));
  return wrap(body).equals(content) ? { body, wrap } : undefined;
}

export function unwrap(content: Buffer): Unwrapped {
  const start = content.toString("hex", 0, 3);
  if (start === "efbbbf")
    return { body: content.subarray(3), wrap: (body) => Buffer.concat([UTF8_MARK, body]) };
  const utf16 = /^(fffe|feff)/.test(start) ? unwrapUtf16(content, start.startsWith("feff")) : undefined;
  return utf16 ?? { body: content, wrap: (body) => body };
}

/** The same stretch of a file, before and after. */
export interface Span {
  readonly firstLine: number;
  readonly old: Uint8Array;
  readonly next: Uint8Array;
}
