import type { Caller } from "../access/policy.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { isOpen, type Operation } from "../core/operation.ts";
import type { OperationsView } from "../tools/tool.ts";
import { noSuchOperation } from "./life-cycle.ts";
import type { Operations } from "./operations.ts";

/** An operation that this caller may follow. What ran unconfined may have printed a protected file, so it is the asker's alone. */
export async function operationFor(caller: Caller, id: string, operations: Operations): Promise<Operation> {
  const operation = await operations.find(id.trim().toLowerCase());
  if (operation?.caller === caller.name) return operation;
  if (operation && caller.scopes.includes("approve") && !operation.unconfined) return operation;
  throw noSuchOperation(id);
}

/** What a tool may know of operations. It can decide nothing, and sees no diff. */
export function operationsFor(caller: Caller, operations: Operations): OperationsView {
  function* ranHere(): Generator<Operation> {
    for (const operation of operations.history()) {
      if (operation.state === "finished" && (operation.arguments.host ?? "local") === "local")
        yield operation;
    }
  }

  return {
    async followOperation(id, { waitMs, offset, signal }) {
      const { id: known } = await operationFor(caller, id, operations);
      const operation = await operations.wait(known, { waitMs, signal, untilEnd: true });
      // The caller now knows how it ended, so the same call again is meant anew.
      if (!isOpen(operation) && operation.caller === caller.name) await operations.bind(known, undefined);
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
