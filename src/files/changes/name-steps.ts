// Steps that give or take a name: a move, a link and a deletion.

import { dirname, isAbsolute, join } from "node:path";
import { findCredentials } from "../../confine/masking/find.ts";
import type { Span } from "../../confine/masking/spans.ts";
import { refusal } from "../../confine/pin.ts";
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { isWithin } from "../../core/paths.ts";
import { oneLine } from "../../core/text.ts";
import { BLOCK_BYTES } from "../../core/units.ts";
import { type Draft, named, type Planning, temporaryName, titled } from "./draft.ts";
import { foreseeFolders, makeFoldersFor, onDiskNow, requireAsPlanned } from "./folder-steps.ts";
import { type Foreseen, readForeseen } from "./forecast.ts";
import { admitEntry, admitMembers, foldersFor } from "./guard.ts";
import { admit } from "./target.ts";
import { filesystemTop, makeBin, trashNote } from "./trash.ts";
import { explained, moveEntry, setLink } from "./tree.ts";

const described = (entry: Foreseen | undefined, place: string, given: string): string =>
  (entry && entry.kind !== "file" ? `the ${entry.kind} ` : "") + named(place, given);

/** A link to a folder lends its name to all that is in the folder. */
async function admitLinked(to: string, places: readonly string[], planning: Planning): Promise<void> {
  for (const place of places) {
    const target = isAbsolute(to) ? to : `${dirname(place)}/${to}`;
    await planning.files.boundary.locate(target);
    const folder = planning.forecast.locate(target);
    await admitMembers({ folder, names: [place], isLinked: true }, planning);
  }
}

/** Refuses to rename what is closed, holds anything closed, or would be closed as one of `names`. Gives its size. */
async function admitContent(place: string, names: readonly string[], planning: Planning): Promise<number> {
  const entry = planning.forecast.at(place);
  if (entry?.to !== undefined) await admitLinked(entry.to, names, planning);
  // A private key is known by what it holds.
  if (entry?.kind === "file" && entry.storedAt && !entry.isInTrash && names.includes(place))
    (await planning.files.openFile(entry.storedAt)).close();
  const members = entry?.kind === "folder" ? await admitMembers({ folder: place, names }, planning) : 0;
  return members + Number(entry?.stats?.blocks ?? 0) * BLOCK_BYTES;
}

/** Some credentials are known only by their file's name, and under another the model would see them. */
async function requireStillMasked(from: string, to: string, { forecast, files }: Planning): Promise<void> {
  const entry = forecast.at(from);
  if (entry?.kind !== "file" || (entry.stats?.size ?? 0) > CHANGE_LIMITS.stagedFileBytes) return;
  const content = (await readForeseen(entry, files)).toString();
  const hiddenAs = (path: string): Span[] => findCredentials(content, path);
  const after = hiddenAs(to);
  if (hiddenAs(from).every(({ start, end }) => after.some((span) => span.start <= start && span.end >= end)))
    return;
  const message = `${from} holds credentials that would not be masked under the name ${to}. Keep its name, or add .bak to it.`;
  throw new UserError("forbidden", oneLine(message));
}

interface Move {
  readonly path: string;
  readonly to: string;
  /** `path` is in the trash, where no caller may reach. */
  readonly isFromTrash?: boolean;
}

async function vetMove({ path, to, isFromTrash }: Move, planning: Planning): Promise<[string, string]> {
  const { forecast, files } = planning;
  const from = isFromTrash ? path : await admitEntry(path, planning);
  const place = await admitEntry(to, planning);
  if (!forecast.at(from) && !forecast.isUncertain)
    throw new UserError("not_found", `${oneLine(path)} does not exist.`);
  const there = forecast.at(place);
  if (there) {
    const advice =
      there.kind === "folder" ? "Give the whole new path, with its name." : "Delete it in an earlier step.";
    throw new UserError("conflict", `${oneLine(to)} exists, and a move replaces nothing. ${advice}`);
  }
  if (isWithin(place, from))
    throw new UserError("invalid_input", `${oneLine(path)} cannot be moved into itself.`);
  foldersFor(from, planning);
  foldersFor(place, planning);
  if (filesystemTop(dirname(from), files.boundary) !== filesystemTop(dirname(place), files.boundary)) {
    const message = `${oneLine(to)} is on another filesystem, so the move could not be made in one piece. Use a command step.`;
    throw new UserError("invalid_input", message);
  }
  await admitContent(from, isFromTrash ? [place] : [from, place], planning);
  if (!isFromTrash) await requireStillMasked(from, place, planning);
  return [from, place];
}

export async function draftMove(move: Move, planning: Planning): Promise<Draft> {
  const { forecast } = planning;
  const [from, to] = await vetMove(move, planning);
  const entry = forecast.at(from);
  foreseeFolders(foldersFor(to, planning), planning);
  if (entry && move.isFromTrash) forecast.put(from, { ...entry, isInTrash: true });
  forecast.move(from, to);
  return {
    ...titled(
      move.isFromTrash
        ? `Bring ${described(entry, to, to)} back from the trash`
        : `Move ${described(entry, from, move.path)} to ${named(to, move.to)}`,
    ),
    path: to,
    vacates: move.isFromTrash ? undefined : from,
    async carryOut(journal) {
      const now = onDiskNow(planning);
      const [source, place] = await vetMove(move, now);
      requireAsPlanned(source, from);
      requireAsPlanned(place, to);
      await makeFoldersFor(to, journal, now);
      const inode = String(now.forecast.at(from)?.stats?.ino);
      await journal.add([{ type: move.isFromTrash ? "untrash" : "move", path: from, to, inode }]);
      await explained(from, () => moveEntry(from, to));
      return undefined;
    },
  };
}

