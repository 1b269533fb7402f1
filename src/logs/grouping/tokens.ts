import { MONTH_NAMES, WEEKDAY } from "../format/stamp-forms.ts";

/** What the C library says of the errors that logs commonly report. Programs print them as the value of `%m`. */
const SYSTEM_ERRORS = `Operation not permitted|No such file or directory|No such process|Interrupted system call
  |Input/output error|No such device or address|No such device|Argument list too long|Exec format error
  |Bad file descriptor|No child processes|Resource temporarily unavailable|Cannot allocate memory|Permission denied
  |Bad address|Device or resource busy|File exists|Invalid cross-device link|Not a directory|Is a directory
  |Invalid argument|Too many open files in system|Too many open files|Inappropriate ioctl for device|Text file busy
  |File too large|No space left on device|Read-only file system|Broken pipe|Numerical result out of range
  |File name too long|Function not implemented|Directory not empty|Too many levels of symbolic links
  |No data available|Protocol error|Bad message|Message too long|Protocol not supported|Operation not supported
  |Address family not supported by protocol|Address already in use|Cannot assign requested address|Network is down
  |Network is unreachable|Software caused connection abort|Connection reset by peer|No buffer space available
  |Transport endpoint is not connected|Connection timed out|Connection refused|Host is down|No route to host
  |Operation now in progress|Stale file handle|Structure needs cleaning|Disk quota exceeded|Operation canceled
  |Name or service not known|Temporary failure in name resolution`;

/** The source of a pattern for one of them. */
const REASON = `(?:${SYSTEM_ERRORS.replace(/\n +/g, "")})\\b`;

const ANY_REASON = new RegExp(REASON);

/** A reason is a variable like any other, but it is often the answer, so a group lists those that it holds. */
export function reasonIn(message: string): string | undefined {
  return ANY_REASON.exec(message)?.[0];
}

/** `likely` counts as a value if the message has two other words. In a shorter message it is kept as a word. */
type Kind = "value" | "likely" | "word" | "mark";

interface Lexeme {
  readonly kind: Kind;
  readonly blank: string;
  readonly text: string;
}

const WORD_PART = String.raw`[^\s=,;:()[\]{}<>"'\x60|&?!.]`;
const DATE = String.raw`(?:${WEEKDAY})?(?:\d\d? )?(?:${MONTH_NAMES})[a-z]{0,6} {1,2}\d[\d :,.]{0,24}(?<=\d)(?: [A-Z]{1,3}T\b| UTC| [AP]M)?`;
const UNIT = String.raw`(?:[kKMGTP]i?[Bb](?:ytes|ps|/s)?|[kKMG]|B|bytes?|[mun]?s|m?secs?|(?:milli)?seconds?|mins?|minutes?|hours?|days?|[kMG]Hz)(?![\w=])`;
/** How systemd names a unit in its messages: `cron.service - Regular background program processing daemon`. */
const DESCRIBED_UNIT = String.raw`(?<!\S)[\w@:.\\-]{1,255}\.(?:service|socket|target|timer|(?:auto)?mount|swap|path|slice|scope|device) - .{1,200}?(?=\.{1,3}$| (?:was|being) skipped)`;
const LINK = String.raw`[a-z][a-z\d+]{1,15}://[^\s"'<>,;)\]]*`;
const MAC = String.raw`(?:[\da-fA-F]{2}:){3,}[\da-fA-F]{2}\b`;
const IPV6 = String.raw`[\da-f]{0,4}(?::[\da-f]{1,4}){0,6}::(?:[\da-f]{1,4}:){0,6}(?:[\da-f]{1,4}(?:\.\d+){0,3})?(?![\w:])`;
const AMOUNT = String.raw`(?:(?<= )[<>~])?-?\d[\d.]{0,30} ?${UNIT}`;
const PATH = String.raw`(?:[A-Za-z]:\\|\.{0,2}/(?=[\w.]))[^\s,;:()[\]{}<>"'|]*`;
const CERTAIN_VALUE = [DATE, DESCRIBED_UNIT, LINK, MAC, IPV6, AMOUNT, PATH].join("|");
// A quoted request line stays text, so that methods are told apart as they are in an access log.
const QUOTED = String.raw`(?<!HTTP/[\d.]{1,3})"(?![A-Z]{3,7} /)[^"]{0,300}"|(?<!\w)['\x60][^'\x60]{0,300}['\x60](?!\w)`;
const WORD = String.raw`${WORD_PART}+(?:\.${WORD_PART}+)*(?:'[a-z]{1,2}\b)?`;
const LEXEME = new RegExp(
  String.raw`(\s*)(?:(${CERTAIN_VALUE})|(${QUOTED}|${REASON})|(\.+|\x60)|(${WORD})|(\S))`,
  "gy",
);

