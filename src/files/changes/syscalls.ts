import { lstatSync, renameSync } from "node:fs";
import { constants } from "node:os";
import { AT_FDCWD, callNumber, O_CLOEXEC } from "../../confine/kernel/syscalls.ts";
import { errnoOf } from "../../core/errors.ts";
import { loadFfi, type Word } from "../../core/ffi.ts";

// What Node lacks of Linux's file calls. The flags are the same on x64 and arm64.
const FS_IOC_GETFLAGS = 0x80086601;
const F_SETSIG = 10;
const F_SETLEASE = 1024;
const F_RDLCK = 0;
const F_WRLCK = 1;
const F_UNLCK = 2;
const RENAME_NOREPLACE = 1;
/** The kernel's bound on a list of names, and on one value: xattr(7). */
const XATTR_BYTES = 65_536;

export const IS_LINUX = process.platform === "linux";

const { bind, must } = loadFfi();

function call(prototype: string, ...args: Word[]): number {
  return must(prototype, bind(prototype)(...args));
}

const cString = (name: string): Buffer => Buffer.from(`${name}\0`, "latin1");

/** Names as Latin-1, values as base64. ACLs, SELinux labels and capabilities are all among these. */
export function readXattrs(fd: number): Record<string, string> {
  const buffer = Buffer.allocUnsafe(XATTR_BYTES);
  let listed = 0;
  try {
    if (IS_LINUX) listed = call("long flistxattr(int, void *, size_t)", fd, buffer, buffer.length);
  } catch (error) {
    if (errnoOf(error) !== "ENOTSUP") throw error;
  }
  const names = buffer.toString("latin1", 0, listed).split("\0").slice(0, -1);
  const value = (name: string): string => {
    const size = call(
      "long fgetxattr(int, void *, void *, size_t)",
      fd,
      cString(name),
      buffer,
      buffer.length,
    );
    return buffer.toString("base64", 0, size);
  };
  return Object.fromEntries(names.map((name) => [name, value(name)]));
}

export function setXattr(fd: number, name: string, base64: string): void {
  const value = Buffer.from(base64, "base64");
  call("int fsetxattr(int, void *, void *, size_t, int)", fd, cString(name), value, value.length, 0);
}

export function removeXattr(fd: number, name: string): void {
  call("int fremovexattr(int, void *)", fd, cString(name));
}

/** What lsattr shows: ioctl_iflags(2). None on a filesystem that has no such flags. */
export function inodeFlags(fd: number): number {
  const flags = Buffer.alloc(8);
  try {
    if (IS_LINUX) call("int ioctl(int, unsigned long, void *)", fd, FS_IOC_GETFLAGS, flags);
  } catch {
    return 0;
  }
  return flags.readUInt32LE();
}

/** Takes a lease, and gives the error's code if the kernel refuses it: fcntl(2). */
function lease(fd: number, kind: number): string | undefined {
  const fcntl = (command: number, value: number): number =>
    call("int fcntl(int, int, long)", fd, command, value);
  try {
    // A broken lease is announced by a signal, and the default one would end this process.
    fcntl(F_SETSIG, constants.signals.SIGURG);
    fcntl(F_SETLEASE, kind);
    return undefined;
  } catch (error) {
    return errnoOf(error) ?? "EINVAL";
  }
}

/** Whether any process has the file open for writing, which is when the kernel refuses a read lease. */
export function hasWriter(readOnlyFd: number): boolean {
  if (!IS_LINUX) return false;
  const refused = lease(readOnlyFd, F_RDLCK);
  if (!refused) lease(readOnlyFd, F_UNLCK);
  return refused === "EAGAIN";
}

/**
 * Runs `action` while every other process that opens the file is made to wait, where the kernel grants that.
 * It does only if the file is not open elsewhere, so our own `otherFd` first becomes a duplicate of `fd`.
 */
export function withoutOpeners(fd: number, otherFd: number, action: () => void): void {
  if (IS_LINUX) call("int dup3(int, int, int)", fd, otherFd, O_CLOEXEC);
  const isHeld = IS_LINUX && !lease(fd, F_WRLCK);
  try {
    action();
  } finally {
    if (isHeld) lease(fd, F_UNLCK);
  }
}

/** A rename that fails with EEXIST where a plain one would replace what is there. */
export function renameIfFree(from: string | Buffer, to: string): void {
  const ended = (path: string | Buffer): Buffer => Buffer.concat([Buffer.from(path), Buffer.alloc(1)]);
  // By number, since musl has no wrapper for it.
  const renameat2 = IS_LINUX && callNumber("renameat2");
  try {
    if (renameat2) {
      const prototype = "long syscall(long, long, void *, long, void *, long)";
      call(prototype, renameat2, AT_FDCWD, ended(from), AT_FDCWD, ended(to), RENAME_NOREPLACE);
      return;
    }
  } catch (error) {
    // NFS and some FUSE filesystems do not know the flag.
    if (errnoOf(error) !== "EINVAL" && errnoOf(error) !== "ENOSYS") throw error;
  }
  if (lstatSync(to, { throwIfNoEntry: false }))
    throw Object.assign(new Error(`${to} exists`), { code: "EEXIST" });
  renameSync(from, to);
}
