/** Has the kernel note what arrives in folders. */
import { readFileSync } from "node:fs";
import { decodeRawName } from "../../core/file-names.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { onDisk } from "../entries.ts";
import { createInotify, IN } from "../inotify.ts";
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

const WATCHED = IN.closeWrite | IN.movedTo | IN.create | IN.onlyFolder | IN.dontFollow;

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
  const inotify = createInotify(libc);
  if (!inotify) return undefined;
  const share = shareOfWatches();
  const folders = new Map<number, string>();
  return {
    add(folder, isBeyondShare) {
      if (folders.size >= share && !isBeyondShare) return false;
      try {
        // A folder that was moved keeps its watch, and here gets its new name.
        folders.set(inotify.add(onDisk(folder), WATCHED), folder);
        return true;
      } catch {
        return false;
      }
    },
    arrivals() {
      const events = inotify.events();
      const arrived = events.flatMap(({ watch, mask, name }) => {
        const folder = folders.get(watch);
        if (mask & IN.ignored) folders.delete(watch);
        if (folder === undefined || !(mask & WATCHED)) return [];
        return { folder, name: decodeRawName(name), isFolder: (mask & IN.isFolder) !== 0 };
      });
      return events.some(({ mask }) => mask & IN.overflow) ? undefined : arrived;
    },
    close: inotify.close,
  };
}
