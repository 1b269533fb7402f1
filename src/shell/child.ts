/** Starts a command's first process in such a way that all the others can be found and ended. */
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, fchownSync, readdirSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { COMMAND_MARK } from "../confine/command-mark.ts";
import type { Launch } from "../confine/commands/ways.ts";
import type { Libc } from "../confine/kernel/libc.ts";
import { O_CLOEXEC } from "../confine/kernel/syscalls.ts";
import { CHANNEL_FD } from "../confine/launcher/job.ts";
import { entryStart } from "../confine/launcher/launch.ts";
import { groupBy } from "../core/collections.ts";
import { UserError } from "../core/errors.ts";
import { searchPath } from "../core/programs.ts";
import type { CommandResult } from "./command.ts";

export interface ChildOptions extends Omit<Launch, "job"> {
  /** Gives it a two-way channel as descriptor 3. */
  readonly hasChannel?: boolean;
}

export type Status = Pick<CommandResult, "exitCode" | "signal">;
export type KeeperReport = Status | { error: string };

/** A command's processes. They have no terminal. */
export interface Child {
  /** The command's shell, or its keeper. */
  readonly process: ChildProcess;
  readonly stdout: Socket;
  readonly stderr: Socket;
  readonly channel?: Socket;
  /** Settles when the shell has ended, or could not be started. */
  readonly exit: Promise<Status>;
  /** Its processes, where the system can list them. */
  members?(): number[];
  /** Tells whether anyone was there. */
  signalAll(signal: NodeJS.Signals): boolean;
  isRunning(): boolean;
  /** Stops following it. What still runs goes on. */
  release(): void;
}

const allPids = (): number[] => readdirSync("/proc").map(Number).filter(Boolean);

/** The fields of /proc/PID/stat from the state on, or none if the process has gone: proc_pid_stat(5). */
export function statFields(pid: number): string[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    // They follow the name, which may hold brackets itself.
    return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  } catch {
    return [];
  }
}

/** The parent of a live process. A zombie is not live: in a container with no init, orphans stay so for good. */
function parentOf(pid: number): number | undefined {
  const fields = statFields(pid);
  // A process whose first thread has ended shows as a zombie while its other threads run.
  return fields.length === 0 || (fields[0] === "Z" && fields[17] === "1") ? undefined : Number(fields[1]);
}

function descendantsOf(ancestor: number): number[] {
  const children = groupBy(allPids(), parentOf);
  const found = new Set([ancestor]);
  for (const pid of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found].slice(1);
}

function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/** A group is signalled at one stroke, which a process that keeps forking cannot outrun. */
function signalGroups(groups: readonly number[], signal: NodeJS.Signals): boolean {
  return [...new Set(groups)].filter((group) => group > 1 && sendSignal(-group, signal)).length > 0;
}

const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

/** Node's own "pipes" are sockets, on which Linux fails `echo > /dev/stderr`. */
function openPipe(libc: Libc, { account }: ChildOptions): { reader: Socket; writer: number } {
  const ends = new Int32Array(2);
  libc.must("pipe", libc.pipe2(ends, O_CLOEXEC));
  const [fd = -1, writer = -1] = ends;
  if (account) fchownSync(writer, account.uid, account.gid);
  return { reader: new Socket({ fd, readable: true, writable: false }), writer };
}

type Wiring = (stdout: number | "pipe", stderr: number | "pipe", channel: "pipe" | "ignore") => StdioOptions;

