// Steps that change what a file holds: a write, an append, an edit, and the undoing of one.
import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { maskedView } from "../../confine/masking/masked-edits.ts";
import { countLines, NEWLINE } from "../../core/bytes.ts";
import { sum } from "../../core/collections.ts";
import { outdatedPlan, UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { lines, MASK, oneLine } from "../../core/text.ts";
import { bytes, count } from "../../core/units.ts";
import { type Access, readAttributes } from "./attributes.ts";
import { digestOf, unwrap } from "./bytes.ts";
import type { ChangeSummary, ContentStep } from "./changes.ts";
import { type Diff, diffOf } from "./diff.ts";
import { type Draft, type Journal, named, type Planning, temporaryName } from "./draft.ts";
import { draftPermissions, foreseeFolders, onDiskNow } from "./folder-steps.ts";
import { readForeseen } from "./forecast.ts";
import { foldersFor } from "./guard.ts";
import { writeSetting } from "./kernel-setting.ts";
import { accessOf, describeNew } from "./ownership.ts";
import type { ContentAction } from "./record.ts";
import { appended, edited, overwritten } from "./revise.ts";
import { admit, refuseOversize, type Target, withTarget } from "./target.ts";
import { makeFolder } from "./tree.ts";
import { createFile, overwriteFile, removeFile } from "./write.ts";

/** A file as a step will find it. */
export interface Found {
  /** Real, and as the step names it. */
  readonly path: string;
  readonly given: string;
  readonly content?: Buffer;
  readonly isSetting?: boolean;
  readonly missingFolders: readonly string[];
}

interface Rewrite {
  /** Absent if the file is to be removed. */
  readonly content?: Buffer;
  /** Both sides with their credentials masked. Titles and counts go by these, or they would confirm a guess. */
  readonly masked?: readonly [before: Buffer, after: Buffer];
  title(diff: Diff): string;
  /** For a new file. It is asked for when the step is taken, since a command may add the account. */
  access(): Promise<Access>;
  readonly note?: string;
}

const SETTING_NOTE =
  "This lasts until the next boot. To keep it, put it in /etc/sysctl.d or /etc/tmpfiles.d.";

const JOINED_NOTE =
  "The last line had no line end, so the text was joined to it. For a line of its own, undo this and begin content with a line break.";

export async function findFile(given: string, planning: Planning): Promise<Found> {
  const { files, forecast } = planning;
  const read = (path: string): Promise<Found> =>
    withTarget(files, path, async ({ file: _, ...target }) => ({ missingFolders: [], ...target, given }));
  if (forecast.changed.size === 0) return read(given);

  const { realPath } = await files.boundary.locate(given);
  const path = forecast.locate(given);
  const entry = forecast.at(path);
  if (path === realPath && !forecast.touches(path) && !entry?.written) return read(given);
  admit(files, path, given);
  if (!entry) return { path, given, missingFolders: foldersFor(path, planning) };
  if (entry.written) return { path, given, content: entry.written.content, missingFolders: [] };
  if (entry.isInTrash && entry.kind === "file")
    return { path, given, content: await readForeseen(entry, files), missingFolders: [] };
  if (entry.storedAt) return { ...(await read(entry.storedAt)), path };
  throw new UserError("invalid_input", `${oneLine(given)} will be a ${entry.kind}, not a regular file.`);
}

/** Both sides as a person would read them. A byte order mark shows only if it comes or goes. */
function sides(before: Buffer = Buffer.alloc(0), after: Buffer = Buffer.alloc(0)): [Buffer, Buffer] {
  const isMarkKept = before.subarray(0, 2).equals(after.subarray(0, 2));
  return isMarkKept ? [unwrap(before).body, unwrap(after).body] : [before, after];
}

export const tallyOf = ({ linesAdded, linesRemoved }: Omit<Diff, "hunks">): string =>
  `${count(linesRemoved, "line")} will be replaced by ${count(linesAdded, "line")}`;

async function write(
  target: Target,
  rewrite: Rewrite,
  action: ContentAction,
  journal: Journal,
): Promise<void> {
  const { content } = rewrite;
  const { temporary, attributes } = action;
  if (!target.file) {
    for (const folder of target.missingFolders) await makeFolder(folder);
    if (content) await createFile(target.path, { content, temporary, access: await rewrite.access() });
  } else if (!content) await removeFile(target);
  else if (target.isSetting) {
    await writeSetting(target.file.pinnedPath, target.path, content);
    // The kernel words the value its own way, and undo compares with that.
    await journal.amend(action, { ...action, after: await digestOf(await readFile(target.file.pinnedPath)) });
  } else
    await overwriteFile(target, { content, temporary, attributes }, () => journal.entry.saveAfter(content));
}

async function commit(target: Target, rewrite: Rewrite, digests: Digests, journal: Journal): Promise<void> {
  const copies = journal.actions.filter(({ type }) => type === "content").length;
  const action: ContentAction = {
    type: "content",
    path: target.path,
    ...digests,
    copy: copies === 0 ? "before" : `before-${copies}`,
    inode: target.file?.stats.ino.toString(),
    attributes: target.file && readAttributes(target.file.fd),
    temporary: temporaryName(),
    isSetting: (target.file && target.isSetting) || undefined,
  };
  const folders = target.file ? [] : target.missingFolders.map((path) => ({ type: "mkdir", path }) as const);
  await journal.add([...folders, action], target.content);
  try {
    await write(target, rewrite, action, journal);
  } catch (error) {
    // What the file holds then is someone else's work, however much it may look like ours.
    if (error instanceof UserError && error.code === "outdated") await journal.amend(action, undefined);
    throw error;
  }
}

type Digests = Pick<ContentAction, "before" | "after">;

function foresee(
  { path, given, content: before, missingFolders }: Found,
  content: Buffer | undefined,
  planning: Planning,
): void {
  const { forecast } = planning;
  foreseeFolders(missingFolders, planning);
  const entry = forecast.at(path);
  const written = content && { before, ...entry?.written, content, reachedAs: given };
  forecast.put(path, written && { ...entry, kind: "file", written });
  const heldBytes = sum(forecast.changed.values(), (other) =>
    sum([other?.written?.content, other?.written?.before], (side) => side?.length ?? 0),
  );
  if (heldBytes <= CHANGE_LIMITS.setContentBytes) return;
  const message = `The files of one change may come to ${bytes(CHANGE_LIMITS.setContentBytes)}, before and after. Change fewer at once.`;
  throw new UserError("too_large", message);
}

export async function draftRewrite(found: Found, rewrite: Rewrite, planning: Planning): Promise<Draft> {
  const { path, given, isSetting } = found;
  const { content, masked } = rewrite;
  const [before, after] = await Promise.all([digestOf(found.content), digestOf(content)]);
  const diff = await diffOf(...sides(found.content, content), planning.signal);
  const told = masked ? await diffOf(...sides(...masked), planning.signal) : diff;
  const isSame = (masked ? masked[0].equals(masked[1]) : before === after) && !isSetting;
  // A package that an earlier step installs may bring a file of its own. The person saw all that replaces it.
  const mayAppear = planning.forecast.isUncertain && before === undefined;
  if (!isSame) foresee(found, content, planning);

  const side = (digest: string | undefined): string => (digest ? oneLine(path) : "/dev/null");
  const kind: ChangeSummary["kind"] = before ? (after ? "modified" : "removed") : "created";
  return {
    title: rewrite.title(told),
    preview: `--- ${side(before)}\n+++ ${side(after)}\n${diff.hunks}`,
    previewKind: "diff",
    basis: JSON.stringify([path, before, after]),
    path,
    // The kernel makes up a setting's times.
    reliesOn: isSetting ? undefined : path,
    vacates: content ? undefined : path,
    tally: {
      kind: isSame ? "unchanged" : kind,
      linesAdded: told.linesAdded,
      linesRemoved: told.linesRemoved,
    },
    carryOut: (journal) =>
      withTarget(planning.files, given, async (target) => {
        const now = await digestOf(target.content);
        if (target.path !== path || (now !== before && !mayAppear))
          throw outdatedPlan(`${oneLine(path)} changed after the diff was shown.`);
        if (isSame) return undefined;
        await commit(target, rewrite, { before: now, after }, journal);
        return rewrite.note;
      }),
  };
}

function revised(step: ContentStep, { path, content, isSetting }: Found, { forecast }: Planning): Buffer {
  if (step.action === "edit") {
    if (content) return edited(content, step.oldText, step.newText);
    const advice = forecast.isUncertain
      ? "If a command makes it, edit it in a later call, or write all of it."
      : "Use write_file to create it.";
    throw new UserError("not_found", `${oneLine(path)} does not exist. ${advice}`);
  }
  if (!content) return Buffer.from(step.content);
  if (step.action === "write") return overwritten(content, step.content);
  if (!isSetting) return appended(content, step.content);
  throw new UserError("invalid_input", `${oneLine(path)} holds one value. Write it without append.`);
}

/** Works the step out on the file as the model saw it, and then puts the hidden values back. */
async function revisedUnderMasks(
  step: ContentStep,
  found: Found,
  planning: Planning,
): Promise<Pick<Rewrite, "masked"> & { content: Buffer }> {
  const given = step.action === "edit" ? step.newText : step.content;
  const tellsNothing = step.action === "append" || !found.content;
  if (tellsNothing && !given.includes(MASK)) return { content: revised(step, found, planning) };

  const { body, wrap } = unwrap(found.content ?? Buffer.alloc(0));
  const encoding = isUtf8(body) ? "utf8" : "latin1";
  const text = body.toString(encoding);
  const { known } = await planning.files.masking.forText(text);
  const view = maskedView({ path: found.path, content: text, known });
  const seen = view.isMasked ? wrap(Buffer.from(view.text, encoding)) : found.content;
  const revision = revised(step, { ...found, content: seen }, planning);
  if (!view.isMasked && !given.includes(MASK)) return { content: revision };
  const content = wrap(Buffer.from(view.restore(unwrap(revision).body.toString(encoding)), encoding));
  return { content, masked: seen && [seen, revision] };
}

/** Whether appended text runs on from a last line that has no end, as after `>>` in a shell. */
function joinsLastLine(step: ContentStep, { content }: Found): boolean {
  if (step.action !== "append" || !content || !/^[^\r\n]/.test(step.content)) return false;
  return (unwrap(content).body.at(-1) ?? NEWLINE) !== NEWLINE;
}

function titleOf(step: ContentStep, found: Found, content: Buffer, diff: Diff): string {
  const name = named(found.path, found.given);
  if (!found.content) {
    const folders = found.missingFolders.length;
    return `Create ${name} with ${count(diff.linesAdded, "line")}${folders ? `, and ${count(folders, "folder")} for it` : ""}`;
  }
  if (found.isSetting) return `Set ${name} in the running kernel`;
  if (found.content.equals(content)) return `Leave ${name} as it is`;
  if (step.action === "edit") return `Edit ${name}: ${tallyOf(diff)}`;
  if (step.action === "append") {
    const joined = joinsLastLine(step, found) ? ", JOINED to its last line, which has no line end" : "";
    return `Append ${count(countLines(Buffer.from(step.content)), "line")} to ${name}${joined}`;
  }
  const [before, after] = sides(found.content, content);
  return `Overwrite the whole of ${name}: ${tallyOf({ linesRemoved: countLines(before), linesAdded: countLines(after) })}`;
}

export async function draftContent(step: ContentStep, planning: Planning): Promise<Draft[]> {
  const found = await findFile(step.path, planning);
  const { content, masked } = await revisedUnderMasks(step, found, planning);
  refuseOversize(found.path, content.length);
  const wanted = step.action === "edit" ? {} : { mode: step.mode, owner: step.owner };
  await accessOf(wanted, planning);
  const access = found.content ? "" : describeNew(found.path, "file", wanted, planning);
  // The permissions come first, so that new content is never open to more accounts than it is meant for.
  const mayExist = found.content !== undefined || planning.forecast.isUncertain;
  const permissions =
    mayExist && (wanted.mode ?? wanted.owner) !== undefined
      ? await draftPermissions({ path: step.path, ...wanted }, planning, "if it exists")
      : undefined;
  const rewrite: Rewrite = {
    content,
    masked,
    title: (diff) =>
      titleOf(step, { ...found, content: masked?.[0] ?? found.content }, masked?.[1] ?? content, diff) +
      access,
    access: () => accessOf(wanted, onDiskNow(planning)),
    note: lines(found.isSetting && SETTING_NOTE, joinsLastLine(step, found) && JOINED_NOTE) || undefined,
  };
  const draft = await draftRewrite(found, rewrite, planning);
  if (!permissions) return [draft];
  if (found.content) return [permissions, draft];
  const carryOut: Draft["carryOut"] = (journal, run) =>
    permissions.carryOut(journal, run).then(() => draft.carryOut(journal, run));
  return [{ ...draft, carryOut }];
}
