// The guard for steps that change names, not content. A rename or a link changes the path of all that lies below it,
// and paths are what closes most secrets, so everything below is judged by its old name and its new one.
import { accessSync, constants } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ownPaths } from "../../config/config.ts";
import { isOutside } from "../../confine/boundary.ts";
import { onDisk, realLocation } from "../../confine/entries.ts";
import { refusal } from "../../confine/pin.ts";
import { explainSystemError, UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { isWithin } from "../../core/paths.ts";
import { oneLine } from "../../core/text.ts";
import { createPace } from "../../core/turns.ts";
import { BLOCK_BYTES } from "../../core/units.ts";
import type { Planning } from "./draft.ts";
import { admit, refuseLongNames } from "./target.ts";

/** No built-in pattern of a secret lies deeper than this below a home folder. */
const SECRET_DEPTH = 5;

/** The real path of the entry that `path` names: a link at its end is not followed. Refuses one that may not change. */
export async function admitEntry(path: string, { files, forecast, config }: Planning): Promise<string> {
  await files.boundary.locate(dirname(path));
  const place = join(forecast.locate(dirname(path)), basename(path));
  admit(files, place, path);
  const { mounts, roots } = files.boundary;
  if (isOutside(dirname(place), roots)) throw refusal(dirname(path), "outside", roots);
  const { all, remoteOf, aliasesOf } = mounts.table();
  const mounted = all.find(({ mountPoint }) => isWithin(mountPoint, place));
  if (mounted)
    throw new UserError(
      "invalid_input",
      oneLine(`${path} is or holds a mount point: ${mounted.mountPoint}.`),
    );
  const verdict = files.boundary.judge(place, forecast.at(place)?.stats);
  if (verdict !== "open") throw refusal(path, verdict, roots);

  const names = [place, ...aliasesOf(place)];
  const onTheWay = new Set<string>();
  for (const own of [...ownPaths(config), config.stateDir, process.execPath])
    realLocation(own, (step) => onTheWay.add(step) && remoteOf(step) !== undefined);
  if (names.some((name) => onTheWay.has(name))) {
    const message = `${oneLine(path)} is on the way to hostlamp's own configuration. Only the user may move or replace it.`;
    throw new UserError("forbidden", message);
  }
  const held = files.boundary.protections().find((protection) => isWithin(protection.path, place));
  if (held && forecast.find(held.path)) throw refusal(held.path, "protected", roots);
  return place;
}

export interface Walk {
  /** The real folder whose members are judged. */
  readonly folder: string;
  /** The paths that the folder bears, before or after the step. */
  readonly names: readonly string[];
  /** It stays where it is, and only gains or loses a link. What is closed in it by its real path stays so. */
  readonly isLinked?: boolean;
}

/** Refuses a folder that has a closed member under any of its names. Gives the space that its members take. */
export async function admitMembers({ folder, names, isLinked }: Walk, planning: Planning): Promise<number> {
  const { forecast, files, signal } = planning;
  const { remoteOf } = files.boundary.mounts.table();
  const judges = names.map((name) => ({ name, judge: files.boundary.judgeBelow(name) }));
  const pace = createPace(signal);
  const ahead: [below: string, depth: number][] = [["", 1]];
  let [members, usedBytes] = [0, 0];
  for (const [below, depth] of ahead) {
    for (const member of namesIn(folder + below, isLinked, planning)) {
      await pace();
      if (++members > CHANGE_LIMITS.folderMembers) {
        if (isLinked) return usedBytes;
        const message = `${oneLine(folder)} holds more than ${CHANGE_LIMITS.folderMembers} files. Use a command step.`;
        throw new UserError("too_large", message);
      }
      const rest = `${below}/${member}`;
      if (remoteOf(join(folder, rest)) !== remoteOf(folder)) continue;
      const entry = forecast.at(join(folder, rest));
      for (const { name, judge } of judges) {
        const verdict = judge(name + rest, isLinked ? undefined : entry?.stats);
        if (verdict === "open") continue;
        const message = `${name + rest} is a closed file, so the folder that it is in cannot be moved, linked or deleted.`;
        throw new UserError("forbidden", oneLine(message));
      }
      usedBytes += Number(entry?.stats?.blocks ?? 0) * BLOCK_BYTES;
      if (entry?.kind === "folder" && !(isLinked && depth === SECRET_DEPTH)) ahead.push([rest, depth + 1]);
    }
  }
  return usedBytes;
}

function namesIn(folder: string, mayBeUnreadable: boolean | undefined, { forecast }: Planning): string[] {
  try {
    return forecast.namesIn(folder);
  } catch (error) {
    if (mayBeUnreadable) return [];
    throw explainSystemError(error, oneLine(folder));
  }
}

/** The folders that must be made for `place`, outermost first. Refuses a place that this account cannot change. */
export function foldersFor(place: string, { forecast }: Planning): string[] {
  refuseLongNames(place);
  const missing: string[] = [];
  let folder = dirname(place);
  for (; !forecast.at(folder); folder = dirname(folder)) missing.unshift(folder);
  const { kind, storedAt } = forecast.at(folder) ?? {};
  if (kind !== "folder") throw new UserError("not_found", `${oneLine(folder)} is not a folder.`);
  try {
    // An earlier step may give the permission.
    if (storedAt && !forecast.changed.has(folder) && !forecast.isUncertain)
      accessSync(onDisk(storedAt), constants.W_OK | constants.X_OK);
  } catch (error) {
    throw explainSystemError(error, oneLine(folder));
  }
  return missing;
}
