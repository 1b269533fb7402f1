import { outdatedPlan } from "../../core/errors.ts";
import { lines, oneLine } from "../../core/text.ts";
import type { ChangeContext, ChangePlan, ChangeRequest, ChangeResult } from "./changes.ts";
import { checkFor } from "./checkers/check.ts";
import { changeKind, commit } from "./commit.ts";
import type { Diff } from "./diff.ts";
import { type Draft, joinsLastLine, withDraft } from "./draft.ts";
import { diffOfDraft, proposalOf } from "./proposal.ts";
import { settleUnfinished } from "./recovery.ts";

/** What is learnt of a draft without running any program. */
interface Review {
  readonly fingerprint: string;
  readonly diff: Diff;
  readonly note?: string;
}

const SETTING_NOTE =
  "This lasts until the next boot. To keep it, put it in /etc/sysctl.d or /etc/tmpfiles.d.";

const JOINED_NOTE =
  "The last line had no line end, so the text was joined to it. For a line of its own, undo this and begin content with a line break.";

function fingerprintOf({ target, before, after, undoes }: Draft): string {
  return JSON.stringify([target.path, before, after, undoes?.id]);
}

async function review(request: ChangeRequest, draft: Draft, context: ChangeContext): Promise<Review> {
  const diff = await diffOfDraft(draft, context.signal);
  const check = checkFor(request, draft, context);
  const note = check && "syntaxes" in check.kind ? await check.run() : undefined;
  return { fingerprint: fingerprintOf(draft), diff, note };
}

async function applyDraft(
  request: ChangeRequest,
  draft: Draft,
  reviewed: Review,
  context: ChangeContext,
): Promise<ChangeResult> {
  const { target, undoes } = draft;
  const { linesAdded, linesRemoved } = reviewed.diff;
  const result = { path: target.path, linesAdded, linesRemoved, undoes: undoes?.id };
  const isSetting = target.file && target.isSetting;
  if (draft.before === draft.after && !undoes && !isSetting) return { ...result, kind: "unchanged" };

  const check = checkFor(request, draft, context);
  const note = check && "program" in check.kind ? await check.run() : reviewed.note;
  context.signal.throwIfAborted();
  const changeId = await commit({ ...draft, mode: check?.kind.mode }, context);
  const notes = lines(
    isSetting && !undoes && SETTING_NOTE,
    joinsLastLine(request, draft) && JOINED_NOTE,
    note,
  );
  return { ...result, changeId, kind: changeKind(draft), note: notes || undefined };
}

export async function planChange(request: ChangeRequest, context: ChangeContext): Promise<ChangePlan> {
  const { history } = context;
  // Even a plan reads under the lock, or it could see a file that is being written in place.
  const withFreshDraft = <T>(use: (draft: Draft) => Promise<T>): Promise<T> =>
    history.exclusively(async () => {
      await settleUnfinished(history, context.files);
      return withDraft(request, context, use);
    });

  const [planned, proposal] = await withFreshDraft(async (draft) => {
    const reviewed = await review(request, draft, context);
    return [reviewed, proposalOf(request, draft, reviewed.diff)] as const;
  });
  return {
    ...proposal,
    fingerprint: planned.fingerprint,
    apply: ({ shown }) =>
      withFreshDraft(async (draft) => {
        if (fingerprintOf(draft) === planned.fingerprint) return applyDraft(request, draft, planned, context);
        if (shown) throw outdatedPlan(`${oneLine(draft.target.path)} changed after the diff was shown.`);
        return applyDraft(request, draft, await review(request, draft, context), context);
      }),
  };
}
