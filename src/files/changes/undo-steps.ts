// The steps that reverse a kept change's file actions. They pass the same guard as any other.
import { UserError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { digestOf } from "./bytes.ts";
import { draftRewrite, findFile, tallyOf } from "./content-steps.ts";
import { type Draft, named, type Planning } from "./draft.ts";
import { draftMkdir, draftPermissions, draftRmdir } from "./folder-steps.ts";
import { foldersFor } from "./guard.ts";
import type { KeptChange } from "./history.ts";
import { valueToRestore } from "./kernel-setting.ts";
import { draftDelete, draftLinkText, draftMove } from "./name-steps.ts";
import { savedCopy } from "./put-back.ts";
import { type ContentAction, type FileAction, pathsOf } from "./record.ts";

export interface Undoing extends Planning {
  readonly change: KeptChange;
  /** The changes made after it that still stand, newest first. */
  readonly later: readonly KeptChange[];
}

function overtaken(action: FileAction, { change, later }: Undoing): UserError {
  const paths = pathsOf([action]);
  const other = later.find(({ actions }) => pathsOf(actions).some((path) => paths.includes(path)));
  let advice = "Reverse it in a new change.";
  if (other) advice = `Undo change ${other.id} first.`;
  else if (action.type === "content" && action.before)
    advice += ` The earlier content is kept in ${change.entry.dir}/${action.copy}.`;
  const message = `${oneLine(paths.join(" or "))} has changed since change ${change.id}, and undoing would overwrite that.`;
  return new UserError("conflict", `${message} ${advice}`);
}

async function draftRestore(action: ContentAction, undoing: Undoing): Promise<Draft> {
  const found = await findFile(action.path, undoing);
  if (found.path !== action.path || (await digestOf(found.content)) !== action.after)
    throw overtaken(action, undoing);
  if (!action.before) foldersFor(found.path, undoing);
  const copy = action.before ? await savedCopy(undoing.change.entry, action) : undefined;
  const name = named(found.path);
  return draftRewrite(
    found,
    {
      content: copy && found.isSetting ? valueToRestore(copy) : copy,
      title: (diff) => (copy ? `Restore ${name}, where ${tallyOf(diff)}` : `Remove ${name}`),
      access: async () => action.attributes ?? {},
    },
    undoing,
  );
}

export async function draftReversal(action: FileAction, undoing: Undoing): Promise<Draft> {
  const { path } = action;
  const { forecast, files, change } = undoing;
  if (action.type === "content") return draftRestore(action, undoing);
  if (action.type === "mkdir") return draftRmdir(path, undoing);
  if (action.type === "rmdir") return draftMkdir({ path, restores: action.attributes }, undoing);

  await files.boundary.locate(path);
  const entry = forecast.at(path);
  if (action.type === "link") {
    if (entry?.to !== action.after || (entry && entry.kind !== "link")) throw overtaken(action, undoing);
    return draftLinkText(path, action.before, undoing);
  }
  if (action.type === "permissions") {
    if (!entry || forecast.locate(path) !== path) throw overtaken(action, undoing);
    return draftPermissions({ path, restores: action.before }, undoing);
  }
  const isThere = forecast.at(action.to) !== undefined;
  if (action.type === "trash" && !isThere)
    throw new UserError(
      "not_found",
      `${oneLine(path)} is no longer in the trash, so change ${change.id} cannot be undone.`,
    );
  if (!isThere || (entry && action.type !== "untrash")) throw overtaken(action, undoing);
  if (action.type === "untrash") return draftDelete(action.to, undoing);
  return draftMove({ path: action.to, to: path, isFromTrash: action.type === "trash" }, undoing);
}
