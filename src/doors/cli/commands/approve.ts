import { CLI_CALLER } from "../../../access/policy.ts";
import { selfCommand } from "../../../config/self-command.ts";
import { UserError } from "../../../core/errors.ts";
import { asRequest, type Operation, wasApproved } from "../../../core/operation.ts";
import { noSuchOperation } from "../../../operations/life-cycle.ts";
import type { Operations } from "../../../operations/operations.ts";
import { askDecision, type Decision, showRequest } from "../approval-prompt.ts";
import { type Cli, EXIT, type Run } from "../command.ts";
import { followOutput, showStanding } from "../operation-view.ts";

/** Gives the exit status, or nothing if the person left the menu. */
async function decideOn(cli: Cli, operations: Operations, request: Operation): Promise<number | undefined> {
  const { options, terminal, config, signal } = cli;
  const { id } = request;
  const detail = operations.detail(request);
  showRequest(terminal, detail);
  const given = options.yes ? "approve" : options.deny ? "deny" : undefined;
  if (!given && request.state !== "requested") {
    showStanding(cli, operations, request);
    return EXIT.failed;
  }
  if (!given && !terminal.isInteractive) {
    terminal.print(`To decide, run this in a terminal: ${selfCommand(config, "approve", id)}\n`);
    return EXIT.ok;
  }
  const decision: Decision | undefined = given
    ? { order: given, unconfined: options.unconfined === true }
    : await askDecision(detail, signal);
  if (!decision) return void terminal.print(`Request ${id} is not decided.`);

  let operation = await operations.order(id, decision.order, CLI_CALLER, decision.unconfined);
  if (operation.state === "denied") {
    terminal.print("Denied.\n");
    return EXIT.ok;
  }
  if (wasApproved(operation.state)) {
    terminal.print("Approved.");
    // A script that approves has other things to do than to wait for an upgrade.
    if (!terminal.isInteractive) await operations.awaitBriefly(id);
    operation = await followOutput(cli, operations, id, { waitMs: terminal.isInteractive ? Infinity : 0 });
  }
  showStanding(cli, operations, operation);
  terminal.print("");
  return wasApproved(operation.state) ? EXIT.ok : EXIT.failed;
}

export const run: Run = async (cli) => {
  const { args, options, terminal, signal } = cli;
  const { yes, deny, json, unconfined } = options;
  const id = args[0]?.toLowerCase();
  if (yes && deny) throw new UserError("invalid_input", "Give --yes or --deny, not both.");
  if (unconfined && !yes)
    throw new UserError("invalid_input", "--unconfined goes with --yes. Without them, the menu offers it.");
  if ((yes || deny) && !id)
    throw new UserError(
      "invalid_input",
      "--yes and --deny need a request's id, so that you decide only on what you have seen.",
    );

  const { operations } = await cli.gateway();
  const named = id === undefined ? undefined : await operations.find(id);
  if (id !== undefined && !named) throw noSuchOperation(id);
  const requests = named ? [named] : await operations.waiting();
  if (json && !yes && !deny)
    return void terminal.printJson(requests.map((request) => asRequest(operations.detail(request))));
  if (named) return decideOn(cli, operations, named);
  if (requests.length === 0) terminal.print("No request is waiting.");

  for (const { id: next } of requests) {
    const request = await operations.find(next);
    if (request?.state !== "requested") continue;
    const status = await decideOn(cli, operations, request).catch((error: unknown) => {
      // One that was decided elsewhere while the person read it must not hide the others.
      if (!(error instanceof UserError)) throw error;
      terminal.warn(`${error.message}\n`);
      return EXIT.failed;
    });
    if (status === undefined || signal.aborted) break;
  }
  return undefined;
};
