import type { Outcome } from "../../gateway/call.ts";

/** An outcome as the REST API words it. */
export function restBody(outcome: Outcome): object {
  const { status } = outcome;
  switch (status) {
    case "success":
      return { status, data: outcome.text, result: outcome.result };
    case "approval_required":
      return { status, id: outcome.request.id, message: outcome.message };
    case "running":
      return { status, id: outcome.operation.id, message: outcome.message, output: outcome.output };
    case "error":
      return { status, code: outcome.code, message: outcome.message, error: outcome.message };
  }
}
