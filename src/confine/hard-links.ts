import { once } from "node:events";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import type { Config } from "../config/config.ts";
import { isWithin } from "../core/paths.ts";
import type { Programs } from "../core/programs.ts";
import { entryAt, type FileIdentity, isSameFile } from "./entries.ts";
import { ancestorsOf } from "./kernel/paths.ts";
import type { Mounts } from "./mounts.ts";

export interface Sought {
  readonly identity: FileIdentity;
  /** Where it was last seen. The search widens from there. */
  readonly near: string;
}

export interface FoundNames {
  /** For each file sought, in order. */
  readonly names: string[][];
  /** False if time ran out with names still missing. */
  readonly isComplete: boolean;
}

export type FindNames = (sought: readonly Sought[], timeoutMs: number) => Promise<FoundNames>;

/** No system call gives an inode's names, so they are searched for, in the likeliest places first. */
export function createNameFinder(config: Config, programs: Programs, mounts: Mounts): FindNames {
  function placesFor(near: string): string[] {
    const { all, mountOf } = mounts.table();
    const device = mountOf(near)?.device;
    const above = ancestorsOf([near]);
    const likely = [config.cwd, tmpdir(), config.home].map(mounts.locate);
    const mountPoints = all.map(({ mountPoint }) => mountPoint);
    return [...above.slice(0, -1).slice(0, 2), ...likely, ...above, ...mountPoints].filter(
      (place) => mountOf(place)?.device === device,
    );
  }

  async function search(place: string, sought: readonly Sought[], signal: AbortSignal): Promise<string[]> {
    const { all, mountOf } = mounts.table();
    // -xdev alone would still stat each mount point, and hang on a dead one.
    const pruned = all
      .filter(({ mountPoint }) => mountPoint !== place && isWithin(mountPoint, place))
      .filter(({ mountPoint }) => mountOf(dirname(mountPoint)) === mountOf(place))
      .flatMap(({ mountPoint }) => ["-path", mountPoint.replace(/[*?[\\]/g, "\\$&"), "-prune", "-o"]);
    const inodes = sought.flatMap(({ identity }) => ["-o", "-inum", String(identity.ino)]).slice(1);
    const find = programs.start("find", [place, "-xdev", ...pruned, "(", ...inodes, ")", "-print0"], {
      signal,
    });
    let output = "";
    find.stderr.resume();
    find.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
    });
    await once(find, "close", { signal }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    return output.split("\0").filter(Boolean);
  }

  return async (sought, timeoutMs) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const candidates = new Set(sought.map(({ near }) => near));
    const namesOf = ({ identity }: Sought): string[] =>
      [...candidates].filter((path) => isSameFile(identity, entryAt(path)));
    const isFound = (file: Sought): boolean => {
      const names = namesOf(file);
      const stats = names[0] === undefined ? undefined : entryAt(names[0]);
      return stats !== undefined && (stats.isDirectory() || countLinks(names, mounts) >= stats.nlink);
    };
    for (const place of new Set(sought.flatMap(({ near }) => placesFor(near)))) {
      if (signal.aborted || sought.every(isFound)) break;
      for (const path of await search(place, sought, signal)) candidates.add(path);
    }
    return { names: sought.map(namesOf), isComplete: !signal.aborted || sought.every(isFound) };
  };
}

/** How many hard links the names stand for: a second mount gives one link two names. */
export function countLinks(names: readonly string[], mounts: Mounts): number {
  return new Set(names.map((name) => [name, ...mounts.table().aliasesOf(name)].sort()[0])).size;
}
