// A step is planned, and a checker judges, against the files as the earlier steps will leave them.
import { type BigIntStats, readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { entryAt, isSameInode, linkBytes, onDisk } from "../../confine/entries.ts";
import { kindOf, pin, requireKind, using } from "../../confine/pin.ts";
import { decodeName } from "../../core/file-names.ts";
import { followLinks, isWithin } from "../../core/paths.ts";
import type { Files } from "../files.ts";
import { refuseOversize } from "./target.ts";

export interface Foreseen {
  readonly kind: ReturnType<typeof kindOf>;
  /** Where it is now, unless a step makes it. */
  readonly storedAt?: string;
  readonly stats?: BigIntStats;
  /** An undo brings it back. The boundary has judged it by the path that it returns to. */
  readonly isInTrash?: boolean;
  /** What a link says. */
  readonly to?: string;
  /** A folder's owner, where a step decides it. */
  readonly owner?: string;
  /** For a file that a step writes: its last content, its first, and the path by which the step reached it. */
  readonly written?: { readonly content: Buffer; readonly before?: Buffer; readonly reachedAs: string };
}

export interface Forecast {
  /** A command has come before, which may have made or changed anything. */
  isUncertain: boolean;
  /** What the steps have put at real paths, or taken from them. */
  readonly changed: ReadonlyMap<string, Foreseen | undefined>;
  /** The entry at a real path. Links are not followed. */
  at(realPath: string): Foreseen | undefined;
  /** Where a path will lead, whether or not anything is there. */
  locate(path: string): string;
  /** What a path will lead to. */
  find(path: string): Foreseen | undefined;
  namesIn(folder: string): string[];
  /** Whether a step has changed this real path, or a folder above it. */
  touches(realPath: string): boolean;
  put(realPath: string, entry: Foreseen | undefined): void;
  move(from: string, to: string): void;
}

function stored(path: string): Foreseen | undefined {
  const stats = entryAt(onDisk(path));
  const to = stats?.isSymbolicLink() ? linkBytes(onDisk(path))?.toString() : undefined;
  return stats && { kind: kindOf(stats), storedAt: path, stats, to };
}

/** What a file will hold. Refuses a closed one. */
export async function readForeseen(
  { written, storedAt = "", isInTrash }: Foreseen,
  files: Files,
): Promise<Buffer> {
  if (written) return written.content;
  const file = isInTrash
    ? pin(storedAt, false, ({ stats }) => requireKind(storedAt, stats, "file"))
    : await files.openFile(storedAt);
  return using(file, ({ fd, stats }) => {
    refuseOversize(storedAt, Number(stats.size));
    return readFileSync(fd);
  });
}

/** With no step in it, this is the disk as it is. Pass each path through the boundary first, for dead mounts. */
export function createForecast(): Forecast {
  const changed = new Map<string, Foreseen | undefined>();

  function nearestChanged(realPath: string): string | undefined {
    for (let path = realPath; changed.size > 0 && path !== "/"; path = dirname(path))
      if (changed.has(path)) return path;
    return undefined;
  }

  function at(realPath: string): Foreseen | undefined {
    const nearest = nearestChanged(realPath);
    if (nearest === realPath) return changed.get(realPath);
    const above = nearest === undefined ? undefined : changed.get(nearest);
    const base = nearest === undefined ? "" : above?.storedAt;
    const entry = base === undefined ? undefined : stored(base + realPath.slice(nearest?.length ?? 0));
    if (entry && above?.isInTrash) return { ...entry, isInTrash: true };
    if (entry?.kind !== "file" || entry.stats?.nlink === 1n) return entry;
    // A write shows through every hard link.
    const twin = [...changed.values()].find(
      (other) => other?.written && isSameInode(other.stats, entry.stats),
    );
    return { ...entry, written: twin?.written };
  }

  const locate = (path: string): string => followLinks(path, (step) => at(step)?.to);

  function namesIn(folder: string): string[] {
    const real = locate(folder);
    const entry = at(real);
    if (entry?.kind !== "folder") return [];
    const names = new Set(
      entry.storedAt ? readdirSync(onDisk(entry.storedAt), "buffer").map(decodeName) : [],
    );
    for (const [path, there] of changed) {
      if (dirname(path) === real) names[there ? "add" : "delete"](path.slice(path.lastIndexOf("/") + 1));
    }
    return [...names];
  }

  function takeBelow(folder: string): [string, Foreseen | undefined][] {
    const below = [...changed].filter(([path]) => path !== folder && isWithin(path, folder));
    for (const [path] of below) changed.delete(path);
    return below;
  }

  return {
    isUncertain: false,
    changed,
    at,
    locate,
    find: (path) => at(locate(path)),
    namesIn,
    touches: (realPath) => nearestChanged(realPath) !== undefined,
    put(realPath, entry) {
      if (!entry) takeBelow(realPath);
      changed.set(realPath, entry);
    },
    move(from, to) {
      changed.set(to, at(from));
      for (const [path, entry] of takeBelow(from)) changed.set(to + path.slice(from.length), entry);
      changed.set(from, undefined);
    },
  };
}
