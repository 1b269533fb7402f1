// Who has gained or lost a way in: accounts, groups, sudo rights, ssh keys and accounts' crontabs.
import { createHash } from "node:crypto";
import { parseAccounts } from "../../core/accounts.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { count, localTime } from "../../core/units.ts";
import { readAccounts } from "../../host/users.ts";
import { pathsInFolders, readText, statOf } from "../host-files.ts";
import { CRON_SPOOLS } from "../jobs/cron.ts";
import { entriesOf, type Sources } from "../sources.ts";
import { keyFilesOf, parseAuthorizedKeys } from "./account.ts";
import { readSshdConfig } from "./sshd-config.ts";

export interface AccessChange {
  readonly timeMs: number;
  readonly subject: string;
  readonly what: string;
}

const TOOLS = ["useradd", "userdel", "usermod", "gpasswd", "passwd", "chpasswd", "chage", "chsh"];
const ROOT_GROUPS = ["sudo", "wheel", "admin", "root", "docker", "lxd"];
const RULES_SHOWN = 2;

const added = (uid: string | undefined): string =>
  `was added${uid === "0" ? " with uid 0, which is root" : ""}`;
const joined = (group = ""): string =>
  `joined the group ${group}${ROOT_GROUPS.includes(group) ? ", which gives root's power" : ""}`;

/** What shadow's tools log. Each pattern's first group is the account. */
const LOGGED: [RegExp, (more: string | undefined) => string][] = [
  [/^new user: name=([^,]+), UID=(\d+)/, added],
  [/^delete user '(.+)'/, () => "was deleted"],
  [/^add '(.+)' to group '(.+)'/, joined],
  [/^user (\S+) added by \S+ to group (\S+)/, joined],
  [/^delete '(.+)' from group '(.+)'/, (group) => `left the group ${group}`],
  [/^user (\S+) removed by \S+ from group (\S+)/, (group) => `left the group ${group}`],
  [/password changed for (\S+)$/, () => "got a new password"],
  [
    /^(?:password for|change user) '(.+)' (?:changed by|password)/,
    () => "had its password set, locked or unlocked",
  ],
  [/^lock user '(.+)' password/, () => "had its password locked"],
  [/^changed? user '(.+)' shell .*to '(.*)'/, (shell) => `got the shell ${shell}`],
  [
    /^(?:changed password expiry for |change user ')([^\s']+)(?:$|' expiration)/,
    () => "had its expiry changed",
  ],
];

async function fromJournal(sources: Sources, sinceMs: number): Promise<AccessChange[]> {
  // Any account can log under any name, but the journal itself records who did.
  const matches = [...TOOLS.map((tool) => `SYSLOG_IDENTIFIER=${tool}`), "_UID=0"];
  const entries = await entriesOf(sources, { matches, sinceMs, last: HOST_LIMITS.loginEntries });
  return entries.flatMap(({ timeMs, message }) =>
    LOGGED.flatMap(([pattern, describe]) => {
      const [, name, more] = pattern.exec(message) ?? [];
      return name ? { timeMs, subject: `account ${name}`, what: describe(more) } : [];
    }),
  );
}

/** An editor leaves no log. The copy that shadow's tools made before their last change shows what came since. */
async function fromCopy(
  sources: Sources,
  path: string,
  sinceMs: number,
  factsOf: (fields: string[]) => [string, string][],
): Promise<AccessChange[]> {
  const [now, before] = await Promise.all(
    [path, `${path}-`].map((file) => readText(sources, file, HOST_LIMITS.smallFileBytes)),
  );
  if (!now || !before) return [];
  const [timeMs, copiedMs] = [Number(now.stats.mtimeMs), Number(before.stats.ctimeMs)];
  const known = new Set(parseAccounts(before.text).flatMap(factsOf).map(String));
  const doubt = copiedMs < sinceMs ? ` (at some time since ${localTime(copiedMs)})` : "";
  return parseAccounts(now.text)
    .flatMap(factsOf)
    .filter((fact) => !known.has(String(fact)))
    .map(([name, what]) => ({ timeMs, subject: `account ${name}`, what: what + doubt }));
}

async function changedFiles(
  sources: Sources,
  paths: readonly string[],
  sinceMs: number,
  describe: (text: string) => string,
): Promise<AccessChange[]> {
  const changes = paths.map(async (path) => {
    const stats = await statOf(sources, path);
    if (!stats?.isFile() || stats.ctimeMs < sinceMs) return [];
    const text = (await readText(sources, path, HOST_LIMITS.smallFileBytes))?.text;
    return {
      timeMs: Number(stats.ctimeMs),
      subject: path,
      what: text === undefined ? "changed" : describe(text),
    };
  });
  return (await Promise.all(changes)).flat();
}

/** What was added is most often at the end. */
function lastLines(noun: string): (text: string) => string {
  return (text) => {
    const rules = text
      .split("\n")
      .map((line) => line.trim().replace(/\s+/g, " "))
      .filter((line) => /^(?!#|Defaults|@include)./.test(line));
    return rules.length > 0
      ? `changed; its last ${noun}: ${rules.slice(-RULES_SHOWN).join(" | ")}`
      : `changed, and holds no ${noun}`;
  };
}

function lastKey(text: string): string {
  const { keys } = parseAuthorizedKeys(text);
  const last = keys.at(-1);
  if (!last) return "changed, and holds no ssh key";
  const fingerprint = createHash("sha256").update(last.blob).digest("base64").slice(0, 12);
  return `changed, and holds ${count(keys.length, "ssh key")}; the last is ${last.type} SHA256:${fingerprint}… ${last.comment}`;
}

/** May include some from before `sinceMs`. */
export async function readAccessChanges(sources: Sources, sinceMs: number): Promise<AccessChange[]> {
  const config = await readSshdConfig(sources);
  const keyFiles = readAccounts(sources.host)
    .slice(0, HOST_LIMITS.accounts)
    .flatMap((account) => keyFilesOf(config, account));
  const [logged, accounts, members, ...files] = await Promise.all([
    fromJournal(sources, sinceMs),
    fromCopy(sources, "/etc/passwd", sinceMs, ([name = "", , uid]) => [[name, added(uid)]]),
    fromCopy(sources, "/etc/group", sinceMs, ([group, , , names = ""]) =>
      names
        .split(",")
        .filter(Boolean)
        .map((name) => [name, joined(group)]),
    ),
    changedFiles(
      sources,
      ["/etc/sudoers", ...(await pathsInFolders(sources, ["/etc/sudoers.d"]))],
      sinceMs,
      lastLines("sudo rules"),
    ),
    changedFiles(sources, [...new Set(keyFiles)], sinceMs, lastKey),
    changedFiles(sources, await pathsInFolders(sources, CRON_SPOOLS), sinceMs, lastLines("jobs")),
  ]);
  const isLogged = ({ subject, what }: AccessChange): boolean =>
    logged.some((one) => one.subject === subject && what.startsWith(one.what));
  return [...logged, ...[...accounts, ...members].filter((change) => !isLogged(change)), ...files.flat()];
}
