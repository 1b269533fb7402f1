// Works out a change step by step, each against the files as the steps before it will leave them. Changes nothing.
import { sum } from "../../core/collections.ts";
import { explainSystemError, UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import type { Plan } from "../../core/plan.ts";
import { lines, oneLine, shortLine } from "../../core/text.ts";
import { bytes, count } from "../../core/units.ts";
import type {
  Asker,
  ChangeResult,
  ChangeSet,
  ContentStep,
  FileStep,
  SetResult,
  Step,
} from "../../files/changes/changes.ts";
import { checkWithParsers } from "../../files/changes/checkers/check.ts";
import { draftContent } from "../../files/changes/content-steps.ts";
import type { Draft, Planning } from "../../files/changes/draft.ts";
import { draftMkdir, draftPermissions } from "../../files/changes/folder-steps.ts";
import { createForecast } from "../../files/changes/forecast.ts";
import { draftDelete, draftLink, draftMove } from "../../files/changes/name-steps.ts";
import { isUnitFile } from "../../files/changes/record.ts";
import { type Applied, apply, fingerprintOf, isLasting, type Script } from "./apply.ts";
import type { SetContext } from "./context.ts";
import { couldLockOut, NO_WAY_BACK } from "./lockout.ts";
import { settleFiles } from "./take-back.ts";
import { readersOf, unreadNotes } from "./unread.ts";

/** A step is allowed only where this tool is. */
function toolFor(step: Step): string {
  if ("name" in step) return "control_service";
  if (step.action === "command") return "execute_command";
  return step.action === "edit" ? "edit_file" : "write_file";
}

function requireTool(tool: string | undefined, asker: Pick<Asker, "mayUse">): void {
  if (tool && !asker.mayUse(tool))
    throw new UserError("forbidden", `It needs the tool ${tool}, which this caller may not use.`);
}

export const requireAllowed = (step: Step, asker: Pick<Asker, "mayUse">): void =>
  requireTool(toolFor(step), asker);

async function draftFileStep(step: FileStep, planning: Planning): Promise<Draft[]> {
  switch (step.action) {
    case "move":
      return [await draftMove(step, planning)];
    case "link":
      return [await draftLink(step, planning)];
    case "delete":
      return [await draftDelete(step.path, planning)];
    case "mkdir":
      return [await draftMkdir(step, planning)];
    case "permissions":
      return [await draftPermissions(step, planning)];
    default:
      return draftContent(step, planning);
  }
}

/** Names the part of a set that an error is about. */
function about(part: string): (error: unknown) => never {
  return (thrown) => {
    const error = explainSystemError(thrown, "A file that it needs");
    if (!(error instanceof UserError)) throw error;
    throw new UserError(error.code, `${part}: ${error.message}`, { cause: error });
  };
}

async function writeSet(set: ChangeSet, asker: Asker, context: SetContext): Promise<Script> {
  const forecast = createForecast();
  const drafts: Draft[] = [];
  const afterCommands = new Set<string | undefined>();
  const mayBringServices = (): boolean =>
    forecast.isUncertain || [...forecast.changed.keys()].some(isUnitFile);

  async function draftStep(step: Step): Promise<Draft[]> {
    requireAllowed(step, asker);
    if ("path" in step) return draftFileStep(step, { ...context, forecast });
    const { draftCommand, draftService, requireService } = await import("./program-steps.ts");
    // A misspelt name is refused now, unless an earlier step may bring such a service.
    if ("name" in step && !mayBringServices()) await requireService(step.name, context);
    if ("name" in step) return [await draftService(step, drafts.length > 0, context)];
    const cwd = step.cwd === undefined ? undefined : forecast.locate(step.cwd);
    const isForeseen = cwd !== undefined && (forecast.at(cwd) ? forecast.touches(cwd) : forecast.isUncertain);
    forecast.isUncertain = true;
    return [await draftCommand(step, context, isForeseen ? cwd : undefined)];
  }

  for (const [index, step] of set.steps.entries()) {
    const drafted = await draftStep(step).catch(about(`Step ${index + 1} (${step.action})`));
    if (forecast.isUncertain) for (const { path } of drafted) afterCommands.add(path);
    drafts.push(...drafted);
    if (sum(drafts, ({ preview }) => preview.length) > CHANGE_LIMITS.diffBytes)
      throw new UserError(
        "too_large",
        `The diffs come to over ${bytes(CHANGE_LIMITS.diffBytes)}, too much to show.`,
      );
  }
  const notes = await checkWithParsers(forecast, context);
  if (set.verify.length > 0 || set.steps.some((step) => "name" in step)) {
    const { draftChecks } = await import("./verify.ts");
    const allowed = draftChecks(set, mayBringServices(), context).then((checks) => {
      for (const { tool } of checks) requireTool(tool, asker);
      return checks;
    });
    drafts.push(...(await allowed.catch(about("verify"))));
  }

  if (set.confirmSeconds && set.steps.every(({ action }) => action === "command"))
    throw new UserError(
      "invalid_input",
      "Commands cannot be taken back, so confirm_seconds needs a file or service step.",
    );
  const isRisky = couldLockOut(set.steps, drafts);
  const confirmSeconds = set.confirmSeconds ?? (isRisky ? CHANGE_LIMITS.lockoutConfirmSeconds : 0);
  const warning = isRisky && !confirmSeconds ? NO_WAY_BACK : "";
  return {
    heading: { title: `${shortLine(set.title.trim(), 120)} (${count(drafts.length, "step")}${warning})` },
    drafts,
    outlook: {
      forecast,
      hasSeveralSteps: set.steps.length > 1,
      followsCommand: (path) => afterCommands.has(path),
    },
    notes,
    confirmSeconds: confirmSeconds || undefined,
  };
}

interface Planner<Result> {
  write(context: SetContext): Promise<Script>;
  /** With a title, the one step that stands for the whole change. Otherwise every step is shown. */
  heading(script: Script): { readonly title: string; readonly only?: Draft };
  result(applied: Applied, script: Script): Result;
}

export async function planOf<Result>(planner: Planner<Result>, context: SetContext): Promise<Plan<Result>> {
  // Even a plan reads under the lock, or it could see a file that is being written in place.
  const planned = await context.history.exclusively(() =>
    settleFiles(context).then(() => planner.write(context)),
  );
  const { drafts, confirmSeconds } = planned;
  const { title, only } = planner.heading(planned);
  const steps = drafts.map(({ title, preview, previewKind, isIrreversible }) => ({
    title,
    preview,
    previewKind,
    ...(isIrreversible && { isIrreversible }),
  }));
  const confinement = drafts.find((draft) => draft.confinement)?.confinement;
  return {
    title,
    ...(only
      ? { preview: only.preview, previewKind: only.previewKind }
      : { preview: "", previewKind: "text", steps }),
    confinement,
    confirmSeconds,
    fingerprint: fingerprintOf(planned) + (confinement ?? ""),
    reliesOn: drafts.flatMap(({ reliesOn }) => reliesOn ?? []),
    reliesOnNames: drafts.flatMap(({ path, vacates }) => [path ?? [], vacates ?? []].flat()),
    isLasting: isLasting(planned),
    async apply(run) {
      const now = { ...context, signal: run.signal };
      const former = await readersOf(
        drafts.flatMap(({ vacates }) => vacates ?? []),
        now,
      );
      const { applied, script } = await apply(planned, planner.write, run, now);
      if (applied.failure || !applied.changeId) return planner.result(applied, script);
      const written = script.drafts.flatMap(({ path, vacates }) => (path !== vacates && path) || []);
      const unread = unreadNotes([...former, ...(await readersOf(written, now))], script.drafts);
      return planner.result({ ...applied, notes: [...applied.notes, ...unread] }, script);
    },
  };
}

/** What a tool that changes one file answers. To it, a change that was taken back is an error. */
export function oneFileResult(applied: Applied, draft: Draft | undefined, script: Script): ChangeResult {
  const { changeId, failure, error, steps, notes } = applied;
  const details = steps.flatMap(({ detail }) => detail ?? []);
  if (failure)
    throw (
      error ?? new UserError("conflict", lines(`It was taken back, since ${failure}.`, ...details, ...notes))
    );
  const tally = draft?.tally ?? { kind: "modified", linesAdded: 0, linesRemoved: 0 };
  return {
    changeId,
    path: draft?.path ?? "",
    ...tally,
    undoes: script.heading.undoes,
    ...(!draft?.tally && { steps }),
    note: lines(...(draft?.tally ? details : []), ...notes) || undefined,
  };
}

export function planOneFile(step: ContentStep, context: SetContext): Promise<Plan<ChangeResult>> {
  const planner: Planner<ChangeResult> = {
    async write(now) {
      const forecast = createForecast();
      const drafts = await draftContent(step, { ...now, forecast });
      const outlook = { forecast, hasSeveralSteps: false, followsCommand: () => false };
      return { heading: {}, drafts, outlook, notes: await checkWithParsers(forecast, now) };
    },
    heading({ drafts, drafts: [only] }) {
      // No timer here: the reload comes in another call, and a service would go on with a file that was taken back.
      const isRisky = only?.tally?.kind !== "unchanged" && couldLockOut([step], drafts);
      const warning = isRisky ? `${NO_WAY_BACK}, as it would in apply_changes` : "";
      return { title: oneLine(only?.title ?? "") + warning, only };
    },
    result: (applied, script) => oneFileResult(applied, script.drafts[0], script),
  };
  return planOf(planner, context);
}

export function planSet(set: ChangeSet, asker: Asker, context: SetContext): Promise<Plan<SetResult>> {
  const planner: Planner<SetResult> = {
    write: (now) => writeSet(set, asker, now),
    heading: ({ heading }) => ({ title: heading.title ?? "" }),
    result: ({ error: _, ...result }) => result,
  };
  return planOf(planner, context);
}
