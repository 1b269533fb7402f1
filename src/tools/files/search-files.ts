import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { lines, oneLine } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import { defineTool } from "../tool.ts";
import { entriesThatFit, entriesWanted, nextPageNote, roomForEntries, wholeNumber } from "./entry-pages.ts";

const searchText = z.string().max(FILE_LIMITS.searchTextChars).optional();

const hit = z.object({
  path: z.string(),
  matches: z.array(z.object({ line: z.number(), text: z.string() })).optional(),
  hasMoreMatches: z.boolean().optional(),
});

const output = z.object({
  directory: z.string(),
  pattern: z.string().optional(),
  isByContent: z.boolean(),
  total: z.number(),
  isCounted: z.boolean(),
  offset: z.number(),
  files: z.array(hit),
  unreadable: z.number(),
  deadMounts: z.array(z.string()),
  isComplete: z.boolean(),
  areLinksCovered: z.boolean(),
});

function rows({ path, matches = [], hasMoreMatches }: z.infer<typeof hit>): string {
  return lines(
    path,
    ...matches.map(({ line, text }) => `  ${line}: ${text}`),
    hasMoreMatches && "  (more lines match)",
  );
}

function whyNothing({ pattern, isByContent }: z.infer<typeof output>): string {
  return lines(
    pattern &&
      !pattern.includes("*") &&
      `pattern must match a whole file name: try ${oneLine(`*${pattern}*`)}`,
    isByContent
      ? "contains is exact text, in the same letter case. Closed, binary and compressed files are not searched."
      : "Only files are matched, not folders, and in the same letter case.",
  );
}

export const searchFiles = defineTool({
  name: "search_files",
  description: "Find files at any depth by name (pattern: a glob like *.py) and/or by exact text (contains).",
  access: "read",
  masksItself: true,
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({
    directory: z.string().default("."),
    pattern: searchText,
    contains: searchText,
    offset: z.int().min(0).max(FILE_LIMITS.searchResults).optional(),
    limit: wholeNumber,
  }),
  output,
  paths: ["directory"],
  async run({ offset = 0, limit, ...query }, context) {
    const { hits, ...found } = await context.files.search(
      { ...query, offset, limit: entriesWanted(limit), replyBytes: roomForEntries(limit) },
      context,
    );
    const { directory, pattern, contains } = query;
    return {
      directory,
      pattern,
      isByContent: Boolean(contains),
      offset,
      ...found,
      files: entriesThatFit(hits, limit, rows),
    };
  },
  render(result) {
    const { directory, total, offset, files, unreadable, deadMounts, isComplete } = result;
    const amount =
      total === 0 ? "No files" : `${result.isCounted ? "" : "More than "}${count(total, "file")}`;
    return lines(
      `${amount} found in ${oneLine(directory)}${isComplete ? "" : " before the search had to stop; try a smaller directory"}.`,
      ...files.map(rows),
      total === 0 && whyNothing(result),
      nextPageNote(offset, files.length, total),
      unreadable > 0 &&
        `Skipped ${count(unreadable, "file or folder", "files or folders")} that could not be read.`,
      !result.areLinksCovered && "In a tree this large, only the symbolic links nearest the top are matched.",
      deadMounts.length > 0 && `Skipped mounts that do not answer: ${deadMounts.join(", ")}`,
    );
  },
});
