import { sandboxProblem } from "../confine/commands/availability.ts";
import { once } from "../core/once.ts";
import type { Shell, ShellOptions } from "./command.ts";

export type { PreparedCommand, Shell } from "./command.ts";

/** Loads the rest with the first command, since start-up time counts. */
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
