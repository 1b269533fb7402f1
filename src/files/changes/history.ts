import { randomBytes } from "node:crypto";
import {
  closeSync,
  fsync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Boundary } from "../../confine/boundary.ts";
import { explainSystemError, unlessMissing } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { syncFolder } from "../../state/atomic-write.ts";
import type { State } from "../../state/state.ts";
import type { Attributes } from "./attributes.ts";
import type { ChangeSummary } from "./changes.ts";

export interface ChangeRecord extends Omit<ChangeSummary, "undoneBy"> {
  /** SHA-256 of the content on each side. Absent where there is no file. */
  readonly before?: string;
  readonly after?: string;
  /** Of the file before the change. */
  readonly inode?: string;
  readonly attributes?: Attributes;
  /** The folders made for a new file, outermost first. */
  readonly foldersMade: readonly string[];
  /** The name under which the new content waits beside the file. */
  readonly temporary: string;
}

export interface KeptChange extends ChangeRecord, ChangeSummary {
  readonly entry: Entry;
}

type Side = "before" | "after";

/** One folder of the history: a record and the copies that go with it. */
export interface Entry {
  readonly dir: string;
  record(): ChangeRecord | undefined;
  /** Saves the record, and the copy of what the file held. Both then survive a power cut. */
  start(record: ChangeRecord, before: Buffer | undefined): Promise<void>;
  amend(record: ChangeRecord): Promise<void>;
  readCopy(side: Side): Promise<Buffer>;
  saveAfter(content: Buffer): Promise<void>;
  /** Makes an unfinished entry the newest kept one. */
  keep(): void;
  discard(): void;
}

export interface History {
  /** Runs `action` while no other hostlamp process changes a file. Only `list` and `unfinished` work outside it. */
  exclusively<T>(action: () => Promise<T>): Promise<T>;
  /** The kept changes within the allowed folders, newest first. */
  list(): KeptChange[];
  /** Work that has begun. Seen from within `exclusively`, its writer is dead. */
  unfinished(): Entry[];
  begin(): { id: string; entry: Entry };
}

const KEPT = "changes/kept";
const UNFINISHED = "changes/unfinished";

/** Starts at once, in the thread pool, so that the disk can take several syncs in the time of one. */
async function syncAside(path: string): Promise<void> {
  const fd = openSync(path, "r");
  await promisify(fsync)(fd).finally(() => closeSync(fd));
}

export function createHistory(state: State, boundary: Boundary): History {
  const namesIn = (folder: string): string[] =>
    (unlessMissing(() => readdirSync(join(state.dir, folder))) ?? []).sort().reverse();

  function prune(): void {
    let usedBytes = 0;
    namesIn(KEPT).forEach((name, newer) => {
      usedBytes += statSync(join(state.dir, KEPT, name, "before"), { throwIfNoEntry: false })?.size ?? 0;
      if (newer >= CHANGE_LIMITS.changesKept || usedBytes > CHANGE_LIMITS.undoCopiesBytes)
        entryIn(KEPT, name).discard();
    });
  }

  function entryIn(folder: string, name: string): Entry {
    const dir = join(state.dir, folder, name);
    const recordName = `${folder}/${name}/change`;

    async function writeCopy(side: Side, content: Buffer): Promise<string> {
      const [path, options] = [join(dir, side), { mode: 0o600 }];
      await writeFile(path, content, options).catch(() =>
        state.withReserve(() => writeFileSync(path, content, options)),
      );
      return path;
    }

    // Writing a record also syncs its folder, and so the name of a copy that is there by then.
    const amend = async (record: ChangeRecord): Promise<void> => state.write(recordName, record);

    return {
      dir,
      record: () => state.read<ChangeRecord>(recordName),
      async start(record, before) {
        state.withReserve(() => state.prepare(`${KEPT}/${name}`));
        const copy = before && (await writeCopy("before", before));
        await Promise.all([syncAside(join(state.dir, folder)), copy && syncAside(copy), amend(record)]);
      },
      amend,
      readCopy: (side) =>
        readFile(join(dir, side)).catch((error) => {
          throw explainSystemError(error, `The saved copy ${join(dir, side)}`);
        }),
      async saveAfter(content) {
        await Promise.all([await writeCopy("after", content), dir].map(syncAside));
      },
      keep() {
        // Numbered, because the clock may step back.
        const number = Number.parseInt(namesIn(KEPT)[0] ?? "0", 10) + 1;
        const kept = join(state.dir, KEPT, `${String(number).padStart(10, "0")}-${name}`);
        rmSync(join(dir, "after"), { force: true });
        state.withReserve(() => renameSync(dir, kept));
        syncFolder(join(state.dir, KEPT));
        prune();
      },
      discard() {
        state.remove(recordName);
        rmSync(dir, { recursive: true, force: true });
      },
    };
  }

  function list(): KeptChange[] {
    const undoneBy = new Map<string, string>();
    return namesIn(KEPT).flatMap((name) => {
      const entry = entryIn(KEPT, name);
      const record = entry.record();
      if (!record || boundary.judge(record.path) === "outside") return [];
      if (record.undoes && !undoneBy.has(record.id)) undoneBy.set(record.undoes, record.id);
      return [{ ...record, entry, undoneBy: undoneBy.get(record.id) }];
    });
  }

  return {
    exclusively: (action) => state.withLock("changes", action),
    list,
    unfinished: () => namesIn(UNFINISHED).map((name) => entryIn(UNFINISHED, name)),
    begin() {
      // It starts with a letter, so that no client takes it for a number.
      const id = `c${randomBytes(4).toString("hex").slice(1)}`;
      state.withReserve(() => state.prepare(`${UNFINISHED}/${id}/change`));
      return { id, entry: entryIn(UNFINISHED, id) };
    },
  };
}
