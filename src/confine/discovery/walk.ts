/**
 * The one walk that finds secrets and credential files wherever they lie. Each folder is listed once. After that
 * the kernel reports what arrives in it, so staying current costs nothing however many files a host has.
 */
import { type BigIntStats, type Dir, type Dirent, opendirSync, readdirSync } from "node:fs";
import { decodeRawName } from "../../core/file-names.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { isWithin } from "../../core/paths.ts";
import { createPace, createTurns } from "../../core/turns.ts";
import { KIB } from "../../core/units.ts";
import { CLOCK_TICK_MS, entryAt, onDisk } from "../entries.ts";
import type { Mounts } from "../mounts.ts";
import type { Arrival, FolderWatch } from "./folder-watch.ts";
import { COMPOSE_FILE, isPassedOver, passedOverAt } from "./places.ts";

/** Whether an entry is of the kind sought. A folder that is wanted is not entered. */
export type Wanted = (entry: Arrival) => boolean;

export interface WalkOptions {
  /** The walk stays within these. */
  readonly tops: readonly string[];
  /** Walked to any depth. Other folders are walked only a few levels down, until a caller names them. */
  readonly places: readonly string[];
  readonly kinds: readonly Wanted[];
  readonly mounts: Mounts;
  /** Without it, and beyond its share of watches, folders are checked in turn for a new change time. */
  readonly watch: FolderWatch | undefined;
}

export interface Walk {
  /** The real paths of all that is of one of the kinds. The `named` folders are brought wholly up to date first. */
  find(kind: Wanted, named?: readonly string[]): Promise<string[]>;
  /** Makes a folder one of the places. */
  include(place: string): void;
  close(): void;
}

const LARGE_FOLDER_BYTES = 256 * KIB;

export const pathOf = ({ folder, name }: Arrival): string => `${folder === "/" ? "" : folder}/${name}`;

/** With raw names. Reading a folder in one go is much faster, but a large one would hold up the server. */
function* entriesOf(folder: string, { size }: BigIntStats): Generator<Dirent> {
  let dir: Dir | undefined;
  try {
    if (size <= LARGE_FOLDER_BYTES)
      return yield* readdirSync(onDisk(folder), { encoding: "latin1", withFileTypes: true });
    dir = opendirSync(onDisk(folder), { encoding: "latin1", bufferSize: 1024 });
    for (let entry = dir.readSync(); entry; entry = dir.readSync()) yield entry;
  } catch {
    // The folder is gone, or this account may not list it.
  } finally {
    dir?.closeSync();
  }
}

