import { isUtf8 } from "node:buffer";
import { MASK_MARGIN_BYTES, type Masking } from "../../confine/masking/masking.ts";
import type { Pinned } from "../../confine/pin.ts";
import { countLines, NEWLINE } from "../../core/bytes.ts";
import { UserError } from "../../core/errors.ts";
import { stampOf } from "../../core/file-stamp.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { oneLine } from "../../core/text.ts";
import type { Work } from "../../core/turns.ts";
import { bytes, count, KIB } from "../../core/units.ts";
import { sourceOf } from "./chunks.ts";
import {
  type Chunks,
  type Cut,
  cutHead,
  cutTail,
  type Position,
  readWindow,
  seekLine,
  WINDOW_BYTES,
} from "./windows.ts";

/** Zero means not given, which is how small models say it. */
export interface PageRequest {
  /** The first line, counted from 1. */
  readonly offset?: number;
  readonly limit?: number;
  readonly tail?: number;
  /** Where to begin when that is not the start of a known line. */
  readonly byte?: number;
}

export type Page = {
  /** For binary data, its first printable characters. */
  text: string;
  encoding: "utf-8" | "other" | "binary";
  isGzip: boolean;
  sizeBytes: number;
  /** Of the unpacked data for a gzip file, and of the text as UTF-8 for a UTF-16 one. */
  startByte: number;
  endByte: number;
  lines: number;
  firstLine?: number;
  totalLines?: number;
  /** The argument that gives the next page. Absent at the end of the file. */
  next?: { offset?: number; byte?: number };
};

/** Where the next page of each recently read file begins, or paging through a file would take quadratic time. */
export type Bookmarks = Map<string, Position>;

const START: Position = { line: 1, byte: 0 };

async function* watched(chunks: AsyncIterable<Buffer>, path: string, work: Work): AsyncGenerator<Buffer> {
  const deadline = performance.now() + FILE_LIMITS.scanMs;
  let total = 0;
  for await (const chunk of chunks) {
    yield chunk;
    total += chunk.length;
    if (total > WINDOW_BYTES) work.progress(`read ${bytes(total)}`);
    if (performance.now() > deadline) {
      throw new UserError(
        "timeout",
        `That part of ${oneLine(path)} was not reached in time, after ${bytes(total)}. Ask by byte instead of by line.`,
      );
    }
  }
}

/** The page is masked together with what lies around it, so that a cut cannot part a credential from its name. */
async function maskedText(page: Cut, chunks: Chunks, path: string, masking: Masking): Promise<string> {
  const { data, startByte, isAtEnd } = page;
  const from = Math.max(0, startByte - MASK_MARGIN_BYTES);
  const none = Buffer.alloc(0);
  const before = from < startByte ? (await readWindow(chunks, from)).subarray(0, startByte - from) : none;
  const after = isAtEnd ? none : await readWindow(chunks, startByte + data.length);
  const masker = await masking.forText(
    Buffer.concat([before.subarray(-KIB), data, after.subarray(0, KIB)]).toString(),
  );
  return masker.window(
    Buffer.concat([before, data, after]),
    before.length,
    before.length + data.length,
    path,
  );
}

/** Text has no NUL. Whole lines of it before the first one still make a page of text. */
function splitAtBinary(cut: Cut): Cut & { isBinary: boolean } {
  const firstNul = cut.data.indexOf(0);
  if (firstNul < 0) return { ...cut, isBinary: false };
  const before = cut.data.subarray(0, firstNul);
  const isBinary = before.at(-1) !== NEWLINE || !isUtf8(before);
  const data = isBinary ? cut.data.subarray(0, FILE_LIMITS.binaryPreviewBytes) : before;
  return { ...cut, data, isBinary, isAtEnd: cut.isAtEnd && data.length === cut.data.length };
}

/** One page of a file of any size, in constant memory. */
export async function readPage(
  file: Pinned,
  request: PageRequest,
  { bookmarks, masking }: { bookmarks: Bookmarks; masking: Masking },
  work: Work,
): Promise<Page> {
  const sizeBytes = Number(file.stats.size);
  const source = sourceOf(file, work.signal);
  const isPlain = source.form === "plain";
  const chunks: Chunks = (start) => watched(source.chunks(start), file.realPath, work);
  const stamp = stampOf(file.stats);
  const maxLines = request.limit || Number.POSITIVE_INFINITY;

  let cut: Cut;
  let firstLine: number | undefined;
  if (request.tail) {
    cut = await cutTail(chunks, isPlain ? Math.max(0, sizeBytes - WINDOW_BYTES) : 0, request.tail);
  } else if (request.byte) {
    cut = await cutHead(chunks, request.byte, maxLines);
  } else {
    firstLine = request.offset || 1;
    const bookmark = bookmarks.get(stamp);
    const reached = await seekLine(
      chunks,
      bookmark && bookmark.line <= firstLine ? bookmark : START,
      firstLine,
    );
    cut = await cutHead(chunks, reached.byte, maxLines);
    if (cut.data.length === 0 && firstLine > 1) {
      throw new UserError(
        "invalid_input",
        `${oneLine(file.realPath)} has only ${count(reached.line - 1, "line")}, and offset counts lines.`,
      );
    }
  }

  const { data, startByte, isAtEnd, isBinary } = splitAtBinary(cut);
  const endByte = startByte + data.length;
  const lines = isBinary ? 0 : countLines(data);
  const text = await maskedText({ data, startByte, isAtEnd }, chunks, file.realPath, masking);
  const page: Page = {
    text: isBinary ? text.replace(/[^ -~]/g, ".") : text,
    encoding: isBinary ? "binary" : isUtf8(data) ? "utf-8" : "other",
    isGzip: source.form === "gzip",
    sizeBytes,
    startByte,
    endByte,
    lines,
  };
  if (isBinary) return isAtEnd ? page : { ...page, next: { byte: endByte } };

  if (firstLine && isAtEnd) page.totalLines = firstLine + lines - 1;
  else if (isPlain && sizeBytes <= FILE_LIMITS.countedFileBytes) {
    page.totalLines = (await seekLine(chunks, START, Number.POSITIVE_INFINITY)).line - 1;
  }
  page.firstLine = request.tail && page.totalLines ? page.totalLines - lines + 1 : firstLine;
  if (isAtEnd) return page;
  if (!firstLine || data.at(-1) !== NEWLINE) return { ...page, next: { byte: endByte } };

  // What the kernel makes up on each read has no size, and no lasting positions.
  if (sizeBytes > WINDOW_BYTES) bookmarks.set(stamp, { line: firstLine + lines, byte: endByte });
  for (const oldest of [...bookmarks.keys()].slice(0, -FILE_LIMITS.bookmarks)) bookmarks.delete(oldest);
  return { ...page, next: { offset: firstLine + lines } };
}
