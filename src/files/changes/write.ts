// Writing a file's content so that a crash, a full disk or another writer loses nothing.
import {
  constants,
  fstatSync,
  linkSync,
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
import { setTimeout as sleep } from "node:timers/promises";
import { onDisk } from "../../confine/entries.ts";
import { errnoOf, isDiskFull, UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { parseMounts } from "../../core/mountinfo.ts";
import { oneLine } from "../../core/text.ts";
import { createPace } from "../../core/turns.ts";
import { type Access, type Attributes, applyAccess, applyAttributes } from "./attributes.ts";
import { readFrom, rewrite } from "./in-place.ts";
import { inheritedOwner, modeForPlace } from "./ownership.ts";
import { hasWriter, IS_LINUX, inodeFlags } from "./syscalls.ts";
import { type ExistingTarget, requireUnchanged, statIfAny } from "./target.ts";
import { inFolderOf, madeMeanwhile } from "./tree.ts";

interface Writing {
  readonly content: Buffer;
  readonly temporary: string;
}

type Overwriting = Writing & { readonly attributes?: Attributes };

/** The flags that chattr sets. The rest tell how the filesystem happens to store the file. */
const CHOSEN_FLAGS = 0x0280c0ff;
/** ext4, XFS and tmpfs need no free space to overwrite a block: statfs(2). */
const OVERWRITING_FILESYSTEMS = [0xef53, 0x58465342, 0x01021994];
const WRITER_POLL_MS = 5;

/** Writes the content beside `place`. `install` gives it its name, or declines. */
async function viaTemporary<T>(
  place: string,
  { content, temporary }: Writing,
  mode: number,
  install: (temporaryPath: string, handle: FileHandle) => Promise<T>,
): Promise<T> {
  const path = join(dirname(place), temporary);
  const handle = await open(path, "wx", mode);
  try {
    await handle.writeFile(content);
    return await install(path, handle);
  } finally {
    rmSync(path, { force: true });
    await handle.close();
  }
}

export function createFile(path: string, writing: Writing & { readonly access: Access }): Promise<void> {
  const { access } = writing;
  const mode = access.mode === undefined ? (modeForPlace(path, "file") ?? 0o666) : 0o600;
  return inFolderOf(path, (place, folder) =>
    viaTemporary(place, writing, mode, async (temporary, handle) => {
      applyAccess(handle.fd, access, inheritedOwner(folder.stats));
      await handle.sync();
      try {
        // Unlike a rename, a link never replaces what someone else has put there since.
        linkSync(temporary, place);
      } catch (error) {
        if (errnoOf(error) === "EEXIST" || statIfAny(place)) throw madeMeanwhile(path);
        renameSync(temporary, place);
      }
    }),
  );
}

function mentions(mountinfo: string, path: string): boolean {
  const name = `/${basename(path)}`;
  // mountinfo escapes blanks and backslashes. Any other name that it holds can be found without parsing.
  if (!/[\s\\]/.test(name) && !mountinfo.includes(name)) return false;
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

/** Gives the programs that have the file open for writing a moment to finish. */
async function waitForWriters(fd: number): Promise<void> {
  const deadline = performance.now() + CHANGE_LIMITS.quietFileMs;
  while (hasWriter(fd) && performance.now() < deadline) await sleep(WRITER_POLL_MS);
}

/**
 * A program may have opened the old file in the instant before it lost its name. This waits for that program, and
 * carries over to the new file what it appended.
 */
async function carryOverLateLines({ path, file, content }: ExistingTarget): Promise<void> {
  await waitForWriters(file.fd);
  const late = readFrom(file.fd, content.length);
  const { O_WRONLY, O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
  if (late.length > 0) {
    await inFolderOf(path, async (place) => {
      const flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK;
      const handle = await open(onDisk(place), flags, Number(file.stats.mode) & 0o777);
      await handle.appendFile(late).finally(() => handle.close());
    });
  }
  if (!hasWriter(file.fd)) return;
  const message = `A program opened ${oneLine(path)} just as it was replaced, and still writes to the old file. Restart that program.`;
  throw new UserError("conflict", message);
}

/** Swaps in a new file that is like the old in all but content. False, with nothing changed, where that cannot be. */
async function replaceFile(target: ExistingTarget, writing: Overwriting): Promise<boolean> {
  const { path, file } = target;
  // Whatever holds on to this very inode would miss a replacement.
  if (!IS_LINUX || file.stats.nlink > 1n || hasWriter(file.fd) || (await isBindMounted(path))) return false;
  const swap = (place: string): Promise<boolean> =>
    viaTemporary(place, writing, 0o600, async (temporary, handle) => {
      if (writing.attributes && !applyAttributes(handle.fd, writing.attributes)) return false;
      if ((inodeFlags(handle.fd) ^ inodeFlags(file.fd)) & CHOSEN_FLAGS) return false;
      await handle.sync();
      if (hasWriter(file.fd)) return false;
      requireUnchanged(target, place);
      renameSync(temporary, onDisk(place));
      return true;
    });
  try {
    return await inFolderOf(path, swap);
  } catch (error) {
    if (["EACCES", "EPERM", "EROFS", "EBUSY", "EXDEV"].includes(errnoOf(error) ?? "")) return false;
    if (isDiskFull(error) && OVERWRITING_FILESYSTEMS.includes(statfsSync(file.pinnedPath).type)) return false;
    throw error;
  }
}

async function rewriteFile(target: ExistingTarget, { content, attributes }: Overwriting): Promise<void> {
  const { path, file } = target;
  // Nothing can make a program wait that has the file open already, so the file must have been quiet for a while.
  if (Date.now() - fstatSync(file.fd).mtimeMs < CHANGE_LIMITS.quietFileMs) await waitForWriters(file.fd);
  const handle = await open(file.pinnedPath, "r+").catch((error) => {
    if (errnoOf(error) !== "ETXTBSY") throw error;
    throw new UserError("conflict", `${oneLine(path)} is a running program. Stop it first.`);
  });
  try {
    requireUnchanged(target, path);
    await rewrite(handle, target, content);
    if (attributes) applyAttributes(handle.fd, attributes);
  } finally {
    await handle.close();
  }
}

/** Replaces the file or, where that would lose something, writes it in place once `beforeInPlace` has run. */
export async function overwriteFile(
  target: ExistingTarget,
  writing: Overwriting,
  beforeInPlace: () => Promise<void>,
): Promise<void> {
  if (await replaceFile(target, writing)) return carryOverLateLines(target);
  await beforeInPlace();
  await rewriteFile(target, writing);
}

export async function removeFile(target: ExistingTarget): Promise<void> {
  const wasOpen = hasWriter(target.file.fd);
  await inFolderOf(target.path, (place) => {
    requireUnchanged(target, place);
    unlinkSync(onDisk(place));
  });
  if (!wasOpen) await carryOverLateLines(target);
}
