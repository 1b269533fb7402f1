import type { Proposal } from "../../core/plan.ts";
import type { Programs } from "../../core/programs.ts";
import type { State } from "../../state/state.ts";
import type { Files } from "../files.ts";
import { createHistory, type History } from "./history.ts";

export interface ChangesOptions {
  readonly state: State;
  readonly files: Files;
  readonly programs: Programs;
}

export interface ChangeContext extends ChangesOptions {
  readonly history: History;
  readonly signal: AbortSignal;
}

export interface ChangeSummary {
  readonly id: string;
  readonly time: string;
  readonly path: string;
  readonly kind: "created" | "modified" | "removed";
  /** The id of the change that this one reversed. */
  readonly undoes?: string;
  /** The id of the change that reversed this one. */
  readonly undoneBy?: string;
}

export type ChangeRequest =
  | { readonly action: "write" | "append"; readonly path: string; readonly content: string }
  | { readonly action: "edit"; readonly path: string; readonly oldText: string; readonly newText: string }
  | { readonly action: "undo"; readonly id?: string };

export interface ChangeResult {
  /** Absent if the file already was as asked. */
  readonly changeId?: string;
  readonly path: string;
  readonly kind: ChangeSummary["kind"] | "unchanged";
  readonly linesAdded: number;
  readonly linesRemoved: number;
  readonly undoes?: string;
  readonly note?: string;
}

export interface ChangePlan extends Proposal {
  readonly fingerprint: string;
  /** A plan that was `shown` to a person is applied exactly or not at all; any other, to the newest content. */
  apply(consent: { readonly shown: boolean }): Promise<ChangeResult>;
}

/** Changes to files: planned, applied safely, and kept for undo. */
export interface Changes {
  plan(request: ChangeRequest, signal: AbortSignal): Promise<ChangePlan>;
  /** The changes that are still kept, newest first. */
  list(): ChangeSummary[];
  /** Restores any file that a crash left half written. Quick when there is none. */
  recover(): Promise<void>;
}

export function createChanges(options: ChangesOptions): Changes {
  const history = createHistory(options.state, options.files.boundary);
  return {
    async plan(request, signal) {
      const { planChange } = await import("./plan.ts");
      return planChange(request, { ...options, history, signal });
    },
    list: () =>
      history.list().map(({ id, time, path, kind, undoes, undoneBy }) => ({
        id,
        time,
        path,
        kind,
        undoes,
        undoneBy,
      })),
    async recover() {
      if (history.unfinished().length === 0) return;
      const { settleUnfinished } = await import("./recovery.ts");
      const [failure] = await history.exclusively(() => settleUnfinished(history, options.files));
      if (failure) throw failure;
    },
  };
}
