import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Config } from "../config/config.ts";
import { createMasker, type Masker, type Masking } from "../confine/masking/masking.ts";
import { UserError } from "../core/errors.ts";
import type { Programs, RunOptions } from "../core/programs.ts";
import { shortLine } from "../core/text.ts";
import { createPace, type Work } from "../core/turns.ts";
import type { Files } from "../files/files.ts";

export interface HostOptions {
  readonly config: Config;
  readonly programs: Programs;
  /** Without it, command lines are masked by their form alone. */
  readonly masking?: Masking;
  /** Where the host's `/` is. Tests point it at a tree of fixtures. */
  readonly root?: string;
  readonly platform?: NodeJS.Platform;
}

/**
 * What the readers in this folder see the machine through. It is for paths that we name ourselves;
 * a caller's path goes through `Files`. Whatever is absent or closed to this account is `undefined`.
 */
export interface Host {
  readonly config: Config;
  readonly programs: Programs;
  readonly platform: NodeJS.Platform;
  /** For text that is searched or shortened before it is returned. */
  masker(text: string): Promise<Masker>;
  /** The path by which this process reaches the host's `path`. */
  locate(path: string): string;
  read(path: string): string | undefined;
  /** For the one-line files of /proc/PID. It saves a system call, which counts over thousands of processes. */
  readShort(path: string): string | undefined;
  /** For tables that the kernel may take long over, such as a busy server's sockets. None if it cannot be read. */
  readLines(path: string): Promise<string[]>;
  list(path: string): string[] | undefined;
  readLink(path: string): string | undefined;
  /** What `source` gave for this host within the last `maxAgeMs` (by default, ever), or else what it gives now. */
  remember<T>(source: (host: Host) => T, maxAgeMs?: number): T;
  /** Aborted by `close`. */
  readonly closed: AbortSignal;
  close(): Promise<void>;
}

const SHORT_FILE_BYTES = 2048;

export function createHost({
  config,
  programs,
  masking,
  root = "",
  platform = process.platform,
}: HostOptions): Host {
  const locate = (path: string): string => root + path;
  const attempt =
    <T>(action: (located: string) => T) =>
    (path: string): T | undefined => {
      try {
        return action(locate(path));
      } catch {
        return undefined;
      }
    };
  const remembered = new WeakMap<object, { value: unknown; atMs: number }>();
  const line = Buffer.allocUnsafe(SHORT_FILE_BYTES);
  const closing = new AbortController();
  const host: Host = {
    config,
    programs,
    platform,
    masker: async (text) => masking?.forText(text) ?? createMasker(),
    locate,
    read: attempt((path) => readFileSync(path, "utf8")),
    readShort: attempt((path) => {
      const fd = openSync(path, "r");
      try {
        return line.toString("utf8", 0, readSync(fd, line, 0, line.length, null));
      } finally {
        closeSync(fd);
      }
    }),
    readLines: (path) =>
      readFile(locate(path), "utf8").then(
        (text) => text.split("\n"),
        () => [],
      ),
    list: attempt((path) => readdirSync(path)),
    readLink: attempt((path) => readlinkSync(path)),
    remember<T>(source: (host: Host) => T, maxAgeMs = Number.POSITIVE_INFINITY): T {
      const known = remembered.get(source);
      if (known && performance.now() - known.atMs < maxAgeMs) return known.value as T;
      const value = source(host);
      remembered.set(source, { value, atMs: performance.now() });
      return value;
    },
    closed: closing.signal,
    close: async () => closing.abort(),
  };
  return host;
}

/** Maps with a synchronous `read` and drops `undefined`. It pauses every few milliseconds, so other calls go on. */
export async function collect<Item, Result>(
  items: Iterable<Item>,
  read: (item: Item) => Result | undefined,
  signal?: AbortSignal,
): Promise<Result[]> {
  const results: Result[] = [];
  const pace = createPace(signal);
  for (const item of items) {
    const result = read(item);
    if (result !== undefined) results.push(result);
    const pause = pace();
    if (pause) await pause;
  }
  return results;
}

/** What a program said on standard error, as one short line. */
export function complaint(stderr: string): string {
  return shortLine(stderr.trim().replace(/\s+/g, " "), 300);
}

/** The output of a helper program that must succeed. */
export async function outputOf(
  host: Host,
  [program, ...args]: readonly [string, ...string[]],
  options: RunOptions,
): Promise<string> {
  const { exitCode, stdout, stderr } = await host.programs.run(program, args, options);
  if (exitCode === 0) return stdout;
  throw new UserError("unavailable", `${program} failed: ${complaint(stderr) || `exit status ${exitCode}`}`);
}

/** The host, for the length of one call. */
export interface HostCall {
  readonly host: Host;
  readonly signal: AbortSignal;
}

/** The same with the guarded files, for readers that take a caller's path or name what they find. */
export interface GuardedCall extends HostCall, Work {
  readonly files: Files;
}
