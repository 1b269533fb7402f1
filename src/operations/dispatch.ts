import { randomUUID } from "node:crypto";
import { closeSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Audit } from "../access/audit.ts";
import { messageOf } from "../core/errors.ts";
import { once } from "../core/once.ts";
import { isOpen } from "../core/operation.ts";
import type { Programs } from "../core/programs.ts";
import { SECOND_MS } from "../core/units.ts";
import { createLifeCycle, endingEvent, hasLapsed, type LifeCycle } from "./life-cycle.ts";
import { type Planner, type RunOptions, runOperation } from "./run.ts";
import type { Job, Store, Stored } from "./store.ts";

export interface DispatchOptions {
  readonly store: Store;
  readonly audit: Audit;
  readonly programs: Programs;
  readonly planner: Planner;
  readonly onError: (error: unknown) => void;
}

/** What the call that asked still has at hand. */
export type AtHand = Pick<RunOptions, "plan" | "stop">;

/** An operation that runs in this process. */
export interface Local {
  readonly ended: Promise<void>;
  readonly stop: AbortController;
  progress?: string;
}

/**
 * Sees that a yes runs its operation, wherever the yes was given. The process that was asked does so while it
 * lives, since it has the namespaces, limits and tools that the request was made under. Otherwise the one that
 * took the yes starts a process with the asker's settings.
 */
export interface Dispatch {
  readonly lifeCycle: LifeCycle;
  /** This process's name as an asker. Others can tell from it whether we still live. */
  asker(): Promise<string>;
  /** Looks out for a yes to this request, and for its end. */
  watch(id: string): void;
  /** Tells this process's listener of an end that another process recorded. */
  notice(operation: Stored): void;
  /** Resolves once some process has taken an approved operation on. */
  start(operation: Stored, atHand?: AtHand): Promise<void>;
  /** Runs an operation that was claimed for this process. */
  runHere(id: string, output: number, options?: Partial<AtHand & Pick<RunOptions, "leaving">>): Promise<void>;
  local(id: string): Local | undefined;
  close(): Promise<void>;
}

/** For a change that the filesystem does not tell of, as when it is made on another machine. */
const LOOK_MS = SECOND_MS;
const HANDOVER_POLL_MS = 25;
/** An asker that takes longer is stopped or stuck. */
export const HANDOVER_MS = 3 * SECOND_MS;
const CLOSE_GRACE_MS = 2 * SECOND_MS;

/** A state folder may be shared between machines, as a home on NFS is. */
export function isFromHere({ internals }: Stored): boolean {
  return internals.machine === hostname();
}

/** Whether a process other than its asker could run it. */
export function canRunHere(operation: Stored): boolean {
  return operation.internals.isPortable && isFromHere(operation);
}

export function createDispatch(options: DispatchOptions): Dispatch {
  const { store, audit, programs, onError } = options;
  const name = once(() => randomUUID());
  const watched = new Set<string>();
  const locals = new Map<string, Local>();
  const starting = new Set<Promise<void>>();
  const lifeCycle = createLifeCycle(store, audit, (id) => watched.delete(id));
  let leave: (() => void) | undefined;
  let stopLooking: (() => void) | undefined;

  function runHere(
    id: string,
    output: number,
    { stop = new AbortController(), ...given }: Parameters<Dispatch["runHere"]>[2] = {},
  ): Promise<void> {
    const progress = (message: string): void =>
      void Object.assign(locals.get(id) ?? {}, { progress: message });
    const ended = runOperation(store.read(id) as Stored, {
      ...options,
      ...given,
      lifeCycle,
      output,
      stop,
      progress,
    })
      .catch(onError)
      .finally(() => locals.delete(id));
    locals.set(id, { ended, stop });
    return ended;
  }

  async function runDetached(id: string, output: number): Promise<void> {
    try {
      const { detach } = await import("./detach.ts");
      await detach(id, (store.readPart(id, "job") as Job).config, programs, output);
    } catch (error) {
      const answer = { status: "error", code: "unavailable", message: messageOf(error) } as const;
      await lifeCycle.end(store.read(id) as Stored, { state: "void", failure: answer.message, answer });
    } finally {
      closeSync(output);
    }
  }

  async function leaveToAsker({ id, internals }: Stored): Promise<void> {
    const deadline = performance.now() + HANDOVER_MS;
    while (
      store.isAlive(internals.asker) &&
      !store.read(id)?.internals.isClaimed &&
      performance.now() < deadline
    )
      await sleep(HANDOVER_POLL_MS);
  }

  async function takeOn(operation: Stored, atHand?: AtHand): Promise<void> {
    const { id, internals } = operation;
    const isOurs = internals.asker === name.peek();
    if (!isOurs) await leaveToAsker(operation);
    const output = isOurs || canRunHere(operation) ? await lifeCycle.claim(id) : undefined;
    if (output === undefined) return;
    if (isOurs && !(internals.isLasting && internals.isPortable)) void runHere(id, output, atHand);
    else await runDetached(id, output);
  }

  function start(operation: Stored, atHand?: AtHand): Promise<void> {
    const started = takeOn(operation, atHand).finally(() => starting.delete(started));
    starting.add(started);
    return started;
  }

  function notice(operation: Stored): void {
    if (isOpen(operation) || !watched.delete(operation.id)) return;
    audit.announce(endingEvent(operation, store.readPart(operation.id, "answer")));
  }

  async function lookAt(id: string): Promise<void> {
    const operation = store.read(id);
    if (!operation) watched.delete(id);
    else if (operation.state === "running" && !operation.internals.isClaimed) await start(operation);
    // Otherwise its job, with the content of a file in it, would lie there until someone asks.
    else if (hasLapsed(operation)) await lifeCycle.end(operation, { state: "lapsed" });
    else notice(operation);
  }

  function look(): void {
    for (const id of watched) lookAt(id).catch(onError);
    if (watched.size > 0) return;
    stopLooking?.();
    stopLooking = undefined;
  }

  function startLooking(): () => void {
    const timer = setInterval(look, LOOK_MS).unref();
    // One write is several events.
    const soon = setTimeout(look, 1).unref();
    const stopListening = store.onChange(() => soon.refresh());
    return () => {
      clearInterval(timer);
      clearTimeout(soon);
      stopListening();
    };
  }

  return {
    lifeCycle,
    async asker() {
      if (!leave) await store.exclusively(() => (leave ??= store.enrol(name())));
      return name();
    },
    watch(id) {
      watched.add(id);
      stopLooking ??= startLooking();
    },
    notice,
    start,
    runHere,
    local: (id) => locals.get(id),
    async close() {
      stopLooking?.();
      await Promise.allSettled(starting);
      leave?.();
      leave = undefined;
      const patience = setTimeout(() => {
        for (const { stop } of locals.values()) stop.abort();
      }, CLOSE_GRACE_MS);
      // A user's own tool may be deaf to its signal.
      const ends = [...locals.values()].map(({ ended }) => ended);
      await Promise.race([Promise.all(ends), sleep(2 * CLOSE_GRACE_MS, undefined, { ref: false })]);
      clearTimeout(patience);
    },
  };
}
