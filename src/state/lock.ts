import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError, unlessMissing } from "../core/errors.ts";
import { loadFfi } from "../core/ffi.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { once } from "../core/once.ts";

const [LOCK_SH, LOCK_EX, LOCK_NB] = [1, 2, 4];

export interface Locks {
  withLock<T>(path: string, action: () => T | Promise<T>): Promise<T>;
  hold(fd: number): boolean;
  isHeld(path: string): boolean;
}

/** Locks are flock(2): the kernel frees one when its holder dies, and it holds across containers that share the folder. */
export function createLocks(): Locks {
  const loadFlock = once(() => loadFfi().bind("int flock(int, int)"));
  const queues = new Map<string, Promise<unknown>>();

  const hold = (fd: number): boolean => loadFlock()(fd, LOCK_EX | LOCK_NB) === 0;

  function isHeld(path: string): boolean {
    const fd = unlessMissing(() => openSync(path, "r"));
    if (fd === undefined) return false;
    try {
      return loadFlock()(fd, LOCK_SH | LOCK_NB) !== 0;
    } finally {
      closeSync(fd);
    }
  }

  async function holdDuring<T>(path: string, action: () => T | Promise<T>): Promise<T> {
    const fd = openSync(path, "a", 0o600);
    try {
      const deadline = Date.now() + CALL_LIMITS.lockWaitMs;
      while (!hold(fd)) {
        if (Date.now() > deadline)
          throw new UserError("timeout", `Another hostlamp process still holds ${path}.`);
        await sleep(5);
      }
      return await action();
    } finally {
      closeSync(fd);
    }
  }

  // Callers within this process queue up, so that only one of them polls.
  const withLock: Locks["withLock"] = (path, action) => {
    const turn = (queues.get(path) ?? Promise.resolve()).then(() => holdDuring(path, action));
    const settled: Promise<unknown> = turn
      .catch(() => undefined)
      .then(() => queues.get(path) === settled && queues.delete(path));
    queues.set(path, settled);
    return turn;
  };

  return { withLock, hold, isHeld };
}
