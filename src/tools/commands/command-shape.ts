import * as z from "zod";
import { lines } from "../../core/text.ts";
import { count } from "../../core/units.ts";

export const commandOutput = z.object({
  exitCode: z.number(),
  signal: z.string().optional(),
  stdout: z.string(),
  stderr: z.string(),
  totalBytes: z.number(),
  droppedBytes: z.number(),
  durationMs: z.number(),
  stopped: z.enum(["timeout", "cancelled", "limit"]).optional(),
  notes: z.array(z.string()),
});

/** Why a command counts as failed, in a few words. */
export function commandFailure({ exitCode, stopped }: z.output<typeof commandOutput>): string | undefined {
  if (stopped) return stopped === "timeout" ? "timed out" : "stopped";
  return exitCode === 0 ? undefined : `exit status ${exitCode}`;
}

/** The status and notes come first, where no output can pose as them and no client cuts them off. */
export function renderCommand(result: z.output<typeof commandOutput>): string {
  const { exitCode, signal, stdout, stderr, totalBytes, droppedBytes, notes } = result;
  return lines(
    `Exit status ${exitCode}${signal ? ` (${signal})` : ""}${totalBytes === 0 ? ", no output" : ""}`,
    ...notes,
    droppedBytes > 0 &&
      `It printed ${count(totalBytes, "byte")}; the middle is left out. Narrow it with grep, head or tail.`,
    stdout.replace(/\n$/, ""),
    stderr && `[stderr]\n${stderr.replace(/\n$/, "")}`,
  );
}
