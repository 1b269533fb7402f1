import { withoutColours } from "../blocks.ts";
import { type LogEntry, PRIORITY } from "../entry.ts";
import { priorityOf } from "./levels.ts";
import { withStatus } from "./requests.ts";
import { epochMs, type Stamps } from "./stamps.ts";

/** An entry that its line spells out in fields. It may name no level. */
export type FieldRecord = Omit<LogEntry, "priority"> & { readonly priority?: number };

export type Fields = Readonly<Record<string, unknown>>;

/** The names of the fields that play each part, the most telling first. `a_b` also stands for `aB`, `a.b` and `{a: {b}}`. */
const NAMES = {
  time: `time timestamp ts t t_date datetime date asctime time_iso8601 time_local time_millis time_stamp start_utc
    start_time event_time log_time created instant_epoch_second time_unix_nano record_time_timestamp`,
  level: `level severity lvl levelname level_name log_level loglevel l s error_severity severity_text lev
    record_level_name priority`,
  number: "levelno severity_number level_value",
  message: `msg message short_message log m mt event text body fields_message record_message rendered_message
    message_template`,
  failure: "error err error_message err_message exception",
  source: "logger logger_name log_logger component module service name category target channel caller c",
  status: `status status_code downstream_status response_status response_code response_status_code http_status
    http_status_code http_response_status_code http_request_status res_status res_status_code edge_response_status code`,
  method: "method request_method http_method http_request_method req_method client_request_method verb",
  path: `path uri url request_uri request_path request_url url_path url_original http_path http_url http_target req_url
    http_request_request_url client_request_uri`,
  request: "request request_line req",
} as const;

type Part = keyof typeof NAMES;
type Parts = Partial<Record<Part, string | number>>;

const ROLES: ReadonlyMap<string, { part: Part; rank: number }> = new Map(
  Object.entries(NAMES).flatMap(([part, names]) =>
    names.split(/\s+/).map((name, rank) => [name.replaceAll("_", ""), { part: part as Part, rank }] as const),
  ),
);
/** The objects in which those fields may be nested. */
const HOLDER =
  /^(?:t|log|instant|fields|record(?:time|level)?|err(?:or)?|req(?:uest)?|res(?:ponse)?|url|http(?:request|response)?)$/;

/** For each scale, the least number that means critical, error, warning, notice and info. */
const SCALES = {
  nextcloud: [4, 3, 2, 2, 1],
  openTelemetry: [21, 17, 13, 13, 9],
  python: [50, 40, 30, 25, 20],
  pino: [60, 50, 40, 40, 30],
  monolog: [500, 400, 300, 250, 200],
  google: [600, 500, 400, 300, 200],
  javaLogging: [1100, 1000, 900, 900, 700],
  log4j: [50_000, 40_000, 30_000, 30_000, 20_000],
} as const;

/** A numeric level is known by its size and by the fields that come with it. Undefined for syslog's own scale. */
function scaleOf(level: number, fields: Fields): keyof typeof SCALES | undefined {
  const has = (...keys: string[]): boolean => keys.some((key) => key in fields);
  if (has("severityNumber", "severity_number", "SeverityNumber")) return "openTelemetry";
  if (level <= PRIORITY.debug) return has("reqId") && has("app") ? "nextcloud" : undefined;
  if (level < 100) return has("levelno", "lineno", "funcName", "pathname") ? "python" : "pino";
  if (level >= 5000) return "log4j";
  if (has("severity")) return "google";
  return level <= 600 ? "monolog" : "javaLogging";
}

function priorityOfFields({ level, number }: Parts, fields: Fields): number | undefined {
  const named = typeof level === "string" ? priorityOf(level.trim()) : undefined;
  const digits = [level, number].find((value) => /^\d{1,5}$/.test(String(value)));
  if (named !== undefined || digits === undefined) return named;
  const scale = scaleOf(Number(digits), fields);
  if (!scale) return Number(digits);
  const step = SCALES[scale].findIndex((least) => Number(digits) >= least);
  return step < 0 ? PRIORITY.debug : PRIORITY.critical + step;
}

