import { readlinkSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { rawName } from "../../core/file-names.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { once } from "../../core/once.ts";
import { BLOCK_BYTES, bytes, count } from "../../core/units.ts";
import type { Pinned } from "../files.ts";
import type { Job, Report, Task } from "./protocol.ts";
import { type Slice, scan } from "./scan.ts";
import { loadSyscalls } from "./syscalls.ts";
import { createTree, type SizeTree } from "./tree.ts";
import type { Workers } from "./workers.ts";

export interface WalkOptions {
  readonly workers: Workers;
  /** The mount points below the folder, by real path, and whether to enter each. */
  readonly mounts: ReadonlyMap<string, boolean>;
  /** The filesystem may wait for a server or a daemon, so only workers may touch it. */
  readonly mayHang?: boolean;
  readonly signal: AbortSignal;
  readonly timeoutMs?: number;
  progress(message: string): void;
}

export interface Walk {
  readonly tree: SizeTree;
  /** False if the limit on time or memory ended it. */
  readonly isComplete: boolean;
}

/** Few enough that handing them back and forth costs little. */
const FOLDERS_PER_JOB = 256;
const LISTING_PARTS_PER_JOB = 3;

/** Done in this process, between its other work. A small tree takes one, and so no worker. */
const INLINE_SLICE: Slice = {
  entries: FILE_LIMITS.sizeInlineEntries,
  ms: FILE_LIMITS.sizeInlineMs,
  listsLargeFolders: false,
};

/** As statx gives it, from the C library's packed form. */
function deviceNumber(dev: bigint): number {
  const major = ((dev >> 8n) & 0xfffn) | ((dev >> 32n) & 0xffff_f000n);
  const minor = (dev & 0xffn) | ((dev >> 12n) & 0xffff_ff00n);
  return Number((major << 20n) + minor);
}

/** Adds up the allocated size of all below a folder, on one filesystem. */
export function walk(folder: Pinned, options: WalkOptions): Promise<Walk> {
  const { workers, signal, progress, timeoutMs = HOST_LIMITS.sizeWalkMs } = options;
  signal.throwIfAborted();
  const prefixLength = folder.realPath === "/" ? 0 : folder.realPath.length;
  const mounts = new Map(
    [...options.mounts].map(([path, enter]) => [rawName(path.slice(prefixLength)), enter]),
  );
  const { dev, ino } = folder.stats;
  const root = { realPath: readlinkSync(folder.pinnedPath, "latin1"), dev, ino };
  const tree = createTree();
  const pending: Task[] = [
    { path: "", device: deviceNumber(dev), ownBytes: Number(folder.stats.blocks) * BLOCK_BYTES },
  ];
  const syscalls = once(loadSyscalls);
  const inlineUntilMs = performance.now() + FILE_LIMITS.sizeInlineWalkMs;

  return new Promise((resolve, reject) => {
    let running = 0;
    let isOver = false;
    let isFreeHere = !options.mayHang;
    const end = (settle: () => void): void => {
      isOver = true;
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
      settle();
    };
    const finish = (isComplete: boolean): void => end(() => resolve({ tree, isComplete }));
    const fail = (error: unknown): void => end(() => reject(error));
    const onAbort = (): void => fail(signal.reason);
    const timer = setTimeout(() => finish(false), timeoutMs);
    signal.addEventListener("abort", onAbort);

    function onReport({ tasks, findings }: Report): void {
      if (isOver) return;
      for (const task of tasks) pending.push(task);
      if (findings) {
        running--;
        tree.add(findings);
        progress(`${bytes(tree.root.bytes)} in ${count(tree.root.files, "file")} so far`);
      }
      if (running === 0 && pending.length === 0) finish(true);
      else if (tree.heldCount() + pending.length > FILE_LIMITS.sizeHeldEntries) finish(false);
      else dispatch();
    }

    async function runHere(job: Job): Promise<void> {
      isFreeHere = false;
      await setImmediate();
      scan(syscalls(), job, INLINE_SLICE, (report) => {
        if (report.findings) isFreeHere = performance.now() < inlineUntilMs;
        onReport(report);
      });
    }

    /** At first this process stands in for one worker, whose start would be much of a short walk's time. */
    function dispatch(): void {
      for (; !isOver && running < workers.size && pending.length > 0; running++) {
        const most = pending.at(-1)?.entries ? LISTING_PARTS_PER_JOB : FOLDERS_PER_JOB;
        const share = Math.min(most, Math.ceil(pending.length / workers.size));
        const job = { root, mounts, tasks: pending.splice(-share) };
        const isForHere = isFreeHere && !job.tasks.some(({ isLarge }) => isLarge);
        (isForHere ? runHere(job) : workers.run(job, onReport)).catch(fail);
      }
    }

    dispatch();
  });
}
