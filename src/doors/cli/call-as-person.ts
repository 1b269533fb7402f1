import { CLI_CALLER } from "../../access/policy.ts";
import { terminalSafe } from "../../core/text.ts";
import type { GroupResult } from "../../fleet/group-reply.ts";
import type { Outcome } from "../../gateway/call.ts";
import { restBody } from "../rest/reply.ts";
import { askDecision, showRequest } from "./approval-prompt.ts";
import { type Cli, EXIT } from "./command.ts";

const EXIT_STATUSES = { success: EXIT.ok, error: EXIT.failed, approval_required: EXIT.awaitingApproval };

/** Calls a tool. At a terminal, the person decides on a change there and then. */
export async function callAsPerson(cli: Cli, tool: string, args: unknown): Promise<Outcome> {
  const { invoke, approvals } = await cli.gateway();
  for (;;) {
    const outcome = await invoke({
      tool,
      args,
      caller: CLI_CALLER,
      signal: cli.signal,
      requireHuman: cli.terminal.isInteractive,
    });
    if (outcome.status !== "approval_required" || !(cli.terminal.isInteractive || cli.options.yes))
      return outcome;
    if (!cli.options.json) showRequest(cli.terminal, outcome.request);
    const decision = cli.options.yes === true || (await askDecision(cli.signal));
    if (decision === undefined) {
      await approvals.withdraw(outcome.request.id);
      return { status: "error", code: "cancelled", message: "Cancelled. Nothing was done." };
    }
    await approvals.decide(outcome.request.id, decision, CLI_CALLER);
  }
}

/** Prints an outcome as text, or with `--json` as data, and gives the exit status. */
export function report({ terminal, options }: Cli, outcome: Outcome): number {
  if (options.json)
    terminal.print(
      JSON.stringify(outcome.status === "success" ? outcome.result : restBody(outcome), null, 2),
    );
  else if (outcome.status === "error") terminal.warn(terminalSafe(outcome.message));
  else
    terminal.print(
      terminalSafe(outcome.status === "success" ? outcome.text : outcome.message).replace(/\n$/, ""),
    );
  const { hosts } = (outcome.status === "success" ? outcome.result : {}) as Partial<GroupResult>;
  const hasNoAnswer =
    Array.isArray(hosts) && hosts.length > 0 && hosts.every((row) => row?.status === "error");
  return hasNoAnswer ? EXIT.failed : EXIT_STATUSES[outcome.status];
}