export async function draftDelete(path: string, planning: Planning): Promise<Draft> {
  const { forecast } = planning;
  const place = await admitEntry(path, planning);
  const entry = forecast.at(place);
  if (!entry && !forecast.isUncertain) throw new UserError("not_found", `${oneLine(path)} does not exist.`);
  // A link is put back from the record alone, and needs no trash.
  if (entry?.kind === "link") return draftLinkText(path, undefined, planning);
  foldersFor(place, planning);
  await admitContent(place, [place], planning);
  forecast.put(place, undefined);
  const members = { folder: " and all that is in it", none: ", whatever it is by then," };
  const extent = !entry ? members.none : entry.kind === "folder" ? members.folder : "";
  return {
    ...titled(`Move ${described(entry, place, path)}${extent} to the trash`),
    path: place,
    vacates: place,
    async carryOut(journal) {
      const now = onDiskNow(planning);
      requireAsPlanned(await admitEntry(path, now), place);
      const found = now.forecast.at(place);
      if (!found) return `${oneLine(place)} was gone already.`;
      if (entry && found.kind !== entry.kind)
        throw new UserError("conflict", `${oneLine(place)} has become a ${found.kind}.`);
      const sizeBytes = await admitContent(place, [place], now);
      const to = await makeBin({ path: place, sizeBytes, changeId: journal.entry.id }, now);
      await journal.add([{ type: "trash", path: place, to, inode: String(found.stats?.ino) }]);
      await explained(place, () => moveEntry(place, to));
      return trashNote(place, to, sizeBytes);
    },
  };
}

async function vetLink(path: string, to: string | undefined, planning: Planning): Promise<[string, string?]> {
  const { forecast } = planning;
  const place = await admitEntry(path, planning);
  const entry = forecast.at(place);
  if (entry && entry.to === undefined)
    throw new UserError(
      "conflict",
      `${oneLine(path)} exists, and is a ${entry.kind}. Delete it in an earlier step.`,
    );
  foldersFor(place, planning);
  for (const text of [entry?.to, to]) if (text !== undefined) await admitLinked(text, [place], planning);
  return [place, entry?.to];
}

/** Sets what the link at `path` says, or removes it. */
export async function draftLinkText(
  path: string,
  to: string | undefined,
  planning: Planning,
): Promise<Draft> {
  const [place, before] = await vetLink(path, to, planning);
  foreseeFolders(foldersFor(place, planning), planning);
  planning.forecast.put(place, to === undefined ? undefined : { kind: "link", to });
  const name = named(place, path);
  let title = `Remove the link ${name}, which points to ${named(before ?? "")}`;
  if (to !== undefined && before === undefined) title = `Make ${name} a link to ${named(to)}`;
  else if (to !== undefined) title = `Point the link ${name} to ${named(to)} (now ${named(before ?? "")})`;
  return {
    ...titled(title),
    path: place,
    vacates: to === undefined ? place : undefined,
    async carryOut(journal) {
      const now = onDiskNow(planning);
      const [found, text] = await vetLink(path, to, now);
      requireAsPlanned(found, place);
      if (text === to) return undefined;
      await makeFoldersFor(place, journal, now);
      const temporary = temporaryName();
      await journal.add([{ type: "link", path: place, before: text, after: to, temporary }]);
      await explained(place, () => setLink(place, text, to, temporary));
      return undefined;
    },
  };
}

/** Refuses a link to what the file tools could not write, whether or not it exists. */
async function admitTarget(path: string, to: string, { files, forecast }: Planning): Promise<void> {
  const target = isAbsolute(to) ? to : `${forecast.locate(dirname(path))}/${to}`;
  await files.boundary.locate(target);
  const place = forecast.locate(target);
  admit(files, place, join(target));
  const entry = forecast.at(place);
  const verdict = files.boundary.judge(place, entry?.stats);
  if (verdict !== "open") throw refusal(to, verdict, files.boundary.roots);
  if (entry?.kind === "file" && entry.storedAt) (await files.openFile(entry.storedAt)).close();
}

export async function draftLink(step: { path: string; to: string }, planning: Planning): Promise<Draft> {
  const { forecast, files } = planning;
  const entryAt = async (path: string): Promise<Foreseen | undefined> => {
    await files.boundary.locate(path);
    return forecast.at(join(forecast.locate(dirname(path)), path.slice(path.lastIndexOf("/"))));
  };
  // `ln -s` takes its two paths the other way round. Where `path` is taken and `to` is free, only that can be meant.
  const isReversed =
    isAbsolute(step.to) &&
    ((await entryAt(step.path))?.kind ?? "link") !== "link" &&
    ((await entryAt(step.to))?.kind ?? "link") === "link" &&
    !forecast.find(step.to);
  const [path, to] = isReversed ? [step.to, step.path] : [step.path, step.to];
  await admitTarget(path, to, planning);
  const draft = await draftLinkText(path, to, planning);
  const isDangling = !forecast.find(path);
  return {
    ...draft,
    title: draft.title + (isDangling ? ", which does not exist yet" : ""),
    carryOut: (journal, run) =>
      admitTarget(path, to, onDiskNow(planning)).then(() => draft.carryOut(journal, run)),
  };
}
