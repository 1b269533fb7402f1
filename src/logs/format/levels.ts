import { UserError } from "../../core/errors.ts";
import { shortLine } from "../../core/text.ts";
import { type LogEntry, PRIORITY } from "../entry.ts";
import { namesException } from "./traces.ts";

const NAMES_BY_PRIORITY = [
  "emerg emergency",
  "alert",
  "crit critical fatal panic ftl crt",
  "error err severe eror erro",
  "warning warn wrn",
  "notice",
  "info information informational inf note log system config statement detail hint context",
  "debug trace dbg debu trc verbose fine finer finest",
].map((names) => names.split(" "));

const PRIORITIES = new Map(
  NAMES_BY_PRIORITY.flatMap((names, priority) => names.map((name) => [name, priority])),
);

/** The letters of glog, logcat and MongoDB, and the marks of Redis. */
const LETTERS = new Map(
  Object.entries({ f: 2, e: 3, w: 4, i: 6, d: 7, v: 7, "#": 4, "*": 5, "-": 6, ".": 7 }),
);

/** Also ordinary words, or the names of components. */
const VAGUE = new Set(["log", "system", "config", "note", "statement", "detail", "hint", "context"]);
const PLAIN = [...PRIORITIES.keys()].filter((name) => !VAGUE.has(name));
const upper = (name: string): string => name.toUpperCase();
const capitalised = (name: string): string => upper(name.charAt(0)) + name.slice(1);
const ANY_CASE = PLAIN.flatMap((name) => [name, capitalised(name)]).join("|");

const HEADER_CHARS = 120;
/** A level anywhere in a header: in capitals, set apart by brackets or a name, or between colons. */
const STATED = new RegExp(
  [
    String.raw`(?<![\w/.-])(${PLAIN.map(upper).join("|")}|(?:LOG|STATEMENT|DETAIL|HINT|CONTEXT)(?=:  ))\d?(?![\w/=.-])`,
    String.raw`(?:[[<|] ?(?:\w{0,30}:)?|\b(?:level|lvl|severity)="?)(${ANY_CASE}|Note|System)\d? *(?:[\]>|"]|(?<= )\w+=|$)`,
    // BusyBox and rsyslog can name the facility and the level.
    String.raw` (?:kern|user|daemon|auth|authpriv|cron|mail|syslog|local\d)\.(${ANY_CASE}) `,
    String.raw`(?:\]:? |\w: )(${ANY_CASE}):`,
  ].join("|"),
);
/** A level right after the timestamp. In lower case it must not be the first word of a sentence. */
const LEADING = new RegExp(
  String.raw`[\s,;:|[\]-]*(${ANY_CASE}|${PLAIN.map(upper).join("|")})(?:[:,\]|\t]| (?:(?<=[A-Z] )|(?![a-z]+ )))`,
  "y",
);

const GRAVE = /\b(?:fatal|panic|out of memory|segfault|oops|core dumped)\b(?!=)/i;
const FAULTY =
  /(?<!\b(?:0|no|without) )\b(?:errors?|fail(?:ed|ure|ing|s)?|exception|traceback|oom-kill(?:er)?)\b(?![=:] ?0\b|[./_-]\w|=remount)/i;
const DOUBTFUL = /\b(?:warn(?:ing)?|denied|refused|timed out|unable to|cannot|could not)\b/i;
/** Part of every word in the three above. Most lines have none, and need no more than this one test. */
const ALARMING = /fa[it]|err|warn|panic|out\b|segf|oo[mp]|dumped|except|traceb|denied|refused|unable|not\b/i;

/** The priority of a level's name or letter. */
export function priorityOf(level: string): number | undefined {
  const name = level.toLowerCase();
  return PRIORITIES.get(name) ?? LETTERS.get(name);
}

