import { opendirSync } from "node:fs";
import { opendir } from "node:fs/promises";
import { basename, dirname, extname, join } from "node:path";
import { isSameInode } from "../../confine/entries.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { createPace, type Pace } from "../../core/turns.ts";
import { count } from "../../core/units.ts";
import type { Pinned } from "../../files/files.ts";
import type { LogContext } from "../question.ts";
import { type LogFile, readAt } from "./bytes.ts";
import { MAGIC_BYTES, unpackerFor } from "./compression.ts";

const COMPRESSED = /\.(?:gz|xz|bz2|zst|lz4|zip|Z)$/;
const DATED = String.raw`[._-](?:19|20)\d\d[._-]?\d\d(?:[._-]?\d\d)?(?:[T._-]?\d{1,10}){0,4}Z?|[._-]1\d{9}`;
const SUFFIX = new RegExp(String.raw`^(?:\.\d{1,4}|\.old|${DATED}|)$`);
// Before the extension a bare number takes a dot: worker-1.log is another log, not a rotation of worker.log.
const INFIX = new RegExp(String.raw`^(?:\.\d{1,4}|${DATED})$`);

/** What marks `other` as a rotation of `name`, as `.2` does in `app.log.2.gz`. */
function rotationMark(name: string, other: string): string | undefined {
  const plain = other.replace(COMPRESSED, "");
  if (plain.startsWith(name) && SUFFIX.test(plain.slice(name.length))) return plain.slice(name.length);
  const extension = extname(name);
  const stem = basename(name, extension);
  const infix = plain.slice(stem.length, plain.length - extension.length);
  return plain.startsWith(stem) && plain.endsWith(extension) && INFIX.test(infix) ? infix : undefined;
}

/** The rotations of `name` among `names`, newest first: numbers count up into the past, and dates down. */
export function rotationsAmong(name: string, names: readonly string[]): string[] {
  const isDated = (mark: string): boolean => mark.length > 5;
  const marked = names.flatMap((other) => {
    const mark = other === name ? undefined : rotationMark(name, other);
    // While logrotate compresses a file, both forms exist.
    const isCopy = COMPRESSED.test(other) && names.includes(other.replace(COMPRESSED, "")) && mark !== "";
    return mark === undefined || isCopy ? [] : { other, mark, digits: mark.replace(/\D/g, "") };
  });
  marked.sort((a, b) => {
    if (isDated(a.mark) !== isDated(b.mark)) return isDated(a.mark) ? 1 : -1;
    return isDated(a.mark)
      ? Number(b.mark > a.mark) - Number(b.mark < a.mark)
      : Number(a.digits) - Number(b.digits);
  });
  return marked.map(({ other }) => other);
}

/** As in `readAt`, only a remote folder is worth the trips to another thread. */
async function namesIn(folder: Pinned, isWanted: (name: string) => boolean, pace: Pace): Promise<string[]> {
  const { pinnedPath, isRemote } = folder;
  const options = { bufferSize: 1024 };
  const entries = isRemote ? await opendir(pinnedPath, options) : opendirSync(pinnedPath, options);
  const names: string[] = [];
  try {
    for (;;) {
      const entry = isRemote ? await entries.read() : entries.readSync();
      if (!entry) return names;
      if (isWanted(entry.name)) names.push(entry.name);
      await pace();
    }
  } finally {
    entries.closeSync();
  }
}

async function listRotations({ files, signal }: LogContext, path: string): Promise<string[]> {
  const name = basename(path);
  const folder = await files.openFolder(dirname(path));
  try {
    const names = await namesIn(
      folder,
      (other) => rotationMark(name, other) !== undefined,
      createPace(signal),
    );
    return rotationsAmong(name, names).map((other) => join(dirname(path), other));
  } finally {
    folder.close();
  }
}

export interface OpenLog {
  /** Newest first. */
  readonly parts: readonly LogFile[];
  readonly notes: string[];
  close(): void;
}

/** Opens a log and its rotations. One that is closed or unreadable is named in a note; the log itself must open. */
export async function openLog(context: LogContext, path: string): Promise<OpenLog> {
  const { files, programs } = context;
  const pins: Pinned[] = [];
  const parts: LogFile[] = [];
  const notes: string[] = [];
  const close = (): void => {
    for (const pin of pins) pin.close();
  };

  async function add(partPath: string): Promise<void> {
    const pin = await files.openFile(partPath);
    const { fd, stats, isRemote } = pin;
    const isKnown = pins.some((other) => isSameInode(other.stats, stats));
    pins.push(pin);
    if (isKnown) return;
    const head = await readAt(pin, 0, Buffer.alloc(Math.min(MAGIC_BYTES, Number(stats.size))));
    parts.push({
      path: partPath,
      fd,
      size: Number(stats.size),
      modifiedMs: Number(stats.mtimeMs),
      unpacker: unpackerFor(partPath, head, programs),
      isRemote,
    });
  }

  try {
    const missing = await add(path).catch((error: unknown) => {
      if (error instanceof UserError && error.code === "not_found") return error;
      throw error;
    });
    const rotations = await listRotations(context, path).catch((error: unknown) => {
      notes.push(`Rotated files could not be looked for: ${messageOf(error)}`);
      return [];
    });
    const failures: string[] = [];
    for (const rotation of rotations.slice(0, LOG_LIMITS.rotations)) {
      await add(rotation).catch((error: unknown) => failures.push(messageOf(error)));
    }
    if (missing && parts.length === 0) throw missing;
    if (missing) notes.push("The file itself does not exist, so only its rotations were read.");
    if (failures.length > 0)
      notes.push(`${count(failures.length, "rotated file")} left out: ${failures.slice(0, 2).join(" ")}`);
    if (rotations.length > LOG_LIMITS.rotations) {
      notes.push(`Only the newest ${LOG_LIMITS.rotations} of ${rotations.length} rotated files were read.`);
    }
    return { parts, notes, close };
  } catch (error) {
    close();
    throw error;
  }
}
