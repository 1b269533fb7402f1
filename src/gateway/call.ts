import type { Caller } from "../access/policy.ts";
import type { Routine } from "../core/alert.ts";
import { UserError } from "../core/errors.ts";
import type { Answer, ApprovalRequest, Followed, Following, PlannedChange } from "../core/operation.ts";

export interface Call extends Following {
  readonly tool: string;
  /** As the caller sent them. */
  readonly args?: unknown;
  readonly caller: Caller;
  /** Ends the call. An approved change goes on. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (message: string) => void;
  /** Asks a person even under `--approval client`. For a person's own interface, which follows its request by id. */
  readonly requireHuman?: boolean;
  /** Changes nothing and files no request: the outcome has what would be asked, as `planned`. */
  readonly planOnly?: boolean;
  /** How long a request that it raises waits, if not the usual time. */
  readonly requestMs?: number;
  /** A round of another host's watch. The audit record has one an hour. */
  readonly routine?: Routine;
}

export type Outcome =
  | (Answer & Partial<Followed> & { readonly planned?: PlannedChange })
  | {
      readonly status: "approval_required";
      readonly request: ApprovalRequest;
      /** Who decides: a person, or the client, by repeating the call with `confirmed`. */
      readonly decider: "human" | "client";
      readonly message: string;
    }
  | (Followed & { readonly status: "running"; readonly message: string });

/** Runs one call. It never throws. */
export type Invoke = (call: Call) => Promise<Outcome>;

export interface ClosableInvoke {
  readonly invoke: Invoke;
  checkOpen(): void;
  /** Cancels the running calls, and refuses later ones. */
  close(): void;
}

const CLOSED = { status: "error", code: "unavailable", message: "hostlamp has been closed." } as const;

/** For a process that lives on after hostlamp, where nothing else would end a call. */
export function closable(invoke: Invoke): ClosableInvoke {
  const running = new Set<AbortController>();
  let isClosed = false;

  return {
    async invoke(call) {
      if (isClosed) return CLOSED;
      const stop = new AbortController();
      const signal = AbortSignal.any([stop.signal, ...(call.signal ? [call.signal] : [])]);
      running.add(stop);
      return invoke({ ...call, signal }).finally(() => running.delete(stop));
    },
    checkOpen() {
      if (isClosed) throw new UserError(CLOSED.code, CLOSED.message);
    },
    close() {
      isClosed = true;
      for (const stop of running) stop.abort();
    },
  };
}