const LITERAL = /^(?:true|false|null|nil|none|undefined|localhost|NaN|N\/A)$/i;
const HEXADECIMAL = /^(?:[a-f]{8,}|[A-F]{8,})$/;
/** A host, a package, a file, an address for mail, a relative path. */
const ADDRESS =
  /^[a-z_][a-z_-]+(?:\.[a-z_-]+)+$|^[\w.+-]+@[\w.-]+$|^[\w.-]+(?:[/\\][\w.$-]+){2}|^[\w-]+\.[\w.-]+\/|^\w+\/\w+\./;

function kindOfWord(word: string, before: string, after: string): Kind {
  if (!/[\p{L}\d]/u.test(word)) return "mark";
  // The name in `name=value`.
  if (/^ ?=(?!=|>)/.test(after) && /^[a-z_]/i.test(word) && !/\d{3}/.test(word)) return "word";
  // The last part of `libc6:all` or `10.0.0.1:https`.
  if (/\d:$/.test(before) && !/^[:=(]| \p{L}/u.test(after.slice(0, 2))) return "value";
  // The architecture in `tzdata:all`, which elsewhere is a plain word.
  if (word === "all" && /\S:$/.test(before)) return "value";
  if (/\d/.test(word)) return /^[a-z_.]{4}/i.test(word) && !/^[\da-f-]+$/i.test(word) ? "likely" : "value";
  if (HEXADECIMAL.test(word) || LITERAL.test(word) || /(?<![=<>!])= ?$/.test(before)) return "value";
  return ADDRESS.test(word) && !after.startsWith("(") ? "likely" : "word";
}

/** Cuts a message into its pieces, and judges each by its form and its neighbours. */
function lex(message: string): Lexeme[] {
  const lexemes: Lexeme[] = [];
  for (const match of message.matchAll(LEXEME)) {
    const [whole, space = "", value, quoted, , word] = match;
    const text = whole.slice(space.length);
    const end = match.index + whole.length;
    const after = message.slice(end, end + 40);
    let kind: Kind = value ? "value" : "mark";
    // Quoted, it is a word only as a key of JSON.
    if (quoted) kind = after.startsWith(":") && /[{,]/.test(lexemes.at(-1)?.text ?? "") ? "word" : "likely";
    if (word)
      kind = kindOfWord(word, message.slice(Math.max(0, end - word.length - 3), end - word.length), after);
    lexemes.push({ kind, blank: space && " ", text });
    const isEmptyValue =
      text === "=" ? /^(?:\s*$|[,;)\]}]|\s+[\w.-]+=)/.test(after) : text === "[" && after[0] === "]";
    if (isEmptyValue) lexemes.push({ kind: "value", blank: "", text: "" });
  }
  return lexemes;
}

export const WILDCARD = "<*>";

export interface Token {
  /** What is compared: the word or mark, or the wildcard for any value. */
  readonly key: string;
  /** What is shown, with the blank before it. A value stays visible for as long as all messages agree on it. */
  readonly shown: string;
}

const MOST_TOKENS = 160;
/** A longer list is hidden: it would fill the pattern, and be searched again for each value that joins it. */
const LONGEST_LIST_CHARS = 200;
const ADJACENT_WILDCARDS = /<\*>[\s,:;|/+-]*<\*>/;
const LIST_MARKS = new Set([",", ":", ";", "|", "/", "-", "+", "->"]);
const CLOSERS: ReadonlyMap<string, string> = new Map(
  ["()", "[]", "{}", "<>"].map((pair) => [...pair] as [string, string]),
);

