// Ends a change that will not stand: after a failed step, a missing Keep or a crash, always in the same way.
import { messageOf, UserError } from "../../core/errors.ts";
import type { Run } from "../../core/plan.ts";
import { lines, oneLine } from "../../core/text.ts";
import type { CommandStep, ServiceStep } from "../../files/changes/changes.ts";
import type { Entry, HeldEntry } from "../../files/changes/history.ts";
import { putBack, wasTaken } from "../../files/changes/put-back.ts";
import {
  type ChangeRecord,
  type FileAction,
  isFileAction,
  isUnitFile,
  pathsOf,
} from "../../files/changes/record.ts";
import { copyToTrash, sweepTrash } from "../../files/changes/trash.ts";
import type { Locking, SetContext } from "./context.ts";

export interface TakenBack {
  readonly notes: string[];
  /** What the person should know of the files, such as why one is not as it was. */
  readonly leftovers: readonly string[];
  /** The id under which what is left of the change is kept. */
  readonly changeId?: string;
}

const isOvertaken = (error: unknown): boolean =>
  error instanceof UserError && (error.code === "conflict" || error.code === "outdated");

const hasUnits = ({ actions, hadUnits }: ChangeRecord): boolean =>
  hadUnits || pathsOf(actions).some(isUnitFile);

/** Says so if a change ran a command that did more than reload a service. */
export const commandsNote = ({ actions }: ChangeRecord): string[] =>
  actions.some((action) => action.type === "command" && !action.reload)
    ? ["What its commands did is not undone."]
    : [];

const ranPrograms = ({ actions }: ChangeRecord): boolean => !actions.every(isFileAction);

/** Whether the set's command or a person changed a file while the command ran cannot be told, so that is saved first. */
async function putOneBack(
  action: FileAction,
  entry: Entry,
  context: SetContext,
): Promise<string | undefined> {
  if (action.type !== "content" || !action.isRewritten) return putBack(action, entry);
  const copy = await copyToTrash(action.path, context).catch(() => undefined);
  await putBack(action, entry);
  return copy && oneLine(`${action.path} was changed while a command ran. That version is now at ${copy}.`);
}

/**
 * Reverses the file actions, newest first, and strikes each from the record, so that a crash here loses no place.
 * Throws if one could not be reached. It then waits for the next start.
 */
async function putFilesBack(entry: Entry, from: ChangeRecord, context: SetContext): Promise<ChangeRecord> {
  if (from.leftovers) return from;
  let record: ChangeRecord = { ...from, isComplete: false, hadUnits: hasUnits(from) };
  // A full disk must not keep the files from going back.
  const save = (): Promise<unknown> => entry.save(record).catch(() => undefined);
  const leftovers: string[] = [];
  const failures: string[] = [];
  for (const action of from.actions.filter(isFileAction).toReversed()) {
    try {
      await context.files.boundary.locate(action.path);
      const remark = await putOneBack(action, entry, context);
      if (remark && !leftovers.some((other) => other.includes(action.path))) leftovers.push(remark);
      record = { ...record, actions: record.actions.filter((other) => other !== action) };
      if (record.actions.length > 0) await save();
    } catch (error) {
      if (isOvertaken(error)) leftovers.push(leftover(action, entry));
      else failures.push(`${action.path}: ${messageOf(error)}`);
    }
  }
  if (failures.length > 0)
    throw new UserError(
      "unavailable",
      oneLine(`Could not put back ${failures.join("; ")} hostlamp tries again at its next start.`),
    );
  record = { ...record, leftovers };
  await save();
  return record;
}

function leftover(action: FileAction, { id }: Entry): string {
  const copy =
    action.type === "content" && action.before ? ` Its earlier content is kept with change ${id}.` : "";
  return `Someone else has changed ${oneLine(pathsOf([action]).join(" or "))} since, so it is left as it is.${copy}`;
}

/** With the history locked. An entry stays only for the sake of the copies of files that were left. */
async function close(entry: Entry, record: ChangeRecord): Promise<string | undefined> {
  const actions = record.actions.filter(isFileAction);
  if (actions.length === 0) return void entry.discard();
  await entry.save({ ...record, actions });
  entry.keep();
  return entry.id;
}

