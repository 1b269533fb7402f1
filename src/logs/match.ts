import { setFlagsFromString } from "node:v8";
import { UserError } from "../core/errors.ts";
import { escapeRegExp } from "../core/text.ts";

/** Signs that a regular expression is meant. Without one, `[error]` and `10.0.0.1` are plain text. */
const REGEX_SYNTAX = /\||[.\])][*+?]|\w[*+?]|\\[dwsb.[\]()]|^\^|\$$|\[\^|\[[^\]]*\w-\w|\{\d/;

function isValid(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

/** V8's second engine never backtracks. It cannot ignore case, so both sides are put in lower case. */
function linearMatcher(source: string): (line: string) => boolean {
  setFlagsFromString("--enable-experimental-regexp-engine");
  const lowered = source.replace(/\\.|[^\\]+/g, (part) =>
    part.startsWith("\\") ? part : part.toLowerCase(),
  );
  try {
    const pattern = new RegExp(lowered, "l");
    return (line) => pattern.test(line.toLowerCase());
  } catch {
    throw new UserError(
      "invalid_input",
      "match cannot use back-references, lookarounds or counts above 16, since they could take unbounded time. Simplify it.",
    );
  }
}

/** For each alternative of a pattern, the longest plain text that it cannot match without. */
function requiredTexts(source: string): string {
  let flat = source.replace(/\\(?:x..|u....|c.|\d+|.)|\[(?:\\.|[^\]\\])*\]/g, ".");
  while (/\([^()]*\)/.test(flat)) flat = flat.replace(/\([^()]*\)/g, ".");
  const longest = (alternative: string): string =>
    alternative
      .replace(/.(?:[*?]|\{[\d,]*\})+/g, ".")
      .split(/[.+^$]/)
      .reduce((a, b) => (b.length > a.length ? b : a));
  return flat.split("|").map(longest).map(escapeRegExp).join("|");
}

export interface Matcher {
  test(line: string): boolean;
  /** The source of a quick pattern, to be used in any letter case, that occurs in every matching line. */
  readonly signs: string;
  /** It may take many times longer over a line than plain text does. */
  readonly isSlow: boolean;
}

/** Finds `match` in a line, in any letter case: as plain text, and also as a regular expression if it looks like one. */
export function compileMatch(match: string): Matcher {
  const source = match.replace(/^\(\?i\)/, "").replace(/^\*(.+?)\*?$/, "$1");
  const isRegex = (source !== match || REGEX_SYNTAX.test(source)) && isValid(source);
  // With no group and no repeat there is nothing to backtrack over.
  const isSlow = isRegex && /[(*+?{]/.test(source.replace(/\\./g, ""));
  const signs = isRegex
    ? `${escapeRegExp(match)}|${isSlow ? requiredTexts(source) : source}`
    : escapeRegExp(match);
  const quick = new RegExp(signs, "i");
  if (!isSlow) return { test: (line) => quick.test(line), signs, isSlow };
  const [plain, linear] = [new RegExp(escapeRegExp(match), "i"), linearMatcher(source)];
  return { test: (line) => quick.test(line) && (plain.test(line) || linear(line)), signs, isSlow };
}