export function createWalk({ tops, kinds, mounts, watch, ...options }: WalkOptions): Walk {
  const found = new Map(kinds.map((kind) => [kind, new Set<string>()]));
  const places = new Set<string>();
  /** Folders still to be listed: those that are due, and those that wait until a caller names them. */
  const [due, deferred] = [new Set(tops), new Set<string>()];
  /** The change time of each listed folder that is not watched, least recently checked first. */
  const polled = new Map<string, bigint>();
  const inTurn = createTurns(1);
  const closing = new AbortController();
  const pace = createPace();
  let table = mounts.table();
  let backlogSinceMs: number | undefined;
  let timer: NodeJS.Timeout | undefined;

  const touches = (path: string, folder: string): boolean => isWithin(path, folder) || isWithin(folder, path);

  function isInPlace(folder: string): boolean {
    for (let end = folder.length; end > 0; end = folder.lastIndexOf("/", end - 1))
      if (places.has(folder.slice(0, end))) return true;
    return false;
  }

  function queue(folder: string): void {
    const isShallow = (): boolean => folder.split("/").length - 1 <= FILE_LIMITS.discoveryDepth;
    const isOnTheWay = (): boolean => [...places].some((place) => isWithin(place, folder));
    (isInPlace(folder) || isShallow() || isOnTheWay() ? due : deferred).add(folder);
  }

  function include(place: string): void {
    if (place === "/" || isInPlace(place) || !tops.some((top) => isWithin(place, top))) return;
    places.add(place);
    for (const folder of deferred) if (touches(folder, place) && deferred.delete(folder)) due.add(folder);
    if (passedOverAt(place, table)) due.add(place);
  }

  function meet(entry: Arrival): void {
    const path = pathOf(entry);
    let isWanted = false;
    for (const [kind, paths] of found) {
      if (!kind(entry)) continue;
      paths.add(path);
      isWanted = true;
    }
    if (!entry.isFolder && COMPOSE_FILE.test(entry.name)) include(entry.folder);
    if (entry.isFolder && !isWanted && !polled.has(path) && !isPassedOver(path, table)) queue(path);
  }

  function keepCurrent(folder: string, { size, ctimeMs, ctimeNs }: BigIntStats): void {
    // Polled, a large folder would be listed again for each new file, so it is watched even beyond the share.
    if (watch?.add(folder, size > LARGE_FOLDER_BYTES) || polled.size >= FILE_LIMITS.polledFolders) return;
    // A second change within the same tick of the clock would leave the time as it is.
    polled.set(folder, ctimeMs < Date.now() - CLOCK_TICK_MS ? ctimeNs : 0n);
  }

  async function list(folder: string): Promise<void> {
    for (const set of [due, deferred, polled]) set.delete(folder);
    const stats = table.remoteOf(folder) ? undefined : entryAt(onDisk(folder));
    if (!stats?.isDirectory()) return;
    // Before it is read, so that nothing can arrive unseen in between.
    keepCurrent(folder, stats);
    let count = 0;
    for (const entry of entriesOf(folder, stats)) {
      const isFolder = entry.isDirectory();
      if (isFolder || entry.isFile()) meet({ folder, name: decodeRawName(entry.name), isFolder });
      if (++count % 1024 === 0) await pace();
    }
  }

  function startOver(): void {
    polled.clear();
    for (const folder of [...tops, ...[...places].filter((place) => passedOverAt(place, table))])
      due.add(folder);
  }

  function noticeMounts(): void {
    const before = table;
    table = mounts.table();
    if (table === before) return;
    for (const { id, mountPoint } of table.all) {
      const isNew = before.mountOf(mountPoint)?.id !== id && tops.some((top) => isWithin(mountPoint, top));
      if (isNew && !passedOverAt(mountPoint, table)) queue(mountPoint);
    }
  }

  function noticeChanges(named: readonly string[]): void {
    noticeMounts();
    const arrivals = watch ? watch.arrivals() : [];
    for (const entry of arrivals ?? []) meet(entry);
    if (!arrivals) startOver();

    const checked: [string, bigint][] = [];
    for (const entry of polled) {
      if (checked.length < FILE_LIMITS.foldersPolledAtOnce) checked.push(entry);
      else if (named.length === 0) break;
      else if (named.some((folder) => touches(entry[0], folder))) checked.push(entry);
    }
    for (const [folder, changedNs] of checked) {
      polled.delete(folder);
      const now = table.remoteOf(folder) ? undefined : entryAt(onDisk(folder))?.ctimeNs;
      if (now === changedNs) polled.set(folder, changedNs);
      else if (now !== undefined) due.add(folder);
    }
    if (due.size > 0) backlogSinceMs ??= performance.now();
  }

  /** Lists folders, those that it meets on the way included, until none is left or the time has come. */
  async function work(folders: Set<string>, untilMs: number, within?: readonly string[]): Promise<void> {
    for (const folder of folders) {
      if (closing.signal.aborted || performance.now() > untilMs) return;
      if (within && !within.some((named) => touches(folder, named))) continue;
      await list(folder);
      await pace();
    }
  }

  /** Finishes the walk at half speed, and then empties the kernel's queue now and then, lest it overflow. */
  function carryOn(): void {
    clearTimeout(timer);
    if (due.size === 0) backlogSinceMs = undefined;
    if (closing.signal.aborted) return;
    const step = async (): Promise<void> => {
      noticeChanges([]);
      await work(due, performance.now() + CALL_LIMITS.turnMs);
      carryOn();
    };
    const delayMs = due.size > 0 ? CALL_LIMITS.turnMs : FILE_LIMITS.discoveryIdleMs;
    // Whatever fails here fails the next `find` too, which has a caller to tell.
    timer = setTimeout(() => inTurn(step, closing.signal).catch(() => undefined), delayMs).unref();
  }

  async function catchUp(named: readonly string[]): Promise<void> {
    noticeChanges(named);
    const namedUntilMs = performance.now() + FILE_LIMITS.discoveryNamedMs;
    for (const folders of named.length > 0 ? [due, deferred, due] : [])
      await work(folders, namedUntilMs, named);
    // All calls share one wait, so that a very large host delays only the first.
    await work(due, (backlogSinceMs ?? performance.now()) + FILE_LIMITS.discoveryWaitMs);
    carryOn();
  }

  for (const place of options.places) include(place);
  return {
    include,
    async find(kind, named = []) {
      if (!found.has(kind)) {
        found.set(kind, new Set());
        startOver();
      }
      await inTurn(() => catchUp(named), closing.signal);
      const paths = found.get(kind) ?? new Set();
      for (const path of paths) if (table.remoteOf(path) || !entryAt(onDisk(path))) paths.delete(path);
      return [...paths];
    },
    close() {
      if (closing.signal.aborted) return;
      closing.abort();
      clearTimeout(timer);
      watch?.close();
    },
  };
}
