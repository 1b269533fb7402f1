import type { Config } from "../config/config.ts";
import type { Boundary } from "../confine/boundary.ts";
import { once } from "../core/once.ts";
import type { Programs } from "../core/programs.ts";
import type { State } from "../state/state.ts";
import type { Command, CommandOptions, CommandResult, Diagnosis } from "./command.ts";
import { sandboxProblem } from "./sandbox/support.ts";

export interface ShellOptions {
  readonly config: Config;
  readonly state: State;
  readonly boundary: Boundary;
  readonly programs: Programs;
}

/** A command that could start, and waits for approval. */
export interface PreparedCommand {
  /** The real path of its folder. */
  readonly cwd: string;
  /** The account that it runs as, if not hostlamp's own. */
  readonly user?: string;
  run(options?: CommandOptions): Promise<CommandResult>;
}

/** Shell commands written by a model. */
export interface Shell {
  /** For a command with real effect. Refuses one that could not run, or that protected files could not be kept from. */
  prepare(command: Command): Promise<PreparedCommand>;
  /** Runs a command in the sandbox, where it can change nothing. If the sandbox fails, the command is not run. */
  runReadOnly(command: Command, options?: CommandOptions): Promise<CommandResult>;
  /** Why there is no sandbox on this host, if so. Quick enough for start-up. */
  sandboxProblem(): Promise<string | undefined>;
  /** Tries the sandbox, and the protection of files against approved commands. */
  diagnose(): Promise<{ sandbox: Diagnosis; protection: Diagnosis }>;
  /** Ends every command that still runs. */
  close(): Promise<void>;
}

export function createShell(options: ShellOptions): Shell {
  const runner = once(async () => (await import("./runner.ts")).createRunner(options));
  return {
    prepare: async (command) => (await runner()).prepare(command),
    runReadOnly: async (command, settings) => (await runner()).runReadOnly(command, settings),
    sandboxProblem: once(async () => sandboxProblem(options.config, options.state)),
    diagnose: async () => (await runner()).diagnose(),
    close: async () => (await runner.peek())?.close(),
  };
}
