import { countLines } from "../../core/bytes.ts";
import type { Proposal } from "../../core/plan.ts";
import { oneLine } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import { unwrap } from "./bytes.ts";
import type { ChangeRequest } from "./changes.ts";
import type { Diff } from "./diff.ts";
import { diffOf } from "./diff.ts";
import { type Draft, joinsLastLine } from "./draft.ts";

/** Both sides as a person would read them. A byte order mark shows only if it comes or goes. */
function sides({ target, content }: Draft): [Buffer, Buffer] {
  const [before = Buffer.alloc(0), after = Buffer.alloc(0)] = [target.content, content];
  const isMarkKept = before.subarray(0, 2).equals(after.subarray(0, 2));
  return isMarkKept ? [unwrap(before).body, unwrap(after).body] : [before, after];
}

export function diffOfDraft(draft: Draft, signal: AbortSignal): Promise<Diff> {
  return diffOf(...sides(draft), signal);
}

function titleOf(request: ChangeRequest, draft: Draft, { linesAdded, linesRemoved }: Diff): string {
  const { target, content, undoes } = draft;
  const link =
    request.action !== "undo" && request.path !== target.path ? ` (reached as ${request.path})` : "";
  const name = target.path + link;
  const tally = `${count(linesRemoved, "line")} will be replaced by ${count(linesAdded, "line")}`;
  if (undoes)
    return `Undo change ${undoes.id}: ${content ? `restore ${name}, where ${tally}` : `remove ${name}`}`;
  if (!target.file) {
    const [folder] = target.missingFolders;
    const folders =
      folder === undefined ? "" : `, and ${count(target.missingFolders.length, "folder")} for it`;
    return `Create ${name} with ${count(linesAdded, "line")}${folders}`;
  }
  if (target.isSetting) return `Set ${name} in the running kernel`;
  if (draft.before === draft.after) return `Leave ${name} as it is`;
  if (request.action === "append") {
    const joined = joinsLastLine(request, draft) ? ", JOINED to its last line, which has no line end" : "";
    return `Append ${count(countLines(Buffer.from(request.content)), "line")} to ${name}${joined}`;
  }
  if (request.action === "edit") return `Edit ${name}: ${tally}`;
  const [before, after] = sides(draft);
  return `Overwrite the whole of ${name}: ${count(countLines(before), "line")} will be replaced by ${count(countLines(after), "line")}`;
}

export function proposalOf(request: ChangeRequest, draft: Draft, diff: Diff): Proposal {
  const side = (content: Buffer | undefined): string => (content ? oneLine(draft.target.path) : "/dev/null");
  return {
    title: oneLine(titleOf(request, draft, diff)),
    preview: `--- ${side(draft.target.content)}\n+++ ${side(draft.content)}\n${diff.hunks}`,
    previewKind: "diff",
  };
}
