/** What a person is shown before a change. */
export interface Proposal {
  /** One line, also told to the model: `Replace 12 lines in /etc/hosts`. Holds no file content. */
  readonly title: string;
  /** The whole command, unified diff or description. Only the person sees it. */
  readonly preview: string;
  readonly previewKind: "command" | "diff" | "text";
}

export type ApprovalStatus = "pending" | "approved" | "denied";

/** A request for a person's yes, with every hidden character in it already made visible. */
export interface ApprovalRequest extends Proposal {
  readonly id: string;
  readonly caller: string;
  readonly tool: string;
  readonly status: ApprovalStatus;
  readonly requestedAt: string;
  readonly expiresAt: string;
}

// Keys of MCP's `_meta`, by which hostlamp's agent and fleet get more from a hostlamp server than other clients need.

/** In a result or a question: `{ id, title }` of the request for approval, and in a question its `digest`. */
export const APPROVAL_META = "hostlamp/approval";

/** In a call: `true` asks for a person's decision even under `--approval client`. */
export const REQUIRE_HUMAN_META = "hostlamp/requireHuman";

/** In a call: `true` asks only what the change would be. In its result: that `PlannedChange`. */
export const PLAN_META = "hostlamp/plan";

/** In a failed result: the error's code. */
export const ERROR_META = "hostlamp/error";

/** A change as a host describes it to the hostlamp that will ask the person. */
export interface PlannedChange extends Proposal {
  readonly fingerprint?: string;
  /** The host's question about this change will carry the same. */
  readonly digest: string;
  /** False if the host runs under `--approval client`. */
  readonly requireHuman: boolean;
}

/** A change that is ready but not made. It holds nothing open, since most plans are never applied. */
export interface Plan<Result> extends Proposal {
  /** Whatever the plan relied on beyond its arguments. If that differs later, the person is asked again. */
  readonly fingerprint?: string;
  /**
   * Runs only after approval; `shown` is false if the policy waived it, so that nobody saw this plan.
   * A `changeId` in its result goes into the audit record.
   */
  apply(consent: { readonly shown: boolean }): Result | Promise<Result>;
}
