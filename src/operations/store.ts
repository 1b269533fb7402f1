import { closeSync, openSync, readdirSync, renameSync, rmSync, statSync, watch } from "node:fs";
import { join } from "node:path";
import type { Caller } from "../access/policy.ts";
import type { Config } from "../config/config.ts";
import { sum } from "../core/collections.ts";
import { UserError, unlessMissing } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { type Answer, isOpen, type Operation } from "../core/operation.ts";
import type { Proposal } from "../core/plan.ts";
import type { State } from "../state/state.ts";
import type { Stamps } from "./stamps.ts";

/** What only the life cycle needs to know of an operation. */
export interface Internals {
  /** Stands for the call that asked, until a call has been told how it ended. A repeat of that call finds it so. */
  readonly binding?: string;
  /** Stands for what the person is shown and all that the plan relied on. */
  readonly digest: string;
  /** How each file that the plan relied on looked then. */
  readonly stamps: Stamps;
  /** The process that was asked, by the name of the file that it holds, and its machine. */
  readonly asker: string;
  readonly machine: string;
  /** Whether another process has the tool's code, and so can run it. */
  readonly isPortable: boolean;
  readonly isLasting: boolean;
  /** False if the policy waived the question. */
  readonly isShown: boolean;
  /** A process has taken it on, and holds its output file for as long as that process lives. */
  readonly isClaimed?: boolean;
}

export interface Stored extends Operation {
  readonly internals: Internals;
}

/** All that is needed to plan a change again and run it, in any process. */
export interface Job {
  readonly caller: Caller;
  readonly tool: string;
  /** Its arguments as they came, since a schema may make of them what JSON cannot hold, such as a date. */
  readonly sent: unknown;
  /** Its arguments as the audit record may hold them. */
  readonly recorded: Operation["arguments"];
  /** The settings of the process that was asked, less its secrets. */
  readonly config: Config;
}

/** What is too large to be read with every listing. */
interface Parts {
  readonly shown: Proposal;
  readonly job: Job;
  readonly answer: Answer;
}

/**
 * The operations in the state folder. Change them only under `exclusively`. Nothing here waits for the disk,
 * since the audit record is what must outlast a power cut.
 */
export interface Store {
  exclusively<T>(action: () => T): Promise<T>;
  read(id: string): Stored | undefined;
  save(operation: Stored): Stored;
  /** Those that are open, or whose caller may yet come back for the result. */
  current(): Stored[];
  /** The others, newest first. */
  past(): Iterable<Stored>;
  /** Calls back when a current one changes, where the filesystem tells of that. Gives the function that ends this. */
  onChange(listener: () => void): () => void;
  readPart<Name extends keyof Parts>(id: string, name: Name): Parts[Name] | undefined;
  writePart<Name extends keyof Parts>(id: string, name: Name, part: Parts[Name]): void;
  partBytes(id: string, name: keyof Parts): number;
  removePart(id: string, name: keyof Parts): void;
  outputPath(id: string): string;
  /** Opens the file for its output, and holds it. */
  holdOutput(id: string): number;
  isOutputHeld(id: string): boolean;
  /** Marks this process as alive, under this name. Gives the function that ends that. */
  enrol(asker: string): () => void;
  isAlive(asker: string): boolean;
}

const [CURRENT, PAST, PARTS, ASKERS] = ["current", "past", "parts", "askers"].map(
  (name) => `operations/${name}`,
) as [string, string, string, string];
const PART_FILES = ["shown.json", "job.json", "answer.json", "output"];

/** Sizes are added up only after an operation of this size, since that takes a look at every file. */
const LARGE_BYTES = CALL_LIMITS.operationsKeptBytes / CALL_LIMITS.operationsKept;

export function publicFace({ internals: _, ...operation }: Stored): Operation {
  return operation;
}

