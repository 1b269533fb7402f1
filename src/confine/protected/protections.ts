import { statSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { selfCommand } from "../../config/self-command.ts";
import { explainSystemError, UserError } from "../../core/errors.ts";
import { once } from "../../core/once.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import type { State } from "../../state/state.ts";
import { entryAt, realLocation } from "../entries.ts";
import { createNameFinder } from "../hard-links.ts";
import type { MountTracker } from "../mounts.ts";
import { type Alarm, setAlarm } from "./alarm.ts";
import { createTrail, type Trail } from "./trail.ts";
import { trailRecord } from "./trail-record.ts";

const RECORD = "protected";
const DEFAULT_PROTECTED = "flag/flag.txt";

export interface Protection {
  readonly path: string;
  /** `hostlamp protect`, the `protect` setting, or flag/flag.txt under the starting folder. */
  readonly origin: "command" | "setting" | "default";
}

/** The files that the person protected, from all three sources. */
export interface Protections {
  /** The trails that could concern a path, brought up to date. Those on other remote mounts cannot, and are not touched. */
  trailsNear(realPath: string): Trail[];
  list(): Protection[];
  add(path: string): Promise<Protecting>;
  remove(path: string): Promise<boolean>;
  paths(): string[];
  trace(): Promise<string[]>;
  watch(): Promise<Alarm | undefined>;
  close(): void;
}

interface Listed {
  readonly path: string;
  /** Tells running processes that the path was removed and protected anew. */
  readonly since: string;
}

/** The paths that `hostlamp protect` has protected for all of this user's processes. */
function readProtectedList(state: State): Listed[] {
  return state.read<{ paths: Listed[] }>(RECORD)?.paths ?? [];
}

/** Changes whenever the list does, and costs one `stat`. */
function protectedListStamp(state: State): string {
  const stats = entryAt(join(state.dir, `${RECORD}.json`));
  return stats ? `${stats.ino}:${stats.size}:${stats.ctimeNs}` : "";
}

function updateProtectedList(state: State, update: (list: Listed[]) => Listed[]): Promise<void> {
  return state.withLock(RECORD, () => state.write(RECORD, { paths: update(readProtectedList(state)) }));
}

export interface Protecting {
  /** Every name under which the file is now closed. */
  readonly names: readonly string[];
  readonly hasUnfoundLinks: boolean;
}

function requireProtectable(path: string): void {
  try {
    const stats = statSync(path);
    if (stats.isFile() || stats.isDirectory()) return;
  } catch (error) {
    throw explainSystemError(error, oneLine(path));
  }
  throw new UserError("invalid_input", `${oneLine(path)} is neither a file nor a folder.`);
}

interface Entry extends Protection {
  readonly since?: string;
  readonly trail: Trail;
  /** Where the path leads, as far as that is known without entering a remote mount. */
  readonly location: string;
}

export function createProtections(
  config: Config,
  state: State,
  programs: Programs,
  mounts: MountTracker,
): Protections {
  const findNames = createNameFinder(config, programs, mounts);
  const configured: Protection[] = [
    { path: join(config.cwd, DEFAULT_PROTECTED), origin: "default" },
    ...config.protect.map((path): Protection => ({ path, origin: "setting" })),
  ];
  const loadLibc = once(async () => (await import("../kernel/libc.ts")).tryLibc());
  let entries: Entry[] = [];
  let listStamp: string | undefined;

  function current(): Entry[] {
    const stamp = protectedListStamp(state);
    if (stamp === listStamp) return entries;
    const listed = readProtectedList(state).map((item) => ({ ...item, origin: "command" as const }));
    const wanted = new Map<string, Protection & { since?: string }>(
      [...configured, ...listed].map((item) => [item.path, item]),
    );
    const previous = entries;
    entries = [...wanted.values()].map(
      (item) =>
        previous.find(({ path, since }) => path === item.path && since === item.since) ?? {
          ...item,
          trail: createTrail(item.path, state, mounts),
          location: mounts.locate(item.path),
        },
    );
    for (const entry of previous) if (!entries.includes(entry)) entry.trail.release();
    listStamp = stamp;
    return entries;
  }

  function trailsNear(realPath: string): Trail[] {
    const { remoteOf } = mounts.table();
    const reachable = [undefined, remoteOf(realPath)];
    const trails = current()
      .filter(({ location }) => reachable.includes(remoteOf(location)))
      .map(({ trail }) => trail);
    for (const trail of trails) trail.check();
    return trails;
  }

  function namesOf(trails: readonly Trail[]): string[] {
    const broken = trails.find((trail) => trail.isBroken());
    if (broken) {
      const again = entryAt(broken.path) ? [broken.path] : ["--remove", broken.path];
      throw new UserError(
        "forbidden",
        oneLine(
          `The protected ${broken.path} was moved or has gained a link that hostlamp cannot find, so commands could read it. A person must put that right, or accept it with: ${selfCommand(config, "protect", ...again)}`,
        ),
      );
    }
    const names = trails.flatMap((trail) => trail.names());
    return [...new Set([...names, ...names.flatMap(mounts.table(0).exposuresOf)])];
  }

  function surveyed(): Trail[] {
    const trails = current().map(({ trail }) => trail);
    for (const trail of trails) trail.survey();
    return trails;
  }

  async function add(path: string): Promise<Protecting> {
    await mounts.reach(path);
    requireProtectable(path);
    const since = new Date().toISOString();
    await updateProtectedList(state, (list) => [
      ...list.filter((item) => item.path !== path),
      { path, since },
    ]);
    const trail = createTrail(path, state, mounts);
    try {
      trail.survey();
      await trail.mend(findNames, true);
      return { names: trail.names(), hasUnfoundLinks: trail.hasUnfoundLinks() };
    } finally {
      trail.release();
    }
  }

  async function remove(path: string): Promise<boolean> {
    const listed = readProtectedList(state).map((item) => item.path);
    const realPath = async (other: string): Promise<string> =>
      (await mounts.canReach(other)) ? realLocation(other) : mounts.locate(other);
    const [wanted, ...places] = await Promise.all([path, ...listed].map(realPath));
    const spellings = listed.filter((_, index) => places[index] === wanted);
    if (spellings.length > 0) {
      await updateProtectedList(state, (list) => list.filter((item) => !spellings.includes(item.path)));
    }
    const forgotten = [path, ...spellings].filter((other) => trailRecord(state, other).remove());
    return spellings.length + forgotten.length > 0;
  }

  return {
    trailsNear,
    add,
    remove,
    list() {
      const { remoteOf } = mounts.table();
      // A dead mount must not be touched, so on a remote one the default counts once a tool has seen it.
      const exists = ({ path, location, trail }: Entry): boolean =>
        remoteOf(location) ? trail.names().length > 0 : entryAt(path) !== undefined;
      return current()
        .filter((entry) => entry.origin !== "default" || exists(entry))
        .map(({ path, origin }) => ({ path, origin }));
    },
    paths: () => namesOf(surveyed()),
    async trace() {
      for (const { path } of current()) await mounts.reach(path);
      const trails = surveyed();
      for (const trail of trails) await trail.mend(findNames);
      return namesOf(trails);
    },
    async watch() {
      const reachable: Trail[] = [];
      for (const { path, trail } of current()) if (await mounts.canReach(path)) reachable.push(trail);
      for (const trail of reachable) trail.check();
      const heldPaths = (): string[] => reachable.flatMap((trail) => trail.heldPaths());
      return heldPaths().length > 0 ? setAlarm(await loadLibc(), heldPaths()) : undefined;
    },
    close() {
      for (const { trail } of entries) trail.release();
    },
  };
}
