/** The paths in a shell line. It is never parsed, so these are guesses, and too many is better than too few. */
import { resolve } from "node:path";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { expandHome } from "../../core/paths.ts";

const WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s<>=,:"'\\|;&()`])+/g;
const ONLY_LISTS = /^\s*(?:ls|df|du|stat|find|findmnt|tree)\s/;
const MAY_DESCEND = /(?:grep|diff|cp|zip)\b[^|;&]*\s-(?:\w*r|-recursive)|\b(?:rg|find|tar)\s|\*\//i;
const PASSES_NAMES_ON = /xargs|-exec|\$\(|`|\bread\b/;

/** The words without their quotes, and then again as if there were none: a quoted word may be a whole command. */
export function wordsIn(text: string): string[] {
  const unquoted = (text.match(WORD) ?? []).map((word) => word.replace(/["']|\\(.)/g, "$1"));
  return [...unquoted, ...text.split(/[\s<>="'|;&()`]+/)]
    .filter(Boolean)
    .map((word) => word.replace(/^\$\{?HOME\b\}?/, "~"));
}

/**
 * The paths that a shell line seems about to read; for a glob, its folder. They only tell the walk where to look
 * first and closest, so a wrong guess opens nothing that would otherwise be closed.
 */
export function pathsNamedIn(command: string, cwd: string, home: string): string[] {
  const paths = new Set<string>();
  let folder = cwd;
  for (const part of command.split(/[|;&()`\n]/)) {
    if (ONLY_LISTS.test(part) && !PASSES_NAMES_ON.test(command)) continue;
    const words = wordsIn(part);
    for (const word of words) {
      const fixed = word.replace(/[^/]*[*?[{$].*/, "");
      if (fixed || /^[*?]/.test(word)) paths.add(resolve(folder, expandHome(fixed, home)));
    }
    if (words[0] === "cd" && words[1] !== "cd") folder = resolve(folder, expandHome(words[1] ?? "", home));
  }
  // A lone slash is more often a separator than the start of a search of the whole host.
  if (!MAY_DESCEND.test(command)) paths.delete("/");
  return [...paths].slice(0, FILE_LIMITS.namedPaths);
}
