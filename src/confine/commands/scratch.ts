/** The one folder that a read-only command may write to. */
import {
  chmodSync,
  type Dir,
  lstatSync,
  mkdtempSync,
  opendirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmdirSync,
  statfsSync,
  statSync,
} from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "../../core/collections.ts";
import { errnoOf, unlessFailing } from "../../core/errors.ts";
import { COMMAND_LIMITS } from "../../core/limits/commands.ts";
import type { Environment } from "../../core/programs.ts";
import { BLOCK_BYTES, MIB } from "../../core/units.ts";

/** With less free than this, the next place is tried. */
const USEFUL_BYTES = 16 * MIB;
const TMPFS_MAGIC = 0x01021994;

/** What is free on a folder's filesystem. Nothing, if the folder is gone. */
export function roomAt(folder: string): { bytes: number; files: number; isInMemory: boolean } {
  try {
    const { bavail, bsize, files, ffree, type } = statfsSync(folder);
    // btrfs and others have no fixed number of inodes, and report none.
    return { bytes: bavail * bsize, files: files > 0 ? ffree : Infinity, isInMemory: type === TMPFS_MAGIC };
  } catch {
    return { bytes: 0, files: 0, isInMemory: false };
  }
}

export const hasRoom = (folder: string): boolean => roomAt(folder).bytes >= USEFUL_BYTES;

/** A private folder in the first place that has room. With every disk full, a command runs without one. */
export function makeScratch(env: Environment): string | undefined {
  for (const place of [env.TMPDIR || "/tmp", "/dev/shm", "/var/tmp"]) {
    try {
      if (hasRoom(place)) return mkdtempSync(join(realpathSync.native(place), "hostlamp-scratch-"));
    } catch {
      // Read-only or out of inodes.
    }
  }
  return undefined;
}

/** The space of each file that these processes have deleted from the folder but hold open, as `tac` and `sort` do. */
function unlinkedFiles(top: string, pids: readonly number[]): number[] {
  const sizes = new Map<bigint, number>();
  const note = (link: string): void => {
    if (!readlinkSync(link).startsWith(`${top}/`)) return;
    const { ino, nlink, blocks } = statSync(link, { bigint: true });
    if (nlink === 0n) sizes.set(ino, Number(blocks) * BLOCK_BYTES);
  };
  // A process or its descriptor may have gone since it was listed.
  for (const pid of pids) {
    unlessFailing(() => {
      for (const fd of readdirSync(`/proc/${pid}/fd`)) unlessFailing(() => note(`/proc/${pid}/fd/${fd}`));
    });
  }
  return [...sizes.values()];
}

/** Stops counting just past the limit on files. A folder that cannot be measured counts as past it. */
export function measureScratch(top: string, pids: readonly number[]): { bytes: number; files: number } {
  const unlinked = unlinkedFiles(top, pids);
  const usage = { bytes: sum(unlinked, (size) => size), files: unlinked.length };
  const folders = [top];
  const isCounting = (): boolean => usage.files <= COMMAND_LIMITS.sandboxScratchFiles;
  for (const folder of folders) {
    let entries: Dir | undefined;
    try {
      entries = opendirSync(folder);
      for (let entry = entries.readSync(); entry && isCounting(); entry = entries.readSync()) {
        const path = join(folder, entry.name);
        usage.files++;
        usage.bytes += (lstatSync(path, { throwIfNoEntry: false })?.blocks ?? 0) * BLOCK_BYTES;
        if (entry.isDirectory()) folders.push(path);
      }
    } catch (error) {
      if (errnoOf(error) !== "ENOENT") usage.files = Number.POSITIVE_INFINITY;
    } finally {
      entries?.closeSync();
    }
  }
  return usage;
}

/** A command can make a folder that its owner may not enter. */
async function unlock(folder: string): Promise<void> {
  if (!lstatSync(folder).isDirectory()) return;
  chmodSync(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
  }
}

export async function removeScratch(path: string): Promise<void> {
  try {
    rmdirSync(path);
  } catch {
    // What cannot be removed is left to the system's cleaning of temporary files.
    await unlock(path).catch(() => undefined);
    await rm(path, { recursive: true, force: true }).catch(() => undefined);
  }
}
