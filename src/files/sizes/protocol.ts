import type { FileIdentity } from "../../confine/entries.ts";

/**
 * What the walk and its workers tell each other. Paths start at the measured folder, which is "", and go on
 * as "/a/b". They hold one character for each byte, since a name need not be UTF-8.
 */

export interface Task {
  readonly path: string;
  /** The filesystem, or btrfs subvolume, that the walk stays on below this folder. */
  readonly device: number;
  /** The blocks of the folder itself. */
  readonly ownBytes: number;
  /** Part of a large folder's listing, read already. Without it, the task is the whole folder. */
  readonly entries?: Uint8Array;
  /** Handed back by a scan that does not list large folders. */
  readonly isLarge?: boolean;
}

/** The measured folder. Its identity shows whether the path still leads to the folder that was checked. */
export interface Root extends FileIdentity {
  readonly realPath: string;
}

export interface Job {
  readonly root: Root;
  /** The mount points below the root, and whether to enter each. */
  readonly mounts: ReadonlyMap<string, boolean>;
  readonly tasks: Task[];
}

export interface SizedFile {
  readonly path: string;
  readonly bytes: number;
}

/** What lies directly in a folder. */
export interface Tally {
  readonly path: string;
  bytes: number;
  files: number;
  /** Files with several names, left out of the figures above: only the walk knows which it has met before. */
  linked?: { key: number | string; name: string; bytes: number }[];
}

export interface Findings {
  readonly tallies: Tally[];
  readonly largest: SizedFile[];
  readonly unreadable: string[];
  /** Other filesystems and subvolumes. */
  readonly notEntered: string[];
}

export interface Report {
  /** Work handed back, for any worker to take. */
  readonly tasks: Task[];
  /** Only in a job's last report. */
  readonly findings?: Findings;
}

/** Adds an item to `ranking` if it is among the `size` largest. Ties go by path. */
export function rank<Item extends SizedFile>(ranking: Item[], item: Item, size: number): void {
  const precedes = (other: Item): boolean =>
    item.bytes > other.bytes || (item.bytes === other.bytes && item.path < other.path);
  const last = ranking[size - 1];
  if (last && !precedes(last)) return;
  const place = ranking.findIndex(precedes);
  ranking.splice(place < 0 ? ranking.length : place, 0, item);
  ranking.length = Math.min(ranking.length, size);
}
