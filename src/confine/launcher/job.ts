import type { Argv, Environment } from "../../core/programs.ts";
import type { Fence } from "../kernel/landlock.ts";

/** The launcher's channel. It reads its job as one line of JSON, and answers with `READY` or with what went wrong. */
export const CHANNEL_FD = 3;
export const READY = "ready";

/** What a read-only command may read. */
export interface View {
  readonly abi: number;
  readonly closed: Fence;
  /** Empty means the whole host. */
  readonly roots: readonly string[];
  /** The protected files, which the launcher tries to open before it trusts its own work. */
  readonly canaries: readonly string[];
}

export interface SandboxRules {
  readonly kind: "sandbox";
  readonly view: View;
  /** The one folder that it may write to. */
  readonly scratch?: { readonly path: string; readonly fileBytes: number };
  /** The private memory of each process. */
  readonly memoryBytes: number;
}

/** What an approved command is kept from. */
export interface Guarded {
  readonly files: Fence;
  /** hostlamp's state, which says what is protected and holds copies of files. */
  readonly stateDir: string;
  /** hostlamp's settings and code: readable, but a change could lift the protection. */
  readonly sealed: readonly string[];
}

export interface ClosingRules extends Guarded {
  readonly kind: "namespace" | "landlock";
  readonly abi: number;
}

/** A program to start. */
export interface Start {
  readonly argv: Argv;
  readonly cwd: string;
  readonly env: Environment;
}

export interface Job extends Start {
  readonly rules: SandboxRules | ClosingRules;
}
