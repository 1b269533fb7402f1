import { close, readSync } from "node:fs";
import { errnoOf } from "../../core/errors.ts";
import { KIB } from "../../core/units.ts";
import type { Libc } from "../kernel/libc.ts";

/** Notices when watched files are opened. */
export interface Alarm {
  hasRung(): boolean;
  close(): void;
}

// From inotify(7).
const NONBLOCK_AND_CLOEXEC = 0o4000 | 0o2000000;
const [IN_OPEN, IN_ISDIR] = [0x20, 0x40000000];
const EVENT = { maskAt: 4, nameLengthAt: 12, bytes: 16 };

/** Where nothing can be watched, the worst must be assumed. */
const RINGING: Alarm = { hasRung: () => true, close: () => undefined };

function watch(libc: Libc, fd: number, path: string): void {
  try {
    libc.must("inotify", libc.syscall("inotify_add_watch", fd, Buffer.from(`${path}\0`), IN_OPEN));
  } catch (error) {
    // What this account may not watch, it may not read either.
    if (errnoOf(error) !== "EACCES") throw error;
  }
}

/** Takes every waiting event, and tells whether any was more than a folder being listed. */
function wasFileOpened(fd: number, events: Buffer): boolean {
  try {
    for (;;) {
      const length = readSync(fd, events);
      for (let at = 0; at < length; at += EVENT.bytes + events.readUInt32LE(at + EVENT.nameLengthAt)) {
        if (!(events.readUInt32LE(at + EVENT.maskAt) & IN_ISDIR)) return true;
      }
    }
  } catch (error) {
    return errnoOf(error) !== "EAGAIN";
  }
}

/** Rings once any process opens one of these files, or a file in one of these folders. */
export function setAlarm(libc: Libc | undefined, paths: readonly string[]): Alarm {
  const fd = libc?.syscall("inotify_init1", NONBLOCK_AND_CLOEXEC) ?? -1;
  if (!libc || fd < 0) return RINGING;
  const events = Buffer.allocUnsafe(4 * KIB);
  let hasRung = false;
  try {
    for (const path of paths) watch(libc, fd, path);
  } catch {
    hasRung = true;
  }
  return {
    hasRung: () => (hasRung ||= wasFileOpened(fd, events)),
    // In the background, since the kernel takes milliseconds over it.
    close: () => close(fd, () => undefined),
  };
}