export function createStore(state: State): Store {
  const pathOf = (name: string): string => join(state.dir, name);
  const partPaths = (id: string): string[] => PART_FILES.map((part) => pathOf(`${PARTS}/${id}.${part}`));
  const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const bytesOf = (id: string): number => sum(partPaths(id), sizeOf);
  // A past one is named `TIME-ID`.
  const pastNames = (): string[] => state.list(PAST).sort().reverse();
  const idIn = (name: string): string => name.slice(name.lastIndexOf("-") + 1);

  function load<T extends object>(name: string): T | undefined {
    try {
      return state.read<T>(name);
    } catch (error) {
      // A power cut can leave it empty.
      if (error instanceof UserError && error.cause instanceof SyntaxError) return undefined;
      throw error;
    }
  }

  function read(id: string): Stored | undefined {
    if (!/^[0-9a-f]{8}$/.test(id)) return undefined;
    const current = load<Stored>(`${CURRENT}/${id}`);
    const name = current ? undefined : state.list(PAST).find((past) => idIn(past) === id);
    return name ? load<Stored>(`${PAST}/${name}`) : current;
  }

  function prune(weighs: boolean): void {
    let keptBytes = 0;
    pastNames().forEach((name, index) => {
      if (weighs) keptBytes += bytesOf(idIn(name));
      if (index < CALL_LIMITS.operationsKept && keptBytes <= CALL_LIMITS.operationsKeptBytes) return;
      for (const path of partPaths(idIn(name))) rmSync(path, { force: true });
      state.remove(`${PAST}/${name}`);
    });
  }

  function save(operation: Stored): Stored {
    const { id, state: stage, endedAt = "", internals } = operation;
    const name = `${CURRENT}/${id}`;
    const past = `${PAST}/${endedAt.replace(/\D/g, "")}-${id}`;
    state.write(name, operation, { isDurable: false, isRequest: stage === "requested" });
    if (isOpen(operation)) return operation;
    if (internals.binding) {
      // It is back among the current ones if it ended before its caller was found to have left.
      state.remove(past);
      return operation;
    }
    state.withReserve(() => renameSync(pathOf(`${name}.json`), state.prepare(`${past}.json`)));
    prune(bytesOf(id) > LARGE_BYTES);
    return operation;
  }

  function openHeld(name: string): number {
    const fd = state.withReserve(() => openSync(state.prepare(name), "w+", 0o600));
    if (state.hold(fd)) return fd;
    closeSync(fd);
    throw new Error(`${name} is held by another process`);
  }

  const isAlive = (asker: string): boolean => state.isHeld(`${ASKERS}/${asker}`);

  return {
    exclusively: (action) => state.withLock("operations", action),
    read,
    save,
    current: () => state.list(CURRENT).flatMap((id) => load<Stored>(`${CURRENT}/${id}`) ?? []),
    *past() {
      for (const name of pastNames()) {
        const operation = load<Stored>(`${PAST}/${name}`);
        if (operation) yield operation;
      }
    },
    onChange(listener) {
      try {
        const watcher = watch(pathOf(CURRENT), { persistent: false }, listener).on("error", () => undefined);
        return () => watcher.close();
      } catch {
        // The account has used up its watches.
        return () => undefined;
      }
    },
    readPart: (id, name) => load(`${PARTS}/${id}.${name}`),
    writePart: (id, name, part) =>
      state.write(`${PARTS}/${id}.${name}`, part, { isDurable: false, isRequest: name !== "answer" }),
    partBytes: (id, name) => sizeOf(pathOf(`${PARTS}/${id}.${name}.json`)),
    removePart: (id, name) => state.remove(`${PARTS}/${id}.${name}`),
    outputPath: (id) => pathOf(`${PARTS}/${id}.output`),
    holdOutput: (id) => openHeld(`${PARTS}/${id}.output`),
    isOutputHeld: (id) => state.isHeld(`${PARTS}/${id}.output`),
    enrol(asker) {
      const leave = (name: string): void => rmSync(pathOf(`${ASKERS}/${name}`), { force: true });
      for (const other of unlessMissing(() => readdirSync(pathOf(ASKERS))) ?? [])
        if (!isAlive(other)) leave(other);
      const fd = openHeld(`${ASKERS}/${asker}`);
      return () => {
        leave(asker);
        closeSync(fd);
      };
    },
    isAlive,
  };
}
