import type { Caller } from "../access/policy.ts";
import type { ErrorCode } from "../core/errors.ts";
import type { ApprovalRequest } from "../core/plan.ts";

export interface Call {
  readonly tool: string;
  /** As the caller sent them. */
  readonly args?: unknown;
  readonly caller: Caller;
  readonly signal?: AbortSignal;
  readonly onProgress?: (message: string) => void;
  /** Asks a person even under `--approval client`. For callers that do not ask anyone themselves. */
  readonly requireHuman?: boolean;
  /** Changes nothing and files no request: the result is the `PlannedChange`. */
  readonly planOnly?: boolean;
}

export type Outcome =
  | { readonly status: "success"; readonly text: string; readonly result: Record<string, unknown> }
  | {
      readonly status: "approval_required";
      readonly request: ApprovalRequest;
      /** Who decides: a person, or the client, by repeating the call with `confirmed`. */
      readonly decider: "human" | "client";
      readonly message: string;
    }
  | { readonly status: "error"; readonly code: ErrorCode; readonly message: string };

/** Runs one call. It never throws. */
export type Invoke = (call: Call) => Promise<Outcome>;
