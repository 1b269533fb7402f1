import {
  accessSync,
  type BigIntStats,
  constants,
  lstatSync,
  readFileSync,
  statfsSync,
  statSync,
} from "node:fs";
import { readFile, statfs } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isSameInode, onDisk, realLocation } from "../../confine/entries.ts";
import { type Pinned, refusal, using } from "../../confine/pin.ts";
import { errnoOf, explainSystemError, outdatedPlan, UserError, unlessMissing } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { oneLine } from "../../core/text.ts";
import { bytes } from "../../core/units.ts";
import type { Files } from "../files.ts";
import { isKernelSetting } from "./kernel-setting.ts";
import { inodeFlags } from "./syscalls.ts";

export interface ExistingTarget {
  readonly path: string;
  readonly file: Pinned;
  readonly content: Buffer;
  readonly isSetting: boolean;
}

export interface NewTarget {
  readonly path: string;
  readonly file?: undefined;
  readonly content?: undefined;
  /** The real paths of the folders still to be made for it, outermost first. */
  readonly missingFolders: readonly string[];
}

/** Where a change lands. A file is held open. `path` is real: every link on the way has been followed. */
export type Target = ExistingTarget | NewTarget;

const IMMUTABLE_OR_APPEND_ONLY = 0x10 | 0x20;
const SET_ID_BITS = 0o6000n;
const NAME_BYTES = 255;

export function statIfAny(path: string, stat: typeof lstatSync = statSync): BigIntStats | undefined {
  return unlessMissing(() => stat(onDisk(path), { bigint: true }));
}

export function refuseOversize(path: string, size: number): void {
  if (size <= CHANGE_LIMITS.changedFileBytes) return;
  throw new UserError(
    "too_large",
    `${oneLine(path)} comes to ${bytes(size)}, and the file tools change files of up to ${bytes(CHANGE_LIMITS.changedFileBytes)}. Use execute_command.`,
  );
}

export function refuseLongNames(path: string): void {
  if (path.split("/").some((name) => Buffer.byteLength(name) > NAME_BYTES))
    throw new UserError("invalid_input", `${oneLine(path)} is too long a name.`);
}

/** `path` is real, and `given` is how the caller reached it: a link may bear a closed name. */
export function admit({ boundary }: Files, path: string, given: string): void {
  const verdict = boundary.judge(given) === "secret" ? "secret" : boundary.judge(path);
  if (verdict !== "open") throw refusal(given, verdict, boundary.roots);
  if (!boundary.isOwnConfiguration(path)) return;
  throw new UserError(
    "forbidden",
    `${oneLine(given)} is hostlamp's own configuration. Only the user may change it.`,
  );
}

/** Through /proc one can reach deleted files and other containers' files, whose path here names something else. */
function requireTrueName(pinned: Pinned, given: string): void {
  if (isSameInode(statIfAny(pinned.realPath), pinned.stats)) return;
  throw outdatedPlan(`${oneLine(given)} was just replaced, or has no path of its own on this host.`);
}

/** "Not accessible" would puzzle a caller who has just read the file. */
function requireAccess({ pinnedPath, realPath }: Pinned, mode: number): void {
  try {
    accessSync(pinnedPath, mode);
  } catch (cause) {
    if (errnoOf(cause) !== "EACCES") throw cause;
    const message = `The account that runs hostlamp has no permission to write to ${oneLine(realPath)}. Tell the user what to change.`;
    throw new UserError("forbidden", message, { cause });
  }
}

function requireWritable(file: Pinned): void {
  const refuse = (why: string): never => {
    throw new UserError("forbidden", `${oneLine(file.realPath)} ${why}.`);
  };
  if (inodeFlags(file.fd) & IMMUTABLE_OR_APPEND_ONLY)
    refuse("is marked immutable or append-only: see lsattr");
  requireAccess(file, constants.W_OK);
  if (file.stats.mode & SET_ID_BITS && ![0, Number(file.stats.uid)].includes(process.geteuid?.() ?? 0))
    refuse("would lose its set-id bits if anyone but its owner wrote to it");
}

async function inspectFile(file: Pinned): Promise<ExistingTarget> {
  const path = file.realPath;
  // For a small local file, the trips to the thread pool would cost more than the work.
  const isQuick = !file.isRemote && file.stats.size <= CHANGE_LIMITS.readInlineBytes;
  const isSetting = isKernelSetting(
    path,
    (isQuick ? statfsSync(file.pinnedPath) : await statfs(file.pinnedPath)).type,
  );
  requireWritable(file);
  refuseOversize(path, Number(file.stats.size));
  return {
    path,
    file,
    isSetting,
    content: isQuick && !isSetting ? readFileSync(file.pinnedPath) : await readFile(file.pinnedPath),
  };
}

async function inspectPlace(ancestor: Pinned, names: string[]): Promise<NewTarget> {
  const path = join(ancestor.realPath, ...names);
  if (isKernelSetting(path, (await statfs(ancestor.pinnedPath)).type))
    throw new UserError("not_found", `${oneLine(path)} does not exist, and cannot be made there.`);
  refuseLongNames(path);
  requireAccess(ancestor, constants.W_OK | constants.X_OK);
  const missingFolders = names
    .slice(0, -1)
    .map((_, depth) => join(ancestor.realPath, ...names.slice(0, depth + 1)));
  return { path, missingFolders };
}

/** The nearest thing that exists on the way to a missing file, through dangling links too, and the names beyond it. */
function nearestFolder(path: string): { folder: string; names: string[] } {
  const names: string[] = [];
  let folder = path;
  do {
    if (statIfAny(folder, lstatSync)) folder = realLocation(folder);
    names.unshift(basename(folder));
    folder = dirname(folder);
  } while (!statIfAny(folder));
  return { folder, names };
}

/** Pins what `path` names, or would name, for the length of `use`. Refuses whatever may not or cannot be written. */
export async function withTarget<T>(
  files: Files,
  path: string,
  use: (target: Target) => Promise<T>,
): Promise<T> {
  const { realPath: location } = await files.boundary.locate(path);
  // Judged first by name, so that no error tells whether a closed file exists, and again once pinned.
  admit(files, location, path);
  const admitPinned = (pinned: Pinned, names: string[]): void => {
    admit(files, join(pinned.realPath, ...names), path);
    requireTrueName(pinned, path);
  };
  try {
    if (statIfAny(path)) {
      return await using(await files.openFile(path), async (file) => {
        admitPinned(file, []);
        return use(await inspectFile(file));
      });
    }
    const { folder, names } = nearestFolder(path);
    return await using(await files.openFolder(folder), async (ancestor) => {
      admitPinned(ancestor, names);
      return use(await inspectPlace(ancestor, names));
    });
  } catch (error) {
    throw explainSystemError(error, oneLine(path));
  }
}

/** The last look before a write, for programs that know nothing of our lock. */
export function requireUnchanged({ path, file }: ExistingTarget, reachedAs: string): void {
  const now = statIfAny(reachedAs, lstatSync);
  if (isSameInode(now, file.stats) && now?.ctimeNs === file.stats.ctimeNs && now.size === file.stats.size)
    return;
  throw outdatedPlan(`${oneLine(path)} changed meanwhile.`);
}
