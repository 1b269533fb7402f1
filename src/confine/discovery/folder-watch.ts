/** Has the kernel note what arrives in folders. */
import { closeSync, readFileSync } from "node:fs";
import { errnoOf, unlessFailing } from "../../core/errors.ts";
import { decodeRawName } from "../../core/file-names.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { onDisk } from "../entries.ts";
import { createInotify, IN } from "../inotify.ts";
import type { Libc } from "../kernel/libc.ts";
import { O_CLOEXEC } from "../kernel/syscalls.ts";

/** An entry that was made, moved in or rewritten. */
export interface Arrival {
  readonly folder: string;
  readonly name: string;
  readonly isFolder: boolean;
}

export interface FolderWatch {
  /** False if the folder is not watched, as when hostlamp has used its share of the account's watches. */
  add(folder: string, isLarge: boolean): boolean;
  /** What has arrived since the last call. Nothing if some was missed, so that all must be listed again. */
  arrivals(): Arrival[] | undefined;
  close(): void;
}

const WATCHED = IN.closeWrite | IN.movedTo | IN.create | IN.onlyFolder | IN.dontFollow;

const [AF_UNIX, SOCK_DGRAM] = [1, 2];
/** Fewer watches than this are not worth one of the account's inotify instances. */
const USEFUL_WATCHES = 16;
/** The part of the share that is kept for large folders. */
const RESERVED = 1 / 16;

const supplyOfWatches = (): number =>
  Number(unlessFailing(() => readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8")) ?? 0);

/**
 * All of an account's programs draw on one supply of watches. Each hostlamp process takes the first free place in a
 * row whose shares halve, so any number of them hold less than twice the first share. A place is held as the abstract
 * name of a socket, which the kernel frees however the process ends.
 */
function claimShare(libc: Libc, supply: number): { watches: number; release(): void } | undefined {
  const socket = libc.syscall("socket", AF_UNIX, SOCK_DGRAM | O_CLOEXEC, 0);
  if (socket < 0) return undefined;
  let watches = Math.min(supply / FILE_LIMITS.watchSharers, FILE_LIMITS.watchedFolders);
  for (let place = 0; watches >= USEFUL_WATCHES; place++, watches /= 2) {
    // struct sockaddr_un: the family, then a name that begins with NUL.
    const address = Buffer.from(`..\0hostlamp-watches-${process.geteuid?.()}-${place}`);
    address.writeUInt16LE(AF_UNIX);
    if (libc.syscall("bind", socket, address, address.length) === 0)
      return { watches, release: () => closeSync(socket) };
  }
  closeSync(socket);
  return undefined;
}

/** Nothing where there is no inotify, or no share of it is left. */
export function createFolderWatch(libc: Libc | undefined): FolderWatch | undefined {
  const share = libc && claimShare(libc, supplyOfWatches());
  const inotify = share && createInotify(libc);
  if (!share || !inotify) return void share?.release();
  const folders = new Map<number, string>();
  let isClosed = false;

  const close = (): void => {
    if (isClosed) return;
    isClosed = true;
    inotify.close();
    share.release();
  };

  return {
    add(folder, isLarge) {
      if (isClosed || folders.size + 1 > share.watches * (isLarge ? 1 : 1 - RESERVED)) return false;
      try {
        // A folder that was moved keeps its watch, and here gets its new name.
        folders.set(inotify.add(onDisk(folder), WATCHED), folder);
        return true;
      } catch (error) {
        // The account has run out, and its other programs need the watches more.
        if (errnoOf(error) === "ENOSPC") close();
        return false;
      }
    },
    arrivals() {
      if (isClosed) {
        const wasWatching = folders.size > 0;
        folders.clear();
        return wasWatching ? undefined : [];
      }
      const events = inotify.events();
      const arrived = events.flatMap(({ watch, mask, name }) => {
        const folder = folders.get(watch);
        if (mask & IN.ignored) folders.delete(watch);
        if (folder === undefined || !(mask & WATCHED)) return [];
        return { folder, name: decodeRawName(name), isFolder: (mask & IN.isFolder) !== 0 };
      });
      return events.some(({ mask }) => mask & IN.overflow) ? undefined : arrived;
    },
    close,
  };
}
