import { join } from "node:path";
import type { State } from "../../state/state.ts";
import { entryAt } from "../real-location.ts";

const RECORD = "protected";

export interface Listed {
  readonly path: string;
  /** Tells running processes that the path was removed and protected anew. */
  readonly since: string;
}

/** The paths that `hostlamp protect` has protected for all of this user's processes. */
export function readProtectedList(state: State): Listed[] {
  return state.read<{ paths: Listed[] }>(RECORD)?.paths ?? [];
}

/** Differs whenever the list does, for the price of one `stat`. */
export function protectedListStamp(state: State): string {
  const stats = entryAt(join(state.dir, `${RECORD}.json`));
  return stats ? `${stats.ino}:${stats.size}:${stats.ctimeNs}` : "";
}

export function updateProtectedList(state: State, update: (list: Listed[]) => Listed[]): Promise<void> {
  return state.withLock(RECORD, () => state.write(RECORD, { paths: update(readProtectedList(state)) }));
}
