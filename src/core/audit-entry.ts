import type { ErrorCode } from "./errors.ts";

export const AUDIT_OUTCOMES = [
  "success",
  "failed",
  "error",
  "refused",
  "planned",
  "approval_required",
  "approved",
  "denied",
  "declined",
  "withdrawn",
  "lapsed",
  "void",
  "started",
  "stopped",
  "kept",
] as const;

export type AuditOutcome = (typeof AUDIT_OUTCOMES)[number];

/** One line of the audit record: a call, a refusal or a decision. A change has a `started` line before it runs. */
export interface AuditEntry {
  readonly time: string;
  readonly caller: string;
  readonly tool: string;
  readonly outcome: AuditOutcome;
  readonly arguments?: Readonly<Record<string, unknown>>;
  readonly durationMs?: number;
  readonly operation?: string;
  /** The operation's id if it was a request for approval, or `pre-approved`. */
  readonly approval?: string;
  /** On a decision, whose `caller` is the one who decided: who had asked. */
  readonly askedBy?: string;
  /** On the start and the end of an operation: who approved it. */
  readonly decidedBy?: string;
  readonly unconfined?: boolean;
  /** Why an operation failed or is void. */
  readonly failure?: string;
  /** The id by which a file change is undone. */
  readonly change?: string;
  /** A round of another host's watch, which stands for all its rounds in that hour. */
  readonly isRoutine?: boolean;
  readonly code?: ErrorCode;
  /** The error, or the title of the change. */
  readonly message?: string;
}
