import { constants } from "node:fs";
import { AT_FDCWD } from "../kernel/fcntl.ts";
import type { Libc } from "../kernel/libc.ts";

/** A launcher tries what it has just forbidden, and runs nothing if that works. */
export function expectRefusal(what: string, result: number): void {
  if (result !== -1) throw new Error(`the kernel still allowed ${what}`);
}

export function expectClosed(libc: Libc, path: string, flags: number = constants.O_RDONLY): void {
  const name = Buffer.from(`${path}\0`);
  // Every folder can be opened for listing, which tells nothing.
  if (libc.syscall("faccessat", AT_FDCWD, Buffer.from(`${path}/\0`), constants.F_OK) === 0) return;
  expectRefusal(`opening ${path}`, libc.syscall("openat", AT_FDCWD, name, flags));
}
