import { readdirSync } from "node:fs";
import type { Libc } from "./libc.ts";

const [F_SETFD, FD_CLOEXEC] = [2, 1];

/** A descriptor left open by whoever started hostlamp would take a command past every rule on opening. */
export function withholdDescriptors(libc: Libc): void {
  for (const fd of readdirSync("/proc/self/fd")) libc.syscall("fcntl", Number(fd), F_SETFD, FD_CLOEXEC);
}

/** Node marks its standard streams close-on-exec. */
export function passStandardStreams(libc: Libc): void {
  for (const fd of [0, 1, 2]) libc.must("fcntl", libc.syscall("fcntl", fd, F_SETFD, 0));
}
