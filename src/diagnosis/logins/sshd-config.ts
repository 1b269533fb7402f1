// What sshd's configuration says of one account; see sshd_config(5).
import { basename, dirname, resolve } from "node:path";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { matchesGlob } from "../../core/paths.ts";
import type { Account } from "../../host/users.ts";
import { namesInFolder, readText } from "../host-files.ts";
import type { Sources } from "../sources.ts";

export interface Directive {
  /** In lower case. */
  readonly key: string;
  readonly values: string[];
  /** The words of the `Match` that it stands under. */
  readonly match: string[] | undefined;
  /** `/etc/ssh/sshd_config:12: AllowUsers ann` */
  readonly quote: string;
}

const INCLUDE_DEPTH = 3;

export async function readSshdConfig(
  sources: Sources,
  path = "/etc/ssh/sshd_config",
  outerMatch?: string[],
  depth = 0,
): Promise<Directive[]> {
  const text = (await readText(sources, path, HOST_LIMITS.smallFileBytes))?.text ?? "";
  const directives: Directive[] = [];
  let match = outerMatch;
  for (const [index, row] of text.split("\n").entries()) {
    const [word, ...values] = row.replace(/(^|\s)#.*/s, "").match(/[^\s="]+/g) ?? [];
    const key = word?.toLowerCase();
    if (key === "match") match = values[0]?.toLowerCase() === "all" ? undefined : values;
    else if (key === "include" && depth < INCLUDE_DEPTH) {
      for (const pattern of values.map((value) => resolve("/etc/ssh", value))) {
        const names = (await namesInFolder(sources, dirname(pattern))).filter((name) =>
          matchesGlob(name, basename(pattern)),
        );
        for (const name of names)
          directives.push(
            ...(await readSshdConfig(sources, resolve(dirname(pattern), name), match, depth + 1)),
          );
      }
    } else if (key)
      directives.push({ key, values, match, quote: `${path}:${index + 1}: ${word} ${values.join(" ")}` });
  }
  return directives;
}

/** A pattern with `!` excludes. The client's address in `user@host` is not known, and is taken to fit. */
export function fitsAny(patterns: readonly string[], names: readonly string[]): boolean {
  const fits = (pattern: string): boolean =>
    names.some((name) => matchesGlob(name, pattern.replace(/^!|@.*/g, "")));
  const excluded = patterns.filter((pattern) => pattern.startsWith("!"));
  return !excluded.some(fits) && patterns.some((pattern) => !excluded.includes(pattern) && fits(pattern));
}

/** A block that also tests the client's address holds only for some connections, and is left out. */
function holdsFor(match: readonly string[], { name, groups }: Account): boolean {
  const names: Record<string, readonly string[]> = { user: [name], group: groups };
  return match.every(
    (word, at) => at % 2 === 1 || fitsAny(match[at + 1]?.split(",") ?? [], names[word.toLowerCase()] ?? []),
  );
}

/** The directives of one key that hold for an account. Of most keys, the first counts. */
export function directivesFor(config: readonly Directive[], account: Account, key: string): Directive[] {
  const all = config.filter((directive) => directive.key === key);
  const matched = all.filter(({ match }) => match && holdsFor(match, account));
  return matched.length > 0 ? matched : all.filter(({ match }) => !match);
}
