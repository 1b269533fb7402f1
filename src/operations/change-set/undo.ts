// An undo is a change like any other, whose steps are those of a kept change in reverse.
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import type { Plan } from "../../core/plan.ts";
import { oneLine, shortLine } from "../../core/text.ts";
import type { Asker, ChangeResult, CommandStep, ServiceStep } from "../../files/changes/changes.ts";
import { type Draft, titled } from "../../files/changes/draft.ts";
import { createForecast } from "../../files/changes/forecast.ts";
import type { KeptChange } from "../../files/changes/history.ts";
import { isFileAction, isUnitFile, pathsOf, summaryOf } from "../../files/changes/record.ts";
import { draftReversal } from "../../files/changes/undo-steps.ts";
import type { Script } from "./apply.ts";
import type { SetContext } from "./context.ts";
import { oneFileResult, planOf, requireAllowed } from "./plan.ts";
import { commandsNote } from "./take-back.ts";

/** Undos are passed over, so that undoing again and again walks back through the history. */
const stands = (change: KeptChange): boolean => !change.undoes && !change.undoneBy;

function lastChange(newestFirst: readonly KeptChange[], asker: Asker): KeptChange {
  const last = newestFirst.find(stands);
  const action = asker.lastOperation();
  const isKept = newestFirst.some(({ id }) => id === action?.id);
  // Whoever says "undo that" means the last action, and an older edit would be a bad surprise.
  if (action && !isKept && ["execute_command", "apply_changes"].includes(action.tool)) {
    const what =
      action.tool === "execute_command"
        ? `a command, which cannot be undone (${action.title})`
        : `a set that was taken back or only ran commands (${action.title}), so there is nothing to undo`;
    const older =
      last && ` To undo the earlier change ${last.id} (${last.title ?? summaryOf(last).path}), give its id.`;
    throw new UserError("conflict", oneLine(`The last action was ${what}.${older ?? ""}`));
  }
  if (last) return last;
  throw new UserError("not_found", "There is no file change to undo. Commands cannot be undone.");
}

function namedChange(newestFirst: readonly KeptChange[], id: string): KeptChange {
  const change = newestFirst.find((candidate) => candidate.id === id.trim().toLowerCase());
  if (!change) {
    const message = `Nothing with the id ${shortLine(id, 40)} can be undone. The last ${CHANGE_LIMITS.changesKept} changes to files and services are kept, and commands are not.`;
    throw new UserError("not_found", message);
  }
  if (change.undoneBy)
    throw new UserError("conflict", `Change ${change.id} was already undone, by change ${change.undoneBy}.`);
  return change;
}

/** The steps for the services, before and after the files go back. */
async function draftRestoration(
  change: KeptChange,
  asker: Asker,
  context: SetContext,
): Promise<[Draft[], Draft[]]> {
  const { draftCommand, draftService, rereadUnitsIfPossible, restorationOf } = await import(
    "./program-steps.ts"
  );
  const draft = (step: ServiceStep | CommandStep): Promise<Draft> => {
    requireAllowed(step, asker);
    return step.action === "command" ? draftCommand(step, context) : draftService(step, true, context);
  };
  const reread: Draft = {
    ...titled("Have systemd read its units again"),
    carryOut: (_, { signal }) => rereadUnitsIfPossible({ ...context, signal }).then(() => undefined),
  };
  const { first, last } = restorationOf(change.actions);
  const afterwards = await Promise.all(last.map(async (step) => draft(step)));
  return [
    await Promise.all(first.map(async (step) => draft(step))),
    pathsOf(change.actions).some(isUnitFile) ? [reread, ...afterwards] : afterwards,
  ];
}

async function writeUndo(id: string | undefined, asker: Asker, context: SetContext): Promise<Script> {
  const kept = context.history.list();
  const change = id === undefined ? lastChange(kept, asker) : namedChange(kept, id);
  const later = kept.slice(0, kept.indexOf(change)).filter(stands);
  const undoing = { ...context, forecast: createForecast(), change, later };
  const files: Draft[] = [];
  for (const action of change.actions.filter(isFileAction).toReversed())
    files.push(await draftReversal(action, undoing));
  const [first, last] = change.actions.every(isFileAction)
    ? [[], []]
    : await draftRestoration(change, asker, context);
  return {
    heading: {
      undoes: change.id,
      title: change.title && `Undo of ${change.title.replace(/^Undo of /, "the undo of ")}`,
    },
    drafts: [...first, ...files, ...last],
    notes: commandsNote(change),
  };
}

export function planUndo(
  id: string | undefined,
  asker: Asker,
  context: SetContext,
): Promise<Plan<ChangeResult>> {
  /** The folders that were made for one file go with it, and need no step of their own on the card. */
  const onlyFile = ({ heading, drafts }: Script): Draft | undefined =>
    heading.title === undefined ? drafts.find(({ tally }) => tally) : undefined;
  return planOf(
    {
      write: (now) => writeUndo(id, asker, now),
      heading(script) {
        const only = onlyFile(script);
        const what =
          only?.title.replace(/^./, (letter) => letter.toLowerCase()) ??
          script.heading.title?.replace(/^Undo of /, "");
        const commands = script.notes.length > 0 ? ", but not what its commands did" : "";
        return { title: `Undo change ${script.heading.undoes}: ${what}${commands}`, only };
      },
      result: (applied, script) => oneFileResult(applied, onlyFile(script), script),
    },
    context,
  );
}
