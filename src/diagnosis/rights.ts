// Whether an account can use a path, judged from owners, modes and access lists. Nothing is run.

import type { BigIntStats } from "node:fs";
import { dirname } from "node:path";
import { accountNames } from "../core/accounts.ts";
import { DAY_MS, KIB, localTime } from "../core/units.ts";
import type { Host } from "../host/host.ts";
import type { Credentials } from "../host/processes/footprint.ts";
import { type Account, readAccounts } from "../host/users.ts";
import { type AccessList, allows, ENTER, READ, readAccessList, WRITE } from "./access-list.ts";
import { isAbsent, readText, statOf } from "./host-files.ts";
import type { Sources } from "./sources.ts";

export const FIRST_PERSON_UID = 1000;
export const GROUP_OR_OTHERS_WRITE = 0o022n;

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

/** `/a`, `/a/b`, `/a/b/c` */
export const stepsTo = (path: string): string[] =>
  path
    .split("/")
    .slice(1)
    .map((_, index, parts) => `/${parts.slice(0, index + 1).join("/")}`);

/** `/srv/sites is owned by root:root, with mode 750 (changed 2027-01-02 13:04:05)` */
export function describeOwnership(path: string, { uid, gid, mode, ctimeMs }: BigIntStats): string {
  const owner = `${accountNames("passwd")(uid)}:${accountNames("group")(gid)}`;
  const changed = Date.now() - Number(ctimeMs) < DAY_MS ? ` (changed ${localTime(Number(ctimeMs))})` : "";
  return `${path} is owned by ${owner}, with mode ${(mode & 0o7777n).toString(8)}${changed}`;
}

/** The part of a path that refuses an account. */
export interface Refusal {
  readonly path: string;
  readonly stats: BigIntStats;
  readonly list: AccessList;
  readonly right: number;
  readonly verb: string;
}

export function describeRefusal(
  account: string,
  { verb, path, stats, list }: Omit<Refusal, "right">,
): string {
  const listed = list.length > 0 ? ", and its ACL does not grant that (see getfacl)" : "";
  return `${account} has no permission to ${verb} ${describeOwnership(`${path}: it`, stats)}${listed}`;
}

/** By name or number. A number that no account has stands for itself. */
export function credentialsOf(host: Host, account: string): Credentials | undefined {
  const known = readAccounts(host).find(({ name, uid }) => account === name || account === String(uid));
  return known ?? (/^\d+$/.test(account) ? { uid: Number(account), gids: [] } : undefined);
}
