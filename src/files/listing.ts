import type { BigIntStats } from "node:fs";
import { opendir } from "node:fs/promises";
import { join } from "node:path";
import type { Boundary } from "../confine/boundary.ts";
import { entryAt, linkBytes } from "../confine/entries.ts";
import { kindOf, type Pinned } from "../confine/pin.ts";
import { accountNames } from "../core/accounts.ts";
import { decodeRawName, rawPath, showName } from "../core/file-names.ts";
import { FILE_LIMITS } from "../core/limits/files.ts";
import { oneLine } from "../core/text.ts";
import { createPace, type Work } from "../core/turns.ts";

export interface Entry {
  name: string;
  /** `mount` is a network or FUSE mount that does not answer. Neither it nor `unknown` has any details. */
  type: ReturnType<typeof kindOf> | "mount" | "unknown";
  sizeBytes?: number;
  owner?: string;
  group?: string;
  /** As `ls -l` prints it. */
  mode?: string;
  modifiedAt?: string;
  target?: string;
  isClosed?: boolean;
}

export interface Listing {
  readonly total: number;
  /** False if time ran out before every entry was counted. */
  readonly isCounted: boolean;
  readonly entries: Entry[];
}

// By the top four bits of a mode: inode(7).
const TYPE_LETTERS = "?pc?d?b?-?l?s???";

export function modeText(mode: number): string {
  const triple = (shift: number, specialBit: number, letter: string): string => {
    const bits = mode >> shift;
    const [plain, special] = bits & 1 ? ["x", letter] : ["-", letter.toUpperCase()];
    return `${bits & 4 ? "r" : "-"}${bits & 2 ? "w" : "-"}${mode & specialBit ? special : plain}`;
  };
  return `${TYPE_LETTERS[mode >> 12]}${triple(6, 0o4000, "s")}${triple(3, 0o2000, "s")}${triple(0, 0o1000, "t")}`;
}

/** Sorting a million names would stall the server, so a huge folder is sorted in runs, and only the wanted ones kept. */
async function readNames(
  folder: Pinned,
  offset: number,
  limit: number,
  work: Work,
): Promise<Omit<Listing, "entries"> & { names: string[] }> {
  const runLength = FILE_LIMITS.sortedEntries;
  const [firstRun, lastRun] = [Math.floor(offset / runLength), Math.floor((offset + limit - 1) / runLength)];
  const runs = Array.from({ length: lastRun - firstRun + 1 }, (): string[] => []);
  const deadline = performance.now() + FILE_LIMITS.scanMs;
  const pace = createPace(work.signal);
  const dir = await opendir(folder.pinnedPath, { encoding: "latin1", bufferSize: 1024 });
  let total = 0;
  let isCounted = true;
  try {
    while (isCounted) {
      const entry = folder.isRemote ? await dir.read() : dir.readSync();
      if (!entry) break;
      runs[Math.floor(total / runLength) - firstRun]?.push(entry.name);
      if (++total % 1024 > 0) continue;
      work.progress(`${total} entries`);
      await pace();
      isCounted = performance.now() < deadline;
    }
  } finally {
    dir.closeSync();
  }
  const skipped = offset - firstRun * runLength;
  return { total, isCounted, names: runs.flatMap((run) => run.sort()).slice(skipped, skipped + limit) };
}

/** One level of a folder, by name. Links are shown, not followed. */
export async function listFolder(
  boundary: Boundary,
  folder: Pinned,
  offset: number,
  limit: number,
  work: Work,
): Promise<Listing> {
  const { names, ...counted } = await readNames(folder, offset, limit, work);
  const judge = boundary.judgeBelow(folder.realPath);
  const [userName, groupName] = [accountNames("passwd"), accountNames("group")];
  const { remoteOf } = boundary.mounts.table();
  const pace = createPace(work.signal);

  function details(stats: BigIntStats, pinnedPath: Buffer): Omit<Entry, "name"> {
    const target = stats.isSymbolicLink() ? linkBytes(pinnedPath) : undefined;
    return {
      type: kindOf(stats),
      sizeBytes: Number(stats.size),
      owner: userName(stats.uid),
      group: groupName(stats.gid),
      mode: modeText(Number(stats.mode)),
      modifiedAt: stats.mtime.toJSON() ?? undefined,
      target: target && showName(target),
    };
  }

  const entries: Entry[] = [];
  for (const raw of names) {
    const decoded = decodeRawName(raw);
    const [name, realPath] = [oneLine(decoded), join(folder.realPath, decoded)];
    if (remoteOf(realPath) === realPath && !(await boundary.mounts.answers(realPath))) {
      entries.push({ name, type: "mount" });
      continue;
    }
    const pinnedPath = rawPath(folder.pinnedPath, raw);
    const stats = entryAt(pinnedPath);
    const isClosed = judge(realPath, stats) !== "open" || undefined;
    entries.push(stats ? { name, ...details(stats, pinnedPath), isClosed } : { name, type: "unknown" });
    await pace();
  }
  return { ...counted, entries };
}
