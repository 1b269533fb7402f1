import { type ChildProcessByStdio, spawn } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Readable } from "node:stream";
import { UserError } from "./errors.ts";
import { COMMAND_LIMITS } from "./limits/commands.ts";
import { SECOND_MS } from "./units.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export type Argv = readonly [program: string, ...args: string[]];

export interface ProgramOptions {
  readonly signal?: AbortSignal;
  readonly cwd?: string;
  /** Added to a small environment with the C locale, so that output can be parsed. */
  readonly env?: Environment;
}

export interface RunOptions extends ProgramOptions {
  readonly timeoutMs?: number;
}

export interface ProgramResult {
  /** Null if a signal ended it. */
  readonly exitCode: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export type RunningProgram = ChildProcessByStdio<null, Readable, Readable>;

/** Helper programs such as systemctl. They get an argument list, never a shell line. */
export interface Programs {
  /** The absolute path of an installed program. */
  which(program: string): string | undefined;
  /** Starts a program whose output is read as it comes. It is killed on cancellation and at `close`. */
  start(program: string, args: readonly string[], options?: ProgramOptions): RunningProgram;
  /** Runs a program to its end. A non-zero status is a result; a timeout or a flood is an error. */
  run(program: string, args: readonly string[], options?: RunOptions): Promise<ProgramResult>;
  close(): void;
}

// Desktop clients start us with a short PATH, and plain users lack the sbin folders.
const SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const INHERITED = [
  "HOME",
  "TZ",
  "XDG_RUNTIME_DIR",
  "DBUS_SESSION_BUS_ADDRESS",
  "DOCKER_HOST",
  "CONTAINER_HOST",
];

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function searchPath(env: Environment): string[] {
  return [...new Set([...(env.PATH ?? "").split(":").filter(isAbsolute), ...SYSTEM_PATH])];
}

export function createPrograms(env: Environment): Programs {
  const folders = searchPath(env);
  const inherited = Object.fromEntries(INHERITED.map((name) => [name, env[name]]));
  const baseEnv = { ...inherited, PATH: folders.join(":"), LC_ALL: "C.UTF-8" };
  const running = new Set<RunningProgram>();

  const which: Programs["which"] = (program) =>
    (isAbsolute(program) ? [program] : folders.map((folder) => join(folder, program))).find(isExecutable);

  const start: Programs["start"] = (program, args, { signal, cwd = "/", env: extra } = {}) => {
    signal?.throwIfAborted();
    const path = which(program);
    if (!path) throw new UserError("unavailable", `${program} is not installed on this host.`);
    const child = spawn(path, args, {
      cwd,
      env: { ...baseEnv, ...extra },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const kill = (): void => void child.kill("SIGKILL");
    const forget = (): void => {
      running.delete(child);
      signal?.removeEventListener("abort", kill);
    };
    running.add(child);
    signal?.addEventListener("abort", kill);
    return child.once("close", forget).once("error", forget);
  };

  const run: Programs["run"] = (program, args, options = {}) =>
    new Promise((resolve, reject) => {
      const { timeoutMs = COMMAND_LIMITS.helperMs, signal } = options;
      const child = start(program, args, options);
      const fail = (error: unknown): void => {
        clearTimeout(timer);
        child.kill("SIGKILL");
        reject(error);
      };
      const timer = setTimeout(
        () => fail(new UserError("timeout", `${program} did not answer within ${timeoutMs / SECOND_MS} s.`)),
        timeoutMs,
      );
      let total = 0;
      const collect = (stream: Readable): (() => string) => {
        const chunks: Buffer[] = [];
        stream.on("data", (chunk: Buffer) => {
          total += chunk.length;
          if (total <= COMMAND_LIMITS.helperOutputBytes) chunks.push(chunk);
          else fail(new UserError("too_large", `${program} printed more than hostlamp reads. Ask for less.`));
        });
        return () => Buffer.concat(chunks).toString();
      };
      const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
      child.once("error", fail).once("close", (exitCode) => {
        clearTimeout(timer);
        if (signal?.aborted) reject(signal.reason);
        else resolve({ exitCode, stdout: stdout(), stderr: stderr() });
      });
    });

  return {
    which,
    start,
    run,
    close: () => {
      for (const child of running) child.kill("SIGKILL");
    },
  };
}