/** Takes each step whatever became of the one before, and tells how each went. */
async function restore(
  steps: readonly (ServiceStep | CommandStep)[],
  run: Pick<Run, "output" | "unconfined">,
  context: SetContext,
): Promise<string[]> {
  const { restoreService } = await import("./program-steps.ts");
  const notes: string[] = [];
  for (const step of steps) {
    const note = await restoreService(step, run, context).catch(
      (error) =>
        `Could not ${"name" in step ? `${step.action} ${step.name}` : "repeat a reload"}: ${messageOf(error)}`,
    );
    if (note) notes.push(note);
  }
  return notes;
}

export async function takeBack(
  entry: Entry,
  locked: Locking,
  run: Pick<Run, "output" | "unconfined">,
  given: SetContext,
): Promise<TakenBack> {
  // The person's Stop is one reason to be here, and must not stop this too.
  const context = { ...given, signal: new AbortController().signal };
  const begun = entry.record() ?? { id: entry.id, time: "", actions: [] };
  const programs = ranPrograms(begun) ? await import("./program-steps.ts") : undefined;
  const { first = [], last = [] } = programs?.restorationOf(begun.actions) ?? {};

  const notes = first.length > 0 ? await restore(first, run, context) : [];
  const files = locked(() => putFilesBack(entry, begun, context));
  // Even if one file is out of reach, the others are back, and their services must read them.
  await files.catch(() => undefined);
  if (programs && hasUnits(begun)) await programs.rereadUnitsIfPossible(context);
  if (last.length > 0) notes.push(...(await restore(last, run, context)));
  const record = await files;

  notes.push(...commandsNote(begun));
  return { notes, leftovers: record.leftovers ?? [], changeId: await locked(() => close(entry, record)) };
}

export const accountOf = ({ leftovers, notes, changeId }: TakenBack): string[] => [
  changeId ? "The files are as they were, but for these:" : "The files are as they were.",
  ...leftovers,
  ...notes,
];

/** With the history locked: keeps a change that was whole but for its last rename in the history. */
async function keepIfWhole(entry: Entry, { files }: SetContext): Promise<boolean> {
  const record = entry.record();
  const last = record?.actions.at(-1);
  if (!record?.isComplete || last?.type !== "content") return false;
  await files.boundary.locate(last.path);
  if (!(await wasTaken(last, entry))) return false;
  entry.keep();
  return true;
}

function report(entry: Entry, why: string, { onError }: SetContext): string {
  onError(
    new UserError(
      "conflict",
      oneLine(`Change ${entry.id} was interrupted, and not wholly rolled back: ${why}`),
    ),
  );
  return `The change was not wholly taken back. ${why}`;
}

/**
 * With the history locked, before a file is read for a plan: puts back the files of the changes whose process died.
 * Their services, which take long, and the report are left to `recover`.
 */
export async function settleFiles(context: SetContext): Promise<void> {
  for (const entry of context.history.abandoned()) {
    try {
      const begun = entry.record();
      if (!begun) entry.discard();
      else if (!(await keepIfWhole(entry, context))) await putFilesBack(entry, begun, context);
    } catch {
      // `recover` tries again, and reports it.
    } finally {
      entry.release();
    }
  }
}

async function settle(entry: HeldEntry, context: SetContext): Promise<string> {
  const { exclusively } = context.history;
  try {
    if (await exclusively(() => keepIfWhole(entry, context)))
      return `Its last step had been taken, so the change stands. This is change ${entry.id}.`;
    const back = await takeBack(entry, exclusively, { output: () => undefined, unconfined: false }, context);
    if (back.changeId) return lines(report(entry, back.leftovers.join(" "), context), ...back.notes);
    return lines("The change was not complete and kept, so it was taken back.", ...accountOf(back));
  } catch (error) {
    return report(entry, messageOf(error), context);
  } finally {
    entry.release();
  }
}

export async function recover(context: SetContext): Promise<{ id: string; text: string }[]> {
  const { history } = context;
  const entries = await history.exclusively(history.abandoned);
  const settled = await Promise.all(
    entries.map(async (entry) => ({ id: entry.id, text: await settle(entry, context) })),
  );
  if (settled.length > 0) await sweepTrash(context).catch(context.onError);
  return settled;
}
