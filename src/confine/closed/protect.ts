import { statSync } from "node:fs";
import type { Config } from "../../config/config.ts";
import { explainSystemError, UserError } from "../../core/errors.ts";
import { createPrograms } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import type { State } from "../../state/state.ts";
import { createMounts } from "../mounts.ts";
import { realLocation } from "../real-location.ts";
import { createNameFinder } from "./find-names.ts";
import { readProtectedList, updateProtectedList } from "./protected-list.ts";
import { createTrail } from "./trail.ts";
import { trailRecord } from "./trail-record.ts";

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

/** Protects a path for all of this user's processes. Doing so again accepts the names that cannot be found. */
export async function addProtection(config: Config, state: State, path: string): Promise<Protecting> {
  requireProtectable(path);
  const since = new Date().toISOString();
  await updateProtectedList(state, (list) => [...list.filter((item) => item.path !== path), { path, since }]);
  const programs = createPrograms(config.env);
  const mounts = createMounts(programs);
  const trail = createTrail(path, state, mounts);
  try {
    trail.survey();
    await trail.mend(createNameFinder(config, programs, mounts), true);
    return { names: trail.names(), hasUnfoundLinks: trail.hasUnfoundLinks() };
  } finally {
    trail.release();
    programs.close();
  }
}

/** Lifts the protection of a path, however it was spelt, and forgets its files. Tells whether there was any. */
export async function removeProtection(state: State, path: string): Promise<boolean> {
  const listed = readProtectedList(state).map((item) => item.path);
  const spellings = listed.filter((other) => realLocation(other) === realLocation(path));
  if (spellings.length > 0) {
    await updateProtectedList(state, (list) => list.filter((item) => !spellings.includes(item.path)));
  }
  const forgotten = [path, ...spellings].filter((other) => trailRecord(state, other).remove());
  return spellings.length + forgotten.length > 0;
}
