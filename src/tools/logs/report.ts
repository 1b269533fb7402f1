import { basename } from "node:path";
import * as z from "zod";
import { sum } from "../../core/collections.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { fitting, lines, oneLine, shorten } from "../../core/text.ts";
import { count, localTime } from "../../core/units.ts";
import { LEVELS, PRIORITY } from "../../logs/entry.ts";
import { causeOf } from "../../logs/format/traces.ts";

const time = z.iso.datetime().optional();
const level = z.enum(LEVELS);
/** Which of a service's logs: `journal`, `output` or a path. */
const log = z.string().optional();
const group = z.object({
  pattern: z.string(),
  count: z.number(),
  example: z.string(),
  level,
  first: time,
  last: time,
  sources: z.array(z.string()),
  reasons: z.array(z.string()),
  /** Its place among all the groups, in the order that `offset` counts in. */
  rank: z.number(),
  log,
});
const entry = z.object({ time, level, text: z.string(), log });

export const logsResult = z.object({
  source: z.string(),
  logs: z.array(z.string()).optional(),
  rotations: z.number().optional(),
  since: time,
  until: time,
  level: level.optional(),
  match: z.string().optional(),
  limit: z.number().optional(),
  offset: z.number().optional(),
  /** The time of the newest entry before those in `lines`. */
  earlier: time,
  total: z.number(),
  totalGroups: z.number().optional(),
  groups: z.array(group).optional(),
  lines: z.array(entry).optional(),
  notes: z.array(z.string()),
});

export type LogsResult = z.output<typeof logsResult>;
type Group = z.output<typeof group>;

const NOTES_SHOWN = 5;
const FOOTER_BYTES = 200;
const LOGS_NAMED = 8;

const shown = (text: string, maxChars: number): string =>
  shorten(oneLine(text.replaceAll("\t", " ")), maxChars);

/** An entry's first line, the top of its trace, and the cause that the trace ends in. */
function renderEntry(text: string, lineChars: number, traceLines: number): string {
  const [head = "", ...trace] = text.split("\n");
  const cause = causeOf(trace.slice(traceLines));
  const kept = [
    ...trace.slice(0, traceLines),
    ...(trace.length > traceLines + Number(Boolean(cause)) ? ["…"] : []),
  ];
  const below = (cause ? [...kept, cause] : kept).map((line) => `    ${shown(line.trim(), 200)}`);
  return lines(shown(head, lineChars), ...below);
}

function renderSpan({ first, last }: Group): string {
  if (!first || !last) return "";
  const [from, to] = [localTime(first), localTime(last)];
  return from === to ? ` ${from}` : ` ${from} to ${to.startsWith(from.slice(0, 10)) ? to.slice(11) : to}`;
}

/** `[error.log] `, where there are several logs. Files of the same name keep their paths. */
function tagOf(log: string | undefined, logs: readonly string[] = []): string {
  if (log === undefined || logs.length < 2) return "";
  const isShared = logs.some((other) => other !== log && basename(other) === basename(log));
  return `[${shown(isShared ? log : basename(log), 100)}] `;
}

function nextOffset(offset: number): string {
  return offset > LOG_LIMITS.results
    ? "Narrow with level, match, since or until, and leave out offset."
    : `Next: offset=${offset}`;
}

