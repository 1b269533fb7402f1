import { readSync } from "node:fs";
import type { Pinned } from "../../confine/pin.ts";
import { gunzippedChunks, plainChunks } from "./chunks.ts";
import { isGzip } from "./gzip.ts";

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
