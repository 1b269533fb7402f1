import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { isoTime } from "../../core/units.ts";
import { LEVELS, PRIORITY } from "../../logs/entry.ts";
import { abridge } from "../../logs/format/traces.ts";
import { defineTool } from "../tool.ts";
import { type LogsResult, logsResult, renderLogs } from "./report.ts";

export const queryLogs = defineTool({
  name: "query_logs",
  description:
    "Search logs. source: journal (default), kernel, a unit, or a file path (rotations included). since/until: 1h, yesterday, ISO. level: error or warning, and worse. match: text or regex. mode summary (default) counts similar messages; lines gives the newest.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({
    source: z.string().max(FILE_LIMITS.pathChars).optional(),
    since: z.string().max(100).optional(),
    until: z.string().max(100).optional(),
    level: z.string().max(100).optional(),
    match: z.string().max(LOG_LIMITS.matchChars).optional(),
    mode: z.enum(["summary", "lines"]).optional(),
    limit: z.int().min(1).optional(),
  }),
  output: logsResult,
  async run(
    { source = "journal", since, until, level = "debug", match, mode = "summary", limit },
    context,
  ): Promise<LogsResult> {
    const { parseWindow } = await import("../../core/moment.ts");
    const { parseLevel } = await import("../../logs/format/levels.ts");
    const { queryLog } = await import("../../logs/sources.ts");
    const priority = parseLevel(level);
    const most = Math.min(limit ?? LOG_LIMITS.usualResults, LOG_LIMITS.results);
    const known = match === undefined ? [] : (await context.masking.forCall()).known;
    const question = {
      ...parseWindow({ since, until }),
      priority,
      match,
      mode,
      limit: most,
      known,
    };
    const { groups, lines, window, ...report } = await queryLog(source, question, context);
    const quoted = [
      ...(groups ?? []).map(({ example }) => example),
      ...(lines ?? []).map(({ text }) => text),
    ];
    const masker = await context.masking.forText(quoted.join("\n"));
    const entryChars = limit === undefined ? LOG_LIMITS.usualEntryChars : LOG_LIMITS.entryChars;
    const levelOf = (entry: { priority: number }): (typeof LEVELS)[number] =>
      LEVELS[entry.priority] ?? "info";
    return {
      ...report,
      since: isoTime(window.sinceMs),
      until: isoTime(window.untilMs),
      level: priority < PRIORITY.debug ? LEVELS[priority] : undefined,
      match,
      limit,
      groups: groups?.map((group) => ({
        pattern: abridge(masker.summary(group.pattern, group.example), entryChars),
        count: group.count,
        example: abridge(masker.text(group.example), entryChars),
        level: levelOf(group),
        first: isoTime(group.firstMs),
        last: isoTime(group.lastMs),
        sources: group.sources,
        reasons: group.reasons,
      })),
      lines: lines?.map((line) => ({
        time: isoTime(line.timeMs),
        level: levelOf(line),
        text: abridge(masker.text(line.text), entryChars),
      })),
    };
  },
  render: renderLogs,
  concern: ({ total }) => (0.8 * total) / (total + 100),
});
