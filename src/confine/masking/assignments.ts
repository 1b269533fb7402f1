import type { FileKind } from "./file-kinds.ts";
import { captured, lineBefore, rowsOf, type Span, trimmedSpan } from "./spans.ts";
import { isFiller, isHarmless, kindOfName, lookOf, NAME_HINT, type NameKind } from "./vocabulary.ts";

/** How far a name's surroundings are read. It keeps the time linear on a line that is full of names. */
const NEAR_CHARS = 160;
const VALUE_CHARS = 1024;
const NESTED_ROWS = 200;

/** A name, and how a value is tied to it. */
interface Assignment {
  readonly name: string;
  readonly kind: NameKind;
  /** What precedes the name on its line. */
  readonly before: string;
  /** Nothing but indentation, a comment mark or what grep and diff add comes before it. */
  readonly startsLine: boolean;
  readonly tie: Tie;
  readonly valueAt: number;
}

/** `a=b`, `a = b`, `a: b`, `a:b`, `a b`, `("a", "b")`, `<a>b</a>` and `${a:-b}`. */
type Tie = "tight" | "spaced" | "colon" | "joined" | "blank" | "comma" | "element" | "fallback";

interface Value extends Span {
  readonly text: string;
  readonly isQuoted: boolean;
  /** What follows it on its line. */
  readonly after: string;
}

