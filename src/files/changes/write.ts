import {
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statfsSync,
  unlinkSync,
} from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { onDisk } from "../../confine/entries.ts";
import { using } from "../../confine/pin.ts";
import { errnoOf, outdatedPlan, UserError } from "../../core/errors.ts";
import { parseMounts } from "../../core/mountinfo.ts";
import { oneLine } from "../../core/text.ts";
import { createPace } from "../../core/turns.ts";
import { syncFolder } from "../../state/atomic-write.ts";
import type { Files, Pinned } from "../files.ts";
import { type Attributes, applyAttributes } from "./attributes.ts";
import { rewrite } from "./in-place.ts";
import { hasWriter, IS_LINUX, inodeFlags } from "./syscalls.ts";
import { type ExistingTarget, type NewTarget, requireUnchanged, statIfAny } from "./target.ts";

export interface Writing {
  readonly content: Buffer;
  readonly temporary: string;
  readonly attributes?: Attributes;
  /** For a new file, before the umask. */
  readonly mode?: number;
}

/** The flags that chattr sets. The rest tell how the filesystem happens to store the file. */
const CHOSEN_FLAGS = 0x0280c0ff;
/** ext4, XFS and tmpfs need no free space to overwrite a block: statfs(2). */
const OVERWRITING_FILESYSTEMS = [0xef53, 0x58465342, 0x01021994];

/** Runs `use` on the pinned folder `path`, which must still be its real path. */
async function inFolder<T>(files: Files, path: string, use: (folder: Pinned) => T | Promise<T>): Promise<T> {
  return using(await files.openFolder(path), (folder) => {
    if (folder.realPath !== path) throw outdatedPlan(`${oneLine(path)} was moved meanwhile.`);
    return use(folder);
  });
}

/** Writes the content beside its place. `install` gives it its name, or declines. */
async function viaTemporary(
  folder: Pinned,
  { content, temporary, attributes, mode = 0o666 }: Writing,
  install: (temporaryPath: string, handle: FileHandle, hasAttributes: boolean) => boolean,
): Promise<boolean> {
  const path = join(folder.pinnedPath, temporary);
  const handle = await open(path, "wx", attributes ? 0o600 : mode);
  try {
    await handle.writeFile(content);
    const hasAttributes = !attributes || applyAttributes(handle.fd, attributes);
    await handle.sync();
    return install(path, handle, hasAttributes);
  } finally {
    rmSync(path, { force: true });
    await handle.close();
    syncFolder(folder.pinnedPath);
  }
}

export async function createFile(files: Files, target: NewTarget, writing: Writing): Promise<void> {
  const { ancestor, missingFolders } = target;
  const [next, ...deeper] = missingFolders;
  if (next !== undefined) {
    mkdirSync(join(ancestor.pinnedPath, next), { recursive: true });
    syncFolder(ancestor.pinnedPath);
    const descend = (folder: Pinned): Promise<void> =>
      createFile(files, { ...target, ancestor: folder, missingFolders: deeper }, writing);
    return inFolder(files, join(ancestor.realPath, next), descend);
  }
  const place = join(ancestor.pinnedPath, basename(target.path));
  await viaTemporary(ancestor, writing, (temporary) => {
    try {
      // Unlike a rename, a link never replaces what someone else has put there since.
      linkSync(temporary, place);
    } catch (error) {
      if (errnoOf(error) === "EEXIST" || statIfAny(place))
        throw outdatedPlan(`${oneLine(target.path)} was made by someone else meanwhile.`);
      renameSync(temporary, place);
    }
    return true;
  });
}

/** Whether anything else holds on to this very inode, and would miss a replacement. */
async function isInodeShared({ path, file }: ExistingTarget): Promise<boolean> {
  return file.stats.nlink > 1n || hasWriter(file.fd) || (await isBindMounted(path));
}

/** Swaps in a new file that is like the old in all but content. False, with nothing changed, where that cannot be. */
export async function replaceFile(files: Files, target: ExistingTarget, writing: Writing): Promise<boolean> {
  if (!IS_LINUX || (await isInodeShared(target))) return false;
  const swap = (folder: Pinned): Promise<boolean> =>
    viaTemporary(folder, writing, (temporary, { fd }, hasAttributes) => {
      if (!hasAttributes || (inodeFlags(fd) ^ inodeFlags(target.file.fd)) & CHOSEN_FLAGS) return false;
      const place = join(folder.pinnedPath, basename(target.path));
      requireUnchanged(target, place);
      renameSync(temporary, onDisk(place));
      return true;
    });
  try {
    return await inFolder(files, dirname(target.path), swap);
  } catch (error) {
    const code = errnoOf(error) ?? errnoOf((error as Error).cause) ?? "";
    if (["EACCES", "EPERM", "EROFS", "EBUSY", "EXDEV"].includes(code)) return false;
    const isFull = code === "ENOSPC" || code === "EDQUOT";
    if (isFull && OVERWRITING_FILESYSTEMS.includes(statfsSync(target.file.pinnedPath).type)) return false;
    throw error;
  }
}

export async function rewriteFile(target: ExistingTarget, { content, attributes }: Writing): Promise<void> {
  const handle = await open(target.file.pinnedPath, "r+").catch((error) => {
    if (errnoOf(error) !== "ETXTBSY") throw error;
    throw new UserError("conflict", `${oneLine(target.path)} is a running program. Stop it first.`);
  });
  try {
    requireUnchanged(target, target.path);
    await rewrite(handle, target.content, content);
    if (attributes) applyAttributes(handle.fd, attributes);
  } finally {
    await handle.close();
  }
}

export function removeFile(files: Files, target: ExistingTarget): Promise<void> {
  return inFolder(files, dirname(target.path), (folder) => {
    const place = join(folder.pinnedPath, basename(target.path));
    requireUnchanged(target, place);
    unlinkSync(onDisk(place));
    syncFolder(folder.pinnedPath);
  });
}

function mentions(mountinfo: string, path: string): boolean {
  const name = `/${basename(path)}`;
  return parseMounts(mountinfo).all.some(({ root: source, mountPoint }) => {
    // The source is relative to its filesystem, which may be mounted anywhere. A false match only costs atomicity.
    return mountPoint === path || (source.endsWith(name) && (path.endsWith(source) || source.endsWith(path)));
  });
}

/** Whether the file is one end of a bind mount, here or in a container, which would go on seeing a replaced file. */
async function isBindMounted(path: string): Promise<boolean> {
  const namespaces = new Set<string>();
  const processes = ["self", ...readdirSync("/proc").filter((name) => /^\d/.test(name))];
  const pace = createPace();
  for (const pid of processes) {
    await pace();
    try {
      const namespace = readlinkSync(`/proc/${pid}/ns/mnt`);
      if (namespaces.has(namespace)) continue;
      if (mentions(readFileSync(`/proc/${pid}/mountinfo`, "utf8"), path)) return true;
      namespaces.add(namespace);
    } catch {
      // The process has ended, or is another user's.
    }
  }
  return false;
}