function partsOf(fields: Fields): Parts {
  const parts: Parts = {};
  const ranks: Partial<Record<Part, number>> = {};
  function visit(holder: Fields, prefix: string): void {
    for (const key in holder) {
      const value = holder[key];
      if (value === "" || value === null) continue;
      const name = prefix + (ROLES.has(key) ? key : key.toLowerCase().replace(/[_.@$-]/g, ""));
      if (typeof value === "object" && HOLDER.test(name)) visit(value as Fields, name);
      const role = ROLES.get(name);
      if (!role || (typeof value !== "string" && typeof value !== "number")) continue;
      // `priority` is as often a job's, and a level's name says more than its number.
      const isNumber = role.part === "level" && /^\d/.test(String(value));
      if (isNumber && name === "priority") continue;
      const rank = role.rank + (isNumber ? ROLES.size : 0);
      if (rank >= (ranks[role.part] ?? Number.POSITIVE_INFINITY)) continue;
      ranks[role.part] = rank;
      parts[role.part] = value;
    }
  }
  visit(fields, "");
  return parts;
}

function timeOfField(time: string | number | undefined, stamps: Stamps): number | undefined {
  if (typeof time === "string")
    return stamps.find(time)?.timeMs ?? (Number(time) ? timeOfField(Number(time), stamps) : undefined);
  const timeMs = epochMs(time ?? 0);
  // From 1973 to 2286. Any other number is a duration or a count.
  return timeMs > 1e11 && timeMs < 1e13 ? timeMs : undefined;
}

/** What the fields of `line` say. */
export function recordOf(fields: Fields, line: string, stamps: Stamps): FieldRecord {
  const parts = partsOf(fields);
  const { method, path, request, message, failure } = parts;
  const target =
    request ?? (method === undefined && path === undefined ? undefined : `${method ?? ""} ${path ?? ""}`);
  const status = Number(parts.status);
  const outcome = target !== undefined && status >= 100 && status < 600 ? status : undefined;
  const asked =
    outcome &&
    String(target)
      .replace(/\?\S*| HTTP\/[\d.]+$/g, "")
      .trim();
  // Serilog's compact format leaves out the level of information.
  const stated = priorityOfFields(parts, fields) ?? ("@mt" in fields ? PRIORITY.info : undefined);
  return {
    timeMs: timeOfField(parts.time, stamps),
    priority: withStatus(stated, outcome),
    source: parts.source?.toString(),
    message: withoutColours(String(message ?? asked ?? request ?? failure ?? line)).trimEnd(),
    outcome,
  };
}

function jsonFields(line: string): Fields | undefined {
  try {
    return line.trimEnd().endsWith("}") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

const LOGFMT_PAIR = / *([\w.@-]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))/gy;
const LTSV_PAIR = /\t?([\w.-]+):()?([^\t]*)/gy;

/** Pairs are a record only if they hold what a log's records do: a message may begin with `name=value` too. */
function pairedFields(line: string, pair: RegExp): Fields | undefined {
  const fields: Record<string, string> = Object.create(null);
  for (const [, key = "", quoted, bare] of line.matchAll(pair)) {
    fields[key] ??= quoted?.replace(/\\(["\\])/g, "$1") ?? bare ?? "";
  }
  const { time, level, message, failure, status, path, request } = partsOf(fields);
  const known = [time, level, message ?? failure, status && (path ?? request)].filter(Boolean);
  return known.length >= 2 || /^\d{4}-/.test(String(time)) ? fields : undefined;
}

/** The fields of a line of JSON, logfmt or LTSV. */
export function fieldsOf(line: string): Fields | undefined {
  if (line.startsWith("{")) return jsonFields(line);
  // Most lines begin with the digits of a time.
  if (line.charCodeAt(0) < 0x40) return undefined;
  const separator = /^[a-z_@.]{1,16}(=|:(?=[^\t]*\t\w+:))/.exec(line)?.[1];
  return separator ? pairedFields(line, separator === "=" ? LOGFMT_PAIR : LTSV_PAIR) : undefined;
}
