// Reverses the file actions of a change that failed, or whose process died. Each reversal can be repeated, and does
// nothing for an action that was never taken. None asks the boundary, since the next start may have other roots:
// they reveal nothing, and write only where the file is still as the change left it.
import { lstatSync, readFileSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { onDisk } from "../../confine/entries.ts";
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { oneLine } from "../../core/text.ts";
import { applyAttributes, readAttributes } from "./attributes.ts";
import { digestOf } from "./bytes.ts";
import type { Entry } from "./history.ts";
import { isHalfWritten, rewrite } from "./in-place.ts";
import { valueToRestore, writeSetting } from "./kernel-setting.ts";
import type { ContentAction, FileAction, LinkAction, MoveAction, PermissionsAction } from "./record.ts";
import { type ExistingTarget, statIfAny } from "./target.ts";
import { atRealPath, linkText, makeFolder, moveEntry, removeFolderIfEmpty, setLink } from "./tree.ts";
import { createFile, overwriteFile, removeFile } from "./write.ts";

const overtaken = (path: string): UserError =>
  new UserError("conflict", `someone else has changed ${oneLine(path)} since, so it is left as it is`);

function clearTemporary({ path, temporary }: ContentAction | LinkAction): void {
  const waiting = join(dirname(path), temporary);
  if (statIfAny(waiting, lstatSync)) rmSync(onDisk(waiting));
}

/** Runs `use` on the regular file at a real path, or with nothing if there is none. */
async function withFile<T>(path: string, use: (target?: ExistingTarget) => Promise<T>): Promise<T> {
  const stats = statIfAny(path, lstatSync);
  if (!stats) return use();
  if (!stats.isFile() || stats.size > CHANGE_LIMITS.changedFileBytes) throw overtaken(path);
  return atRealPath(
    path,
    (file) => use({ path, file, content: readFileSync(file.fd), isSetting: false }),
    "file",
  );
}

export const digestAt = (path: string): Promise<string | undefined> =>
  withFile(path, (target) => digestOf(target?.content));

export async function savedCopy(entry: Entry, { copy, before }: ContentAction): Promise<Buffer> {
  const content = await entry.readCopy(copy);
  if ((await digestOf(content)) === before) return content;
  throw new UserError(
    "unavailable",
    `The copy saved for change ${entry.id} is damaged, so it cannot be undone.`,
  );
}

/** The new content, if this action was writing it in place. */
async function inPlaceContent(
  action: ContentAction,
  entry: Entry,
  target?: ExistingTarget,
): Promise<Buffer | undefined> {
  if (String(target?.file.stats.ino) !== action.inode || !statIfAny(join(entry.dir, "after")))
    return undefined;
  const content = await entry.readCopy("after");
  return (await digestOf(content)) === action.after ? content : undefined;
}

/** Writing clears set-id bits and capabilities, and the writer may have died before it put them back. */
function restorePrivileges({ attributes }: ContentAction, { file }: ExistingTarget): void {
  if (attributes && (attributes.mode & 0o6000 || "security.capability" in attributes.xattrs))
    applyAttributes(file.fd, attributes);
}

/** Whether the file holds its new content. If so, clears up after the writer. */
export async function wasTaken(action: ContentAction, entry: Entry): Promise<boolean> {
  clearTemporary(action);
  const look = async (target?: ExistingTarget): Promise<boolean> => {
    if ((await digestOf(target?.content)) !== action.after) return false;
    if (target && (await inPlaceContent(action, entry, target))) restorePrivileges(action, target);
    return true;
  };
  return withFile(action.path, look).catch(() => false);
}

async function putContentBack(action: ContentAction, entry: Entry, target?: ExistingTarget): Promise<void> {
  const { path, temporary, attributes } = action;
  const digest = await digestOf(target?.content);
  const inPlace = await inPlaceContent(action, entry, target);
  if (digest === action.before) return target && inPlace && restorePrivileges(action, target);
  if (!action.before) {
    if (target && digest === action.after) return removeFile(target);
    throw overtaken(path);
  }
  const content = await savedCopy(entry, action);
  if (target && action.isSetting) return writeSetting(target.file.pinnedPath, path, valueToRestore(content));
  if (target && inPlace && isHalfWritten(target.content, content, inPlace)) {
    const handle = await open(target.file.pinnedPath, "r+");
    await rewrite(handle, target, content).finally(() => handle.close());
    return restorePrivileges(action, target);
  }
  if (digest !== action.after) throw overtaken(path);
  if (!target) return createFile(path, { content, temporary, access: attributes ?? {} });
  const writing = { content, temporary, attributes: readAttributes(target.file.fd) };
  return overwriteFile(target, writing, () => entry.saveAfter(target.content));
}

async function moveBack({ path, to, inode }: MoveAction): Promise<void> {
  const [home, moved] = [statIfAny(path, lstatSync), statIfAny(to, lstatSync)];
  if (!home && moved) return moveEntry(to, path);
  if (!home || (moved && String(home.ino) !== inode)) throw overtaken(path);
}

async function linkBack(action: LinkAction): Promise<void> {
  const { path, before, after, temporary } = action;
  clearTemporary(action);
  const text = linkText(path);
  if (text === before) return;
  if (text !== after) throw overtaken(path);
  await setLink(path, after, before, temporary);
}

async function permissionsBack({ path, before, after }: PermissionsAction): Promise<void> {
  if (!statIfAny(path, lstatSync)) throw overtaken(path);
  await atRealPath(path, ({ fd, stats }) => {
    if (![before.uid, after.uid].includes(Number(stats.uid)) || !applyAttributes(fd, before))
      throw overtaken(path);
  });
}

/** Gives a remark, if there is one. Throws a `conflict` or `outdated` error if someone else has been at the file. */
export async function putBack(action: FileAction, entry: Entry): Promise<string | undefined> {
  const { path } = action;
  if (action.type === "mkdir")
    return (await removeFolderIfEmpty(path)) ? undefined : `${oneLine(path)} stays, since it is not empty.`;
  if (action.type === "content") {
    clearTemporary(action);
    await withFile(path, (target) => putContentBack(action, entry, target));
  } else if (action.type === "rmdir") {
    if (!statIfAny(path, lstatSync)) await makeFolder(path, action.attributes);
  } else if (action.type === "link") await linkBack(action);
  else if (action.type === "permissions") await permissionsBack(action);
  else await moveBack(action);
  return undefined;
}
