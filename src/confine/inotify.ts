/** inotify(7), read on demand. `fs.watch` cannot report opens, and would wake the server for every write to a log. */
import { close, readSync } from "node:fs";
import { errnoOf } from "../core/errors.ts";
import { KIB } from "../core/units.ts";
import type { Libc } from "./kernel/libc.ts";
import { O_CLOEXEC } from "./kernel/syscalls.ts";

export const IN = {
  closeWrite: 0x8,
  open: 0x20,
  movedTo: 0x80,
  create: 0x100,
  overflow: 0x4000,
  ignored: 0x8000,
  onlyFolder: 0x1000000,
  dontFollow: 0x2000000,
  isFolder: 0x40000000,
} as const;

export interface InotifyEvent {
  readonly watch: number;
  readonly mask: number;
  /** The raw name within a watched folder. */
  readonly name: string;
}

export interface Inotify {
  /** The number of the watch, which is the same for one file under any name. Throws the system's error. */
  add(path: string | Buffer, mask: number): number;
  /** Takes the events that are waiting. */
  events(): InotifyEvent[];
  close(): void;
}

const NONBLOCK = 0o4000;
const EVENT = { maskAt: 4, nameLengthAt: 12, bytes: 16 };

/** Nothing on other systems, or if the account has used up its instances. */
export function createInotify(libc: Libc | undefined): Inotify | undefined {
  const fd = libc?.syscall("inotify_init1", NONBLOCK | O_CLOEXEC) ?? -1;
  if (!libc || fd < 0) return undefined;
  const buffer = Buffer.allocUnsafe(64 * KIB);

  function read(): number {
    try {
      return readSync(fd, buffer);
    } catch (error) {
      if (errnoOf(error) === "EAGAIN") return 0;
      throw error;
    }
  }

  function events(): InotifyEvent[] {
    const taken: InotifyEvent[] = [];
    // A read that leaves room in the buffer has emptied the queue. Reading on could last as long as the host is busy.
    for (let length = buffer.length; length > buffer.length / 2; ) {
      length = read();
      for (let at = 0, end = 0; at < length; at = end) {
        end = at + EVENT.bytes + buffer.readUInt32LE(at + EVENT.nameLengthAt);
        const [name = ""] = buffer.toString("latin1", at + EVENT.bytes, end).split("\0", 1);
        taken.push({ watch: buffer.readInt32LE(at), mask: buffer.readUInt32LE(at + EVENT.maskAt), name });
      }
    }
    return taken;
  }

  return {
    add(path, mask) {
      const terminated = Buffer.concat([Buffer.from(path), Buffer.of(0)]);
      return libc.must("inotify", libc.syscall("inotify_add_watch", fd, terminated, mask));
    },
    events,
    // In the background, since the kernel takes milliseconds over it.
    close: () => close(fd, () => undefined),
  };
}
