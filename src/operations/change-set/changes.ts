import type { Changes } from "../../files/changes/changes.ts";
import { createHistory } from "../../files/changes/history.ts";
import { summaryOf } from "../../files/changes/record.ts";
import type { Parts, SetContext } from "./context.ts";

/** The work is loaded on first use, since start-up time counts. */
export function createChanges(parts: Parts): Changes {
  const history = createHistory(parts.state, parts.files.boundary);
  const context = (signal: AbortSignal): SetContext => ({
    ...parts,
    history,
    signal,
    progress: () => undefined,
  });
  return {
    plan: async (step, signal) => (await import("./plan.ts")).planOneFile(step, context(signal)),
    planSet: async (set, asker) => (await import("./plan.ts")).planSet(set, asker, context(asker.signal)),
    planUndo: async (id, asker) => (await import("./undo.ts")).planUndo(id, asker, context(asker.signal)),
    list: () => history.list().map((change) => ({ ...summaryOf(change), undoneBy: change.undoneBy })),
    isUnfinished: (id) => history.unfinishedIds().includes(id),
    async recover() {
      if (history.unfinishedIds().length === 0) return [];
      return (await import("./take-back.ts")).recover(context(new AbortController().signal));
    },
  };
}
