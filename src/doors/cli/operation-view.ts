import { selfCommand } from "../../config/self-command.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { awaitsKeep, type Operation, stateText } from "../../core/operation.ts";
import { oneLine, terminalSafe } from "../../core/text.ts";
import { bytes, localTime } from "../../core/units.ts";
import type { Operations } from "../../operations/operations.ts";
import type { Cli } from "./command.ts";

const REFRESH_MS = 100;

/** A progress bar redraws its line, of which only the last state matters. */
const settled = (text: string): string =>
  text.replace(/\r*\n/g, "\n").replace(/\r$/, "\n").replace(/^.*\r/gm, "").replace(/\n$/, "");

/** Prints an operation's output from `offset` on as it comes, while it runs or for `waitMs`. Leaving does not stop it. */
export async function followOutput(
  { terminal, signal }: Cli,
  operations: Operations,
  id: string,
  { waitMs = Infinity, offset = 0 } = {},
): Promise<Operation> {
  const deadline = performance.now() + waitMs;
  const mustLeave = (): boolean => signal.aborted || performance.now() > deadline;
  for (;;) {
    const operation = await operations.wait(id, { waitMs: REFRESH_MS, signal });
    do {
      const page = await operations.output(operation, offset, CALL_LIMITS.followedOutputBytes);
      if (page.nextOffset === offset) break;
      if (page.offset > offset)
        terminal.print(terminal.paint("dim", `[… ${bytes(page.offset - offset)} not kept …]`));
      if (page.text) terminal.print(terminalSafe(settled(page.text)));
      offset = page.nextOffset;
    } while (!mustLeave());
    if (operation.state !== "running" || awaitsKeep(operation) || mustLeave()) return operation;
  }
}

/** Says where an operation stands, and what the person can do about it. */
export function showStanding({ terminal, config }: Cli, operations: Operations, operation: Operation): void {
  const { id, state, failure, keepBy = "" } = operation;
  const command = (...flags: string[]): string => selfCommand(config, "operations", id, ...flags);
  const answer = operations.answerOf(id);
  // A command's answer would only repeat its output.
  const notes =
    answer?.status === "success" && operation.exitCode !== undefined ? answer.result.notes : undefined;
  const said = Array.isArray(notes)
    ? notes.join("\n")
    : answer?.status === "success"
      ? answer.text
      : answer?.message;
  if (said && state === "finished") terminal.print(terminalSafe(said));
  const style = failure || state === "denied" ? "red" : state === "finished" ? "green" : "yellow";
  terminal.print(terminal.paint(style, `Operation ${id}: ${oneLine(stateText(operation))}`));
  if (awaitsKeep(operation)) {
    terminal.print(
      `It is taken back at ${localTime(keepBy)}. Check that you can still log in anew, then keep it with: ${command("--keep")}`,
    );
  } else if (state === "running") {
    terminal.print(`It goes on by itself. To follow it: ${command()}\nTo end it: ${command("--stop")}`);
  } else if (state === "requested") terminal.print(`To decide: ${selfCommand(config, "approve", id)}`);
}
