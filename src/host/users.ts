import { namesAmong, parseAccounts } from "../core/accounts.ts";
import { groupBy } from "../core/collections.ts";
import { HOST_LIMITS } from "../core/limits/host.ts";
import { DAY_MS } from "../core/units.ts";
import { words } from "./fields.ts";
import type { GuardedCall, Host } from "./host.ts";

function readUserNames(host: Host): (uid: number) => string {
  return namesAmong(parseAccounts(host.read("/etc/passwd") ?? ""));
}

/** The name in /etc/passwd, or else the number. Directory services are not asked: they can hang. */
export function userName(host: Host, uid: number): string {
  return host.remember(readUserNames, HOST_LIMITS.reuseMs)(uid);
}

export interface Account {
  readonly name: string;
  readonly uid: number;
  /** Its own group first, here and in `groups`. */
  readonly gids: number[];
  readonly groups: string[];
  readonly home: string;
  readonly shell: string;
}

export function readAccounts(host: Host): Account[] {
  const groups = parseAccounts(host.read("/etc/group") ?? "");
  const nameOf = namesAmong(groups);
  const memberships = groupBy(
    groups.flatMap(([, , gid, members = ""]) => members.split(",").map((member) => ({ member, gid }))),
    ({ member }) => member,
  );
  return parseAccounts(host.read("/etc/passwd") ?? "").map(([name = "", , uid, gid, , home, shell]) => {
    const gids = [...new Set([gid, ...(memberships.get(name) ?? []).map((one) => one.gid)])].map(Number);
    return {
      name,
      uid: Number(uid),
      gids,
      groups: gids.map(nameOf),
      home: home || "/",
      shell: shell || "/bin/sh",
    };
  });
}

/** Whether there may be accounts beyond /etc/passwd, as from LDAP. */
export function hasDirectoryService(host: Host): boolean {
  const services = /^passwd:([^#\n]*)/m.exec(host.read("/etc/nsswitch.conf") ?? "")?.[1] ?? "";
  return words(services).some((service) => !["files", "compat", "systemd"].includes(service));
}

export interface PasswordState {
  readonly isLocked: boolean;
  /** Why PAM turns the account away, if it does. */
  readonly expiry: string | undefined;
}

/** What `chage -l` and `passwd -S` would say; see shadow(5). The hash goes no further than this function. */
export function readPasswordState({ host, files }: GuardedCall, name: string): PasswordState | undefined {
  if (["outside", "protected"].includes(files.boundary.judge(host.locate("/etc/shadow")))) return undefined;
  const entry = parseAccounts(host.read("/etc/shadow") ?? "").find(([account]) => account === name);
  if (!entry) return undefined;
  const [, hash = "", changed, , maxDays, , , expires] = entry;
  const today = Math.floor(Date.now() / DAY_MS);
  const date = (day: number): string => new Date(day * DAY_MS).toISOString().slice(0, 10);
  const passwordEnds = changed && maxDays ? Number(changed) + Number(maxDays) : Number.NaN;
  const reasons = [
    expires &&
      Number(expires) >= 0 &&
      Number(expires) <= today &&
      `the account ${name} expired on ${date(Number(expires))} (chage -E)`,
    changed === "0" && `${name}'s password has expired, and must be changed at the next login`,
    Number(maxDays) >= 0 &&
      passwordEnds < today &&
      `${name}'s password expired on ${date(passwordEnds)} (chage -M)`,
  ];
  return { isLocked: hash.startsWith("!"), expiry: reasons.find(Boolean) || undefined };
}
