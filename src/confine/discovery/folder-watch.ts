/** Has the kernel note new files in folders. Unlike `fs.watch`, it is read on demand, and is deaf to writes in progress. */
import { close, readFileSync, readSync } from "node:fs";
import { errnoOf } from "../../core/errors.ts";
import { decodeRawName } from "../../core/file-names.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { KIB } from "../../core/units.ts";
import { onDisk } from "../entries.ts";
import { O_CLOEXEC } from "../kernel/fcntl.ts";
import type { Libc } from "../kernel/libc.ts";

/** An entry that was made, moved in or rewritten. */
export interface Arrival {
  readonly folder: string;
  readonly name: string;
  readonly isFolder: boolean;
}

export interface FolderWatch {
  /** False if the folder is not watched, as when hostlamp has used its share of the account's watches. */
  add(folder: string, isBeyondShare: boolean): boolean;
  /** What has arrived since the last call. Nothing if so much did that the kernel dropped some of it. */
  arrivals(): Arrival[] | undefined;
  close(): void;
}

// From inotify(7).
const IN = {
  closeWrite: 0x8,
  movedTo: 0x80,
  create: 0x100,
  nonblock: 0x800,
  overflow: 0x4000,
  ignored: 0x8000,
  onlyFolder: 0x1000000,
  dontFollow: 0x2000000,
  isFolder: 0x40000000,
};
const WATCHED = IN.closeWrite | IN.movedTo | IN.create | IN.onlyFolder | IN.dontFollow;
const EVENT = { maskAt: 4, nameLengthAt: 12, bytes: 16 };

/** All of an account's programs draw on one supply of watches. */
function shareOfWatches(): number {
  try {
    const supply = Number(readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8"));
    return Math.min(supply / FILE_LIMITS.watchSharers, FILE_LIMITS.watchedFolders);
  } catch {
    return 0;
  }
}

/** Nothing where there is no inotify. */
export function createFolderWatch(libc: Libc | undefined): FolderWatch | undefined {
  const fd = libc?.syscall("inotify_init1", IN.nonblock | O_CLOEXEC) ?? -1;
  if (!libc || fd < 0) return undefined;
  const share = shareOfWatches();
  const folders = new Map<number, string>();
  const events = Buffer.allocUnsafe(64 * KIB);

  function readEvents(): number {
    try {
      return readSync(fd, events);
    } catch (error) {
      if (errnoOf(error) === "EAGAIN") return 0;
      throw error;
    }
  }

  function arrivals(): Arrival[] | undefined {
    const arrived: Arrival[] = [];
    let isWhole = true;
    // A read that leaves room in the buffer has emptied the queue. Reading on could last as long as the host is busy.
    for (let length = events.length; length > events.length / 2; ) {
      length = readEvents();
      for (let at = 0; at < length; at += EVENT.bytes + events.readUInt32LE(at + EVENT.nameLengthAt)) {
        const [watch, mask] = [events.readInt32LE(at), events.readUInt32LE(at + EVENT.maskAt)];
        const folder = folders.get(watch);
        if (mask & IN.overflow) isWhole = false;
        if (mask & IN.ignored) folders.delete(watch);
        if (folder === undefined || !(mask & WATCHED)) continue;
        const raw = events.toString("latin1", at + EVENT.bytes, events.indexOf(0, at + EVENT.bytes));
        arrived.push({ folder, name: decodeRawName(raw), isFolder: (mask & IN.isFolder) !== 0 });
      }
    }
    return isWhole ? arrived : undefined;
  }

  return {
    add(folder, isBeyondShare) {
      if (folders.size >= share && !isBeyondShare) return false;
      const path = Buffer.concat([Buffer.from(onDisk(folder)), Buffer.of(0)]);
      const watch = libc.syscall("inotify_add_watch", fd, path, WATCHED);
      // A folder that was moved keeps its watch, and here gets its new name.
      if (watch >= 0) folders.set(watch, folder);
      return watch >= 0;
    },
    arrivals,
    // In the background, since the kernel takes milliseconds over it.
    close: () => close(fd, () => undefined),
  };
}
