/** What a person is shown before a change. */
export interface Proposal {
  /** One line, also told to the model: `Replace 12 lines in /etc/hosts`. Holds no file content. */
  readonly title: string;
  /** The whole command, unified diff or description. Only the person sees it. */
  readonly preview: string;
  readonly previewKind: "command" | "diff" | "text";
  /** The steps of a set of changes, in order. They are shown in place of `preview`, which is then empty. */
  readonly steps?: readonly ProposedStep[];
  /** Present if its commands will be kept from protected files: what else then fails. The person may lift it. */
  readonly confinement?: string;
  /** It is taken back after this long, unless the person keeps it. */
  readonly confirmSeconds?: number;
}

export interface ProposedStep extends Pick<Proposal, "title" | "preview" | "previewKind"> {
  readonly isIrreversible?: boolean;
}

/** What an approved change is given to run with. */
export interface Run {
  /** The operation's id. */
  readonly id: string;
  /** False if the policy waived the approval, so that nobody saw this plan. */
  readonly shown: boolean;
  /** The person lifted the `confinement` for this one run. */
  readonly unconfined: boolean;
  /** Aborted only by the person's Stop, never because the caller left. */
  readonly signal: AbortSignal;
  /** Adds to the output that the person and the caller follow. */
  output(chunk: Uint8Array | string): void;
  /** Waits up to `confirmSeconds` for the person. True if they keep the change. */
  awaitKeep(): Promise<boolean>;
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
  /** Whatever the plan relied on beyond its arguments. If that differs when the yes comes, the request is void. */
  readonly fingerprint?: string;
  /** The real paths whose state it relied on. They are watched cheaply, so a stale request is void before the yes. */
  readonly reliesOn?: readonly string[];
  /** It runs programs or waits, so it gets a process of its own, which outlives its caller and hostlamp. */
  readonly isLasting?: boolean;
  /** Runs only after approval. A `changeId` in its result is what undoes it. */
  apply(run: Run): Result | Promise<Result>;
}
