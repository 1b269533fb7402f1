import { CLI_CALLER } from "../../../access/policy.ts";
import { selfCommand } from "../../../config/self-command.ts";
import { UserError } from "../../../core/errors.ts";
import type { ApprovalRequest } from "../../../core/plan.ts";
import { noSuchRequest } from "../../../operations/approvals.ts";
import { askDecision, showRequest } from "../approval-prompt.ts";
import type { Run } from "../command.ts";

export const run: Run = async ({
  args: [id],
  options: { yes, deny, json },
  config,
  terminal,
  signal,
  gateway,
}) => {
  if (yes && deny) throw new UserError("invalid_input", "Give --yes or --deny, not both.");
  if ((yes || deny) && !id)
    throw new UserError(
      "invalid_input",
      "--yes and --deny need a request's id, so that you decide only on what you have seen.",
    );

  const { approvals } = await gateway();
  const named = id === undefined ? undefined : approvals.find(id.toLowerCase());
  if (id !== undefined && !named) throw noSuchRequest(id);
  const requests: ApprovalRequest[] = named ? [named] : approvals.waiting();
  if (json && !yes && !deny) return void terminal.print(JSON.stringify(requests, null, 2));
  if (requests.length === 0) terminal.print("No request is waiting.");

  for (const request of requests) {
    if (!approvals.find(request.id)) continue;
    showRequest(terminal, request);
    if (!yes && !deny && !terminal.isInteractive) {
      terminal.print(`To decide, run this in a terminal: ${selfCommand(config, "approve", request.id)}\n`);
      continue;
    }
    const decision = yes || deny ? yes === true : await askDecision(signal);
    if (decision === undefined) return void terminal.print(`Request ${request.id} is not decided.`);
    try {
      await approvals.decide(request.id, decision, CLI_CALLER);
      terminal.print(decision ? "Approved. It runs when the client repeats its call.\n" : "Denied.\n");
    } catch (error) {
      // One that lapsed while the person read it must not hide the others.
      if (named || !(error instanceof UserError)) throw error;
      terminal.warn(`${error.message}\n`);
    }
  }
  return undefined;
};
