import type { Caller } from "../access/policy.ts";
import { UserError } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { isOpen, type Operation } from "../core/operation.ts";
import { shortLine } from "../core/text.ts";
import { LOCAL } from "../fleet/select.ts";
import type { OperationsView } from "../tools/tool.ts";
import type { Operations } from "./operations.ts";

/** A caller follows only its own. Another's may have printed what this one may not read, and is for a person to see. */
export async function operationFor(caller: Caller, id: string, operations: Operations): Promise<Operation> {
  const operation = await operations.find(id.trim().toLowerCase());
  if (operation?.caller === caller.name) return operation;
  throw new UserError(
    "not_found",
    `Operation ${shortLine(id, 40)} is not among yours, which operation_status lists. The user sees them all with hostlamp operations.`,
  );
}

/** What a tool may know of operations. It can decide nothing, and sees no diff. */
export function operationsFor(caller: Caller, operations: Operations): OperationsView {
  function* ranHere(): Generator<Operation> {
    for (const operation of operations.history()) {
      if (operation.state === "finished" && (operation.arguments.host ?? LOCAL) === LOCAL) yield operation;
    }
  }

  return {
    async followOperation(id, { waitMs, offset, signal }) {
      const { id: known } = await operationFor(caller, id, operations);
      const operation = await operations.wait(known, { waitMs, signal, untilEnd: true });
      // The caller now knows how it ended, so the same call again is meant anew.
      if (!isOpen(operation)) await operations.bind(known, undefined);
      const pageBytes = offset === undefined ? CALL_LIMITS.runningOutputBytes : CALL_LIMITS.pageBytes;
      const output = await operations.output(operation, offset ?? -pageBytes, pageBytes);
      return { operation, output, answer: operations.answerOf(known) };
    },
    async ownOperations() {
      await operations.current();
      return [...operations.history()].filter((operation) => operation.caller === caller.name);
    },
    lastOperation: () => ranHere().next().value,
    recentOperations(sinceMs) {
      const recent: Operation[] = [];
      for (const operation of ranHere()) {
        if (Date.parse(operation.endedAt ?? "") < sinceMs) break;
        recent.push(operation);
      }
      return recent;
    },
  };
}
