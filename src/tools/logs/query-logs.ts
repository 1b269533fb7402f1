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
    "Search logs. source: journal (default), kernel, a service or container (all its logs), or a file path (rotations included). since/until: 1h, yesterday, ISO. level: error or warning, and worse. match: text or regex. mode summary (default) counts similar messages; lines gives the newest.",
  access: "read",
  masksItself: true,
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({
    source: z.string().max(FILE_LIMITS.pathChars).optional(),
    since: z.string().max(100).optional(),
    until: z.string().max(100).optional(),
    level: z.string().max(100).optional(),
    match: z.string().max(LOG_LIMITS.matchChars).optional(),
    mode: z.enum(["summary", "lines"]).optional(),
    limit: z.int().min(1).optional(),
    offset: z.int().min(0).max(LOG_LIMITS.results).optional(),
  }),
  output: logsResult,
  async run(
    { source = "journal", since, until, level = "debug", match, mode = "summary", limit, offset = 0 },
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
      // One more, to know where the next page of lines begins.
      limit: offset + most + 1,
      known,
    };
    const { window, ...report } = await queryLog(source, question, context, async (name) =>
      (await import("../../diagnosis/services/all-logs.ts")).queryService(name, question, context),
    );
    const groups = report.groups
      ?.map((group, rank) => ({ ...group, rank }))
      .slice(offset, offset + most)
      .sort((a, b) => b.count - a.count || a.rank - b.rank);
    const lines = report.lines?.slice(-offset - most, -offset || undefined);
    const quoted = [
      ...(groups ?? []).flatMap(({ example, sources }) => [example, ...sources]),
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
      offset: offset || undefined,
      earlier: isoTime(report.lines?.at(-offset - most - 1)?.timeMs),
      groups: groups?.map((group) => ({
        pattern: abridge(masker.summary(group.pattern, group.example), entryChars),
        count: group.count,
        example: abridge(masker.text(group.example), entryChars),
        level: levelOf(group),
        first: isoTime(group.firstMs),
        last: isoTime(group.lastMs),
        sources: group.sources.map((name) => masker.text(name)),
        reasons: group.reasons,
        rank: group.rank,
        log: group.log,
      })),
      lines: lines?.map((line) => ({
        time: isoTime(line.timeMs),
        level: levelOf(line),
        text: abridge(masker.text(line.text), entryChars),
        log: line.log,
      })),
    };
  },
  render: renderLogs,
  concern: ({ total }) => (0.8 * total) / (total + 100),
});
