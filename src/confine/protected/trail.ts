import { FILE_LIMITS } from "../../core/limits/files.ts";
import { isWithin } from "../../core/paths.ts";
import type { State } from "../../state/state.ts";
import {
  entryAt,
  type FileIdentity,
  isSameFile,
  isSameInode,
  mayBeLinkedSince,
  realLocation,
  someMembers,
  targetAt,
} from "../entries.ts";
import { type Handle, takeHandle } from "../handle.ts";
import { countLinks, type FindNames } from "../hard-links.ts";
import { outermost } from "../kernel/paths.ts";
import type { Mounts } from "../mounts.ts";
import { type Sighting, trailRecord } from "./trail-record.ts";

/** Follows one protected path, and every file that has been seen there, wherever it goes. */
export interface Trail {
  readonly path: string;
  /** Brings the trail up to date, at the cost of a few `stat` calls unless something changed. */
  check(): void;
  survey(): void;
  hasPath(realPath: string): boolean;
  hasFile(identity: FileIdentity): boolean;
  /** The outermost present names. */
  names(): readonly string[];
  /** Paths that reach the files and folders themselves, whatever they are called by now. */
  heldPaths(): string[];
  /** Whether some file has a name that is not known. */
  isBroken(): boolean;
  hasUnfoundLinks(): boolean;
  /** Searches for those names. `givesUp` accepts whatever stays unfound. */
  mend(findNames: FindNames, givesUp?: boolean): Promise<void>;
  release(): void;
}

/** Held open, a file cannot lose its inode number to another, and the kernel tells of its renames and links. */
interface Held {
  readonly handle: Handle;
  names: readonly string[];
  excusedLinks: number;
  missingLinks: number;
}

const PRESUMED_GONE_KEPT = 100;

