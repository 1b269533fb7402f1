import {
  type BigIntStats,
  constants,
  type Dirent,
  lstatSync,
  opendirSync,
  readdirSync,
  readlinkSync,
  type Stats,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { nameBytes } from "../core/file-names.ts";
import { followLinks } from "../core/paths.ts";
import { KIB } from "../core/units.ts";

export interface Located {
  readonly path: string;
  readonly stats: BigIntStats;
}

export const LARGE_FOLDER_BYTES = 256 * KIB;

/** Reading a folder in one go is much faster, but a large one would hold up the server. */
export function* entriesOf(
  folder: string | Buffer,
  { size }: Stats,
  encoding: BufferEncoding,
): Generator<Dirent> {
  if (size <= LARGE_FOLDER_BYTES) return yield* readdirSync(folder, { encoding, withFileTypes: true });
  const dir = opendirSync(folder, { encoding, bufferSize: 1024 });
  try {
    for (let entry = dir.readSync(); entry; entry = dir.readSync()) yield entry;
  } finally {
    dir.closeSync();
  }
}

/** Up to `max` names in a folder, however many it has. Nothing if it cannot be read. */
export function someNames(folder: string, max: number): string[] | undefined {
  const names: string[] = [];
  try {
    const dir = opendirSync(folder, { bufferSize: 256 });
    try {
      for (let entry = dir.readSync(); entry && names.length < max; entry = dir.readSync())
        names.push(entry.name);
    } finally {
      dir.closeSync();
    }
    return names;
  } catch {
    return undefined;
  }
}

/** Up to `max` of the files and folders below a folder, nearest first. Links are not followed. */
export function someMembers(folder: string, max: number, isOffLimits: (path: string) => boolean): Located[] {
  const members: Located[] = [];
  const folders = [folder];
  for (const parent of folders) {
    if (members.length >= max) break;
    for (const name of someNames(parent, max - members.length) ?? []) {
      const path = join(parent, name);
      const stats = isOffLimits(path) ? undefined : entryAt(path);
      if (stats?.isDirectory()) folders.push(path);
      if (stats?.isDirectory() || stats?.isFile()) members.push({ path, stats });
    }
  }
  return members;
}

/** The entry itself, not what it links to. Nothing if it is absent or out of this account's reach. */
export function entryAt(path: string | Buffer): BigIntStats | undefined {
  try {
    return lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A name that is not UTF-8 is known by its escaped form, unless a file really has that name. */
export function onDisk(path: string): string | Buffer {
  return path.includes("\\") && !entryAt(path) && entryAt(nameBytes(path)) ? nameBytes(path) : path;
}

/** Like `entryAt`, for what the entry leads to. */
export function targetAt(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** What a link says. Nothing if it cannot be read, as with the links of another user's process. */
export function linkBytes(path: string | Buffer): Buffer | undefined {
  try {
    return readlinkSync(path, "buffer");
  } catch {
    return undefined;
  }
}

/**
 * Where an absolute path leads, or would lead if it existed: unlike `realpath`, it follows dangling links.
 * Nothing at or below a path for which `isOffLimits` holds is touched.
 */
export function realLocation(path: string, isOffLimits?: (path: string) => boolean): string {
  return followLinks(path, (step) =>
    !isOffLimits?.(step) && entryAt(step)?.isSymbolicLink() ? linkBytes(step)?.toString() : undefined,
  );
}

/** What names a file whatever its path, as a bigint `stat` gives it. Inode numbers can exceed 2^53. */
export interface FileIdentity {
  readonly dev: bigint;
  readonly ino: bigint;
  /** Tells a file from a later one that was given the same inode number. */
  readonly birthtimeNs?: bigint;
  readonly nlink?: bigint;
  readonly mode?: bigint;
  readonly ctimeMs?: bigint;
}

export function isSameInode(a: FileIdentity | undefined, b: FileIdentity | undefined): boolean {
  return a !== undefined && a.ino === b?.ino && a.dev === b.dev;
}

// File times come from a clock that lags by up to one tick.
export const CLOCK_TICK_MS = 20;

/** Compares files that are not held open, whose inode number may have been reused or device renumbered at boot. */
export function isSameFile(known: FileIdentity, other: FileIdentity | undefined): boolean {
  if (known.ino !== other?.ino) return false;
  return known.birthtimeNs && other.birthtimeNs && areBirthTimesReal()
    ? known.birthtimeNs === other.birthtimeNs
    : known.dev === other.dev;
}

/** Where statx(2) is denied, Node passes off the change time as the birth time, even for /proc, which has none. */
function areBirthTimesReal(): boolean {
  return !entryAt("/proc/self")?.birthtimeNs;
}

/** Whether the file may have gained a hard link since `timeMs`. Linking sets a file's change time. */
export function mayBeLinkedSince({ nlink = 1n, ctimeMs, mode = 0n }: FileIdentity, timeMs: number): boolean {
  const isFolder = (Number(mode) & constants.S_IFMT) === constants.S_IFDIR;
  return !isFolder && nlink > 1n && (ctimeMs === undefined || ctimeMs >= timeMs - CLOCK_TICK_MS);
}
