import { readFileSync } from "node:fs";
import { UserError, unlessMissing } from "../core/errors.ts";
import { FILE_LIMITS } from "../core/limits/files.ts";
import { parseMounts } from "../core/mountinfo.ts";
import type { Programs } from "../core/programs.ts";
import { oneLine } from "../core/text.ts";
import { createMountProbe } from "./mount-probe.ts";
import { type MountTable, mountTable } from "./mount-table.ts";
import { realLocation } from "./real-location.ts";

/** Keeps this process out of mounts that would never let it go. */
export interface Mounts {
  table(maxAgeMs?: number): MountTable;
  /** Whether the remote mount answers when asked about `path`. */
  answers(mountPoint: string, path?: string): Promise<boolean>;
  /** Where a path leads, as far as that can be told without entering a remote mount. */
  locate(path: string): string;
  /** Refuses a path that leads through a dead mount. Tells whether it passes through a remote one at all. */
  reach(path: string): Promise<boolean>;
  canReach(path: string): Promise<boolean>;
}

const readMountinfo = (): string => unlessMissing(() => readFileSync("/proc/self/mountinfo", "utf8")) ?? "";

export function createMounts(programs: Programs): Mounts {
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
        throw new UserError(
          "unavailable",
          `${oneLine(path)} is on the mount ${oneLine(unasked)}, which does not answer. Check its server; get_disk_space shows every mount.`,
        );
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
