import { UserError } from "../../core/errors.ts";
import { shortLine } from "../../core/text.ts";
import { PRIORITY } from "../entry.ts";

const NAMES_BY_PRIORITY = [
  "emerg emergency",
  "alert",
  "crit critical fatal panic ftl crt fata pani dpanic",
  "error err severe eror erro fail",
  "warning warn wrn",
  "notice noti",
  "info information informational inf note log system config statement detail hint context",
  "debug trace dbg debu dbug trc trce trac vrb verbose fine finer finest",
].map((names) => names.split(" "));

const PRIORITIES = new Map(
  NAMES_BY_PRIORITY.flatMap((names, priority) => names.map((name) => [name, priority])),
);

/** The letters of glog, logcat and MongoDB, and the marks of Redis. */
const LETTERS = new Map(
  Object.entries({ f: 2, e: 3, ee: 3, w: 4, ww: 4, i: 6, ii: 6, d: 7, v: 7, "#": 4, "*": 5, "-": 6, ".": 7 }),
);

/** Capitals are the usual spelling, and having them here spares each line a conversion. */
const SPELLINGS = new Map(
  [...PRIORITIES, ...LETTERS].flatMap(([name, priority]) =>
    [name, name.toUpperCase()].map((key) => [key, priority] as const),
  ),
);

/** Also ordinary words, or the names of components. */
const VAGUE = new Set(["log", "system", "config", "note", "statement", "detail", "hint", "context", "fail"]);
const PLAIN = [...PRIORITIES.keys()].filter((name) => !VAGUE.has(name));
const upper = (name: string): string => name.toUpperCase();
const capitalised = (name: string): string => upper(name.charAt(0)) + name.slice(1);
const ANY_CASE = PLAIN.flatMap((name) => [name, capitalised(name)]).join("|");

export const FACILITY = String.raw`(?:kern|user|daemon|auth|authpriv|cron|mail|syslog|ftp|lpr|news|local\d)`;

