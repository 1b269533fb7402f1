import { constants } from "node:fs";
import { type CallName, callNumber, O_CLOEXEC } from "../../confine/kernel/syscalls.ts";
import { loadFfi, SYSCALL_PROTOTYPE } from "../../core/ffi.ts";
import { BLOCK_BYTES, KIB } from "../../core/units.ts";

/**
 * node:fs has no calls relative to an open folder. These are several times cheaper than a path for each
 * file, and no link that is swapped in during the walk can lead them out of the measured folder.
 */
export interface Syscalls {
  /** Where `list` puts its entries, and where `stat` takes names from. See getdents64(2). */
  readonly entries: Buffer;
  /** Gives a descriptor, or -1. */
  openFolder(parentFd: number, name: string): number;
  close(fd: number): void;
  /** The bytes read into `entries`: 0 at the end, -1 on failure. */
  list(fd: number): number;
  /** Fills `status` for the name at this offset in `entries`. */
  stat(fd: number, nameOffset: number): boolean;
  readonly status: Status;
  /** Whether the last call failed because what it named has gone. */
  wasMissing(): boolean;
}

export interface Status {
  isFolder(): boolean;
  isLinked(): boolean;
  bytes(): number;
  device(): number;
  /** Equal for all names of one file on `homeDevice`'s filesystem. */
  key(homeDevice: number): number | string;
}

const PATH_MAX = 4096;
/** AT_SYMLINK_NOFOLLOW, AT_NO_AUTOMOUNT and AT_STATX_DONT_SYNC. */
const STAT_FLAGS = 0x100 | 0x800 | 0x4000;
/** STATX_TYPE, STATX_NLINK, STATX_INO and STATX_BLOCKS. */
const STAT_MASK = 0x1 | 0x4 | 0x100 | 0x400;

/** `struct statx`, which is laid out alike on every architecture, in 32-bit words. */
function statusIn(words: Uint32Array): Status {
  const word = (byteOffset: number): number => words[byteOffset / 4] as number;
  const device = (): number => word(136) * 2 ** 20 + word(140);
  return {
    isFolder: () => (word(28) & constants.S_IFMT) === constants.S_IFDIR,
    isLinked: () => word(16) > 1,
    bytes: () => (word(48) + word(52) * 2 ** 32) * BLOCK_BYTES,
    device,
    key: (homeDevice) =>
      word(36) === 0 && device() === homeDevice ? word(32) : `${device()}:${word(36)}:${word(32)}`,
  };
}

/** riscv64 and loong64 number their calls as arm64 does. */
const numberOf = (name: CallName): number => callNumber(name, process.arch === "x64" ? "x64" : "arm64") ?? -1;

export function loadSyscalls(): Syscalls {
  const { bind, addressOf, lastError } = loadFfi();
  const syscall = bind(SYSCALL_PROTOTYPE);
  const [openat, close, getdents64, statx] = [
    numberOf("openat"),
    numberOf("close"),
    numberOf("getdents64"),
    numberOf("statx"),
  ];
  const entries = Buffer.allocUnsafeSlow(64 * KIB);
  const words = new Uint32Array(new ArrayBuffer(256));
  const name = Buffer.allocUnsafeSlow(PATH_MAX);
  const nameAddress = Number(addressOf(name));
  const entriesAddress = Number(addressOf(entries));
  const wordsAddress = Number(addressOf(words));
  const openFlags = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW | O_CLOEXEC;
  return {
    entries,
    status: statusIn(words),
    openFolder(parentFd, text) {
      name[name.write(text, 0, PATH_MAX - 1, "latin1")] = 0;
      return syscall(openat, parentFd, nameAddress, openFlags, 0, 0);
    },
    close: (fd) => void syscall(close, fd, 0, 0, 0, 0),
    list: (fd) => syscall(getdents64, fd, entriesAddress, entries.length, 0, 0),
    stat: (fd, nameOffset) =>
      syscall(statx, fd, entriesAddress + nameOffset, STAT_FLAGS, STAT_MASK, wordsAddress) === 0,
    wasMissing: () => lastError() === "ENOENT",
  };
}