/** Each tie: what follows the name and, for some, what must precede it. The first that fits counts. */
const TIES: readonly (readonly [Tie, follows: RegExp, precedes?: RegExp])[] = [
  ["fallback", /^(?::?[-=]|:(?![?+]))/, /\$\{$/],
  ["element", /^(?: [^<>\n]*)?>\s*(?:<!\[CDATA\[)?(?=[^<\n]+\s*<\/|.*\]\]>)/, /<(?:\w+:)?$/],
  [
    "element",
    /^(?:["'][^<>\n]*(?<!\/)>(?=[^<\n]+<\/)|<\/[\w-]+>\s*<(?:[\w-]*value|string)>)/,
    /(?:name|key)(?:=["']|>)$/i,
  ],
  [
    "colon",
    /^["']?,?\s+["']?value["']?(?::[ \t]*|[ \t]*=[ \t]*)|^","value":/i,
    /(?:name|key)["']? ?[:=] ?["']?$/i,
  ],
  ["spaced", /^: ?\w+ = /],
  ["tight", /^(?:\\?["'])?\]?=(?![=>~ \t])/],
  ["spaced", /^(?:\\?["'])?\]?[ \t]*(?:=>|[:?]?=(?![=~]))[ \t]*/],
  ["spaced", /^["']?[\])]? *(?:\|\||\?\?|\?:|or) *(?=["'])/],
  ["colon", /^(?:\\?["'] *:[ \t]*| *:(?:[ \t]+|(?=["'\r\n])))/],
  ["joined", /^:(?![:/])/],
  ["comma", /^["'] *,\s*(?:default ?= ?)?(?=["'])|^\((?=["'])/],
  ["blank", /^["']?\r?\n *- +/, /- ["']?$/],
  ["blank", /^[ \t]+/],
];

const LINE_START =
  /^(?:\S*[./\d]\S*?[:-](?=\s|$))?[\s\d#;/*+<>\ufeff-]*(?:(?:export|set|setenv|env|arg|define|option|readonly|local|declare -\w|\w+_(?:param|header|value)|passenger_env_var) +)?["'$]?$/i;
const QUOTED = /^(?:[bru]?("""|'''|"|')|(\\"))/;
const CLOSED: Readonly<Record<string, RegExp>> = {
  '"': /^(?:[^"\\]|\\.?)*/,
  "'": /^(?:[^'\\]|''(?=.*')|\\'(?=.*')|\\)*/,
  '\\"': /^(?:(?!\\?").)*/,
};
/** A comment, or the next of a list of options. */
const LINE_VALUE_END = /\s+(?:#|;|\/\/)|\s+\\$|$/;
const NEXT_OPTION = /[,;&][A-Za-z_][\w. -]{1,30}=/;
const WORD_END = /\s|\\["n]|["'`](?![\p{L}\d])|<\/|$/u;
/** A call, an index, a member or a keyword. */
const CODE =
  /^(?:[A-Za-z_$@][\w$]*(?:(?:\.|::|->)[\w$]+)*[([](?:["'$]|$|.*[)\]](?:[.,;\s)]|$))|(?:self|this|var|req|request|config|settings|args|options|opts|env|data|local|params|user)\.[\w.]+[,;)]*(?:\s|$)|(?:await|new|function|lambda|async) |[[{(]+(?:[\s"'$]|$)|`)/;

function lengthOfBare(rest: string, { name, before, startsLine, tie }: Assignment, file: FileKind): number {
  if (tie === "element") return rest.slice(0, rest.search(/<\/|\]\]>|$/)).trimEnd().length;
  if (tie === "fallback") return rest.search(/\}|$/);
  // Environment="NAME=two words"
  const enclosing = tie === "tight" && /["']$/.exec(before)?.[0];
  const isWholeLine =
    startsLine && (tie === "colon" || tie === "spaced" || (tie === "tight" && file !== "other"));
  const isAlone = startsLine && !enclosing && tie === "tight";
  const end =
    enclosing && rest.includes(enclosing)
      ? rest.indexOf(enclosing)
      : rest.search(isWholeLine ? LINE_VALUE_END : isAlone ? /\s|$/ : WORD_END);
  let value = rest.slice(0, end);
  if (tie === "tight" && !((startsLine || enclosing) && name === name.toUpperCase())) {
    const isMountOption = /,$/.test(before) || (!startsLine && /^\S*,\S* +\d +\d\s*$/.test(rest));
    const next = value.search(isMountOption ? /,/ : NEXT_OPTION);
    if (next >= 0) value = value.slice(0, next);
  }
  if (isAlone) return value.length;
  const closers = startsLine ? /[,;]$/ : /[([{]/.test(value) ? /[,;]$/ : /[,;)}\]]{1,4}$/;
  return value.replace(closers, "").length;
}

function readValue(text: string, assignment: Assignment, file: FileKind): Value {
  const { valueAt, tie } = assignment;
  const rest = /^.*/.exec(text.slice(valueAt, valueAt + VALUE_CHARS))?.[0] ?? "";
  const opening = tie === "element" ? null : QUOTED.exec(rest);
  const skipped = opening?.[0].length ?? 0;
  const closed = opening && CLOSED[opening[2] ?? opening[1]?.[0] ?? ""];
  const inner = rest.slice(skipped);
  let length = closed ? (closed.exec(inner)?.[0].length ?? 0) : lengthOfBare(rest, assignment, file);
  // The quote closes a prompt, as in read -p "Password: " answer.
  if (closed && /^(?:[\s,;)]|$)/.test(inner) && assignment.before.split(opening[0]).length % 2 === 0)
    length = 0;
  const start = valueAt + skipped;
  const after = inner.slice(length + (opening?.[1] ?? opening?.[2] ?? "").length);
  return { start, end: start + length, text: inner.slice(0, length), isQuoted: Boolean(closed), after };
}

function isCode(
  { name, before, tie, startsLine }: Assignment,
  { text, after }: Value,
  file: FileKind,
): boolean {
  if (
    tie === "element" ||
    (tie === "tight" && (file !== "other" || name === name.toUpperCase()) && startsLine)
  )
    return text.startsWith("`");
  if (CODE.test(text + after) && lookOf(/^[\w$]*/.exec(text)?.[0] ?? "") !== "random") return true;
  const isIdentifier = /^[A-Za-z_][\w.]*$/.test(text) && lookOf(text) === "word";
  const isStatement = tie === "tight" ? /^[,)]/.test(after) && !/^,\w/.test(after) : /^[,;)]/.test(after);
  const isDeclared = /^(?:self|this)\./.test(name) || /(?:\$|->|\b(?:const|let|var) )$/.test(before);
  const namesSecret = /[._]|[a-z][A-Z]/.test(text) && kindOfName(text) === "secret" && tie === "spaced";
  return (
    isIdentifier && ((isStatement && tie !== "blank") || isDeclared || (namesSecret && file === "other"))
  );
}

/** Whether the text is a sentence or a name of something else, though it stands where a secret would. */
function isAboutSecret({ name, before, tie }: Assignment, { text, isQuoted }: Value): boolean {
  const words = text.split(/\s+/);
  if (lookOf(text) !== "word") return /[#;]/.test(before) && words.length > 2 && words.some(isFiller);
  if (words.length > 1) {
    const isComment = /#|\/\/|^\s*[;*]/.test(before);
    if (/\b(?:password|token)\b|[:.]$/i.test(text) || (!isQuoted && (isComment || isFiller(words[0] ?? ""))))
      return true;
  }
  if (!isQuoted && (isFiller(text) || (tie === "blank" && /^(?:[A-Z_]+|[a-z]+(?:ed|ing)\.?)$/.test(text))))
    return true;
  if (tie === "tight" || tie === "spaced") return false;
  // nsswitch.conf and the passwd program; a Kubernetes Secret's name.
  return (
    /^passwd$/i.test(name) ||
    (/^(?:-*secret|[a-z]+Secret)$/.test(name) && /^[a-z]+(?:[-_][a-z]+)+$/.test(text))
  );
}

/** Whether this is where a program reads a setting, rather than a mention in a message. */
function isSetting({ name, before, startsLine, tie }: Assignment, { isQuoted, after }: Value): boolean {
  const isFlag = /^--?[a-z]/.test(name);
  if (tie === "comma") return isFlag || /\( *["']$/.test(before) || /^set/.test(name);
  if (tie === "colon") return startsLine || isQuoted || /[{,] *["']?$/.test(before);
  if (tie !== "blank") return tie !== "joined";
  return isFlag || (isQuoted && /^password$/i.test(name)) || (startsLine && /^\s*(?:[;#]|$)/.test(after));
}

function isSecret(assignment: Assignment, value: Value, file: FileKind): boolean {
  const { name, kind, tie } = assignment;
  const { text } = value;
  if (isHarmless(text) || (!value.isQuoted && isCode(assignment, value, file))) return false;
  if (tie === "blank" && !value.isQuoted && /^[-[(<{=|&]/.test(text)) return false;
  const look = lookOf(text);
  const isSet = isSetting(assignment, value);
  if (isSet && file === "secrets" && (tie !== "blank" || kind !== "unknown") && !/#/.test(assignment.before))
    return (
      !/^(?:[\d.:/]{7,}\d(?<=\..*)|[\w.+-]+@[\w-]+\.[a-z.]+|[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,})$/.test(
        text,
      ) || kind === "secret"
    );
  if (kind === "secret") {
    if (isSet)
      return look === "number"
        ? text.length >= 8 || !/token|^pass$/i.test(name)
        : !isAboutSecret(assignment, value);
    if (tie === "joined") return look === "random" && !/token$/.test(name);
    return look === "random" ? text.length >= 5 : look === "label" && text.length >= 7 && tie !== "comma";
  }
  if (/\s/.test(text) || tie === "joined") return false;
  if (kind === "unknown") return isSet && look === "random" && /^[\w+/=.~-]{16,}$/.test(text);
  if (look === "number") return isSet && /pin$/i.test(name) && /^\d{4,8}$/.test(text);
  if (look === "random")
    return text.length >= (isSet ? 5 : 12) && !/^(?:\^|sha\d+[:-])|\.\*|\$\{|\{\{/i.test(text);
  if (!isSet) return false;
  return (
    /community$/i.test(name) ||
    (look === "label" && text.length >= 7 && /(?:_KEY|SALT|PASSWORD_\w+)$/.test(name))
  );
}

/** The rows of a YAML block below the row that holds `at`. */
function* nestedRows(text: string, at: number, indent: number): Generator<{ start: number; text: string }> {
  const next = text.indexOf("\n", at) + 1;
  if (next === 0) return;
  for (const row of rowsOf(text, next)) {
    const depth = row.text.search(/\S/);
    if (depth >= 0 && depth + Number(row.text[depth] === "-" && row.text[depth + 1] === " ") <= indent)
      return;
    yield row;
  }
}

const ITEM = /^\s*(?:- +)?(?:["']?([\w.@-]+)["']?(?: *=>? *|: +))?["']?([^\s"',]+)["']?,?\s*$/d;

/** A value that is a block, a list or a map. Of the last two, only the members that look random are secrets. */
function findNested(text: string, assignment: Assignment, value: Value, file: FileKind): Span[] | undefined {
  const { kind, valueAt, before, tie, startsLine } = assignment;
  if (value.isQuoted || (tie !== "colon" && tie !== "spaced")) return undefined;
  const isRandom = ({ start, end }: Span): boolean =>
    end - start >= 6 && lookOf(text.slice(start, end)) === "random" && !isHarmless(text.slice(start, end));
  const line = value.text + value.after;
  if (/^\[ *["']/.test(line))
    return captured(line.split("]", 1)[0] ?? "", /["']([^"'\s]+)["']/dg, valueAt).filter(isRandom);
  const isBlock = /^[|>][-+]?\d?$/.test(value.text);
  if (!startsLine || !(isBlock || (/^\[?$/.test(value.text) && kind !== "unknown"))) return undefined;
  const spans: Span[] = [];
  let rows = 0;
  for (const row of nestedRows(text, valueAt, before.replace(/["']$/, "").length)) {
    if (isBlock && (kind === "secret" || file === "secrets")) {
      if (!/^\s*(?:-----|\{\{|\$\{)/.test(row.text)) spans.push(trimmedSpan(row));
      continue;
    }
    if (++rows > NESTED_ROWS) break;
    const item = row.text.length < VALUE_CHARS ? ITEM.exec(row.text) : null;
    const [start = 0, end = 0] = item?.indices?.[2] ?? [];
    const span = { start: row.start + start, end: row.start + end };
    if (
      !isBlock &&
      kindOfName(item?.[1] ?? "") !== "harmless" &&
      !/:$/.test(item?.[2] ?? "") &&
      isRandom(span)
    )
      spans.push(span);
  }
  return spans;
}

function assignmentAt(text: string, start: number, name: string, file: FileKind): Assignment | undefined {
  const end = start + name.length;
  const follows = text.slice(end, end + NEAR_CHARS);
  const before = lineBefore(text, start, NEAR_CHARS);
  if (!/^[\s"'\\\]=:>(<?-]/.test(follows)) return undefined;
  const kind = kindOfName(name);
  const isOwnEntry = (): boolean => /^\s*(?:- |export )?["']?$|[{,] ?"$/.test(before);
  if (kind === "harmless" || (kind === "unknown" && (file === "other" || !isOwnEntry()))) return undefined;
  for (const [tie, pattern, precedes] of TIES) {
    const tied = pattern.exec(follows);
    if (!tied || precedes?.test(before) === false) continue;
    // The last part of a path, as in `/etc/passwd: no such file`.
    if (/[\w.~]\/$/.test(before) && tie !== "tight") return undefined;
    const startsLine = before.length < NEAR_CHARS && (LINE_START.test(before) || /\n/.test(tied[0]));
    return { name, kind, before, startsLine, tie, valueAt: end + tied[0].length };
  }
  return undefined;
}

/** The values that their names give away, in any syntax that ties a value to a name. */
export function findAssigned(text: string, file: FileKind): Span[] {
  const spans: Span[] = [];
  const hints = new RegExp(file === "other" ? NAME_HINT : "[a-z]", "gi");
  const nameRest = /[\w.-]*/y;
  const wordRest = /[^\s"']*/y;
  for (let hint = hints.exec(text); hint; hint = hints.exec(text)) {
    let start = hint.index;
    while (start > 0 && /[\w.-]/.test(text[start - 1] ?? "")) start--;
    nameRest.lastIndex = start;
    const word = nameRest.exec(text)?.[0] ?? "";
    hints.lastIndex = start + word.length;
    const assignment = word.length < NEAR_CHARS ? assignmentAt(text, start, word, file) : undefined;
    if (!assignment) continue;

    const value = readValue(text, assignment, file);
    const nested = findNested(text, assignment, value, file);
    if (nested) {
      for (const span of nested) spans.push(span);
      if (/^[|>]/.test(value.text)) hints.lastIndex = Math.max(hints.lastIndex, nested.at(-1)?.end ?? 0);
    } else if (isSecret(assignment, value, file)) {
      wordRest.lastIndex = value.end;
      const isCutOff = value.end - assignment.valueAt >= VALUE_CHARS;
      const end = value.end + (isCutOff ? (wordRest.exec(text)?.[0].length ?? 0) : 0);
      const scheme = /^(?:Bearer|Basic|Token) /.exec(value.text)?.[0] ?? "";
      spans.push({ start: value.start + scheme.length, end });
      hints.lastIndex = Math.max(hints.lastIndex, end);
    }
  }
  return spans;
}

/** Every value under `data` and `stringData` of a Kubernetes Secret, whatever its name. */
export function findInSecretObjects(text: string): Span[] {
  if (!/kind"?: *["']?Secret\b/.test(text)) return [];
  const spans: Span[] = [];
  let offset = 0;
  for (const document of text.split(/^(?=---)/m)) {
    const blocks = /kind"?: *["']?Secret\b/.test(document)
      ? /^([ -]{0,40})"?(?:stringD|d)ata"?: *\{?\r?$/gm
      : undefined;
    let done = 0;
    for (const { index, 1: indent = "" } of blocks ? document.matchAll(blocks) : []) {
      if (index < done) continue;
      for (const row of nestedRows(document, index, indent.length)) {
        const { start, end } = trimmedSpan(row);
        const entry = /^["']?([\w.-]+)["']?:(?: +["']?|$)/.exec(row.text.trim());
        const value = document.slice(start + (entry?.[0].length ?? 0), end).replace(/["'],?$/, "");
        const at = offset + start + (entry?.[0].length ?? 0);
        const isSetting = entry && kindOfName(entry[1] ?? "") === "harmless" && lookOf(value) !== "random";
        if (!isHarmless(value) && !isSetting && !/^(?:#|-----)/.test(value))
          spans.push({ start: at, end: at + value.length });
        done = end;
      }
    }
    offset += document.length;
  }
  return spans;
}
