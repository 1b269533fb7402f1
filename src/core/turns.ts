import { setImmediate } from "node:timers/promises";
import { CALL_LIMITS } from "./limits/calls.ts";

/** Runs `work` once its turn has come. If `signal` aborts before that, it never runs. */
export type InTurn = <T>(work: () => T | Promise<T>, signal: AbortSignal, onWait?: () => void) => Promise<T>;

/** Lets `atOnce` pieces of work run, and has the rest wait in order of arrival. */
export function createTurns(atOnce: number): InTurn {
  const waiting = new Set<() => void>();
  let running = 0;

  function wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        waiting.delete(begin);
        reject(signal.reason);
      };
      const begin = (): void => {
        waiting.delete(begin);
        signal.removeEventListener("abort", leave);
        resolve();
      };
      waiting.add(begin);
      signal.addEventListener("abort", leave);
    });
  }

  return async (work, signal, onWait) => {
    signal.throwIfAborted();
    if (running < atOnce) running++;
    else {
      onWait?.();
      await wait(signal);
    }
    try {
      return await work();
    } finally {
      // Hand the slot directly to the next in line, so that a newcomer cannot jump the queue.
      const [next] = waiting;
      if (next) next();
      else running--;
    }
  };
}

/** Awaited between steps of long work. It lets other calls run, and throws once the work is cancelled. */
export type Pace = () => Promise<void> | undefined;

export function createPace(signal?: AbortSignal): Pace {
  let resumedAt = performance.now();
  return () => {
    signal?.throwIfAborted();
    if (performance.now() - resumedAt < CALL_LIMITS.turnMs) return undefined;
    return setImmediate().then(() => {
      resumedAt = performance.now();
    });
  };
}

/** How long work is cancelled, and how it reports progress. */
export interface Work {
  readonly signal: AbortSignal;
  progress(message: string): void;
}
