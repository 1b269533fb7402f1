import { constants, lstatSync, realpathSync, rmdirSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { onDisk } from "../../confine/entries.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { oneLine } from "../../core/text.ts";
import type { Files } from "../files.ts";
import { applyAttributes } from "./attributes.ts";
import { digestOf } from "./bytes.ts";
import type { ChangeRecord, Entry, History } from "./history.ts";
import { isHalfWritten, rewrite } from "./in-place.ts";
import { statIfAny } from "./target.ts";

const { O_RDONLY, O_RDWR, O_NOFOLLOW, O_NONBLOCK } = constants;

/** Removes those of the folders made for a file that are empty again. */
export function removeEmptyFolders(outermostFirst: readonly string[]): void {
  for (const folder of outermostFirst.toReversed()) {
    try {
      if (realpathSync(folder) === folder) rmdirSync(folder);
    } catch {
      // It was never made, or it has found another use.
    }
  }
}

async function readPlainFile(path: string): Promise<Buffer | undefined> {
  const stats = statIfAny(path, lstatSync);
  if (!stats?.isFile() || stats.size > CHANGE_LIMITS.changedFileBytes) return undefined;
  const handle = await open(onDisk(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return handle.readFile().finally(() => handle.close());
}

/** Finishes a write in place as the old content or, if all was written, the new. False if someone else has been at the file. */
async function mend(
  entry: Entry,
  record: ChangeRecord,
  found: Buffer,
  isComplete: boolean,
): Promise<boolean> {
  const [before, after] = [await entry.readCopy("before"), await entry.readCopy("after")];
  if (!isHalfWritten(found, before, after)) return false;
  const handle = await open(onDisk(record.path), O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  try {
    const { ino } = await handle.stat({ bigint: true });
    if (String(ino) !== record.inode || !found.equals(await handle.readFile())) return false;
    if (!isComplete) await rewrite(handle, found, before);
    if (record.attributes) applyAttributes(handle.fd, record.attributes);
    return true;
  } finally {
    await handle.close();
  }
}

/** Writing clears set-id bits and capabilities, and the writer may have died before it put them back. */
function hasPrivileges({ attributes }: ChangeRecord): boolean {
  return (
    attributes !== undefined &&
    ((attributes.mode & 0o6000) !== 0 || "security.capability" in attributes.xattrs)
  );
}

/**
 * Ends a change whose writer failed or died: one that reached the file is kept, any other is rolled back.
 * It asks no boundary, since the next start may have other roots. It reveals nothing, and writes only to the recorded inode.
 */
export async function settle(entry: Entry): Promise<void> {
  const record = entry.record();
  if (!record) return entry.discard();
  const temporary = join(dirname(record.path), record.temporary);
  if (statIfAny(temporary, lstatSync)) rmSync(onDisk(temporary));

  const found = await readPlainFile(record.path);
  const digest = await digestOf(found);
  const wasInPlace = statIfAny(join(entry.dir, "after")) !== undefined;
  if (digest === record.after) {
    if (found && wasInPlace && hasPrivileges(record)) await mend(entry, record, found, true);
    return entry.keep();
  }
  if (wasInPlace && digest !== record.before && !(found && (await mend(entry, record, found, false)))) {
    entry.keep();
    throw new UserError(
      "conflict",
      `someone else has changed it since, so it is left as it is. Its earlier content is kept with change ${record.id}`,
    );
  }
  removeEmptyFolders(record.foldersMade);
  entry.discard();
}

/** Settles all that dead writers left, and returns what went wrong. Whatever could not be reached waits for the next time. */
export async function settleUnfinished(history: History, { boundary }: Files): Promise<UserError[]> {
  const failures: UserError[] = [];
  for (const entry of history.unfinished()) {
    let subject = entry.dir;
    try {
      subject = entry.record()?.path ?? subject;
      await boundary.locate(subject);
      await settle(entry);
    } catch (cause) {
      const message = `A change to ${subject} was interrupted, and was not rolled back: ${messageOf(cause)}`;
      failures.push(new UserError("conflict", oneLine(message), { cause }));
    }
  }
  return failures;
}