export function isWord(key: string | undefined): boolean {
  return key !== undefined && /\p{L}/u.test(key);
}

export function wildcardFor({ shown }: Token): Token {
  return { key: WILDCARD, shown: shown.startsWith(" ") ? ` ${WILDCARD}` : WILDCARD };
}

/** Makes one value of a list of values, and of a value with more in brackets, since their lengths vary. */
export function joinValues(tokens: readonly Token[]): Token[] {
  const joined: Token[] = [];
  const keyAt = (index: number): string => joined.at(index)?.key ?? "";
  const tailToJoin = (): number => {
    if (keyAt(-1) === WILDCARD && keyAt(-2) === WILDCARD) return 2;
    if (keyAt(-1) === WILDCARD && LIST_MARKS.has(keyAt(-2)) && keyAt(-3) === WILDCARD) return 3;
    const isBracketed = keyAt(-2) === WILDCARD && CLOSERS.get(keyAt(-3)) === keyAt(-1);
    if (isBracketed && keyAt(-4) === WILDCARD) return 4;
    return isBracketed && !isWord(keyAt(-4)) ? 3 : 0;
  };
  for (const token of tokens) {
    joined.push(token);
    for (let length = tailToJoin(); length > 0; length = tailToJoin()) {
      const parts = joined.splice(-length).map(({ shown }) => shown);
      const value = { key: WILDCARD, shown: parts.join("").replace(ADJACENT_WILDCARDS, WILDCARD) };
      joined.push(value.shown.length > LONGEST_LIST_CHARS ? wildcardFor(value) : value);
    }
  }
  return joined;
}

/** A message as words, marks and values. Whatever is a value by its form or its place is masked here. */
export function tokenise(message: string): Token[] {
  const lexemes = lex(message.trim());
  const saysEnough = lexemes.filter(({ kind }) => kind === "word").length >= 2;
  return joinValues(
    lexemes.map(({ kind, blank, text }) => {
      if (kind === "mark") return { key: text, shown: blank + text };
      const masked = text.replace(/\b(?:0x[\da-f]+|[a-f]*\d[\da-f]*)\b|\d+/gi, WILDCARD);
      if (kind === "word" || (kind === "likely" && !saysEnough))
        return { key: masked, shown: blank + masked };
      return { key: WILDCARD, shown: blank + (masked === text ? text : WILDCARD) };
    }),
  ).slice(0, MOST_TOKENS);
}

const [OTHER, DIGIT, HEX_LETTER, LETTER] = [0, 1, 2, 4];

const CLASSES = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/\d/.test(character)) return DIGIT;
  if (/[a-f]/i.test(character)) return HEX_LETTER;
  return /[a-z]/i.test(character) ? LETTER : OTHER;
});

/**
 * A 52-bit hash that is blind to numbers, decimal or hexadecimal. Most lines of a large log differ from an
 * earlier one in nothing else, and so need not be tokenised.
 */
export function fingerprint(text: string): number {
  let low = 0;
  let high = 0;
  let word = 0;
  let seen = 0;
  const { length } = text;
  for (let index = 0; index <= length; index++) {
    const code = index < length ? text.charCodeAt(index) : 0;
    const kind = code < 128 ? (CLASSES[code] as number) : LETTER;
    if (kind !== OTHER) {
      seen |= kind;
      if (kind !== DIGIT) word = Math.imul(word ^ code, 0x01000193);
      continue;
    }
    const part = seen & DIGIT ? (seen & LETTER ? ~word : 1) : word;
    // Sums are kept to 32 bits, or V8 would compute with floats.
    low = (Math.imul(low ^ part, 0x9e3779b1) + code) | 0;
    high = Math.imul(((high ^ (high >>> 15)) + part + code) | 0, 0x85ebca6b);
    word = 0;
    seen = 0;
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}
