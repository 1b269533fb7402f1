/** Paths in settings. A file or a client's list of arguments passes through no shell, yet people write as if it did. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { readAccountFile } from "../core/accounts.ts";
import { UserError } from "../core/errors.ts";
import { asStored } from "../core/file-names.ts";
import type { Environment } from "../core/programs.ts";
import { oneLine } from "../core/text.ts";

/** What a source's paths are relative to. */
export interface Origin {
  readonly folder: string;
  readonly home: string;
  readonly env: Environment;
}

const EXPANDED = /^~([^/]*)|\$\{(\w+)\}|\$([a-z_]\w*)/gi;
/** Defaults, commands, wildcards, and systemd's and Windows's forms. Taken as a name, each would protect nothing. */
const NOT_EXPANDED = /\$[{(]|[`*?]|\{.*,.*\}|^%/;

/** Makes a path absolute, with `~`, `~user`, `$NAME` and `${NAME}` expanded. `where` names the setting in an error. */
export function expandPath(typed: string, where: string, { folder, home, env }: Origin): string {
  const refuse = (problem: string): never => {
    throw new UserError(
      "invalid_input",
      oneLine(`${where}: "${typed}" ${problem}. Write out the whole path.`),
    );
  };
  const absolute = (path: string): string => asStored(resolve(folder, path), existsSync);
  const usesShell = typed.search(EXPANDED) >= 0 || NOT_EXPANDED.test(typed);
  // A file may really be called so, as `$RECYCLE.BIN` is. A stray folder named `~` or `$HOME` is not what is meant.
  const isHome = /^(?:~|\$HOME|\$\{HOME\})(?:\/|$)/.test(typed);
  if (!usesShell || (!isHome && existsSync(absolute(typed)))) return absolute(typed);

  const expanded = typed.replace(EXPANDED, (_, user?: string, braced?: string, bare?: string) => {
    const name = braced ?? bare;
    if (name === "HOME" || user === "") return home;
    if (name) return (Object.hasOwn(env, name) && env[name]) || refuse(`uses $${name}, which is not set`);
    const account = readAccountFile("passwd").find((fields) => fields[0] === user);
    return account?.[5] || refuse(`starts at the home of ${user}, and there is no such account`);
  });
  if (NOT_EXPANDED.test(typed.replace(EXPANDED, "name")) && !existsSync(absolute(expanded)))
    refuse("is no file's name, and only ~ and plain variables are expanded");
  return absolute(expanded);
}
