// What is deleted is renamed into a bin of its own on the same filesystem, which costs no space and no time.
import { randomBytes } from "node:crypto";
import {
  accessSync,
  constants,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Boundary, isOutside } from "../../confine/boundary.ts";
import { entryAt } from "../../confine/entries.ts";
import { unlessMissing } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { isWithin } from "../../core/paths.ts";
import { oneLine, shellQuote } from "../../core/text.ts";
import { bytes, DAY_MS } from "../../core/units.ts";
import type { FileContext } from "./draft.ts";
import { atRealPath, explained, inFolderOf } from "./tree.ts";

interface Bin {
  readonly folder: string;
  /** The bin goes when this change is no longer kept. */
  readonly changeId?: string;
  readonly sizeBytes: number;
  readonly timeMs: number;
}

const TRASH = "changes/trash";

/** The highest folder to which `folder`'s members can be renamed: a rename crosses neither a mount nor a subvolume. */
export function filesystemTop(folder: string, { mounts }: Boundary): string {
  let top = folder;
  while (!entryAt(top)) top = dirname(top);
  const [mountPoint, device] = [mounts.table().mountOf(top)?.mountPoint ?? "/", entryAt(top)?.dev];
  while (top !== mountPoint && top !== "/" && entryAt(dirname(top))?.dev === device) top = dirname(top);
  return top;
}

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK | constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** In the state folder if that is on the same filesystem, or else as far up as this account may write. */
function binFor(path: string, name: string, { state, files: { boundary } }: FileContext): string {
  const top = filesystemTop(dirname(path), boundary);
  const own = realpathSync(dirname(state.withReserve(() => state.prepare(`${TRASH}/${name}`))));
  if (filesystemTop(own, boundary) === top) return join(own, name);
  let highest = dirname(path);
  for (let folder = highest; folder !== top && isWithin(folder, top); ) {
    folder = dirname(folder);
    if (isWritable(folder) && !isOutside(folder, boundary.roots)) highest = folder;
  }
  return join(highest, `.hostlamp-trash-${name}`);
}

/** Makes a bin that only this account can enter. Gives the path in it for `path`, which keeps its name. */
export async function makeBin(
  { path, ...bin }: { path: string; sizeBytes: number; changeId?: string },
  context: FileContext,
): Promise<string> {
  const name = randomBytes(8).toString("hex");
  const folder = binFor(path, name, context);
  context.state.write(`${TRASH}/${name}`, { ...bin, folder, timeMs: Date.now() } satisfies Bin);
  await explained(folder, () => inFolderOf(folder, (place) => mkdirSync(place, { mode: 0o700 })));
  return join(folder, basename(path));
}

/** Puts a copy of a file in the trash, and gives its path there. */
export async function copyToTrash(path: string, context: FileContext): Promise<string> {
  const content = await atRealPath(path, ({ fd }) => readFileSync(fd), "file");
  const copy = await makeBin({ path, sizeBytes: content.length }, context);
  await inFolderOf(copy, (place) => writeFileSync(place, content, { flag: "wx", mode: 0o600 }));
  return copy;
}

export function trashNote(path: string, trashed: string, sizeBytes: number): string {
  const days = CHANGE_LIMITS.trashMs / DAY_MS;
  return oneLine(
    `The ${bytes(sizeBytes)} of ${path} are not free yet: the trash keeps it for ${days} days. To free them now, with no undo, run the command: rm -rf ${shellQuote(dirname(trashed))}`,
  );
}

/** Picks the bins that are past a limit or of no more use, and renames them, so that no undo takes from one. */
async function condemn({ state, history, files }: FileContext): Promise<[name: string, folder: string][]> {
  const [kept, unfinished] = [history.keptIds(), history.unfinishedIds()];
  const bins = state.list(TRASH).flatMap((name) => {
    const bin = state.read<Bin>(`${TRASH}/${name}`);
    return bin && !unfinished.includes(bin.changeId ?? "") ? { ...bin, name } : [];
  });
  bins.sort((a, b) => b.timeMs - a.timeMs);
  const condemned: [string, string][] = [];
  let usedBytes = 0;
  for (const { name, folder, changeId, sizeBytes, timeMs } of bins) {
    if (!(await files.boundary.locate(folder).catch(() => undefined))) continue;
    const isEmpty = (unlessMissing(() => readdirSync(folder)) ?? []).length === 0;
    if (!isEmpty) usedBytes += sizeBytes;
    const ageMs = Date.now() - timeMs;
    // What was deleted today can be brought back, however large it is.
    const isOver = ageMs > CHANGE_LIMITS.trashMs || (usedBytes > CHANGE_LIMITS.trashBytes && ageMs > DAY_MS);
    // An undo that is under way may have to put back what it took out.
    if (isEmpty ? unfinished.length > 0 : !isOver && (!changeId || kept.includes(changeId))) continue;
    unlessMissing(() => renameSync(folder, `${folder}.old`));
    condemned.push([name, `${folder}.old`]);
  }
  return condemned;
}

/** Call it without the history's lock. */
export async function sweepTrash(context: FileContext): Promise<void> {
  const { state, history, programs } = context;
  if (state.list(TRASH).length === 0) return;
  for (const [name, folder] of await history.exclusively(() => condemn(context))) {
    // Unlike Node's, this walk cannot be led astray by a folder that turns into a link.
    const { exitCode } = await programs.run("rm", ["-rf", "--", folder], {
      timeoutMs: CHANGE_LIMITS.checkerMs,
    });
    if (exitCode === 0) state.remove(`${TRASH}/${name}`);
  }
}