const HEADER_CHARS = 120;
const CAPITALS = PLAIN.map(upper).join("|");
/** A level anywhere in a header. The first one counts. */
const STATED = new RegExp(
  [
    // In capitals, but not within a sentence.
    String.raw`(?<![\w/.-])(?<!(?:^|[:\]] |[a-z] )[A-Za-z]{2,20} [a-z]{2,20} )(${CAPITALS}|(?:LOG|STATEMENT|DETAIL|HINT|CONTEXT)(?=:  ))\d?(?![\w/=.-])`,
    // Set apart by brackets, bars or a name.
    String.raw`(?:[[<|] ?(?:\w{0,30}:)?|\b(?:level|lvl|severity)="?)(${ANY_CASE}|Note|System)\d? *(?:[\]>|"]|(?<= )\w+=|$)`,
    // After a syslog facility, or a channel of Monolog's.
    String.raw`[ (<[]${FACILITY}\.(${ANY_CASE})[ )>\]]`,
    String.raw`\w\.(${CAPITALS}): `,
    String.raw`(?:\]:? |[\w)>]: |\bPHP )(${ANY_CASE})(?: error)?:`,
    // A letter: Gitea's `[E]`, Tornado's `[E 2601`, Xorg's `(EE)`.
    String.raw`(?<!\S)[[<|]([FEWID])(?:[\]>|](?!\S)| \d{6} )`,
    String.raw`(?<!\S)\((EE|WW|II)\) `,
  ].join("|"),
);
/** A letter right after the timestamp, as MongoDB and Telegraf have it, or a word of .NET's. */
const TERSE = / ([FEWID])(?:\d? +(?=[A-Z_-]{1,12} +(?:\d+ +)?\[)|! )| ?(fail): (?=\S+\[\d+\])/y;
/** A level right after the timestamp. In lower case it must not be the first word of a sentence. */
const LEADING = new RegExp(
  String.raw`[\s,;:|[\]-]*(${ANY_CASE}|${CAPITALS})(?:[:,\]|\t]| (?:(?<=[A-Z] )|(?![a-z]+ )))`,
  "y",
);

const GRAVE = /\b(?:fatal|panic(?:ked)?|out of memory|segfault|oops|core dumped)\b(?!=)/i;
const FAULTY =
  /(?<!\b(?:0|no|without) )\b(?:errors?|fail(?:ed|ure|ing|s)?|exception|traceback|oom-kill(?:er)?)\b(?![=:] ?0\b|[./_-]\w|=remount)/i;
const DOUBTFUL = /\b(?:warn(?:ing)?|denied|refused|timed out|unable to|cannot|could not)\b/i;
/** Part of every word in the three above. Most lines have none, and need no more than this one test. */
const ALARMING = /fa[it]|err|warn|panic|out\b|segf|oo[mp]|dumped|except|traceb|denied|refused|unable|not\b/i;

/** The priority of a level's name or letter. */
export function priorityOf(level: string | undefined): number | undefined {
  if (level === undefined) return undefined;
  return SPELLINGS.get(level) ?? SPELLINGS.get(level.toLowerCase());
}

/** The level that a line names in its header, which goes on at `from`. */
export function statedPriority(line: string, from = 0): number | undefined {
  if (line.startsWith("<")) {
    const code = /^<(\d{1,3})>/.exec(line)?.[1];
    if (code) return Number(code) % 8;
  }
  LEADING.lastIndex = from;
  TERSE.lastIndex = from;
  const match = LEADING.exec(line) ?? TERSE.exec(line) ?? STATED.exec(line.slice(0, from + HEADER_CHARS));
  return match ? priorityOf(match[1] ?? match.findLast(Boolean)) : undefined;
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

// With common beginnings joined, these are found faster than as a plain list. V8 tries four characters at
// once if no choice is shorter, so the short ones are padded; a line end always follows.
const ERROR_WORDS =
  "e(?:r[ro].|mer|xce)|se(?:ve|gf)|aler|cr(?:it|t.)|f(?:ata|tl.|ail)|pani|traceb|o(?:om.|ops|ut of)|dumped";
const WARNING_WORDS = "w(?:arn|rn.)|deni|refus|timed o|unab|cann|could n";

/** A level that a field gives as a letter, or as a number other than pino's 30 for information. */
const TERSE_FIELD = String.raw`(?:vel|lvl|lev|ity|ame|ext|lno|ber|lue|[\s"@][sl])\\*"?\s*[:=]\s*\\*"?(?:(?!30\b)\d|[ewf]{1,2}\b|#)`;
/** On Python's scale, 30 is a warning. */
const PYTHON_FIELD = "levelno|lineno|funcName|pathname";

/** Where the sample had no records, the few lines of logfmt that there may be are all read. */
const PAIR_AT_START = String.raw`\n[a-z_@.]{1,16}[=:]`;

/**
 * A failed status, a syslog priority, a level's letter, the mark of Redis, or with `{` the start of JSON.
 * Three classes in a row are found faster than a list of choices, so the choosing is done after them.
 */
function markSign(statusDigits: string, brace: string): string {
  return String.raw`[\s"|:=[(<mt/][<EWF#${brace}${statusDigits}][\d\s/!\]>|EW"\\](?:(?<=[45]\d)\d\b|(?<=[\n ["(<|][^45].))`;
}

/** What kinds of line a log has, besides plain text. */
export interface Mixture {
  /** JSON, logfmt or LTSV. */
  readonly hasRecords: boolean;
  readonly hasEnvelopes: boolean;
}

/**
 * Patterns of which one occurs in every line of this priority or worse, or none if any line may have it.
 * They must cover every way to a priority in levels.ts, requests.ts and records.ts.
 */
export function signsOfPriority(priority: number, { hasRecords, hasEnvelopes }: Mixture): RegExp[] {
  if (priority > PRIORITY.warning) return [];
  const isWarning = priority === PRIORITY.warning;
  const words = [ERROR_WORDS, isWarning && WARNING_WORDS, hasEnvelopes && "throwa|interr|exit"].filter(
    Boolean,
  );
  const pairs = hasEnvelopes ? `${PAIR_AT_START}|[|:FP] [a-z_@.]{1,16}=` : PAIR_AT_START;
  return [
    new RegExp(words.join("|"), "gis"),
    new RegExp(markSign(isWarning ? "45" : "5", hasRecords ? "" : "{"), "g"),
    hasRecords
      ? new RegExp(isWarning ? `${TERSE_FIELD}|${PYTHON_FIELD}` : TERSE_FIELD, "gi")
      : new RegExp(pairs, "g"),
  ];
}
