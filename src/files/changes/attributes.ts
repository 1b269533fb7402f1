import { fchmodSync, fchownSync, fstatSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { readXattrs, removeXattr, setXattr } from "./syscalls.ts";

/** What a file is, apart from its content. */
export interface Attributes {
  readonly uid: number;
  readonly gid: number;
  readonly mode: number;
  readonly xattrs: Readonly<Record<string, string>>;
}

/** Some of those. What is left out stays as it is. */
export type Access = Partial<Attributes>;

export function readAttributes(fd: number): Attributes {
  const { uid, gid, mode } = fstatSync(fd);
  // The kernel derives these two from the content.
  const { "security.ima": _, "security.evm": __, ...xattrs } = readXattrs(fd);
  return { uid, gid, mode: mode & 0o7777, xattrs };
}

/**
 * Gives a file these attributes and no others, as far as the account may, and says whether it has them all.
 * Writing and chown both clear set-id bits and capabilities, so this comes after the content and starts with the owner.
 */
export function applyAttributes(fd: number, wanted: Attributes): boolean {
  try {
    const { uid, gid } = fstatSync(fd);
    if (uid !== wanted.uid || gid !== wanted.gid) fchownSync(fd, wanted.uid, wanted.gid);
    const { xattrs } = readAttributes(fd);
    for (const name of Object.keys(xattrs)) if (!(name in wanted.xattrs)) removeXattr(fd, name);
    for (const [name, value] of Object.entries(wanted.xattrs))
      if (xattrs[name] !== value) setXattr(fd, name, value);
    if ((fstatSync(fd).mode & 0o7777) !== wanted.mode) fchmodSync(fd, wanted.mode);
    return isDeepStrictEqual(readAttributes(fd), wanted);
  } catch {
    return false;
  }
}

/** Sets what a step asked for, or fails. The `usual` owner is given only where the filesystem allows it. */
export function applyAccess(fd: number, { uid, gid, mode, xattrs }: Access, usual: Access = {}): void {
  if (uid !== undefined && gid !== undefined && mode !== undefined && xattrs) {
    applyAttributes(fd, { uid, gid, mode, xattrs });
    return;
  }
  const isAsked = (uid ?? gid) !== undefined;
  try {
    if (isAsked || usual.uid !== undefined) fchownSync(fd, uid ?? usual.uid ?? -1, gid ?? usual.gid ?? -1);
  } catch (error) {
    if (isAsked) throw error;
  }
  if (mode !== undefined) fchmodSync(fd, mode);
}