export function createTrail(path: string, state: State, mounts: Mounts): Trail {
  const record = trailRecord(state, path);
  const held = new Map<string, Held>();
  let lost: Sighting[] = [];
  let location = path;
  let outerNames: string[] = [];
  let surveyed = { atMs: 0, stamp: "" };

  const keyOf = ({ dev, ino }: FileIdentity): string => `${dev}:${ino}`;
  const stamp = (): string =>
    [targetAt(path), ...outerNames.filter((name) => name !== location).map(entryAt)]
      .map((stats) => stats && `${stats.ino}:${stats.nlink}:${stats.ctimeNs}`)
      .join();

  function hold(name: string, expected?: FileIdentity): Held | undefined {
    const stats = entryAt(name);
    if (!(stats?.isFile() || stats?.isDirectory()) || (expected && !isSameFile(expected, stats)))
      return undefined;
    let file = held.get(keyOf(stats));
    if (!file) {
      try {
        const handle = takeHandle(name);
        if (!isSameInode(stats, handle.stats)) return void handle.close();
        file = { handle, names: [], excusedLinks: 0, missingLinks: 0 };
      } catch {
        return undefined;
      }
      held.set(keyOf(stats), file);
    }
    if (!file.names.includes(name)) file.names = [...file.names, name];
    return file;
  }

  function recover({ identity, names, excusedLinks = 0 }: Sighting): boolean {
    const file = names.map((name) => hold(name, identity)).find(Boolean) ?? held.get(keyOf(identity));
    if (file) file.excusedLinks = excusedLinks;
    return file !== undefined;
  }

  function drop(file: Held): void {
    held.delete(keyOf(file.handle.stats));
    file.handle.close();
  }

  function follow(file: Held): void {
    const { realPath, stats } = file.handle.follow();
    const links = stats.isDirectory() ? Math.min(1, Number(stats.nlink)) : Number(stats.nlink);
    if (links === 0) {
      drop(file);
      lost.push({ identity: stats, names: [], isPresumedGone: true, isDeleted: true });
      return;
    }
    file.names = [...new Set([realPath, ...file.names])]
      .filter((name) => isSameInode(stats, entryAt(name)))
      .sort();
    file.missingLinks = Math.max(0, links - countLinks(file.names, mounts));
    file.excusedLinks = Math.min(file.excusedLinks, file.missingLinks);
  }

  const findOutermost = (): string[] => outermost([...held.values()].flatMap((file) => file.names));

  function save(): void {
    outerNames = findOutermost();
    const present = [...held.values()]
      .map(({ handle, names, excusedLinks }) => ({ identity: handle.stats, names, excusedLinks }))
      .sort((a, b) => (a.identity.ino < b.identity.ino ? -1 : 1));
    const gone = lost.filter(({ isPresumedGone }) => isPresumedGone).slice(-PRESUMED_GONE_KEPT);
    record.write([...present, ...lost.filter(({ isPresumedGone }) => !isPresumedGone), ...gone]);
  }

  function survey(): void {
    const atMs = Date.now();
    const before = stamp();
    location = realLocation(path);
    lost = record.read().filter((sighting) => !recover(sighting));
    hold(location);
    for (const file of held.values()) follow(file);
    const { remoteOf } = mounts.table();
    for (const folder of findOutermost()) {
      const isOffLimits = (member: string): boolean => remoteOf(member) !== remoteOf(folder);
      for (const member of someMembers(folder, FILE_LIMITS.protectedMembers, isOffLimits)) {
        const isKnown = held.get(keyOf(member.stats))?.names.includes(member.path);
        const file = isKnown || held.size > 2 * FILE_LIMITS.protectedMembers ? undefined : hold(member.path);
        if (file) follow(file);
      }
    }
    // A file whose inode number now belongs to another is certainly gone.
    lost = lost.filter(({ identity }) => !held.has(keyOf(identity)));
    save();
    // The stamp from before the survey, so that a change made meanwhile causes another survey.
    surveyed = { atMs, stamp: before };
  }

  const incomplete = (): Held[] => [...held.values()].filter((file) => file.missingLinks > file.excusedLinks);
  const unexplained = (): Sighting[] => lost.filter(({ isPresumedGone }) => !isPresumedGone);

  async function mend(findNames: FindNames, givesUp = false): Promise<void> {
    const linked = incomplete().map(({ handle, names }) => ({ identity: handle.stats, names }));
    const sought = [...linked, ...unexplained()].map(({ identity, names }) => ({
      identity,
      near: names[0] ?? location,
    }));
    if (sought.length === 0) return;
    // An editor's save while hostlamp was not running leaves just this: a new file, and no trace of the old.
    const looksReplaced = linked.length === 0 && entryAt(location) !== undefined;
    const { names, isComplete } = await findNames(
      sought,
      looksReplaced ? FILE_LIMITS.traceReplacedMs : FILE_LIMITS.traceMs,
    );
    for (const [index, { identity }] of sought.entries())
      for (const name of names[index] ?? []) hold(name, identity);
    survey();
    // On macOS or an overlay filesystem a held file can be out of every search's reach, as can a link in another container.
    const wasSought = (identity: FileIdentity): boolean =>
      sought.some((file) => isSameInode(file.identity, identity));
    for (const file of isComplete || givesUp ? incomplete() : []) {
      if (wasSought(file.handle.stats)) file.excusedLinks = file.missingLinks;
    }
    if (isComplete || givesUp || looksReplaced) {
      lost = lost.map((sighting) =>
        wasSought(sighting.identity) ? { ...sighting, isPresumedGone: true } : sighting,
      );
    }
    save();
  }

  return {
    path,
    survey,
    mend,
    check() {
      if (surveyed.atMs === 0 || stamp() !== surveyed.stamp) survey();
    },
    hasPath: (realPath) =>
      isWithin(realPath, location) || outerNames.some((name) => isWithin(realPath, name)),
    hasFile(identity) {
      if (held.size > 0 && mayBeLinkedSince(identity, surveyed.atMs)) survey();
      return (
        held.has(keyOf(identity)) ||
        lost.some(
          (sighting) => isSameFile(sighting.identity, identity) && !(sighting.isDeleted && identity.nlink),
        )
      );
    },
    names: () => outerNames,
    heldPaths: () => [...held.values()].map(({ handle }) => handle.heldPath),
    isBroken: () => incomplete().length > 0 || unexplained().length > 0,
    hasUnfoundLinks: () => [...held.values()].some((file) => file.missingLinks > 0),
    release() {
      for (const file of held.values()) drop(file);
    },
  };
}
