import { CLI_CALLER } from "../../../access/policy.ts";
import { UserError } from "../../../core/errors.ts";
import { awaitsKeep, isOpen, type Operation, stateText } from "../../../core/operation.ts";
import { oneLine, shortLine, table } from "../../../core/text.ts";
import { localTime, MINUTE_MS } from "../../../core/units.ts";
import { noSuchOperation } from "../../../operations/life-cycle.ts";
import type { Operations } from "../../../operations/operations.ts";
import { showRequest } from "../approval-prompt.ts";
import { type Cli, EXIT, type Run } from "../command.ts";
import { followOutput, showStanding } from "../operation-view.ts";

const LISTED = 30;

function row(operation: Operation): string[] {
  const { id, requestedAt, caller, title, arguments: args } = operation;
  const what =
    typeof args.command === "string" ? `${args.host ? `On ${args.host}: ` : ""}$ ${args.command}` : title;
  return [
    id,
    localTime(requestedAt),
    shortLine(stateText(operation), 30),
    shortLine(caller, 24),
    shortLine(what, 100),
  ];
}

async function list({ terminal, options }: Cli, operations: Operations): Promise<void> {
  await operations.current();
  const all = [...operations.history()].sort((a, b) => b.requestedAt.localeCompare(a.requestedAt));
  if (options.json) return terminal.printJson(all);
  if (all.length > LISTED) terminal.warn(`The latest ${LISTED} of ${all.length}. --json lists them all.`);
  terminal.print(table(all.slice(0, LISTED).reverse().map(row)) || "No operations are kept.");
}

async function giveOrder(
  cli: Cli,
  operations: Operations,
  id: string,
  order: "stop" | "keep",
): Promise<Operation> {
  const { totalBytes: offset } = await operations.output(await operations.wait(id, { waitMs: 0 }), 0, 0);
  const operation = await operations.order(id, order, CLI_CALLER);
  if (order === "keep" ? operation.keptBy : operation.stoppedBy) {
    const waiting = { waitMs: 5 * MINUTE_MS, signal: cli.signal, offset };
    return cli.options.json ? operations.wait(id, waiting) : followOutput(cli, operations, id, waiting);
  }
  const wanted = order === "keep" ? "waiting to be kept" : "running";
  throw new UserError(
    "conflict",
    `Operation ${id} is not ${wanted}. It is ${oneLine(stateText(operation))}.`,
  );
}

export const run: Run = async (cli) => {
  const { args, options, terminal } = cli;
  const { stop, keep, json } = options;
  const id = args[0]?.toLowerCase();
  if (stop && keep) throw new UserError("invalid_input", "Give --stop or --keep, not both.");
  if ((stop || keep) && !id)
    throw new UserError("invalid_input", "--stop and --keep need an operation's id.");

  const { operations } = await cli.gateway();
  if (id === undefined) return void (await list(cli, operations));
  let operation =
    stop || keep ? await giveOrder(cli, operations, id, stop ? "stop" : "keep") : await operations.find(id);
  if (!operation) throw noSuchOperation(id);
  if (json) return void terminal.printJson(operations.detail(operation));

  if (!stop && !keep) {
    showRequest(terminal, operations.detail(operation));
    const { decidedBy, decidedAt = "", state } = operation;
    if (decidedBy)
      terminal.print(
        terminal.paint(
          "dim",
          oneLine(`${state === "denied" ? "Denied" : "Approved"} by ${decidedBy} at ${localTime(decidedAt)}`),
        ),
      );
    operation = await followOutput(cli, operations, id);
  }
  showStanding(cli, operations, operation);
  if (stop) return isOpen(operation) ? EXIT.failed : EXIT.ok;
  if (operation.state === "requested" || awaitsKeep(operation)) return EXIT.awaitingApproval;
  return operation.state === "finished" && !operation.failure ? EXIT.ok : EXIT.failed;
};
