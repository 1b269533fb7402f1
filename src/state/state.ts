import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { explainSystemError, UserError, unlessMissing } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { writeAtomically } from "./atomic-write.ts";
import { createLocks } from "./lock.ts";
import { createReserve, type SpendOptions } from "./reserve.ts";

/** Stamped on every stored record. Records of each earlier format must still open: test/state/fixtures has samples. */
export const STATE_FORMAT = 2;

export interface WriteOptions extends SpendOptions {
  /** False leaves the reserve alone, for what the fix for a full disk does not need. */
  readonly mayUseReserve?: boolean;
  /** False skips the wait for the disk, for a record that a power cut may take. */
  readonly isDurable?: boolean;
}

/** The state folder, shared by all of a user's hostlamp processes. Names are relative to it. */
export interface State {
  readonly dir: string;
  /** The absolute path of `name`, with its folder made. */
  prepare(name: string): string;
  /** The record `NAME.json`, if there is one. */
  read<T extends object>(name: string): T | undefined;
  /** Replaces the record atomically. */
  write(name: string, record: object, options?: WriteOptions): void;
  remove(name: string): void;
  /** The names of the records in `folder`, without the folder. */
  list(folder: string): string[];
  /** Runs `action` while no other holder of the lock `name`, in any process, does. Not re-entrant. */
  withLock<T>(name: string, action: () => T | Promise<T>): Promise<T>;
  /** Locks an open file until its last descriptor closes, as when the process dies. False if another has it. */
  hold(fd: number): boolean;
  /** Whether a living process holds the file `name` so. */
  isHeld(name: string): boolean;
  /** Runs a write that must not fail. If the disk is full, it gives up reserved space and tries again. */
  withReserve<T>(write: () => T, options?: SpendOptions): T;
}

export function createState(dir: string): State {
  const { withLock, hold, isHeld } = createLocks();
  const reserve = createReserve(dir);
  const recordPath = (name: string): string => join(dir, `${name}.json`);
  let isPrepared = false;

  function prepareRoot(): void {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (statSync(dir).mode & 0o077) chmodSync(dir, 0o700);
    isPrepared = true;
    reserve.refill();
  }

  function prepare(name: string): string {
    if (!isPrepared) prepareRoot();
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return path;
  }

  function explained<T>(write: () => T): T {
    try {
      return write();
    } catch (error) {
      throw explainSystemError(error, `hostlamp's state folder ${dir}`);
    }
  }

  const withReserve = <T>(write: () => T, options?: SpendOptions): T =>
    explained(() => reserve.spendOn(write, options));

  return {
    dir,
    prepare,
    withReserve,
    read: <T>(name: string) => readRecord<T>(recordPath(name)),
    hold,
    isHeld: (name) => isHeld(join(dir, name)),
    write(name, record, { mayUseReserve = true, isDurable = true, ...spending } = {}) {
      const content = Buffer.from(`${JSON.stringify({ format: STATE_FORMAT, ...record })}\n`);
      const save = (): void => writeAtomically(prepare(`${name}.json`), content, 0o600, isDurable);
      // A record that the reserve could not hold would only use it up.
      if (mayUseReserve && content.length < CALL_LIMITS.stateReserveBytes / 4) withReserve(save, spending);
      else explained(save);
    },
    remove: (name) => rmSync(recordPath(name), { force: true }),
    list: (folder) =>
      (unlessMissing(() => readdirSync(join(dir, folder))) ?? [])
        .filter((file) => file.endsWith(".json"))
        .map((file) => file.slice(0, -".json".length)),
    withLock: async (name, action) =>
      withLock(
        // Made here, since that may take an inode from the reserve.
        withReserve(() => touch(prepare(`${name}.lock`))),
        action,
      ),
  };
}

function touch(path: string): string {
  closeSync(openSync(path, "a", 0o600));
  return path;
}

function readRecord<T>(path: string): T | undefined {
  const damaged = (cause?: unknown): UserError =>
    new UserError("unavailable", `${path} is damaged. Restore it from a backup, or move it away.`, { cause });
  let stored: { format?: unknown } | null | undefined;
  try {
    stored = unlessMissing(() => JSON.parse(readFileSync(path, "utf8")));
  } catch (error) {
    throw error instanceof SyntaxError ? damaged(error) : explainSystemError(error, path);
  }
  if (stored === undefined) return undefined;
  const { format, ...record } = stored ?? {};
  if (typeof format !== "number" || format < 1) throw damaged();
  if (format <= STATE_FORMAT) return record as T;
  throw new UserError(
    "unavailable",
    `${path} has format ${format}, which needs a newer hostlamp. Upgrade this one.`,
  );
}
