import { NEWLINE } from "../../core/bytes.ts";
import { UserError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { digestOf, unwrap } from "./bytes.ts";
import type { ChangeContext, ChangeRequest } from "./changes.ts";
import type { KeptChange } from "./history.ts";
import { appended, edited, overwritten } from "./revise.ts";
import { refuseOversize, type Target, withTarget } from "./target.ts";
import { chooseChange, contentToRestore } from "./undo.ts";

/** A request worked out against the file as it is now. */
export interface Draft {
  readonly target: Target;
  /** What the file is to hold. Absent if it is to be removed. */
  readonly content?: Buffer;
  /** The digests of both sides. */
  readonly before?: string;
  readonly after?: string;
  readonly undoes?: KeptChange;
  /** For a new file of a kind that wants its own. */
  readonly mode?: number;
}

function revised(request: Exclude<ChangeRequest, { action: "undo" }>, target: Target): Buffer {
  if (request.action === "edit") {
    if (target.file) return edited(target.content, request.oldText, request.newText);
    throw new UserError("not_found", `${oneLine(target.path)} does not exist. Use write_file to create it.`);
  }
  if (!target.file) return Buffer.from(request.content);
  if (request.action === "write") return overwritten(target.content, request.content);
  if (!target.isSetting) return appended(target.content, request.content);
  throw new UserError("invalid_input", `${oneLine(target.path)} holds one value. Write it without append.`);
}

/** Whether appended text runs on from a last line that has no end, as after `>>` in a shell. */
export function joinsLastLine(request: ChangeRequest, { target }: Draft): boolean {
  if (request.action !== "append" || !target.file || !/^[^\r\n]/.test(request.content)) return false;
  return (unwrap(target.content).body.at(-1) ?? NEWLINE) !== NEWLINE;
}

/** The draft's file stays pinned for the length of `use`. */
export function withDraft<T>(
  request: ChangeRequest,
  context: ChangeContext,
  use: (draft: Draft) => Promise<T>,
): Promise<T> {
  if (request.action === "undo") {
    const kept = context.history.list();
    const undoes = chooseChange(kept, request.id);
    return withTarget(context.files, undoes.path, async (target) => {
      const content = await contentToRestore(undoes, target, kept);
      return use({ target, content, before: undoes.after, after: undoes.before, undoes });
    });
  }
  return withTarget(context.files, request.path, async (target) => {
    const content = revised(request, target);
    refuseOversize(target.path, content.length);
    const [before, after] = await Promise.all([digestOf(target.content), digestOf(content)]);
    return use({ target, content, before, after });
  });
}
