import { CLI_CALLER } from "../../access/policy.ts";
import { selfCommand } from "../../config/self-command.ts";
import { terminalSafe } from "../../core/text.ts";
import type { GroupResult } from "../../fleet/group-reply.ts";
import type { Outcome } from "../../gateway/call.ts";
import { restBody } from "../rest/reply.ts";
import { askDecision, type Decision, showRequest } from "./approval-prompt.ts";
import { type Cli, EXIT } from "./command.ts";

const EXIT_STATUSES = {
  success: EXIT.ok,
  error: EXIT.failed,
  approval_required: EXIT.awaitingApproval,
  running: EXIT.awaitingApproval,
};

/** Calls a tool, and waits for its end. At a terminal, the person decides on a change there and then. */
export async function callAsPerson(cli: Cli, tool: string, args: unknown): Promise<Outcome> {
  const { terminal, options, signal, config } = cli;
  const { invoke, operations } = await cli.gateway();
  const call = { tool, args, caller: CLI_CALLER, signal, requireHuman: terminal.isInteractive };
  let outcome = await invoke(call);
  if (outcome.status === "approval_required" && (terminal.isInteractive || options.yes)) {
    const { id } = outcome.request;
    const detail = operations.detail(await operations.wait(id));
    if (!options.json) showRequest(terminal, detail);
    const decision = options.yes ? ({ order: "approve" } as Decision) : await askDecision(detail, signal);
    await operations.order(id, decision?.order ?? "withdraw", CLI_CALLER, decision?.unconfined);
    if (!decision) return { status: "error", code: "cancelled", message: "Cancelled. Nothing was done." };
    outcome = await invoke({ ...call, id });
  }
  if (outcome.status !== "running" || !signal.aborted) return outcome;
  const command = selfCommand(config, "operations", outcome.operation.id);
  return {
    status: "error",
    code: "cancelled",
    message: `The approved change goes on. To follow it: ${command}\nTo end it, add --stop.`,
  };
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
