// Whose a file is and who may use it: as a step asks, and by default for a new one.
import type { BigIntStats } from "node:fs";
import { basename, dirname } from "node:path";
import { accountNames, readAccountFile } from "../../core/accounts.ts";
import { UserError } from "../../core/errors.ts";
import { shortLine } from "../../core/text.ts";
import type { Access } from "./attributes.ts";
import type { WantedAccess } from "./changes.ts";
import type { Planning } from "./draft.ts";

const STICKY = 0o1000n;
const OWNER = /^([\w.][\w.@$-]*)?(?::([\w.][\w.@$ -]*)?)?$/;

const isRoot = (): boolean => process.geteuid?.() === 0;

export const octal = (mode: number): string => (mode & 0o7777).toString(8).padStart(4, "0");

function modeOf(text: string): number {
  const digits = /^(?:0o?)?([0-7]{3,4})$/.exec(text.trim())?.[1];
  if (digits) return Number.parseInt(digits, 8);
  throw new UserError(
    "invalid_input",
    `"${shortLine(text, 40)}" is not a mode. Give octal digits, such as "0644".`,
  );
}

/** A line of passwd or group. getent also knows the accounts of a directory service. */
async function account(
  file: "passwd" | "group",
  name: string,
  planning: Planning,
): Promise<string[] | undefined> {
  const { programs, signal } = planning;
  const local = readAccountFile(file).find(([known]) => known === name);
  if (local || !programs.which("getent")) return local;
  const { exitCode, stdout } = await programs.run("getent", [file, name], { signal });
  return exitCode === 0 ? stdout.split(":") : undefined;
}

async function ownerOf(text: string, planning: Planning): Promise<Access> {
  const [, user, group] = OWNER.exec(text.trim()) ?? [];
  if (!user && !group)
    throw new UserError(
      "invalid_input",
      `"${shortLine(text, 80)}" is not an owner. Give "user" or "user:group".`,
    );
  const idOf = async (file: "passwd" | "group", name: string, field = 2): Promise<number | undefined> => {
    const id = field === 2 && /^\d{1,9}$/.test(name) ? name : (await account(file, name, planning))?.[field];
    // A command may add the account before this step is taken.
    if (id !== undefined || planning.forecast.isUncertain) return id === undefined ? id : Number(id);
    throw new UserError("not_found", `There is no ${file === "passwd" ? "user" : "group"} named ${name}.`);
  };
  const uid = user ? await idOf("passwd", user) : undefined;
  // As for chown, "user:" means the user's own group.
  const ownGroup = user && text.trim().endsWith(":") ? await idOf("passwd", user, 3) : undefined;
  const gid = group ? await idOf("group", group) : ownGroup;
  const mayGive =
    (uid ?? process.geteuid?.()) === process.geteuid?.() &&
    (gid === undefined || process.getgroups?.().includes(gid));
  if (isRoot() || mayGive) return { uid, gid };
  throw new UserError(
    "forbidden",
    `hostlamp does not run as root, so it cannot give a file to ${text.trim()}.`,
  );
}

export async function accessOf({ mode, owner }: WantedAccess, planning: Planning): Promise<Access> {
  return {
    ...(owner !== undefined && (await ownerOf(owner, planning))),
    ...(mode !== undefined && { mode: modeOf(mode) }),
  };
}

export const ownerName = (uid: number | bigint, gid: number | bigint): string =>
  `${accountNames("passwd")(BigInt(uid))}:${accountNames("group")(BigInt(gid))}`;

/** What root makes in someone's folder is theirs: as root's, they could not change it, and often not read it. */
export function inheritedOwner({ uid, gid, mode }: BigIntStats): Access {
  return isRoot() && uid !== 0n && !(mode & STICKY) ? { uid: Number(uid), gid: Number(gid) } : {};
}

/** The mode of a new file or folder in a place that wants its own, before the umask. */
export function modeForPlace(path: string, kind: "file" | "folder"): number | undefined {
  if (kind === "folder") return /^\.(ssh|gnupg)$/.test(basename(path)) ? 0o700 : undefined;
  if (/\/sudoers(\.d\/[^/]+)?$/.test(path)) return 0o440;
  if (/\/(\.ssh\/.+|netplan\/[^/]+\.yaml|spool\/cron\/.+)$/.test(path)) return 0o600;
  return /\/(s?bin|cron\.(hourly|daily|weekly|monthly|yearly))\/[^/]+$/.test(path) ? 0o755 : undefined;
}

/** Who will own what is made at `path`, if not this account. */
export function foreseenOwner(path: string, { forecast }: Planning): string | undefined {
  let folder = dirname(path);
  while (!forecast.at(folder)) folder = dirname(folder);
  const { owner, stats } = forecast.at(folder) ?? {};
  const { uid, gid } = stats ? inheritedOwner(stats) : {};
  return owner ?? (uid === undefined || gid === undefined ? undefined : ownerName(uid, gid));
}

/** The end of a new file's or folder's title: `, owner bob:bob, mode 0600`, where those are not the usual ones. */
export function describeNew(
  path: string,
  kind: "file" | "folder",
  wanted: WantedAccess,
  planning: Planning,
): string {
  const owner = wanted.owner?.trim() ?? foreseenOwner(path, planning);
  const mode = wanted.mode === undefined ? modeForPlace(path, kind) : modeOf(wanted.mode);
  return (owner ? `, owner ${owner}` : "") + (mode === undefined ? "" : `, mode ${octal(mode)}`);
}
