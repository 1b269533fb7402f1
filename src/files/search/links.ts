import { type Dirent, statSync } from "node:fs";
import { opendir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Boundary } from "../../confine/boundary.ts";
import { entriesOf } from "../../confine/entries.ts";
import type { Pinned } from "../../confine/pin.ts";
import { type RipgrepJob, runRipgrep } from "../../confine/ripgrep.ts";
import { decodeRawName, rawName } from "../../core/file-names.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import type { Programs } from "../../core/programs.ts";
import { createPace } from "../../core/turns.ts";

export interface Links {
  /** Raw names, relative to the folder. */
  readonly names: string[];
  /** False if the tree has more entries than were looked at. */
  readonly isComplete: boolean;
}

/**
 * The symbolic links below a folder, nearest first. ripgrep names links only if it may also follow those to
 * folders, and a second walk of a whole large tree would take longer than the search.
 */
export async function nearestLinks(
  boundary: Boundary,
  folder: Pinned,
  skipped: readonly string[],
  signal: AbortSignal,
): Promise<Links> {
  const judge = boundary.judgeBelow(folder.realPath);
  const pace = createPace(signal);
  const folders = ["."];
  const names: string[] = [];
  let entriesLeft: number = FILE_LIMITS.linkSearchEntries;

  async function visit(parent: string, isRemote: boolean): Promise<void> {
    const path = `${folder.pinnedPath}/${parent}`;
    const isLast = (entry: Dirent): boolean => {
      if (entry.isDirectory()) folders.push(`${parent}/${entry.name}`);
      else if (entry.isSymbolicLink()) names.push(rawName(`${parent}/${entry.name}`));
      return --entriesLeft === 0;
    };
    if (isRemote) {
      for await (const entry of await opendir(path, { bufferSize: 256 })) if (isLast(entry)) return;
    } else {
      for (const entry of entriesOf(path, statSync(path), "utf8")) if (isLast(entry)) return;
    }
  }

  for (const parent of folders) {
    if (entriesLeft === 0) break;
    const realPath = join(folder.realPath, parent);
    if (parent !== "." && (skipped.includes(realPath) || judge(realPath) !== "open")) continue;
    const isRemote = boundary.mounts.table().remoteOf(realPath) !== undefined;
    // ripgrep counts what cannot be read.
    await visit(parent, isRemote).catch(() => undefined);
    await pace();
  }
  return { names, isComplete: entriesLeft > 0 };
}

/** The links whose names match. ripgrep decides, looking just into their folders, so that a glob has one meaning. */
export async function matchingLinks(
  programs: Programs,
  links: readonly string[],
  { args: globs, ...job }: RipgrepJob,
): Promise<readonly string[]> {
  if (links.length === 0 || globs.length === 0) return links;
  const folders = new Set(links.map((name) => decodeRawName(dirname(name))));
  const args = ["--files", "--follow", "--max-depth=1", ...globs, "--", ...folders];
  const wanted = new Set(links);
  const matching: string[] = [];
  await runRipgrep(programs, { ...job, args }, (names) => {
    matching.push(...names.filter((name) => wanted.has(name)));
  });
  return matching;
}
