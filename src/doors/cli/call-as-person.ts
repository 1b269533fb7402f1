import { CLI_CALLER } from "../../access/policy.ts";
import { selfCommand } from "../../config/self-command.ts";
import { terminalSafe } from "../../core/text.ts";
import type { GroupResult } from "../../fleet/group-reply.ts";
import type { Outcome } from "../../gateway/call.ts";
import { restBody } from "../rest/reply.ts";
import { askDecision, type Decision, showRequest } from "./approval-prompt.ts";
import { type Cli, EXIT } from "./command.ts";
import { followOutput, showStanding } from "./operation-view.ts";

const EXIT_STATUSES = {
  success: EXIT.ok,
  error: EXIT.failed,
  approval_required: EXIT.awaitingApproval,
  running: EXIT.awaitingApproval,
};

/** Calls a tool, waits for its end, and gives the exit status. At a terminal, the person decides on a change there and then. */
export async function callAsPerson(cli: Cli, tool: string, args: unknown): Promise<number> {
  const { terminal, options, signal, config } = cli;
  const { invoke, operations } = await cli.gateway();
  const call = { tool, args, caller: CLI_CALLER, signal, requireHuman: terminal.isInteractive };
  const cancelled = (message: string): number => report(cli, { status: "error", code: "cancelled", message });
  let outcome = await invoke(call);
  if (outcome.status === "approval_required" && (terminal.isInteractive || options.yes)) {
    const { id } = outcome.request;
    const detail = operations.detail(await operations.wait(id));
    if (!options.json) showRequest(terminal, detail);
    const decision = options.yes ? ({ order: "approve" } as Decision) : await askDecision(detail, signal);
    await operations.order(id, decision?.order ?? "withdraw", CLI_CALLER, decision?.unconfined);
    if (!decision) return cancelled("Cancelled. Nothing was done.");
    const followed = terminal.isInteractive && !options.json && (await followOutput(cli, operations, id));
    outcome = await invoke({ ...call, id });
    // The reply would repeat the output, and is worded for a model.
    if (
      followed &&
      (followed.state === "running" || (await operations.output(followed, 0, 0)).totalBytes > 0)
    ) {
      showStanding(cli, operations, followed);
      return EXIT_STATUSES[outcome.status];
    }
  }
  if (outcome.status !== "running" || !signal.aborted) return report(cli, outcome);
  const command = selfCommand(config, "operations", outcome.operation.id);
  return cancelled(`The approved change goes on. To follow it: ${command}\nTo end it, add --stop.`);
}

/** Prints an outcome as text, or with `--json` as data, and gives the exit status. */
function report({ terminal, options }: Cli, outcome: Outcome): number {
  if (options.json) terminal.printJson(outcome.status === "success" ? outcome.result : restBody(outcome));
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
