import type { Sources } from "../../diagnosis/sources.ts";
import type { FileContext } from "../../files/changes/draft.ts";
import type { Shell } from "../../shell/shell.ts";

/** All that a set of changes works with: the files, the services and the shell. */
export interface SetContext extends FileContext, Sources {
  readonly shell: Shell;
  /** For what nobody waits to hear, such as a file that a crash left in doubt. */
  onError(error: unknown): void;
}

export type Parts = Omit<SetContext, "history" | "signal" | "progress">;

/** Runs an action with the history locked. */
export type Locking = <T>(action: () => T | Promise<T>) => Promise<T>;

/** For a caller that holds the lock already. */
export const ALREADY_LOCKED: Locking = async (action) => action();
