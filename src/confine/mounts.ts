import { readFileSync } from "node:fs";
import { join } from "node:path";
import { groupBy } from "../core/collections.ts";
import { UserError, unlessMissing } from "../core/errors.ts";
import { FILE_LIMITS } from "../core/limits/files.ts";
import { isRemote, type Mount, type MountInfo, mountAt, parseMounts } from "../core/mountinfo.ts";
import { isWithin } from "../core/paths.ts";
import type { Programs } from "../core/programs.ts";
import { oneLine } from "../core/text.ts";
import { realLocation } from "./entries.ts";
import { createMountProbe } from "./mount-probe.ts";

/** Where paths lie among the mounts. It touches no file. */
export interface MountTable {
  readonly all: readonly Mount[];
  /** Mounts served by another machine or a process, which may never answer. */
  readonly remote: readonly Mount[];
  mountOf(realPath: string): Mount | undefined;
  /** The mount point of the remote mount that holds the path. */
  remoteOf(realPath: string): string | undefined;
  /** The other paths at which second mounts show this file or folder. */
  aliasesOf(realPath: string): string[];
  /** Those, and the mount points that show only some part of the folder. */
  exposuresOf(realPath: string): string[];
}

/** Whatever serves `/` also serves hostlamp's own code, so it never counts as remote. */
const mayStall = ({ type, mountPoint }: Mount): boolean => mountPoint !== "/" && isRemote(type);

export function mountTable({ visible }: MountInfo): MountTable {
  const all = [...visible.values()];
  const remote = all.filter(mayStall);
  const byDevice = groupBy(all, ({ device }) => device);
  const mountOf = (path: string): Mount | undefined => mountAt(visible, path);

  function elsewhere(path: string, includesParts: boolean): string[] {
    const own = mountOf(path);
    const siblings = byDevice.get(own?.device ?? "") ?? [];
    if (!own || siblings.length < 2) return [];
    const inner = join(own.root, path.slice(own.mountPoint.length));
    return siblings.flatMap((other) => {
      if (other === own) return [];
      if (!isWithin(inner, other.root))
        return includesParts && isWithin(other.root, inner) ? [other.mountPoint] : [];
      const alias = join(other.mountPoint, inner.slice(other.root.length));
      return mountOf(alias) === other ? [alias] : [];
    });
  }

  return {
    all,
    remote,
    mountOf,
    remoteOf(path) {
      const mount = remote.length > 0 ? mountOf(path) : undefined;
      return mount && mayStall(mount) ? mount.mountPoint : undefined;
    },
    aliasesOf: (path) => elsewhere(path, false),
    exposuresOf: (path) => elsewhere(path, true),
  };
}

function deadMountError(path: string, mountPoint: string): UserError {
  const message = `${path} is on the mount ${mountPoint}, which does not answer. Check its server; get_disk_space shows every mount.`;
  return Object.assign(new UserError("unavailable", oneLine(message)), { deadPath: path });
}

/** Whether the error refuses a path because a mount on its way does not answer. */
export function isDeadMount(error: unknown): error is UserError & { readonly deadPath: string } {
  return error instanceof UserError && "deadPath" in error;
}

/** What is mounted. None of this can block on a dead mount. */
export interface Mounts {
  table(maxAgeMs?: number): MountTable;
  /** Whether the remote mount answers when asked about `path`. */
  answers(mountPoint: string, path?: string): Promise<boolean>;
  /** Where a path leads, as far as that can be told without entering a remote mount. */
  locate(path: string): string;
}

/** For confine/ alone. Other code goes through the boundary, which calls `reach` for it. */
export interface MountTracker extends Mounts {
  /** Refuses a path that leads through a dead mount. Tells whether it passes through a remote one at all. */
  reach(path: string): Promise<boolean>;
  canReach(path: string): Promise<boolean>;
}

const readMountinfo = (): string => unlessMissing(() => readFileSync("/proc/self/mountinfo", "utf8")) ?? "";

export function createMounts(programs: Programs): MountTracker {
  const probe = createMountProbe(programs, { answerMs: FILE_LIMITS.mountAnswerMs });
  let last: { text: string; table: MountTable; readAt: number } | undefined;

  function table(maxAgeMs: number = FILE_LIMITS.mountTableMs): MountTable {
    if (last && performance.now() - last.readAt < maxAgeMs) return last.table;
    const text = readMountinfo();
    const parsed = last?.text === text ? last.table : mountTable(parseMounts(text));
    last = { text, table: parsed, readAt: performance.now() };
    return parsed;
  }

  async function answers(mountPoint: string, path = mountPoint): Promise<boolean> {
    const mount = table().mountOf(mountPoint);
    return mount === undefined || (await probe(mount, path)) !== undefined;
  }

  async function reach(path: string): Promise<boolean> {
    const { remote, remoteOf } = table();
    if (remote.length === 0) return false;
    const alive = new Set<string>();
    for (;;) {
      let unasked: string | undefined;
      const located = realLocation(path, (step) => {
        const mountPoint = remoteOf(step);
        if (mountPoint && !alive.has(mountPoint)) unasked ??= mountPoint;
        return unasked !== undefined;
      });
      if (unasked === undefined) return alive.size > 0;
      if (!(await answers(unasked, remoteOf(located) === unasked ? located : unasked))) {
        throw deadMountError(path, unasked);
      }
      alive.add(unasked);
    }
  }

  return {
    table,
    answers,
    reach,
    canReach: (path) =>
      reach(path).then(
        () => true,
        () => false,
      ),
    locate: (path) => realLocation(path, (step) => table().remoteOf(step) !== undefined),
  };
}
