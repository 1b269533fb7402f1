import { type Ffi, loadFfi, SYSCALL_PROTOTYPE, type Word } from "../../core/ffi.ts";
import { type CallName, callNumber } from "./syscalls.ts";

/** The calls that starting and confining a command takes. Each returns -1 on failure. */
export interface Libc extends Pick<Ffi, "addressOf" | "lastError" | "must"> {
  syscall(name: CallName, ...args: Word[]): number;
  pipe2(ends: Int32Array, flags: number): number;
  getsid(pid: number): number;
  getpgid(pid: number): number;
  execve(path: string, argv: (string | null)[], env: (string | null)[]): number;
  signal(signal: number, handler: number): number;
  mount(
    source: string | null,
    target: string,
    type: string | null,
    flags: number,
    data: string | null,
  ): number;
}

export function loadLibc(): Libc {
  const { bind, addressOf, lastError, must } = loadFfi();
  const syscall = bind(SYSCALL_PROTOTYPE);
  const word = (value: Word = 0): number | bigint => (typeof value === "object" ? addressOf(value) : value);
  return {
    syscall: (name, a, b, c, d, e) =>
      syscall(callNumber(name) ?? -1, word(a), word(b), word(c), word(d), word(e)),
    pipe2: bind("int pipe2(void *, int)"),
    getsid: bind("int getsid(int)"),
    getpgid: bind("int getpgid(int)"),
    execve: bind("int execve(const char *, const char **, const char **)"),
    signal: bind("long signal(int, long)"),
    mount: bind("int mount(const char *, const char *, const char *, unsigned long, const char *)"),
    addressOf,
    lastError,
    must,
  };
}

/** Nothing on other systems, and on processors that koffi has no binary for. */
export function tryLibc(): Libc | undefined {
  try {
    return process.platform === "linux" ? loadLibc() : undefined;
  } catch {
    return undefined;
  }
}
