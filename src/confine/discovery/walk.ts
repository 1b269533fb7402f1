/**
 * The one walk that finds secrets and credential files wherever they lie. Each folder is listed once. After that
 * the kernel reports what arrives in it, so staying current costs nothing however many files a host has.
 * A new process visits every folder again, but takes from the memo what an unchanged one holds.
 */
import { setMaxListeners } from "node:events";
import { lstatSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { errnoOf, unlessFailing } from "../../core/errors.ts";
import { decodeRawName } from "../../core/file-names.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { isWithin } from "../../core/paths.ts";
import { patience } from "../../core/patience.ts";
import { createPace, createTurns } from "../../core/turns.ts";
import { CLOCK_TICK_MS, entriesOf, LARGE_FOLDER_BYTES, onDisk } from "../entries.ts";
import type { Mounts } from "../mounts.ts";
import type { Arrival, FolderWatch } from "./folder-watch.ts";
import { type Memo, versionOf } from "./memo.ts";
import { COMPOSE_FILE, isOnBarredMount, isPassedOver, isSoftware } from "./places.ts";

/** What the walk looks for. A folder that fits is not entered. */
export interface Kind {
  /** It must go by the path alone, since what does not fit is left out of the memo. */
  fits(entry: Arrival): boolean;
  /** For a kind that also depends on content. It is asked again whenever the file is rewritten. */
  confirm?(path: string): boolean;
}

export interface WalkOptions {
  /** The walk stays within these. */
  readonly tops: readonly string[];
  /** Walked to any depth. Other folders are walked only a few levels down, until a caller names them. */
  readonly places: readonly string[];
  readonly kinds: readonly Kind[];
  readonly mounts: Mounts;
  /** Without it, and beyond its share of watches, folders are checked in turn for a new change time. */
  readonly watch: FolderWatch | undefined;
  /** Closed once the walk has been through all folders. */
  readonly memo: Memo;
}

export interface Walk {
  /** The real paths of all that is of one of the kinds. The `named` folders are brought wholly up to date first. */
  find(kind: Kind, named?: readonly string[]): Promise<string[]>;
  /** Makes a folder one of the places. */
  include(place: string): void;
  close(): void;
}

/** The folders of one tree that are still to be listed. Trees take turns, so that a large one holds up no small one. */
interface Tree {
  readonly folders: Set<string>;
  readonly next: Iterator<string>;
  readonly sinceMs: number;
  /** Whether the places within it were begun as trees of their own. */
  readonly skipsPlaces: boolean;
}

export const pathOf = ({ folder, name }: Arrival): string => `${folder === "/" ? "" : folder}/${name}`;

/** How the memo marks the entries of a folder: those that fit a kind or are Compose files, and the other folders. */
const [FILE, FOLDER, PLAIN_FOLDER] = ["f", "d", "p"];

/** Without bigints, which take twice as long. */
export const statsAt = (path: string): Stats | undefined =>
  unlessFailing(() => lstatSync(onDisk(path), { throwIfNoEntry: false }));

export function createWalk({ tops, kinds, mounts, watch, memo, ...options }: WalkOptions): Walk {
  const found = new Map(kinds.map((kind) => [kind, new Set<string>()]));
  const isInside = (place: string): boolean => place !== "/" && tops.some((top) => isWithin(place, top));
  const places = new Set(options.places.filter(isInside));
  const trees = new Set<Tree>();
  /** Folders that are not listed until a caller names them. */
  const deferred = new Set<string>();
  /** The version of each listed folder that is not watched, least recently checked first. */
  const polled = new Map<string, string>();
  const inTurn = createTurns(1);
  const closing = new AbortController();
  // Each call that waits its turn listens.
  setMaxListeners(0, closing.signal);
  const pace = createPace();
  let table = mounts.table();
  let timer: NodeJS.Timeout | undefined;

  const touches = (path: string, folder: string): boolean => isWithin(path, folder) || isWithin(folder, path);

  function isInPlace(folder: string): boolean {
    for (let end = folder.length; end > 0; end = folder.lastIndexOf("/", end - 1))
      if (places.has(folder.slice(0, end))) return true;
    return false;
  }

  function begin(starts: readonly string[], skipsPlaces = false): void {
    const folders = new Set(starts);
    trees.add({ folders, next: folders.values(), sinceMs: performance.now(), skipsPlaces });
  }

  function queue(folder: string, tree?: Tree): void {
    if (tree?.skipsPlaces && places.has(folder)) return;
    if (!isInPlace(folder) && folder.split("/").length - 1 > FILE_LIMITS.discoveryDepth) deferred.add(folder);
    else if (tree) tree.folders.add(folder);
    else begin([folder]);
  }

  function include(place: string): void {
    if (!isInside(place) || isInPlace(place)) return;
    places.add(place);
    // Its tree stops at folders that are polled already, so it would not come to these.
    const waiting = [...deferred].filter((folder) => isWithin(folder, place) && polled.has(dirname(folder)));
    begin([place, ...waiting]);
  }

  function enter(folder: string, tree?: Tree): void {
    if (!polled.has(folder) && !isOnBarredMount(folder, table)) queue(folder, tree);
  }

  /** Gives the entry's mark, if the memo must hold it. */
  function meet(entry: Arrival, tree?: Tree): string | undefined {
    const path = pathOf(entry);
    let fits = false;
    for (const [kind, paths] of found) {
      if (!kind.fits(entry)) continue;
      fits = true;
      if (kind.confirm?.(path) ?? true) paths.add(path);
    }
    if (!entry.isFolder) {
      const isCompose = COMPOSE_FILE.test(entry.name);
      if (isCompose) include(entry.folder);
      return fits || isCompose ? FILE : undefined;
    }
    if (fits) return FOLDER;
    if (isSoftware(path)) return undefined;
    enter(path, tree);
    return PLAIN_FOLDER;
  }

  /** Begins to follow a folder, and only then takes its version, so that nothing can arrive unseen in between. */
  function follow(folder: string): Stats | undefined {
    if (watch?.add(folder, false)) return statsAt(folder);
    const stats = statsAt(folder);
    if (!stats?.isDirectory()) return undefined;
    // Polled, a large folder would be listed again for each new file, so some watches are kept for those.
    if (stats.size > LARGE_FOLDER_BYTES && watch?.add(folder, true)) return statsAt(folder);
    // A second change within the same tick of the clock would leave the time as it is.
    if (polled.size < FILE_LIMITS.polledFolders)
      polled.set(folder, stats.ctimeMs < Date.now() - CLOCK_TICK_MS ? versionOf(stats) : "");
    return stats;
  }

  async function read(folder: string, stats: Stats, tree?: Tree): Promise<void> {
    const wasPlace = places.has(folder);
    const marked: string[] = [];
    let count = 0;
    try {
      for (const entry of entriesOf(onDisk(folder), stats, "latin1")) {
        // A Compose file has just made it a place, whose own tree will list it.
        if (!wasPlace && places.has(folder)) return;
        const [name, isFolder] = [decodeRawName(entry.name), entry.isDirectory()];
        const mark = (isFolder || entry.isFile()) && meet({ folder, name, isFolder }, tree);
        if (mark) marked.push(mark + name);
        if (++count % 1024 === 0) await pace();
      }
      memo.note(folder, stats, marked.join("/"));
    } catch (error) {
      // The folder is gone, or this account may not list it.
      if (!errnoOf(error)) throw error;
    }
  }

  async function replay(folder: string, marked: string, tree?: Tree): Promise<void> {
    const wasPlace = places.has(folder);
    for (const item of marked.split("/")) {
      if (!wasPlace && places.has(folder)) return;
      const entry = { folder, name: item.slice(1), isFolder: item[0] !== FILE };
      if (item[0] === PLAIN_FOLDER) {
        enter(pathOf(entry), tree);
      } else {
        meet(entry, tree);
        await pace();
      }
    }
  }

  async function list(folder: string, tree?: Tree): Promise<void> {
    for (const set of [tree?.folders, deferred, polled]) set?.delete(folder);
    const stats = table.remoteOf(folder) ? undefined : follow(folder);
    if (!stats?.isDirectory()) return;
    const marked = memo.recall(folder, stats);
    if (marked === undefined) await read(folder, stats, tree);
    else if (marked) await replay(folder, marked, tree);
    await pace();
  }

  function startOver(): void {
    for (const set of [trees, deferred, polled]) set.clear();
    for (const folder of new Set([...places, ...tops])) begin([folder], true);
  }

  function noticeMounts(): void {
    const before = table;
    table = mounts.table();
    if (table === before) return;
    for (const { id, mountPoint } of table.all) {
      const isNew = before.mountOf(mountPoint)?.id !== id && tops.some((top) => isWithin(mountPoint, top));
      if (isNew && !isPassedOver(mountPoint, table)) queue(mountPoint);
    }
  }

  /** Checks the `count` polled folders that have waited longest, and all that concern the named ones. */
  function poll(count: number, named: readonly string[]): void {
    const checked: [string, string][] = [];
    for (const entry of polled) {
      if (checked.length < count || named.some((folder) => touches(entry[0], folder))) checked.push(entry);
      else if (named.length === 0) break;
    }
    for (const [folder, version] of checked) {
      polled.delete(folder);
      const now = table.remoteOf(folder) ? undefined : statsAt(folder);
      if (now && versionOf(now) === version) polled.set(folder, version);
      else if (now) begin([folder]);
    }
  }

  function noticeChanges(polledCount: number, named: readonly string[] = []): void {
    noticeMounts();
    const arrivals = watch ? watch.arrivals() : [];
    for (const entry of arrivals ?? []) meet(entry);
    if (!arrivals) startOver();
    poll(polledCount, named);
  }

  const isOver = (timeMs: number): boolean => closing.signal.aborted || performance.now() > timeMs;

  /** Lists a folder of each tree in turn, until each tree is finished or its time is over. */
  async function work(untilMs: (tree: Tree) => number): Promise<void> {
    for (let isBusy = true; isBusy; ) {
      isBusy = false;
      for (const tree of trees) {
        if (isOver(untilMs(tree))) continue;
        const { done, value } = tree.next.next();
        if (done) trees.delete(tree);
        else await list(value, tree);
        isBusy = true;
      }
    }
  }

  async function finish(named: readonly string[], untilMs: number): Promise<void> {
    const listNamed = async (folders: Set<string>, tree?: Tree): Promise<void> => {
      for (const folder of folders) {
        if (isOver(untilMs)) return;
        if (named.some((other) => touches(folder, other))) await list(folder, tree);
      }
    };
    for (const tree of trees) await listNamed(tree.folders, tree);
    await listNamed(deferred);
    // The Compose folders that were found among those.
    for (const tree of trees) await listNamed(tree.folders, tree);
  }

  async function workInBackground(): Promise<void> {
    timer = undefined;
    noticeChanges(trees.size > 0 ? 0 : FILE_LIMITS.foldersPolledAtOnce);
    const untilMs = performance.now() + CALL_LIMITS.turnMs;
    await work(() => untilMs);
    if (trees.size === 0) memo.close();
    carryOn();
  }

  /** Finishes the walk at half speed, and then empties the kernel's queue now and then, lest it overflow. */
  function carryOn(): void {
    if (closing.signal.aborted || (timer && trees.size === 0)) return;
    clearTimeout(timer);
    const delayMs = trees.size > 0 ? CALL_LIMITS.turnMs : FILE_LIMITS.discoveryIdleMs;
    // Whatever fails here fails the next `find` too, which has a caller to tell.
    timer = setTimeout(
      () => inTurn(workInBackground, closing.signal).catch(() => undefined),
      delayMs,
    ).unref();
  }

  async function catchUp(named: readonly string[]): Promise<void> {
    // Where there are too many to check them all, a call leaves the turns to the background.
    noticeChanges(polled.size <= FILE_LIMITS.foldersPolledAtOnce ? polled.size : 0, named);
    if (named.length > 0) await finish(named, performance.now() + FILE_LIMITS.discoveryNamedMs);
    // All calls share one wait for a tree, so that a very large one delays only the first.
    // A starved host gets longer, or it would have fewer secrets known, and masked, than an idle one.
    const waitMs = patience(FILE_LIMITS.discoveryWaitMs);
    await work(({ sinceMs }) => sinceMs + waitMs);
    carryOn();
  }

  function isGone(path: string): boolean {
    // A folder on the way may since have become a link into a remote mount.
    const mayStall = table.remote.some(({ mountPoint }) => !isWithin(mountPoint, "/proc"));
    return (mayStall && table.remoteOf(mounts.locate(path)) !== undefined) || !statsAt(path);
  }

  startOver();
  return {
    include,
    async find(kind, named = []) {
      await inTurn(() => catchUp(named), closing.signal);
      const paths = found.get(kind) ?? new Set();
      for (const path of paths) if (isGone(path)) paths.delete(path);
      return [...paths];
    },
    close() {
      if (closing.signal.aborted) return;
      closing.abort();
      clearTimeout(timer);
      watch?.close();
      memo.close();
    },
  };
}
