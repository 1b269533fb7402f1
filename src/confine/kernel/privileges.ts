import { constants, readdirSync } from "node:fs";
import type { Libc } from "./libc.ts";
import { AT_FDCWD } from "./syscalls.ts";

export const CAPABILITY = { dacReadSearch: 2, sysAdmin: 21, perfmon: 38 } as const;

/**
 * With the first two, a file can be opened by its handle or through a detached mount, and so by no path. With the
 * third, newer kernels show other processes' environments and mappings in spite of Landlock.
 */
export function evadesConfinement(capability: number): boolean {
  const { dacReadSearch, sysAdmin, perfmon } = CAPABILITY;
  return capability === dacReadSearch || capability === sysAdmin || capability === perfmon;
}

const PRCTL = { setSeccomp: 22, dropBound: 24, noNewPrivileges: 38 } as const;
const SECCOMP_MODE_FILTER = 2;
const CAPABILITY_VERSION_3 = 0x20080522;

/** Takes capabilities from this thread and from all that it starts. Ambient ones go with them. */
export function dropCapabilities(libc: Libc, isDropped: (capability: number) => boolean): void {
  const header = new Uint32Array([CAPABILITY_VERSION_3, 0]);
  // Effective, permitted and inheritable: the low words of all three, then the high words.
  const sets = new Uint32Array(6);
  libc.must("capget", libc.syscall("capget", header, sets));
  const masks = [0, 0];
  let isBounded = true;
  for (let capability = 0; capability < 64; capability++) {
    if (!isDropped(capability)) continue;
    masks[capability >> 5] = (masks[capability >> 5] ?? 0) | (1 << (capability & 31));
    isBounded &&= libc.syscall("prctl", PRCTL.dropBound, capability) === 0;
  }
  const kept = sets.map((word, index) => word & ~(masks[index < 3 ? 0 : 1] ?? 0));
  libc.must("capset", libc.syscall("capset", header, kept));
  // Root regains at exec whatever its bounding set still holds.
  if (!isBounded) forbidNewPrivileges(libc);
}

export function forbidNewPrivileges(libc: Libc): void {
  libc.must("no_new_privs", libc.syscall("prctl", PRCTL.noNewPrivileges, 1));
}

export function installFilter(libc: Libc, filter: Uint32Array): void {
  const program = new BigUint64Array([BigInt(filter.length / 2), libc.addressOf(filter)]);
  libc.must("seccomp", libc.syscall("prctl", PRCTL.setSeccomp, SECCOMP_MODE_FILTER, program));
}

export const RESOURCE = { fileBytes: 1, dataBytes: 2, coreBytes: 4, nice: 13 } as const;

/** Lowers a limit for good. One that is lower already stays. */
export function limitResource(libc: Libc, resource: number, value: number): void {
  const limits = new BigUint64Array(2);
  libc.must("prlimit", libc.syscall("prlimit64", 0, resource, 0, limits));
  const lowered = limits.map((limit) => (limit < BigInt(value) ? limit : BigInt(value)));
  libc.must("prlimit", libc.syscall("prlimit64", 0, resource, lowered, 0));
}

const [F_SETFD, FD_CLOEXEC] = [2, 1];

/** A descriptor left open by whoever started hostlamp would take a command past every rule on opening. */
export function withholdDescriptors(libc: Libc): void {
  for (const fd of readdirSync("/proc/self/fd")) libc.syscall("fcntl", Number(fd), F_SETFD, FD_CLOEXEC);
}

/** Node marks its standard streams close-on-exec. */
export function passStandardStreams(libc: Libc): void {
  for (const fd of [0, 1, 2]) libc.must("fcntl", libc.syscall("fcntl", fd, F_SETFD, 0));
}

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
