import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { HISTORY_LIMITS } from "../core/limits/history.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { WATCH_LOCK } from "../history/history.ts";
import { record } from "./record/recorder.ts";

/** Work that only one of an account's servers does at a time. It runs until `signal` is aborted, then tidies up. */
export type Duty = (gateway: Gateway, signal: AbortSignal) => Promise<void>;

export interface Watch {
  /** Ends the duties, and leaves them to the account's next server. */
  close(): Promise<void>;
}

/** The descriptor that holds the account's lock, unless another server has it. The kernel frees it when that one dies. */
function takeLock({ state }: Gateway): number | undefined {
  const fd = openSync(state.prepare(WATCH_LOCK), "a", 0o600);
  if (state.hold(fd)) return fd;
  closeSync(fd);
  return undefined;
}

async function awaitLock(gateway: Gateway, signal: AbortSignal): Promise<number | undefined> {
  for (let hasFailed = false; !signal.aborted; ) {
    try {
      const fd = takeLock(gateway);
      if (fd !== undefined) return fd;
    } catch (error) {
      // On a full disk the file cannot be made yet.
      if (!hasFailed) gateway.onError(error);
      hasFailed = true;
    }
    await sleep(HISTORY_LIMITS.takeOverMs, undefined, { signal }).catch(() => undefined);
  }
  return undefined;
}

/** Takes up the recording and the door's duties as soon as no other server of this account has them. */
export function startWatch(gateway: Gateway, ...more: readonly Duty[]): Watch {
  const duties = [record, ...more];
  const closing = new AbortController();
  const { signal } = closing;

  async function keepWatch(): Promise<void> {
    const lock = await awaitLock(gateway, signal);
    if (lock === undefined) return;
    const report = (error: unknown): void => (signal.aborted ? undefined : gateway.onError(error));
    await Promise.all(duties.map((duty) => duty(gateway, signal).catch(report)));
    closeSync(lock);
  }

  const ended = keepWatch();
  return {
    close() {
      closing.abort();
      return ended;
    },
  };
}
