import * as z from "zod";
import { lines, oneLine } from "../../core/text.ts";
import { bytes, count, localTime } from "../../core/units.ts";
import { defineTool } from "../tool.ts";
import { entriesThatFit, entriesWanted, nextPageNote, wholeNumber } from "./entry-pages.ts";

const entry = z.object({
  name: z.string(),
  type: z.enum(["file", "folder", "link", "fifo", "socket", "device", "mount", "unknown"]),
  sizeBytes: z.number().optional(),
  owner: z.string().optional(),
  group: z.string().optional(),
  mode: z.string().optional(),
  modifiedAt: z.string().optional(),
  target: z.string().optional(),
  isClosed: z.boolean().optional(),
});

function row({
  name,
  type,
  mode,
  owner,
  group,
  sizeBytes = 0,
  modifiedAt,
  target,
  isClosed,
}: z.infer<typeof entry>): string {
  if (type === "mount") return `${name}/ (a mount that does not answer)`;
  if (type === "unknown") return `${name} (no details: removed, or not accessible)`;
  const size = type === "file" ? bytes(sizeBytes) : "-";
  const time = modifiedAt ? localTime(modifiedAt).slice(0, -3) : "-";
  const suffix = `${type === "folder" ? "/" : ""}${target ? ` -> ${target}` : ""}${isClosed ? " (closed)" : ""}`;
  return `${mode} ${owner}:${group} ${size} ${time} ${name}${suffix}`;
}

export const listDirectory = defineTool({
  name: "list_directory",
  description: "List one folder: type, size, owner, mode and time of each entry.",
  access: "read",
  masksItself: true,
  input: z.object({ path: z.string().default("."), offset: wholeNumber, limit: wholeNumber }),
  output: z.object({
    path: z.string(),
    total: z.number(),
    isCounted: z.boolean(),
    offset: z.number(),
    entries: z.array(entry),
  }),
  paths: ["path"],
  async run({ path, offset = 0, limit }, context) {
    const { entries, ...counted } = await context.files.list(path, offset, entriesWanted(limit), context);
    return { path, ...counted, offset, entries: entriesThatFit(entries, limit, row) };
  },
  render: ({ path, total, isCounted, offset, entries }) =>
    lines(
      `${oneLine(path)}: ${isCounted ? "" : "more than "}${count(total, "entry", "entries")}`,
      ...entries.map(row),
      nextPageNote(offset, entries.length, total),
    ),
});
