import * as z from "zod";
import { fitting, lines, oneLine } from "../../core/text.ts";
import { count } from "../../core/units.ts";

export const stepResult = z.object({
  title: z.string(),
  status: z.enum(["done", "failed", "not run"]),
  detail: z.string().optional(),
  verified: z.string().optional(),
});

type StepResult = z.output<typeof stepResult>;

const STEPS_BYTES = 3000;

/** Every step if there is room. Otherwise those that failed, then those with something to say, then the rest. */
export function renderSteps(steps: readonly StepResult[]): string {
  const rows = steps.map(({ title, status, detail }, index) => ({
    index,
    rank: status === "failed" ? 0 : detail ? 1 : 2,
    text: lines(
      `${index + 1}. ${status === "failed" ? "FAILED" : status}: ${title}`,
      detail?.replace(/^/gm, "   "),
    ),
  }));
  const ranked = rows.toSorted((a, b) => a.rank - b.rank || b.index - a.index);
  const shown = new Set([...ranked.slice(0, 1), ...fitting(ranked, STEPS_BYTES, ({ text }) => text)]);
  return lines(
    ...rows.filter((row) => shown.has(row)).map(({ text }) => text),
    shown.size < rows.length &&
      `${shown.size} of ${count(rows.length, "step")} are shown. The structured result has all.`,
  );
}

/** What the tools that change a file return. */
export const changeResult = z.object({
  changeId: z.string().optional(),
  path: z.string(),
  kind: z.enum(["created", "modified", "removed", "unchanged"]),
  linesAdded: z.number(),
  linesRemoved: z.number(),
  undoes: z.string().optional(),
  steps: z.array(stepResult).optional(),
  note: z.string().optional(),
});

const DONE = { created: "Created", modified: "Changed", removed: "Removed" };

export function renderChange(result: z.output<typeof changeResult>): string {
  const { changeId, kind, linesAdded, linesRemoved, undoes, steps, note } = result;
  const undo = changeId && ` This is change ${changeId}; undo_change with that id reverses it.`;
  if (steps) return lines(`Undid change ${undoes}.${undo ?? ""}`, renderSteps(steps), note);
  const path = oneLine(result.path);
  if (kind === "unchanged")
    return `${path} already has this content, so nothing was written. A file's line ends are always kept.`;
  const done = undoes
    ? `Undid change ${undoes}: ${path} is ${kind === "removed" ? "removed" : "restored"}.`
    : `${DONE[kind]} ${path}: ${count(linesAdded, "line")} added, ${count(linesRemoved, "line")} removed.`;
  return lines(done + undo, note);
}
