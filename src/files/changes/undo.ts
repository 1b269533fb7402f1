import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { onDisk } from "../../confine/entries.ts";
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { oneLine, shortLine } from "../../core/text.ts";
import { digestOf } from "./bytes.ts";
import type { KeptChange } from "./history.ts";
import { valueToRestore } from "./kernel-setting.ts";
import type { Target } from "./target.ts";

/** Undos are passed over, so that undoing again and again walks back through the history. */
const stands = (change: KeptChange): boolean => !change.undoes && !change.undoneBy;

export function chooseChange(newestFirst: readonly KeptChange[], id: string | undefined): KeptChange {
  if (id === undefined) {
    const last = newestFirst.find(stands);
    if (last) return last;
    throw new UserError("not_found", "There is no file change to undo. Commands cannot be undone.");
  }
  const change = newestFirst.find((candidate) => candidate.id === id.trim().toLowerCase());
  if (!change) {
    throw new UserError(
      "not_found",
      `There is no change ${shortLine(id, 40)} among those kept (at most the last ${CHANGE_LIMITS.changesKept}). recent_changes lists them; leave out id for the last one.`,
    );
  }
  if (change.undoneBy)
    throw new UserError("conflict", `Change ${change.id} was already undone, by change ${change.undoneBy}.`);
  return change;
}

function overtaken(change: KeptChange, newestFirst: readonly KeptChange[]): UserError {
  const later = newestFirst
    .slice(0, newestFirst.indexOf(change))
    .find((other) => other.path === change.path && stands(other));
  const copy = change.before ? ` The user can find the earlier content in ${change.entry.dir}/before.` : "";
  const advice = later ? `Undo change ${later.id} first.` : `Use edit_file to reverse it.${copy}`;
  return new UserError(
    "conflict",
    `${oneLine(change.path)} has changed since change ${change.id}, and undoing would overwrite that. ${advice}`,
  );
}

/** What the file held before the change, if it existed. Refuses unless the file is still as the change left it. */
export async function contentToRestore(
  change: KeptChange,
  target: Target,
  newestFirst: readonly KeptChange[],
): Promise<Buffer | undefined> {
  if (target.path !== change.path || (await digestOf(target.content)) !== change.after)
    throw overtaken(change, newestFirst);
  if (!change.before) {
    accessSync(onDisk(dirname(target.path)), constants.W_OK);
    return undefined;
  }
  const copy = await change.entry.readCopy("before");
  if ((await digestOf(copy)) !== change.before)
    throw new UserError(
      "unavailable",
      `The copy saved for change ${change.id} is damaged, so it cannot be undone.`,
    );
  return target.file && target.isSetting ? valueToRestore(copy) : copy;
}
