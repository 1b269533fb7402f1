import { lines } from "./text.ts";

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

/** A change that is ready but not made. It holds nothing open, since most plans are never applied. */
export interface Plan<Result> extends Proposal {
  /** Whatever the plan relied on beyond its arguments. If that differs when the yes comes, the request is void. */
  readonly fingerprint?: string;
  /** The real paths whose state it relied on. They are watched cheaply, so a stale request is void before the yes. */
  readonly reliesOn?: readonly string[];
  /** Likewise, but only whether something is there matters: a log that is to be deleted may grow. */
  readonly reliesOnNames?: readonly string[];
  /** It runs programs or waits, so it gets a process of its own, which outlives its caller and hostlamp. */
  readonly isLasting?: boolean;
  /** A person must say yes, even where the policy would waive that. */
  readonly requireHuman?: boolean;
  /** Runs only after approval. A `changeId` in its result is what undoes it. */
  apply(run: Run): Result | Promise<Result>;
}

export function isPlan<Result extends object>(answer: Result | Plan<Result>): answer is Plan<Result> {
  return "apply" in answer && typeof answer.apply === "function";
}

/** Only what a person is shown, out of a plan or another host's description of one. */
export function proposalIn(given: Proposal): Proposal {
  const { title, preview, previewKind, steps, confinement, confirmSeconds } = given;
  return { title, preview, previewKind, steps, confinement, confirmSeconds };
}

/** A proposal as one text, for a client that can show no more. */
export function previewText({ preview, steps, confinement, confirmSeconds }: Proposal): string {
  const shownSteps = steps?.map(({ title, preview, isIrreversible }, index) =>
    lines(
      `Step ${index + 1}: ${title}${isIrreversible ? " (cannot be undone)" : ""}`,
      preview.replace(/\n$/, ""),
    ),
  );
  // First, where no text of the model's can pose as them or push them out of sight.
  const terms = lines(
    confinement && `Confined: ${confinement}`,
    confirmSeconds !== undefined && `It is taken back after ${confirmSeconds} s, unless you keep it.`,
  );
  return [terms, preview, ...(shownSteps ?? [])].filter(Boolean).join("\n\n");
}
