// Whether an account can use a path, judged from owners, modes and access lists. Nothing is run.
import { dirname } from "node:path";
import { KIB } from "../core/units.ts";
import type { Account } from "../host/users.ts";
import { allows, ENTER, READ, readAccessList, WRITE } from "./access-list.ts";
import { stepsTo } from "./follow/paths.ts";
import { describeRefusal } from "./follow/permissions.ts";
import { readText, statOf, isAbsent } from "./host-files.ts";
import type { Sources } from "./sources.ts";

const RIGHTS = { read: READ, "write to": WRITE, execute: ENTER, enter: ENTER } as const;

/** The first part of the path that is missing or refuses. Nothing if none does, or if that cannot be seen. */
export async function whyRefused(
  sources: Sources,
  account: Account,
  path: string,
  verb: keyof typeof RIGHTS,
): Promise<string | undefined> {
  let mayList = true;
  for (const step of stepsTo(path)) {
    const stats = await statOf(sources, step);
    if (!stats) return mayList && (await isAbsent(sources, step)) ? `${step} does not exist` : undefined;
    const need = step === path ? verb : "enter";
    const list = account.uid === 0 ? [] : await readAccessList(sources, step, stats);
    if (!allows(stats, account, RIGHTS[need], list))
      return describeRefusal(account.name, { verb: need, path: step, stats, list });
    mayList = allows(stats, { uid: process.geteuid?.() ?? 0, gids: process.getgroups?.() ?? [] }, ENTER);
  }
  return undefined;
}

/** For a file that is made if it is not there. */
export async function whyCannotWrite(
  sources: Sources,
  account: Account,
  path: string,
): Promise<string | undefined> {
  return whyRefused(sources, account, (await statOf(sources, path)) ? path : dirname(path), "write to");
}

export async function whyCannotRun(
  sources: Sources,
  account: Account,
  path: string,
): Promise<string | undefined> {
  const refusal = await whyRefused(sources, account, path, "execute");
  if (refusal) return refusal;
  const [, interpreter, rest = ""] =
    /^#![ \t]*([^\s]+)([^\n]*)/.exec((await readText(sources, path, KIB))?.text ?? "") ?? [];
  if (!interpreter) return undefined;
  if (rest.endsWith("\r")) return `${path} has Windows line ends (CRLF), so its #! line names no interpreter`;
  const problem = interpreter.startsWith("/") && (await whyRefused(sources, account, interpreter, "execute"));
  return problem ? `${path} starts with #!${interpreter}, but ${problem}` : undefined;
}

