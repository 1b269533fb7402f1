// A cheap look at the files that a plan relied on, so that a stale request is void before anyone says yes to it.
import type { Boundary } from "../confine/boundary.ts";
import type { Plan } from "../core/plan.ts";

export type Stamps = readonly (readonly [path: string, stamp: string])[];

const [PRESENT, ABSENT] = ["present", "absent"];

/** Differs once the file does. Nothing if that cannot be told, as on a dead mount. */
async function stampOf(path: string, boundary: Boundary): Promise<string | undefined> {
  const place = await boundary.locate(path).catch(() => undefined);
  if (!place?.stats) return place && ABSENT;
  const { ino, mode, uid, gid, size, mtimeNs } = place.stats;
  return [ino, mode, uid, gid, ...(place.stats.isDirectory() ? [] : [size, mtimeNs])].join();
}

export async function stampsFor(
  { reliesOn = [], reliesOnNames = [] }: Plan<unknown>,
  boundary: Boundary,
): Promise<Stamps> {
  const stamps: [string, string][] = [];
  for (const path of new Set([...reliesOn, ...reliesOnNames])) {
    const stamp = await stampOf(path, boundary);
    if (stamp) stamps.push([path, stamp === ABSENT || reliesOn.includes(path) ? stamp : PRESENT]);
  }
  return stamps;
}

/** The first path that is no longer as it was stamped. */
export async function firstChanged(stamps: Stamps, boundary: Boundary): Promise<string | undefined> {
  for (const [path, stamp] of stamps) {
    const now = (await stampOf(path, boundary)) ?? stamp;
    if (stamp === PRESENT ? now === ABSENT : now !== stamp) return path;
  }
  return undefined;
}
