// Why an account cannot log in, from the state of the host now.
import { dirname, resolve } from "node:path";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { isWithin } from "../../core/paths.ts";
import { type Account, readPasswordState } from "../../host/users.ts";
import { readText, statOf, visiblePlace } from "../host-files.ts";
import { describeOwnership, GROUP_OR_OTHERS_WRITE, stepsTo, whyRefused } from "../rights.ts";
import type { Sources } from "../sources.ts";
import { type Directive, directivesFor, fitsAny } from "./sshd-config.ts";

const USUAL_KEY_FILES = [".ssh/authorized_keys", ".ssh/authorized_keys2"];
const KEY = /(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+(AAAA[\w+/]+=*)(?:[ \t]+(.*))?/;

export interface PublicKey {
  readonly type: string;
  readonly blob: Buffer;
  readonly comment: string;
}

/** A key is a run of fields, each after its length. One that was cut or wrapped does not add up. */
function isWhole(blob: Buffer): boolean {
  let at = 0;
  while (at + 4 <= blob.length) at += 4 + blob.readUInt32BE(at);
  return at === blob.length;
}

/** See AUTHORIZED_KEYS FILE FORMAT in sshd(8). */
export function parseAuthorizedKeys(text: string): { keys: PublicKey[]; brokenLines: number[] } {
  const keys: PublicKey[] = [];
  const brokenLines: number[] = [];
  for (const [index, row] of text.split("\n").entries()) {
    if (/^\s*(#|$)/.test(row)) continue;
    const [, type, encoded = "", comment = ""] = KEY.exec(row.trim()) ?? [];
    const blob = Buffer.from(encoded, "base64");
    if (type && isWhole(blob)) keys.push({ type, blob, comment });
    else brokenLines.push(index + 1);
  }
  return { keys, brokenLines };
}

export function keyFilesOf(config: readonly Directive[], account: Account): string[] {
  const { home, name, uid } = account;
  const tokens: Record<string, string> = { "%h": home, "%u": name, "%U": String(uid) };
  const patterns = directivesFor(config, account, "authorizedkeysfile")[0]?.values ?? USUAL_KEY_FILES;
  return patterns.map((pattern) =>
    resolve(
      home,
      pattern.replace(/%[huU]/g, (token) => tokens[token] ?? token),
    ),
  );
}

/** sshd wants each of these to belong to `owner` or root, and to be writable by no one else. */
async function whyUnsafe(
  sources: Sources,
  paths: readonly string[],
  owner: Account | undefined,
): Promise<string | undefined> {
  for (const path of paths) {
    const stats = await statOf(sources, path);
    if (!stats) continue;
    // Debian's sshd allows the group of an account that is its only member.
    const isOwnGroup =
      owner !== undefined && Number(stats.gid) === owner.gids[0] && owner.groups[0] === owner.name;
    const isWritable =
      (stats.mode &
        (isOwnGroup && sources.host.read("/etc/debian_version") ? 0o002n : GROUP_OR_OTHERS_WRITE)) !==
      0n;
    if (isWritable || ![0, owner?.uid].includes(Number(stats.uid))) {
      return `${describeOwnership(path, stats)}, but must belong to ${owner?.name ?? "root"} and be writable by nobody else`;
    }
  }
  return undefined;
}

export interface Standing {
  /** Nobody would set these on purpose. */
  readonly faults: string[];
  /** These refuse the login too, but may be meant. */
  readonly rules: string[];
  /** What closes one way of logging in, and leaves the other. */
  readonly limits: string[];
  readonly hasKeys: boolean;
}

function refusingRules(config: readonly Directive[], account: Account): string[] {
  const { name, groups, uid } = account;
  const of = (key: string): Directive[] => directivesFor(config, account, key);
  const denies = (key: string, names: readonly string[]): Directive | undefined =>
    of(key).find(({ values }) =>
      fitsAny(
        values.filter((value) => !value.includes("@")),
        names,
      ),
    );
  const omits = (key: string, names: readonly string[]): Directive | undefined =>
    of(key).some(({ values }) => fitsAny(values, names)) ? undefined : of(key)[0];
  const root =
    uid === 0
      ? of("permitrootlogin")
          .slice(0, 1)
          .find(({ values }) => values[0] === "no")
      : undefined;
  const refusing = [
    denies("denyusers", [name]),
    omits("allowusers", [name]),
    denies("denygroups", groups),
    omits("allowgroups", groups),
    root,
  ];
  return refusing.flatMap((directive) =>
    directive ? `sshd does not allow ${name}, by ${directive.quote}` : [],
  );
}

export async function judgeAccount(
  sources: Sources,
  config: readonly Directive[],
  account: Account,
): Promise<Standing> {
  const { name, home, shell, uid } = account;
  const first = (key: string): Directive | undefined => directivesFor(config, account, key)[0];
  const turnedOff = (key: string): string | undefined =>
    first(key)?.values[0] === "no" ? first(key)?.quote : undefined;
  const password = readPasswordState(sources, name);
  const isSftpOnly = first("forcecommand")?.values[0] === "internal-sftp";
  const jail = first("chrootdirectory")?.values[0]?.replace("%h", home).replace("%u", name);

  const candidates = keyFilesOf(config, account);
  const stats = await Promise.all(candidates.map((path) => statOf(sources, path)));
  const keyFile = candidates.find((_, index) => stats[index]);
  const file = keyFile ? await readText(sources, keyFile, HOST_LIMITS.smallFileBytes) : undefined;
  const { keys, brokenLines } = parseAuthorizedKeys(file?.text ?? "");
  const guarded = keyFile
    ? stepsTo(keyFile).filter((step) => !isWithin(keyFile, home) || isWithin(step, home))
    : [];
  const unsafe = turnedOff("strictmodes") ? undefined : await whyUnsafe(sources, guarded, account);
  const unsafeJail = jail?.startsWith("/") && (await whyUnsafe(sources, stepsTo(jail), undefined));
  const shellProblem = await whyRefused(sources, account, shell, "execute");
  const isMissingKeys =
    !keyFile &&
    !first("authorizedkeyscommand") &&
    process.geteuid?.() === 0 &&
    (await visiblePlace(sources, dirname(candidates[0] ?? home))) !== undefined;
  const nologin =
    uid === 0
      ? undefined
      : ["/etc/nologin", "/run/nologin"].find((path) => sources.host.read(path) !== undefined);

  const present = (texts: (string | false | undefined)[]): string[] => texts.flatMap((text) => text || []);
  return {
    hasKeys: keyFile !== undefined,
    faults: present([
      unsafe && `sshd ignores its keys (StrictModes): ${unsafe}`,
      keyFile && (await whyRefused(sources, account, keyFile, "read")),
      brokenLines[0] !== undefined &&
        `${keyFile}:${brokenLines[0]} is no whole public key: it may be cut, wrapped or in another format`,
      unsafeJail && `for ChrootDirectory, ${unsafeJail}`,
      shellProblem && `its shell cannot run: ${shellProblem}`,
    ]),
    rules: present([
      password?.expiry,
      ...refusingRules(config, account),
      !isSftpOnly &&
        /\/(nologin|false)$/.test(shell) &&
        `its shell in /etc/passwd is ${shell}, which ends every session`,
      password?.isLocked &&
        config.length > 0 &&
        first("usepam")?.values[0] !== "yes" &&
        "the account is locked, and without UsePAM sshd refuses even its keys",
      nologin && `${nologin} exists, so only root may log in`,
    ]),
    limits: present([
      turnedOff("pubkeyauthentication") && `keys are turned off by ${turnedOff("pubkeyauthentication")}`,
      isMissingKeys && `it has no keys: ${candidates[0]} does not exist`,
      file && keys.length === 0 && `${keyFile} holds no key`,
      turnedOff("passwordauthentication") &&
        `passwords are turned off by ${turnedOff("passwordauthentication")}`,
      uid === 0 &&
        config.length > 0 &&
        first("permitrootlogin")?.values[0] !== "yes" &&
        "root may use only keys (PermitRootLogin prohibit-password)",
      password?.isLocked && "its password is locked or was never set",
      !jail && (await whyRefused(sources, account, home, "enter")),
    ]),
  };
}
