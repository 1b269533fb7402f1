import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { oneLine } from "../../core/text.ts";
import { bytes, count, KIB } from "../../core/units.ts";
import { defineTool } from "../tool.ts";
import { wholeNumber } from "./entry-pages.ts";

const output = z.object({
  path: z.string(),
  text: z.string(),
  encoding: z.enum(["utf-8", "other", "binary"]),
  isGzip: z.boolean(),
  sizeBytes: z.number(),
  startByte: z.number(),
  endByte: z.number(),
  lines: z.number(),
  firstLine: z.number().optional(),
  totalLines: z.number().optional(),
  next: z.object({ offset: z.number().optional(), byte: z.number().optional() }).optional(),
});

type Page = z.infer<typeof output>;

/** Where the page lies in the file, and how to get the rest. Nothing for a whole file. */
function position({
  startByte,
  endByte,
  firstLine,
  lines,
  totalLines,
  sizeBytes,
  isGzip,
  next,
}: Page): string {
  if (startByte === 0 && !next) return "";
  const span =
    firstLine && lines > 0
      ? `Lines ${firstLine}-${firstLine + lines - 1}${totalLines ? ` of ${totalLines}` : ""}`
      : `${lines > 0 ? `${count(lines, "line")}, bytes` : "Bytes"} ${startByte}-${endByte}`;
  const size = sizeBytes > 0 ? `; the file has ${bytes(sizeBytes)}${isGzip ? ", packed" : ""}` : "";
  const onward = next?.offset
    ? `Next: offset=${next.offset}`
    : next
      ? `Next: byte=${next.byte}`
      : "End of file.";
  return `${span}${size}. ${onward}`;
}

function render(page: Page): string {
  const { path, text, encoding, startByte, sizeBytes } = page;
  if (encoding === "binary") {
    const what = startByte === 0 ? "is a binary file" : "holds binary data here";
    const where = position(page);
    return `${oneLine(path)} ${what}, not text${sizeBytes ? ` (${bytes(sizeBytes)})` : ""}. Printable characters:\n${text}${where && `\n[${where}]`}`;
  }
  if (text === "")
    return `[${oneLine(path)} ${startByte === 0 ? "is empty" : `ends before byte ${startByte + 1}`}.]`;
  const notes = [
    encoding === "other" && "Bytes that are not UTF-8 are shown as \ufffd.",
    position(page),
  ].filter(Boolean);
  return notes.length === 0 ? text : `${text}${text.endsWith("\n") ? "" : "\n"}[${notes.join(" ")}]`;
}

export const getFileContent = defineTool({
  name: "get_file_content",
  description: `Read a text file, gzip too, ${CALL_LIMITS.pageBytes / KIB} KB at a time. offset: first line, from 1. limit: lines. tail: last N lines.`,
  access: "read",
  masksItself: true,
  input: z.object({
    path: z.string(),
    offset: wholeNumber,
    limit: wholeNumber,
    tail: wholeNumber,
    byte: wholeNumber,
  }),
  output,
  paths: ["path"],
  run: async ({ path, ...request }, context) => ({
    path,
    ...(await context.files.readPage(path, request, context)),
  }),
  render,
});
