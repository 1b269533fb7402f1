// What the kernel lets an account do with a file: by its access list if it has one, and else by its mode. See acl(5).
import type { BigIntStats } from "node:fs";
import { using } from "../confine/pin.ts";
import { readXattrs } from "../files/changes/syscalls.ts";
import type { Credentials } from "../host/processes/footprint.ts";
import type { Sources } from "./sources.ts";

export const [READ, WRITE, ENTER] = [4, 2, 1];
const TAGS = { user: 0x02, owningGroup: 0x04, group: 0x08 } as const;
const [HEADER_BYTES, ENTRY_BYTES] = [4, 8];

interface Entry {
  readonly tag: number;
  readonly rights: number;
  readonly id: number;
}

/** Empty if the file has none, or is closed to tools. */
export type AccessList = readonly Entry[];

export async function readAccessList(
  { files, host }: Sources,
  path: string,
  stats: BigIntStats,
): Promise<AccessList> {
  try {
    const pinned = await files.boundary.open(host.locate(path), stats.isDirectory() ? "folder" : "file");
    const stored = await using(pinned, ({ fd }) => readXattrs(fd)["system.posix_acl_access"]);
    const entries = Buffer.from(stored ?? "", "base64").subarray(HEADER_BYTES);
    return Array.from({ length: entries.length / ENTRY_BYTES }, (_, index) => ({
      tag: entries.readUInt16LE(index * ENTRY_BYTES),
      rights: entries.readUInt16LE(index * ENTRY_BYTES + 2),
      id: entries.readUInt32LE(index * ENTRY_BYTES + 4),
    }));
  } catch {
    return [];
  }
}

export function allows(
  { uid, gid, mode }: BigIntStats,
  who: Credentials,
  right: number,
  list: AccessList = [],
): boolean {
  // Root may do anything but run a file that nobody may.
  if (who.uid === 0) return right !== ENTER || (mode & 0o40111n) !== 0n;
  const byMode = (shift: number): boolean => ((Number(mode) >> shift) & right) !== 0;
  if (Number(uid) === who.uid) return byMode(6);
  // The group's bits of the mode are the list's mask. If they are empty, Linux does not consult the list.
  if (list.length === 0 || (mode & 0o070n) === 0n) return byMode(who.gids.includes(Number(gid)) ? 3 : 0);
  const asUser = list.filter(({ tag, id }) => tag === TAGS.user && id === who.uid);
  const asMember = list.filter(
    ({ tag, id }) =>
      (tag === TAGS.group && who.gids.includes(id)) ||
      (tag === TAGS.owningGroup && who.gids.includes(Number(gid))),
  );
  const entries = asUser.length > 0 ? asUser : asMember;
  return entries.length > 0 ? byMode(3) && entries.some(({ rights }) => rights & right) : byMode(0);
}
