// Changes to folders, names and permissions. Each takes real paths that the guard has admitted, and pins them first,
// so that a folder swapped for a link meanwhile stops the change instead of sending it elsewhere.
import {
  lchownSync,
  lstatSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { linkBytes, onDisk } from "../../confine/entries.ts";
import { type Pinned, pin, requireKind, using } from "../../confine/pin.ts";
import { errnoOf, explainSystemError, outdatedPlan, UserError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { syncFolder } from "../../state/atomic-write.ts";
import { type Access, applyAccess } from "./attributes.ts";
import { inheritedOwner, modeForPlace } from "./ownership.ts";
import { renameIfFree } from "./syscalls.ts";
import { statIfAny } from "./target.ts";

type Use<T> = (pinned: Pinned) => T | Promise<T>;

/** Runs `use` on the pinned file or folder `path`, which must still be its real path. */
export function atRealPath<T>(path: string, use: Use<T>, kind?: "file" | "folder"): Promise<T> {
  const pinned = pin(path, false, ({ realPath, stats }) => {
    if (realPath !== path) throw outdatedPlan(`${oneLine(path)} was moved meanwhile.`);
    requireKind(path, stats, kind ?? (stats.isDirectory() ? "folder" : "file"));
  });
  return using(pinned, use);
}

/** Runs `use` on `path` as an entry of its pinned folder. The folder's entries then survive a power cut. */
export async function inFolderOf<T>(
  path: string,
  use: (place: string, folder: Pinned) => T | Promise<T>,
): Promise<T> {
  const synced: Use<T> = async (folder) => {
    try {
      return await use(join(folder.pinnedPath, basename(path)), folder);
    } finally {
      syncFolder(folder.pinnedPath);
    }
  };
  return atRealPath(dirname(path), synced, "folder");
}

export const madeMeanwhile = (path: string): UserError =>
  outdatedPlan(`${oneLine(path)} was made by someone else meanwhile.`);

/** Puts a failed system call in words that name `path`, where the system would name a descriptor. */
export async function explained<T>(path: string, change: () => Promise<T>): Promise<T> {
  try {
    return await change();
  } catch (error) {
    throw explainSystemError(error, oneLine(path));
  }
}

export function makeFolder(path: string, access: Access = {}): Promise<void> {
  return inFolderOf(path, (place, parent) => {
    if (statIfAny(place, lstatSync)) throw madeMeanwhile(path);
    mkdirSync(place, { mode: access.mode === undefined ? modeForPlace(path, "folder") : 0o700 });
    return atRealPath(path, ({ fd }) => applyAccess(fd, access, inheritedOwner(parent.stats)), "folder");
  });
}

/** False if the folder has found another use. */
export async function removeFolderIfEmpty(path: string): Promise<boolean> {
  try {
    await inFolderOf(path, (place) => rmdirSync(place));
    return true;
  } catch (error) {
    if (["ENOTEMPTY", "EEXIST", "ENOTDIR", "EBUSY"].includes(errnoOf(error) ?? "")) return false;
    if (errnoOf(error) === "ENOENT") return true;
    throw error;
  }
}

export async function moveEntry(from: string, to: string): Promise<void> {
  try {
    await inFolderOf(from, (source) => inFolderOf(to, (place) => renameIfFree(onDisk(source), place)));
  } catch (error) {
    if (errnoOf(error) === "EEXIST") throw madeMeanwhile(to);
    if (errnoOf(error) !== "EXDEV") throw error;
    const message = `${oneLine(from)} cannot be renamed on this filesystem, only copied. Use a command step.`;
    throw new UserError("invalid_input", message, { cause: error });
  }
}

export const linkText = (path: string): string | undefined => linkBytes(onDisk(path))?.toString();

/** Makes, repoints or removes a symbolic link, which must now say `before`. */
export function setLink(
  path: string,
  before: string | undefined,
  after: string | undefined,
  temporary: string,
): Promise<void> {
  return inFolderOf(path, (place, folder) => {
    if (linkText(place) !== before || (before === undefined && statIfAny(place, lstatSync)))
      throw outdatedPlan(`${oneLine(path)} changed meanwhile.`);
    if (after === undefined) return unlinkSync(onDisk(place));
    const waiting = join(folder.pinnedPath, temporary);
    try {
      symlinkSync(after, waiting);
      const { uid, gid } = inheritedOwner(folder.stats);
      if (uid !== undefined && gid !== undefined) lchownSync(waiting, uid, gid);
      if (before === undefined) renameIfFree(waiting, place);
      else renameSync(waiting, onDisk(place));
    } finally {
      rmSync(waiting, { force: true });
    }
  });
}