function renderGroup(item: Group, logs: LogsResult["logs"]): string {
  const { pattern, example, sources, reasons } = item;
  const writers = sources.length > 0 ? ` ${shown(sources.join(","), 60)}:` : "";
  const head = `${tagOf(item.log, logs)}${item.count}x ${item.level}${renderSpan(item)}${writers} ${shown(pattern, 160)}`;
  const isExampleNews = pattern.includes("<*>") || pattern.length > 160 || /^\{|\n|\w=/.test(example);
  return lines(
    head,
    reasons.length > 1 && `  reasons: ${reasons.join("; ")}`,
    isExampleNews && `  e.g. ${renderEntry(example, 260, 2)}`,
  );
}

function renderGroups(
  { groups = [], total, totalGroups = 0, offset = 0, logs }: LogsResult,
  maxBytes: number,
): string {
  const urgency = (item: Group): number =>
    Math.min(Math.max(LEVELS.indexOf(item.level), PRIORITY.error), PRIORITY.notice);
  const render = (item: Group): string => renderGroup(item, logs);
  const kept = fitting(
    groups.toSorted((a, b) => a.rank - b.rank),
    maxBytes,
    render,
  );
  const left = totalGroups - offset - kept.length;
  const entries =
    offset > 0 ? "" : ` with ${count(total - sum(kept, (item) => item.count), "entry", "entries")}`;
  return lines(
    ...kept.sort((a, b) => urgency(a) - urgency(b) || b.count - a.count).map(render),
    left > 0 && `Not shown: ${count(left, "pattern")}${entries}. ${nextOffset(offset + kept.length)}`,
  );
}

function renderLines(
  { lines: entries = [], total, limit, offset = 0, earlier, logs }: LogsResult,
  maxBytes: number,
): string {
  const isDetailed = limit !== undefined || total <= 3;
  const render = ({ text, log }: z.output<typeof entry>): string =>
    tagOf(log, logs) + renderEntry(text, isDetailed ? 1000 : 400, isDetailed ? 12 : 4);
  const kept = fitting(entries.toReversed(), maxBytes, render).reverse();
  const left = total - offset - kept.length;
  const until = kept.length < entries.length ? entries.at(-kept.length - 1)?.time : earlier;
  // A time keeps its place while the log grows, but cannot get past more entries of one instant than a page holds.
  const repeated = kept.filter(({ time }) => time === until).length;
  const isByTime = offset === 0 && until && entries.every(({ time }) => time) && repeated * 2 < kept.length;
  const which = offset > 0 ? `${kept.length} before the newest ${offset}` : `newest ${kept.length}`;
  return lines(
    ...kept.map(render),
    left > 0 &&
      `These are the ${which}; ${count(left, "entry is", "entries are")} earlier. ${isByTime ? `Next: until=${until}` : nextOffset(offset + kept.length)}`,
  );
}

function renderHeading({
  source,
  logs = [],
  rotations,
  since,
  until,
  level,
  match,
  total,
  totalGroups,
}: LogsResult): string {
  const filters = [
    since && `since ${localTime(since)}`,
    until && `until ${localTime(until)}`,
    level && `${level} and worse`,
    match && `matching "${shown(match, 80)}"`,
  ].filter(Boolean);
  return [
    shown(source, 200),
    logs.some((log) => log.startsWith("/"))
      ? ` (${shown(logs.slice(0, LOGS_NAMED).join(", "), 500)}${logs.length > LOGS_NAMED ? ", …" : ""})`
      : "",
    rotations ? ` and ${count(rotations, "rotated file")}` : "",
    `: ${count(total, "entry", "entries")}`,
    totalGroups ? ` in ${count(totalGroups, "pattern")}` : "",
    filters.length > 0 ? ` (${filters.join(", ")})` : "",
  ].join("");
}

export function renderLogs(result: LogsResult): string {
  const { notes, limit = 0 } = result;
  const head = lines(
    renderHeading(result),
    ...notes.slice(0, NOTES_SHOWN).map((note) => `Note: ${shown(note, 300)}`),
    notes.length > NOTES_SHOWN && `${count(notes.length - NOTES_SHOWN, "more note")} in the typed result.`,
  );
  const replyBytes = limit > LOG_LIMITS.usualResults ? CALL_LIMITS.pageBytes : CALL_LIMITS.replyBytes;
  const room = replyBytes - Buffer.byteLength(head) - FOOTER_BYTES;
  return lines(head, result.groups ? renderGroups(result, room) : renderLines(result, room));
}
