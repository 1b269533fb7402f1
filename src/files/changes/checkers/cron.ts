// cron has no checker that every distribution ships, and it skips a bad file with no more than a line in its log.
import { existsSync } from "node:fs";
import { basename } from "node:path";

interface Field {
  readonly name: string;
  readonly range: readonly [first: number, last: number];
  readonly words?: RegExp;
}

/** crontab(5). */
const FIELDS: readonly Field[] = [
  { name: "minute", range: [0, 59] },
  { name: "hour", range: [0, 23] },
  { name: "day of the month", range: [1, 31] },
  { name: "month", range: [1, 12], words: /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*$/i },
  { name: "day of the week", range: [0, 7], words: /^(sun|mon|tue|wed|thu|fri|sat)[a-z]*$/i },
];
const NICKNAME = /^@(reboot|yearly|annually|monthly|weekly|daily|midnight|hourly)$/;
const SETTING = /^("[^"]*"|'[^']*'|[^\s=]+)\s*=/;
const USER = /^[\w.][\w.@\\-]*\$?$/;

function fits(text: string, { range: [first, last], words }: Field): boolean {
  const isValue = (value: string): boolean =>
    /^\d+$/.test(value) ? Number(value) >= first && Number(value) <= last : words?.test(value) === true;
  return text.split(",").every((item) => {
    const span = /^([^/]+)(?:\/0*[1-9]\d*)?$/.exec(item)?.[1] ?? "";
    // cronie picks a random time within `a~b`, where either end may be left out.
    const ends = span.includes("~") ? span.split("~").filter(Boolean) : span.split("-");
    return span === "*" || (ends.length <= 2 && ends.every(isValue));
  });
}

function jobFault(line: string, hasUser: boolean): string | undefined {
  // For cronie, a leading hyphen keeps the job out of the log.
  const words = line.replace(/^-/, "").split(/[ \t]+/);
  const [first = ""] = words;
  const isNicknamed = first.startsWith("@");
  if (isNicknamed && !NICKNAME.test(first)) return "cron knows no such @ schedule";
  const wrong = isNicknamed ? undefined : FIELDS.find((field, at) => !fits(words[at] ?? "", field));
  if (wrong) return `the ${wrong.name} is not valid. A job begins with five time fields`;
  const rest = words.slice(isNicknamed ? 1 : FIELDS.length);
  if (hasUser && (rest.length < 2 || !USER.test(rest[0] ?? "")))
    return "in this file, the five time fields are followed by a user and then the command";
  return rest.length === 0 ? "the command is missing" : undefined;
}

/** The first fault in a crontab. The system's own name a user in each job. */
export function crontabFault(text: string, hasUser: boolean): string | undefined {
  const lines = text.split("\n");
  for (const [at, raw] of lines.entries()) {
    const line = raw.replace(/^[ \t]+/, "");
    if (line === "" || line.startsWith("#")) continue;
    let fault = SETTING.test(line) ? undefined : jobFault(line.trimEnd(), hasUser);
    if (line.endsWith("\r")) fault = "it ends in CRLF, and cron takes the CR for part of the line";
    if (at === lines.length - 1) fault ??= "cron ignores a file whose last line has no line end";
    if (fault) return `line ${at + 1}: ${fault}`;
  }
  return undefined;
}

/** Debian's cron and run-parts pass over other names. cronie, as on Fedora and Arch, takes them. */
export function cronNameFault(path: string): string | undefined {
  if (/^[\w-]+$/.test(basename(path)) || !existsSync("/etc/debian_version")) return undefined;
  return "cron would never run it: the name may hold only letters, digits, _ and -, so no dot.";
}
