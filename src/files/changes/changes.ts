// What the tools may ask of changes. operations/change-set answers, with the file steps of this folder.
import type { Plan } from "../../core/plan.ts";

export const SERVICE_ACTIONS = ["start", "stop", "restart", "reload", "enable", "disable"] as const;

/** As a caller types them: `"0600"`, and `"user"`, `"user:group"` or `":group"`. */
export interface WantedAccess {
  readonly mode?: string;
  readonly owner?: string;
}

export type ContentStep =
  | ({ readonly action: "write" | "append"; readonly path: string; readonly content: string } & WantedAccess)
  | { readonly action: "edit"; readonly path: string; readonly oldText: string; readonly newText: string };

/** Paths are absolute. The `to` of a link may be relative to the link's folder. */
export type FileStep =
  | ContentStep
  | { readonly action: "move" | "link"; readonly path: string; readonly to: string }
  | { readonly action: "delete"; readonly path: string }
  | ({ readonly action: "mkdir" | "permissions"; readonly path: string } & WantedAccess);

export interface ServiceStep {
  readonly action: (typeof SERVICE_ACTIONS)[number];
  readonly name: string;
}

export interface CommandStep {
  readonly action: "command";
  readonly command: string;
  readonly cwd?: string;
}

export type Step = FileStep | ServiceStep | CommandStep;

export interface ChangeSet {
  readonly title: string;
  readonly steps: readonly Step[];
  /** Services and probe targets. */
  readonly verify: readonly string[];
  readonly confirmSeconds?: number;
}

/** Who asks for a plan. */
export interface Asker {
  readonly signal: AbortSignal;
  mayUse(tool: string): boolean;
  lastOperation(): { readonly id: string; readonly tool: string; readonly title: string } | undefined;
}

export interface ChangeSummary {
  readonly id: string;
  readonly time: string;
  /** Of a set, its first file, or else its first service. */
  readonly path: string;
  readonly kind: "created" | "modified" | "removed";
  /** Only a set has these. */
  readonly title?: string;
  readonly paths?: string[];
  /** The id of the change that this one reversed. */
  readonly undoes?: string;
  /** The id of the change that reversed this one. */
  readonly undoneBy?: string;
}

export interface ChangeResult {
  /** Absent if the file already was as asked. */
  readonly changeId?: string;
  readonly path: string;
  readonly kind: ChangeSummary["kind"] | "unchanged";
  readonly linesAdded: number;
  readonly linesRemoved: number;
  readonly undoes?: string;
  /** What the undo of a set did. */
  readonly steps?: StepResult[];
  readonly note?: string;
}

export interface StepResult {
  readonly title: string;
  readonly status: "done" | "failed" | "not run";
  /** A verdict, log lines or the end of a command's output. */
  readonly detail?: string;
  /** What it showed to work: `nginx runs`. */
  readonly verified?: string;
}

export interface SetResult {
  /** Absent if nothing is left to undo. */
  readonly changeId?: string;
  /** Why the set was taken back. Absent if it stands. */
  readonly failure?: string;
  readonly steps: StepResult[];
  readonly notes: string[];
}

/** Changes to the host: planned, applied wholly or not at all, and kept for undo. */
export interface Changes {
  plan(step: ContentStep, signal: AbortSignal): Promise<Plan<ChangeResult>>;
  planSet(set: ChangeSet, asker: Asker): Promise<Plan<SetResult>>;
  planUndo(id: string | undefined, asker: Asker): Promise<Plan<ChangeResult>>;
  /** The changes that are still kept, newest first. */
  list(): ChangeSummary[];
  /** Whether the change is still being made, or taken back. */
  isUnfinished(id: string): boolean;
  /** Settles each change whose process has died, and tells what became of it. Quick when there is none. */
  recover(): Promise<{ id: string; text: string }[]>;
}