/** Starts `launch` in a session of its own, with the streams that `options` needs. */
function spawnWired(
  { argv: [program, ...args], cwd, env, account }: Launch,
  options: ChildOptions,
  libc: Libc | undefined,
  wire: Wiring,
): Pick<Child, "process" | "stdout" | "stderr" | "channel"> {
  const [out, err] = libc ? [openPipe(libc, options), openPipe(libc, options)] : [];
  try {
    const stdio = wire(out?.writer ?? "pipe", err?.writer ?? "pipe", options.hasChannel ? "pipe" : "ignore");
    const child = spawn(program, args, { cwd, env, ...account, detached: true, stdio });
    return {
      process: child,
      stdout: out?.reader ?? (child.stdout as Socket),
      stderr: err?.reader ?? (child.stderr as Socket),
      channel: (child.stdio[CHANNEL_FD] as Socket | null)?.on("error", () => undefined),
    };
  } finally {
    for (const pipe of [out, err]) if (pipe) closeSync(pipe.writer);
  }
}

/** Follows a command by its session, which a read-only command cannot leave. Without libc, by its group. */
export function startSession(options: ChildOptions, libc?: Libc): Child {
  const wired = spawnWired(options, options, libc, (out, err, channel) => ["ignore", out, err, channel]);
  const { pid = 0 } = wired.process;
  const exit = once(wired.process, "exit").then(([exitCode, signal]): Status => {
    return signal ? { exitCode: 128 + constants.signals[signal as NodeJS.Signals], signal } : { exitCode };
  });
  // Whoever waits for it hears of a failure to start; a launcher may have nobody waiting yet.
  exit.catch(() => undefined);
  // A process with our dead leader's id means that the session has ended and the id is a stranger's.
  const isOver = (): boolean => !pid || (hasExited(wired.process) && sendSignal(pid, 0));
  const members = (): number[] =>
    libc && !isOver()
      ? allPids().filter((other) => libc.getsid(other) === pid && parentOf(other) !== undefined)
      : [];
  return {
    ...wired,
    exit,
    members: libc && members,
    signalAll: (signal) =>
      !isOver() && signalGroups([pid, ...members().map((member) => libc?.getpgid(member) ?? pid)], signal),
    isRunning: () => (libc ? members().length > 0 : !isOver() && sendSignal(-pid, 0)),
    release: () => wired.process.unref(),
  };
}

/** Follows a command through a keeper, which adopts what leaves its session or loses its parent. */
export function startKept(options: ChildOptions, libc: Libc): Child {
  const wire: Wiring = (out, err, channel) => ["pipe", "pipe", "ignore", channel, out, err];
  const start = entryStart("keeper");
  const wired = spawnWired({ ...start, env: { ...start.env, ...COMMAND_MARK } }, options, libc, wire);
  const keeper = wired.process;
  keeper.stdin?.on("error", () => undefined).end(JSON.stringify(options));
  const exit = new Promise<Status>((resolve, reject) => {
    const fail = (message: string): void => reject(new UserError("unavailable", message));
    createInterface({ input: keeper.stdout as Socket }).once("line", (line) => {
      const report: KeeperReport = JSON.parse(line);
      if ("error" in report) fail(`The command could not be started: ${report.error}.`);
      else resolve(report);
    });
    keeper.once("error", reject).once("close", () => {
      fail("The process that followed the command was ended, so its status is unknown. It may still run.");
    });
  });
  const isRunning = (): boolean => keeper.pid !== undefined && !hasExited(keeper);
  const members = (): number[] => (isRunning() ? descendantsOf(keeper.pid as number) : []);
  const groups = (): number[] => members().map((member) => libc.getpgid(member));
  return {
    ...wired,
    exit,
    members,
    signalAll: (signal) =>
      signalGroups(
        groups().filter((group) => group !== keeper.pid),
        signal,
      ),
    // The keeper exits when the kernel tells it that no descendant is left.
    isRunning,
    release: () => void keeper.kill("SIGKILL"),
  };
}

/** Hands a stream to a reader that lasts as long as its writers, which would die of SIGPIPE once hostlamp exits. */
export function discardForGood(stream: Socket): void {
  spawn("/bin/sh", ["-c", "exec cat"], {
    cwd: "/",
    env: { PATH: searchPath({}).join(":") },
    detached: true,
    stdio: [stream, "ignore", "ignore"],
  })
    .on("error", () => undefined)
    .unref();
  stream.destroy();
}
