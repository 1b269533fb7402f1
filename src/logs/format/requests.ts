import { PRIORITY } from "../entry.ts";

/** An HTTP request that a line records. */
export interface Request {
  /** Its method and path. */
  readonly summary: string;
  readonly status: number;
  /** Where it begins in the line. From there on, a level's name is the client's text. */
  readonly start: number;
}

const METHOD = "GET|POST|PUT|DELETE|HEAD|PATCH|OPTIONS|CONNECT|PROPFIND";
/** The registered codes, and those of nginx and Cloudflare. Other numbers are sizes and durations. */
const STATUS = String.raw`(10[0-3]|20[0-7]|30[0-8]|4[01]\d|42[1-9]|431|444|451|49[4-9]|50[0-8]|51[01]|52[0-7])`;

/** The Common Log Format, from the bracket that closes its time. The request may be any bytes. */
const COMMON = /\] "(?:([A-Z]{3,10}) ([^\s"?]*)(?![^\s"?]))?(?:[^"\\]|\\.)*" (\d{3})(?: |$)/y;
const METHOD_AND_PATH = new RegExp(
  String.raw`\b(${METHOD})"?[\s|]{1,9}(?:\w{1,12}[=:])?"?((?:/|https?://|[\w.-]{1,99}:\d)[^\s"?]*)[^\s"]*(?: HTTP/[\d.]+)?"?`,
);
/** A status that is known by what precedes it: a name, HAProxy's five timers, Squid's result or uWSGI's protocol. */
const LABELLED = new RegExp(
  String.raw`(?:(?<![\w?&-])(?:[Ss]tatus(?:_?[Cc]ode)?|code)[=:] ?"?| (?:[+-]?\d{1,9}/){4}[+-]?\d{1,9} | [A-Z_]{4,40}/|\(HTTP/[\d.]{1,3} )${STATUS}\b`,
);
const BARE = new RegExp(
  String.raw`(?<=^|[\s|[(])(?<!\b(?:in|took|after|port|pid) |\w\[)${STATUS}(?=$|[\s|\]),])(?! (?:[mµ]?s|msecs?|bytes|[kKM]?B)\b)`,
);
/** Rails gives the status a line of its own. */
const COMPLETED = new RegExp(String.raw`\bCompleted ${STATUS} [A-Z]`);

/** Digits are rarer than separators, so they are sought first. */
const FAILED_STATUS = /[45][0-59]\d(?<=[\s"|:=[(/]...)\b/g;

/** A quick test that every line passes which has a status of 400 or more past `from`. */
export function mayHaveFailed(line: string, from: number): boolean {
  FAILED_STATUS.lastIndex = from;
  return FAILED_STATUS.test(line);
}

function priorityOfStatus(status: number): number {
  if (status >= 500) return PRIORITY.error;
  return status >= 400 ? PRIORITY.warning : PRIORITY.info;
}

/** Servers log every request at one level, such as `info`. That level says less than the status does. */
export function withStatus(stated: number | undefined, status: number | undefined): number | undefined {
  if (status === undefined) return stated;
  if (stated === undefined) return priorityOfStatus(status);
  const isRoutine = stated === PRIORITY.info || stated === PRIORITY.notice;
  return isRoutine ? Math.min(stated, priorityOfStatus(status)) : stated;
}

/** The rest of a line in the Common Log Format, whose time ends at `from`. */
export function parseRequest(line: string, from: number): Request | undefined {
  COMMON.lastIndex = from;
  const match = line[from] === "]" ? COMMON.exec(line) : null;
  if (!match) return undefined;
  const [, method = "(malformed request)", path = "", status] = match;
  return { summary: `${method} ${path}`, status: Number(status), start: from };
}

/** A request in any layout: a method with a path, and a status after it or else before it, but past `from`. */
export function findRequest(line: string, from: number): Request | undefined {
  const common = parseRequest(line, line.indexOf('] "'));
  if (common) return common;
  const match = METHOD_AND_PATH.exec(line);
  if (!match) {
    const completed = COMPLETED.exec(line);
    return completed
      ? { summary: "Completed", status: Number(completed[1]), start: completed.index }
      : undefined;
  }
  const before = line.slice(from, match.index);
  // Quoted text, such as the user agent, is the client's.
  const after = line
    .slice(match.index + match[0].length)
    .replace(/"([^"]*)"/g, (_, quoted: string) => (quoted.length === 3 ? quoted : ""));
  const status = (LABELLED.exec(`${before} ${after}`) ?? BARE.exec(after) ?? BARE.exec(before))?.[1];
  return status
    ? { summary: `${match[1]} ${match[2]}`, status: Number(status), start: match.index }
    : undefined;
}
