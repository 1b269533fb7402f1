import type { Diagnosis } from "../confine/commands/availability.ts";
import type { ConfinementOptions } from "../confine/commands/confinement.ts";
import type { Masker, Masking } from "../confine/masking/masking.ts";

export interface ShellOptions extends ConfinementOptions {
  readonly masking: Masking;
}

export interface Command {
  /** A shell line. */
  readonly command: string;
  /** Absolute. The starting folder unless given. */
  readonly cwd?: string;
  /** Unless given, an approved command has none, and a read-only one the default. */
  readonly timeoutSeconds?: number;
}

export interface CommandOptions {
  readonly signal?: AbortSignal;
  readonly progress?: (message: string) => void;
  /** Gets both streams as they come, unmasked. */
  readonly output?: (chunk: Uint8Array) => void;
  /** Asked once the command has ended, since it may have written a credential file. */
  readonly masker?: (printed: string) => Promise<Masker>;
}

export interface ReadOnlyOptions extends CommandOptions {
  /** What a limit on hostlamp's cgroup leaves free now, if there is one. */
  readonly freeMemoryBytes?: () => number | undefined;
}

/** A plan's `Run` is one. */
export interface ApprovedOptions extends CommandOptions {
  /** The person lifted the confinement that they were shown. Never take this from a call's arguments. */
  readonly unconfined?: boolean;
}

export interface CommandResult {
  /** As a shell reports it: 128 plus the signal's number if a signal ended the command. */
  exitCode: number;
  signal?: string;
  stdout: string;
  stderr: string;
  /** What was printed on both streams, and how much of it was cut from the middle. */
  totalBytes: number;
  droppedBytes: number;
  durationMs: number;
  /** Why hostlamp ended the command, if it did. */
  stopped?: "timeout" | "cancelled" | "limit";
  /** What a reader needs to know besides: why it was stopped, what still runs, what was blocked. */
  notes: string[];
}

export function withNote(result: CommandResult, note: string | undefined): CommandResult {
  return note ? { ...result, notes: [...result.notes, note] } : result;
}

/** A command that could start, and waits for approval. */
export interface PreparedCommand {
  /** The real path of its folder. */
  readonly cwd: string;
  /** The account that it runs as, if not hostlamp's own. */
  readonly user?: string;
  /** For the person's card, if it will be kept from protected files: what is closed, and what else will fail. */
  readonly confinement?: string;
  run(options?: ApprovedOptions): Promise<CommandResult>;
}

/** Shell commands written by a model. */
export interface Shell {
  /** For a command with real effect. Refuses one that could not run, or that protected files could not be kept from. */
  prepare(command: Command): Promise<PreparedCommand>;
  /** Runs a command in the sandbox, where it can change nothing. If the sandbox fails, the command is not run. */
  runReadOnly(command: Command, options?: ReadOnlyOptions): Promise<CommandResult>;
  /** Why there is no sandbox on this host, if so. Quick enough for start-up. */
  sandboxProblem(): Promise<string | undefined>;
  /** Tries the sandbox, and the protection of files against approved commands. */
  diagnose(): Promise<{ sandbox: Diagnosis; protection: Diagnosis }>;
  /** Ends every command that still runs. */
  close(): Promise<void>;
}
