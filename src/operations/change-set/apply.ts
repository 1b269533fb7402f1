// Takes the steps of an approved change in order, proves them, and keeps the change or takes it back.
import { explainSystemError, messageOf, UserError } from "../../core/errors.ts";
import type { Run } from "../../core/plan.ts";
import { lines } from "../../core/text.ts";
import { duration } from "../../core/units.ts";
import type { SetResult, StepResult } from "../../files/changes/changes.ts";
import { checkWithPrograms, type Outlook } from "../../files/changes/checkers/check.ts";
import { createJournal, type Draft, type Journal } from "../../files/changes/draft.ts";
import { digestAt } from "../../files/changes/put-back.ts";
import { type ChangeRecord, isFileAction, pathsOf } from "../../files/changes/record.ts";
import { sweepTrash } from "../../files/changes/trash.ts";
import { ALREADY_LOCKED, type Locking, type SetContext } from "./context.ts";
import { accountOf, settleFiles, takeBack } from "./take-back.ts";

/** A change that is worked out. One write is the same as a set with one step. */
export interface Script {
  readonly heading: Pick<ChangeRecord, "title" | "undoes">;
  /** Its steps, and then its checks. Those with a `path` change files. */
  readonly drafts: readonly Draft[];
  /** What the checkers judge. An undo has none. */
  readonly outlook?: Outlook;
  readonly notes: readonly string[];
  readonly confirmSeconds?: number;
}

export interface Applied extends SetResult {
  /** What a step threw, if the change was taken back for that. */
  readonly error?: unknown;
}

export const isLasting = ({ drafts, confirmSeconds }: Script): boolean =>
  confirmSeconds !== undefined || drafts.some(({ path }) => path === undefined);

export const fingerprintOf = ({ drafts, heading }: Script): string =>
  JSON.stringify([heading.undoes, drafts.map(({ basis }) => basis)]);

/** A command may rewrite a file that the set wrote, as certbot does. That is the set's own work, and goes back with it. */
async function adoptRewrites(journal: Journal): Promise<void> {
  for (const [at, action] of journal.actions.entries()) {
    if (action.type !== "content" || pathsOf(journal.actions.slice(at + 1)).includes(action.path)) continue;
    const after = await digestAt(action.path).catch(() => undefined);
    if (after && after !== action.after) await journal.amend(action, { ...action, after, isRewritten: true });
  }
}

/** Where the files have their final state, and before a service is given them. */
function checkingPoint(drafts: readonly Draft[]): number {
  const lastFile = drafts.findLastIndex(({ path }) => path !== undefined);
  const next = drafts.findIndex(({ isCommand }, at) => at > lastFile && !isCommand);
  return next < 0 ? drafts.length : next;
}

async function takeSteps(script: Script, run: Run, locked: Locking, context: SetContext): Promise<Applied> {
  const { drafts, outlook, confirmSeconds } = script;
  const checks = outlook && (await locked(() => checkWithPrograms(outlook, context)));
  const notes = [...script.notes, ...(checks?.notes ?? [])];
  const postponed = checks?.postponed ?? [];
  const steps = drafts.map(({ title }): StepResult => ({ title, status: "not run" }));
  const say = (text: string): void => (isLasting(script) ? run.output(`${text}\n`) : undefined);

  const entry = await locked(() => context.history.begin(run.id || undefined));
  const journal = createJournal(entry, script.heading);
  let cause = "";

  async function take(draft: Draft, at: number): Promise<void> {
    const { title } = draft;
    say(`${at + 1}/${drafts.length} ${title}`);
    cause = `this failed: ${title}`;
    journal.isEnding = at === drafts.length - 1 && postponed.length === 0 && !isLasting(script);
    try {
      const carryOut = (): Promise<string | undefined> => draft.carryOut(journal, run);
      const detail = await (draft.path === undefined ? carryOut() : locked(carryOut));
      steps[at] = { title, status: "done", detail, verified: draft.proves?.(detail) };
    } catch (error) {
      steps[at] = {
        title,
        status: "failed",
        detail: messageOf(explainSystemError(error, draft.path ?? title)),
      };
      // An undo brings the files back even if a service will not run with them.
      if (!script.heading.undoes || draft.path !== undefined || run.signal.aborted) throw error;
    } finally {
      if (draft.isCommand) await locked(() => adoptRewrites(journal));
    }
  }

  try {
    for (let at = 0; at <= drafts.length; at++) {
      run.signal.throwIfAborted();
      cause = "a checker refused the files";
      if (at === checkingPoint(drafts)) for (const check of postponed) notes.push(...(await locked(check)));
      const draft = drafts[at];
      if (draft) await take(draft, at);
    }
    const hasEffect = journal.actions.some((action) => action.type !== "command");
    if (confirmSeconds !== undefined && hasEffect) {
      say(`Done. It is taken back in ${duration(confirmSeconds)}, unless you keep it.`);
      cause = `the user did not keep it within ${duration(confirmSeconds)}`;
      if (!(await run.awaitKeep())) throw new UserError("cancelled", "");
    }
    cause = "it could not be recorded";
    await locked(hasEffect ? entry.keep : entry.discard);
    return { changeId: hasEffect ? entry.id : undefined, steps, notes };
  } catch (error) {
    const failure = run.signal.aborted ? "the user stopped it" : cause;
    const isOwnFailure = !run.signal.aborted && !steps.some(({ status }) => status === "failed");
    say(`Taking it back, since ${failure}`);
    const back = await takeBack(entry, locked, run, context).catch((second) => {
      throw new UserError("unavailable", lines(messageOf(error), messageOf(second)), { cause: error });
    });
    const account = [...(isOwnFailure && messageOf(error) ? [messageOf(error)] : []), ...accountOf(back)];
    const isUntouched = !back.changeId && journal.actions.every(isFileAction);
    // What a file step had to say, as of the trash, no longer holds.
    const told = steps.map((step, at) =>
      step.status === "done" && drafts[at]?.path ? { ...step, detail: undefined } : step,
    );
    return {
      changeId: back.changeId,
      failure,
      steps: told,
      notes: account,
      error: isUntouched ? error : undefined,
    };
  } finally {
    entry.release();
  }
}

const isOutdated = (error: unknown): boolean => error instanceof UserError && error.code === "outdated";

/**
 * A plan that a person was shown is applied exactly or not at all. Any other is applied to the newest content.
 * A change of files alone holds the history's lock throughout. A lasting one holds it only while it changes a file.
 */
export async function apply(
  planned: Script,
  write: (context: SetContext) => Promise<Script>,
  run: Run,
  context: SetContext,
): Promise<{ script: Script; applied: Applied }> {
  const { exclusively } = context.history;
  async function attempt(locked: Locking): Promise<{ script: Script; applied: Applied }> {
    await locked(() => settleFiles(context));
    const applied = await takeSteps(planned, run, locked, context);
    if (!isOutdated(applied.error)) return { script: planned, applied };
    if (run.shown) throw applied.error;
    const script = await locked(() => write(context));
    return { script, applied: await takeSteps(script, run, locked, context) };
  }
  try {
    return await (isLasting(planned) ? attempt(exclusively) : exclusively(() => attempt(ALREADY_LOCKED)));
  } finally {
    await sweepTrash(context).catch(context.onError);
  }
}
