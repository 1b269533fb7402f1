import { UserError } from "../core/errors.ts";
import type { RunOptions } from "../core/programs.ts";
import { shortLine } from "../core/text.ts";
import type { Host } from "./host.ts";

/** What a program said on standard error, as one short line. */
export function complaint(stderr: string): string {
  return shortLine(stderr.trim().replace(/\s+/g, " "), 300);
}

/** The output of a helper program that must succeed. */
export async function outputOf(
  host: Host,
  [program, ...args]: readonly [string, ...string[]],
  options: RunOptions,
): Promise<string> {
  const { exitCode, stdout, stderr } = await host.programs.run(program, args, options);
  if (exitCode === 0) return stdout;
  throw new UserError("unavailable", `${program} failed: ${complaint(stderr) || `exit status ${exitCode}`}`);
}

/** The fields of each line that is not empty. */
export function rowsOf(text: string, separator: string | RegExp): string[][] {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split(separator));
}
