import {
  type BigIntStats,
  closeSync,
  constants,
  fstatSync,
  openSync,
  readlinkSync,
  realpathSync,
  statSync,
} from "node:fs";
import { decodeRawName } from "../core/file-names.ts";
import { isSameInode } from "./entries.ts";
import { O_PATH } from "./kernel/syscalls.ts";

/** A file that is held but not open for reading: taking it wakes no device and waits for no FIFO. */
export interface Handle {
  readonly realPath: string;
  readonly stats: BigIntStats;
  /** Reaches this very file while it is held. */
  readonly heldPath: string;
  /** Opens this very file for reading. The caller closes the descriptor. */
  open(): { readonly fd: number; readonly pinnedPath: string };
  /** What has become of the file since: where it is, if the system can tell, and its links. */
  follow(): { readonly realPath: string; readonly stats: BigIntStats };
  close(): void;
}

const READ_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
const MACOS_O_NOFOLLOW_ANY = 0x20000000;
const DELETED = " (deleted)";

function takeOnLinux(path: string | Buffer): Handle {
  const held = openSync(path, O_PATH);
  const link = `/proc/self/fd/${held}`;
  const follow: Handle["follow"] = () => {
    const stats = fstatSync(held, { bigint: true });
    const name = decodeRawName(readlinkSync(link, "latin1"));
    // A secret that was just replaced must still be known by its name.
    const isUnlinked =
      name.endsWith(DELETED) && statSync(name, { bigint: true, throwIfNoEntry: false })?.ino !== stats.ino;
    return { realPath: isUnlinked ? name.slice(0, -DELETED.length) : name, stats };
  };
  const open: Handle["open"] = () => {
    const fd = openSync(link, READ_FLAGS);
    return { fd, pinnedPath: `/proc/self/fd/${fd}` };
  };
  try {
    return { ...follow(), heldPath: link, follow, open, close: () => closeSync(held) };
  } catch (error) {
    closeSync(held);
    throw error;
  }
}

/** macOS has no O_PATH and no /proc, but since version 11 it can refuse a link in any part of a path. */
function takeOnMacos(path: string | Buffer): Handle {
  const realPath = realpathSync.native(path);
  const stats = statSync(realPath, { bigint: true });
  const open: Handle["open"] = () => {
    const fd = openSync(realPath, READ_FLAGS | MACOS_O_NOFOLLOW_ANY);
    if (isSameInode(stats, fstatSync(fd, { bigint: true }))) return { fd, pinnedPath: realPath };
    closeSync(fd);
    throw Object.assign(new Error(`${realPath} was replaced`), { code: "ENOENT" });
  };
  const held = stats.isFile() || stats.isDirectory() ? open().fd : undefined;
  return {
    realPath,
    stats,
    heldPath: realPath,
    open,
    follow: () => ({ realPath, stats: held === undefined ? stats : fstatSync(held, { bigint: true }) }),
    close: () => (held === undefined ? undefined : closeSync(held)),
  };
}

/** Takes hold of what a path leads to, so that it can be judged with no race between the check and the use. */
export function takeHandle(path: string | Buffer): Handle {
  return process.platform === "darwin" ? takeOnMacos(path) : takeOnLinux(path);
}
