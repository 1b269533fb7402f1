/**
 * Spares a new process the reading of files and folders that an earlier one has read, and that have not changed since.
 * It holds names, never content, and only saves time: a memo that is missing, damaged or another version's is empty.
 */
import { type BigIntStats, mkdirSync, readFileSync, type Stats, statfsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { crc32 } from "node:zlib";
import type { Config } from "../../config/config.ts";
import { unlessFailing } from "../../core/errors.ts";
import { fileStamp } from "../../core/file-stamp.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { VERSION } from "../../core/package.ts";
import { SECOND_MS } from "../../core/units.ts";
import { writeAtomically } from "../../state/atomic-write.ts";

/** Take `stats` before reading what the finding is about. */
export interface Memo {
  /** What was noted of this very version of the file or folder. */
  recall(path: string, stats: Stats | BigIntStats): string | undefined;
  note(path: string, stats: Stats | BigIntStats, finding: string): void;
  /** Stores what was recalled or noted, and forgets the rest. From then on the memo is empty. */
  close(): void;
}

/** On the coarsest filesystems, a second change within this time leaves the change time as it is. */
const SETTLED_MS = 2 * SECOND_MS;

/** No program can set a change time back, as it can a modification time. */
export const versionOf = ({ dev, ino, ctimeMs }: Stats | BigIntStats): string =>
  `${dev}:${ino}:${Math.floor(Number(ctimeMs))};`;

/** Other code may judge otherwise, and between two boots a disk may have been written by anything. */
function circumstances(): string {
  const boot = unlessFailing(() => readFileSync("/proc/sys/kernel/random/boot_id", "latin1"));
  return [VERSION, fileStamp(fileURLToPath(import.meta.url)), boot].join();
}

export function openMemo({ stateDir, root }: Pick<Config, "stateDir" | "root">, name: string): Memo {
  // A process that is kept within roots would make the others forget the rest of the host.
  const file = join(stateDir, "cache", root.length > 0 ? `${name}-within-roots` : name);
  const settledBeforeMs = Date.now() - SETTLED_MS;
  const seed = crc32(circumstances());
  const sealOf = (body: string | Buffer): string => `${crc32(body, seed)}\n`;
  const earlier = new Map<string, string>(
    unlessFailing(() => {
      const data = readFileSync(file);
      const body = data.subarray(data.indexOf("\n") + 1);
      const seal = data.toString("latin1", 0, data.length - body.length);
      return seal === sealOf(body) ? JSON.parse(body.toString()) : undefined;
    }),
  );
  let kept: [path: string, entry: string][] | undefined = [];
  let hasNews = false;

  return {
    recall(path, stats) {
      const [entry, version] = [earlier.get(path), versionOf(stats)];
      if (!entry?.startsWith(version)) return undefined;
      if (kept && kept.length < FILE_LIMITS.memoEntries) kept.push([path, entry]);
      return entry.slice(version.length);
    },
    note(path, stats, finding) {
      // Some filesystems keep no times at all.
      const isSettled = stats.ctimeMs > 0 && stats.ctimeMs < settledBeforeMs;
      if (!isSettled || !kept || kept.length >= FILE_LIMITS.memoEntries) return;
      kept.push([path, versionOf(stats) + finding]);
      hasNews = true;
    },
    close() {
      const body = kept && hasNews && JSON.stringify(kept);
      kept = undefined;
      earlier.clear();
      if (!body) return;
      unlessFailing(() => {
        mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
        // Space that is freed on a full disk is meant for the fix, and then for the state folder's reserve.
        const { bavail, bsize, blocks } = statfsSync(stateDir);
        if (blocks > 0 && bavail * bsize < FILE_LIMITS.memoFreeBytes) return;
        writeAtomically(file, sealOf(body) + body, 0o600, false);
      });
    },
  };
}
