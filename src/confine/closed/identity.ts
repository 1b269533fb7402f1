import { constants } from "node:fs";
import type { FileIdentity } from "../boundary.ts";
import { entryAt } from "../real-location.ts";

// File times come from a clock that lags by up to one tick.
const CLOCK_TICK_MS = 20;

/** For a file that is not held open: its inode number may be reused, and its device renumbered at boot. */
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

/** Linking sets a file's change time, so a list of closed files made at `timeMs` is good for any file but such a one. */
export function mayBeLinkedSince({ nlink = 1n, ctimeMs, mode = 0n }: FileIdentity, timeMs: number): boolean {
  const isFolder = (Number(mode) & constants.S_IFMT) === constants.S_IFDIR;
  return !isFolder && nlink > 1n && (ctimeMs === undefined || ctimeMs >= timeMs - CLOCK_TICK_MS);
}
