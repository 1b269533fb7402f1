// Steps that make or remove a folder, or set a mode and an owner.
import { fsyncSync } from "node:fs";
import { using } from "../../confine/pin.ts";
import { outdatedPlan, UserError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import { type Access, applyAccess, readAttributes } from "./attributes.ts";
import type { WantedAccess } from "./changes.ts";
import { type Draft, type Journal, named, type Planning, titled } from "./draft.ts";
import { createForecast } from "./forecast.ts";
import { foldersFor } from "./guard.ts";
import { accessOf, describeNew, foreseenOwner, octal, ownerName } from "./ownership.ts";
import { admit } from "./target.ts";
import { atRealPath, explained, makeFolder, removeFolderIfEmpty } from "./tree.ts";

/** An undo gives the attributes that were stored, where a caller gives names. */
type AccessStep = WantedAccess & { readonly path: string; readonly restores?: Access };

/** The same context, on the disk as it is when a step is taken. */
export const onDiskNow = (planning: Planning): Planning => ({
  ...planning,
  forecast: createForecast(),
  // The caller who planned may have left long ago.
  signal: new AbortController().signal,
});

export function requireAsPlanned(place: string, planned: string): void {
  if (place !== planned) throw outdatedPlan(`${oneLine(planned)} was moved or replaced by a link meanwhile.`);
}

export function foreseeFolders(folders: readonly string[], planning: Planning): void {
  for (const path of folders)
    planning.forecast.put(path, { kind: "folder", owner: foreseenOwner(path, planning) });
}

/** Makes the folders that `place` still lacks. */
export async function makeFoldersFor(place: string, journal: Journal, now: Planning): Promise<void> {
  for (const path of foldersFor(place, now)) {
    await journal.add([{ type: "mkdir", path }]);
    await explained(path, () => makeFolder(path));
  }
}

/** Where `path` leads. Refuses a place that may not be changed. */
async function admitted(path: string, { files, forecast }: Planning): Promise<string> {
  await files.boundary.locate(path);
  const place = forecast.locate(path);
  admit(files, place, path);
  return place;
}

/** Opens a file or a folder through the boundary. */
const opened = (path: string, kind: string, { files }: Planning): ReturnType<typeof files.openFile> =>
  kind === "folder" ? files.openFolder(path) : files.openFile(path);

async function setAccess(step: AccessStep, place: string, journal: Journal, now: Planning): Promise<void> {
  const after = step.restores ?? (await accessOf(step, now));
  await using(
    await opened(step.path, now.forecast.at(place)?.kind ?? "file", now),
    async ({ fd, realPath }) => {
      requireAsPlanned(realPath, place);
      const before = readAttributes(fd);
      if ((["uid", "gid", "mode"] as const).every((key) => (after[key] ?? before[key]) === before[key]))
        return;
      await journal.add([{ type: "permissions", path: place, before, after }]);
      await explained(place, async () => applyAccess(fd, after));
      fsyncSync(fd);
    },
  );
}

export async function draftPermissions(
  step: AccessStep,
  planning: Planning,
  when?: "if it exists",
): Promise<Draft> {
  const { forecast } = planning;
  const place = await admitted(step.path, planning);
  const entry = forecast.at(place);
  const { mode, uid, gid } = step.restores ?? (await accessOf(step, planning));
  if (!entry && !forecast.isUncertain)
    throw new UserError("not_found", `${oneLine(step.path)} does not exist.`);
  if (entry?.storedAt && !entry.isInTrash) (await opened(entry.storedAt, entry.kind, planning)).close();
  const stats = entry?.stats;
  if (stats && ![0, Number(stats.uid)].includes(process.geteuid?.() ?? 0))
    throw new UserError(
      "forbidden",
      `${oneLine(place)} belongs to another account, and hostlamp does not run as root.`,
    );

  const owner =
    step.owner?.trim() ?? (uid === undefined || gid === undefined ? undefined : ownerName(uid, gid));
  if (entry?.kind === "folder") forecast.put(place, { ...entry, owner: owner ?? entry.owner });
  const wanted = [owner && `owner ${owner}`, mode !== undefined && `mode ${octal(mode)}`].filter(Boolean);
  const was = stats ? ` (now ${ownerName(stats.uid, stats.gid)}, ${octal(Number(stats.mode))})` : "";
  return {
    ...titled(`Give ${named(place, step.path)} ${wanted.join(" and ")}${was}`),
    path: place,
    async carryOut(journal) {
      const now = onDiskNow(planning);
      requireAsPlanned(await admitted(step.path, now), place);
      if (!when || now.forecast.at(place)) await setAccess(step, place, journal, now);
      return undefined;
    },
  };
}

export async function draftMkdir(step: AccessStep, planning: Planning): Promise<Draft> {
  const { forecast } = planning;
  const place = await admitted(step.path, planning);
  const entry = forecast.at(place);
  const hasAccess = (step.mode ?? step.owner) !== undefined;
  if (entry && entry.kind !== "folder")
    throw new UserError("conflict", `${oneLine(step.path)} exists, and is a ${entry.kind}.`);
  if (entry && hasAccess) return draftPermissions(step, planning);

  await accessOf(step, planning);
  const missing = entry ? [] : foldersFor(place, planning);
  const above = missing.length > 0 ? `, and ${count(missing.length, "folder")} above it` : "";
  const title = entry
    ? `Leave the folder ${named(place, step.path)} as it is`
    : `Make the folder ${named(place, step.path)}${above}${describeNew(place, "folder", step, planning)}`;
  foreseeFolders(missing, planning);
  if (!entry)
    forecast.put(place, { kind: "folder", owner: step.owner?.trim() ?? foreseenOwner(place, planning) });
  return {
    ...titled(title),
    path: place,
    async carryOut(journal) {
      const now = onDiskNow(planning);
      requireAsPlanned(await admitted(step.path, now), place);
      if (now.forecast.at(place)?.kind === "folder") {
        if (hasAccess) await setAccess(step, place, journal, now);
        return undefined;
      }
      const access = step.restores ?? (await accessOf(step, now));
      await makeFoldersFor(place, journal, now);
      await journal.add([{ type: "mkdir", path: place }]);
      await explained(place, () => makeFolder(place, access));
      return undefined;
    },
  };
}

/** Undoes the making of a folder. One that has found another use stays. */
export async function draftRmdir(path: string, planning: Planning): Promise<Draft> {
  const { forecast } = planning;
  const isThere = async (when: Planning): Promise<boolean> =>
    (await admitted(path, when)) === path && when.forecast.at(path)?.kind === "folder";
  if ((await isThere(planning)) && forecast.namesIn(path).length === 0) forecast.put(path, undefined);
  return {
    ...titled(`Remove the folder ${named(path)}, if it is empty`),
    path,
    async carryOut(journal) {
      const now = onDiskNow(planning);
      if (!(await isThere(now))) return undefined;
      if (now.forecast.namesIn(path).length > 0) return `${oneLine(path)} stays, since it is not empty.`;
      await journal.add([
        { type: "rmdir", path, attributes: await atRealPath(path, ({ fd }) => readAttributes(fd)) },
      ]);
      await explained(path, () => removeFolderIfEmpty(path));
      return undefined;
    },
  };
}
