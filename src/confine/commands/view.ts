/** What a command may read, and how a program is started that can do no more. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync } from "node:fs";
import type { Duplex } from "node:stream";
import { UserError } from "../../core/errors.ts";
import type { RunningProgram } from "../../core/programs.ts";
import type { Boundary } from "../boundary.ts";
import type { Fence } from "../kernel/landlock.ts";
import { realPaths } from "../kernel/paths.ts";
import { CHANNEL_FD, type Start, type View } from "../launcher/job.ts";
import { launcherStart, sendJob, unconfinable } from "../launcher/launch.ts";
import type { Intent } from "../secrets/finder.ts";

const ATTEMPTS = 5;

async function sight(boundary: Boundary): Promise<Required<Fence> & { stamp: string }> {
  const paths = await boundary.traceProtected();
  const files = paths.map((path) => lstatSync(path, { bigint: true, throwIfNoEntry: false }));
  const inodes = files.map((file) => `${file?.dev}:${file?.ino}`);
  return { paths, inodes, stamp: [paths, inodes, files.map((file) => file?.ctimeNs)].join() };
}

/**
 * The protected files by name and by inode. An earlier command may still be swapping one with a decoy,
 * so the inodes count only if nothing was renamed around a second tracing of the names.
 */
export async function protectedFiles(boundary: Boundary): Promise<Required<Fence>> {
  let earlier = await sight(boundary);
  if (earlier.paths.length === 0) return { paths: [], inodes: [] };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const later = await sight(boundary);
    if (later.stamp === earlier.stamp) return { paths: later.paths, inodes: later.inodes };
    earlier = later;
  }
  throw new UserError(
    "conflict",
    "A protected file keeps changing, so it cannot be closed to a command. Try again.",
  );
}

/** The host, or its roots, less every secret and protected file. */
export async function readOnlyView(boundary: Boundary, abi: number, intent?: Intent): Promise<View> {
  const secrets = await boundary.secretPaths(intent);
  const { paths, inodes } = await protectedFiles(boundary);
  return { abi, roots: boundary.roots, closed: { paths: [...secrets, ...paths], inodes }, canaries: paths };
}

export interface ReadOnlyProgram extends Start {
  /** Kills it. */
  readonly signal?: AbortSignal;
  /** Its private memory. */
  readonly memoryBytes: number;
}

/**
 * Starts a program, named by its absolute path, that can read only what `view` shows and change nothing.
 * If the kernel refuses those rules, the program is not run, and `confined` rejects.
 */
export function startReadOnly(
  view: View,
  { signal, memoryBytes, ...start }: ReadOnlyProgram,
): { child: RunningProgram; confined: Promise<void> } {
  signal?.throwIfAborted();
  const { argv, cwd, env } = launcherStart();
  const child = spawn(argv[0], argv.slice(1), { cwd, env, stdio: ["ignore", "pipe", "pipe", "pipe"] });
  const kill = (): void => void child.kill("SIGKILL");
  signal?.addEventListener("abort", kill);
  child.once("close", () => signal?.removeEventListener("abort", kill));
  // The program itself may lie outside the roots.
  const roots = view.roots.length > 0 ? [...view.roots, ...realPaths([start.argv[0]])] : [];
  const rules = { kind: "sandbox", view: { ...view, roots }, memoryBytes } as const;
  const confined = once(child, "spawn").then(async () => {
    const failure = await sendJob(child.stdio[CHANNEL_FD] as Duplex, { ...start, rules });
    if (failure !== undefined && !child.killed) throw unconfinable(failure || "its launcher ended");
  });
  return { child: child as RunningProgram, confined };
}
