import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { selfCommand } from "../../config/self-command.ts";
import { UserError } from "../../core/errors.ts";
import { once } from "../../core/once.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import type { State } from "../../state/state.ts";
import type { Alarm, Protection } from "../boundary.ts";
import type { Mounts } from "../mounts.ts";
import { entryAt } from "../real-location.ts";
import { setAlarm } from "./alarm.ts";
import { createNameFinder } from "./find-names.ts";
import { protectedListStamp, readProtectedList } from "./protected-list.ts";
import { createTrail, type Trail } from "./trail.ts";

const DEFAULT_PROTECTED = "flag/flag.txt";

/** The files that the person protected, from all three sources. */
export interface Protected {
  /** The trails that could concern a path, brought up to date. No rename or link leaves its filesystem. */
  trailsNear(realPath: string): Trail[];
  list(): Protection[];
  paths(): string[];
  trace(): Promise<string[]>;
  watch(): Promise<Alarm | undefined>;
  close(): void;
}

interface Entry extends Protection {
  readonly since?: string;
  readonly trail: Trail;
  /** Where the path leads, as far as that is known without entering a remote mount. */
  readonly location: string;
}

export function createProtected(config: Config, state: State, programs: Programs, mounts: Mounts): Protected {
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

  return {
    trailsNear,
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
