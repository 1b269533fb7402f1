import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, fchownSync, readdirSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import type { Launch } from "../confine/commands/ways.ts";
import { O_CLOEXEC } from "../confine/kernel/fcntl.ts";
import type { Libc } from "../confine/kernel/libc.ts";
import { CHANNEL_FD } from "../confine/launcher/job.ts";

export interface ChildOptions extends Omit<Launch, "job"> {
  /** Gives it a two-way channel as descriptor 3. */
  readonly hasChannel?: boolean;
}

/** A process that leads a session of its own: it has no terminal, and what it starts can be found. */
export interface Child {
  readonly process: ChildProcess;
  readonly stdout: Socket;
  readonly stderr: Socket;
  readonly channel?: Socket;
  /** Settles when the leader has exited, or could not be started. */
  readonly exit: Promise<unknown>;
  /** Its session's processes, where the system can list them. */
  members(): number[];
  /** Signals its process group and the rest of its session. Tells whether anyone was there. */
  signalAll(signal: NodeJS.Signals | 0): boolean;
  /** Whether any of them still runs. */
  isRunning(): boolean;
}

/** Node's own "pipes" are sockets, on which Linux fails `echo > /dev/stderr`. */
function openPipe(libc: Libc, { account }: ChildOptions): { reader: Socket; writer: number } {
  const ends = new Int32Array(2);
  libc.must("pipe", libc.pipe2(ends, O_CLOEXEC));
  const [fd = -1, writer = -1] = ends;
  if (account) fchownSync(writer, account.uid, account.gid);
  return { reader: new Socket({ fd, readable: true, writable: false }), writer };
}

/** A zombie is not: in a container with no init, orphans stay so for good. */
export function isAlive(pid: number): boolean {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    // The state follows the name, which may hold brackets itself: proc_pid_stat(5).
    return !stat.startsWith(") Z", stat.lastIndexOf(")"));
  } catch {
    return false;
  }
}

function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export function startChild(options: ChildOptions, libc?: Libc): Child {
  const {
    argv: [program, ...args],
    cwd,
    env,
    account,
    hasChannel,
  } = options;
  const [out, err] = libc ? [openPipe(libc, options), openPipe(libc, options)] : [];
  let child: ChildProcess;
  try {
    child = spawn(program, args, {
      cwd,
      env,
      ...account,
      detached: true,
      stdio: ["ignore", out?.writer ?? "pipe", err?.writer ?? "pipe", hasChannel ? "pipe" : "ignore"],
    });
  } finally {
    for (const pipe of [out, err]) if (pipe) closeSync(pipe.writer);
  }
  const { pid } = child;
  const exit = once(child, "exit");
  // Whoever waits for it hears of a failure to start; a launcher may have nobody waiting yet.
  exit.catch(() => undefined);
  const members = (): number[] =>
    libc && pid
      ? readdirSync("/proc")
          .map(Number)
          .filter((other) => other > 0 && libc.getsid(other) === pid)
      : [];

  function signalAll(signal: NodeJS.Signals | 0): boolean {
    const hasExited = child.exitCode !== null || child.signalCode !== null;
    // A process with our dead leader's id means that the session has ended and the id is a stranger's.
    if (!pid || (hasExited && sendSignal(pid, 0))) return false;
    // A group is signalled at one stroke, which a process that keeps forking cannot outrun.
    const groups = new Set([pid, ...members().map((member) => libc?.getpgid(member) ?? pid)]);
    return [...groups].filter((group) => group > 1 && sendSignal(-group, signal)).length > 0;
  }

  return {
    process: child,
    stdout: out?.reader ?? (child.stdout as Socket),
    stderr: err?.reader ?? (child.stderr as Socket),
    channel: (child.stdio[CHANNEL_FD] as Socket | null)?.on("error", () => undefined),
    exit,
    members,
    signalAll,
    isRunning: () => (libc ? members().some(isAlive) : signalAll(0)),
  };
}