/** The level that a line names in its header, which goes on at `from`. */
export function statedPriority(line: string, from = 0): number | undefined {
  if (line.startsWith("<")) {
    const code = /^<(\d{1,3})>/.exec(line)?.[1];
    if (code) return Number(code) % 8;
  }
  LEADING.lastIndex = from;
  const match = LEADING.exec(line) ?? STATED.exec(line.slice(0, from + HEADER_CHARS));
  return match ? priorityOf(match[1] ?? match[2] ?? match[3] ?? match[4] ?? "") : undefined;
}

/** For logs that name no levels, as syslog's files do not. */
export function guessedPriority(text: string): number {
  if (!ALARMING.test(text)) return PRIORITY.info;
  if (GRAVE.test(text)) return PRIORITY.critical;
  if (FAULTY.test(text) || /[a-z](?:Error|Exception)(?::|$)/.test(text)) return PRIORITY.error;
  return DOUBTFUL.test(text) ? PRIORITY.warning : PRIORITY.info;
}

/** The `level` of a query: a name, its plural, or a syslog number. */
export function parseLevel(text: string): number {
  const name = text.trim().toLowerCase();
  const priority = /^(all|any)$/.test(name)
    ? PRIORITY.debug
    : (PRIORITIES.get(name.replace(/s$/, "")) ?? (/^[0-7]$/.test(name) ? Number(name) : undefined));
  if (priority !== undefined) return priority;
  throw new UserError(
    "invalid_input",
    `"${shortLine(text, 40)}" is not a level. Use critical, error, warning, notice, info or debug.`,
  );
}

/** The journal files all that a service prints under `info`, so there the text's own level counts. */
export function priorityOfEntry({ priority, message }: LogEntry): number {
  if (priority !== PRIORITY.info) return priority;
  const isCrash =
    /^(?:Traceback \(most recent|Exception in thread )/.test(message) || namesException(message);
  return isCrash ? PRIORITY.error : Math.min(priority, statedPriority(message) ?? priority);
}

// With common beginnings joined, these are found faster than as a plain list. V8 tries four characters at
// once if no choice is shorter, so the short ones are padded; a line end always follows.
const ERROR_WORDS =
  "e(?:r[ro].|mer|xce)|se(?:ve|gf)|aler|cr(?:it|t.)|f(?:ata|tl.|ail)|pani|traceb|o(?:om.|ops|ut of)|dumped";
const WARNING_WORDS = "w(?:arn|rn.)|deni|refus|timed o|unab|cann|could n";

/** A syslog priority or the letter of glog, at the start of a line; the letter of logcat, or the mark of Redis. */
const MARKS = String.raw`\n[ ["(]{0,3}[<EWF]\d| [EWF#][ /]`;

/** A level or a status that a field of JSON or logfmt gives as a number or a letter. */
const TERSE_FIELD = String.raw`(?:vel|lvl|ity|ame|tus|[\s"]s|@l)"?\s*[:=]\s*"?(?:0?[0-4]\b|[4-9]\d|[ewf]\b|#)`;

/** Where the sample had no such lines, the few that there may be are all read. */
const RECORD_START = String.raw`\n\{.|\n[a-z_@.]{1,16}=`;

/**
 * Patterns of which one occurs in every line of this priority or worse, or none if any line may have it.
 * They must cover every way to a priority in levels.ts and records.ts.
 */
export function signsOfPriority(priority: number, hasRecords: boolean): RegExp[] {
  if (priority > PRIORITY.warning) return [];
  const isWarning = priority === PRIORITY.warning;
  const httpStatus = String.raw`" [${isWarning ? 4 : 5}-9]\d\d `;
  return [
    new RegExp(isWarning ? `${ERROR_WORDS}|${WARNING_WORDS}` : ERROR_WORDS, "gis"),
    new RegExp(`${httpStatus}|${MARKS}${hasRecords ? "" : `|${RECORD_START}`}`, "g"),
    ...(hasRecords ? [new RegExp(TERSE_FIELD, "gi")] : []),
  ];
}
