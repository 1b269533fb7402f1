import type { Audit, AuditEvent } from "../access/audit.ts";
import type { ErrorCode } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { shorten } from "../core/text.ts";
import type { Call, Outcome } from "./call.ts";
import type { Arguments } from "./executor.ts";

/** What the audit learns of one call, as the call goes along. */
export interface CallRecord {
  /** Only validated arguments are recorded: a misnamed one could be a guess at a protected file. */
  setArguments(args: Arguments, unrecorded?: readonly string[]): void;
  /** Throws if the change cannot be recorded first. */
  beforeChange(title: string, approval: string | undefined): void;
  finish(outcome: Outcome): void;
}

const REFUSALS: readonly ErrorCode[] = ["forbidden", "unauthorized", "rate_limited"];

type Summary = Pick<AuditEvent, "outcome" | "approval" | "change" | "code" | "message">;

function summarise(outcome: Outcome): Summary {
  switch (outcome.status) {
    case "success": {
      const { changeId } = outcome.result;
      return { outcome: "success", change: typeof changeId === "string" ? changeId : undefined };
    }
    case "approval_required":
      return { outcome: "approval_required", approval: outcome.request.id, message: outcome.request.title };
    case "error": {
      // Later lines may quote a file.
      const message = shorten(outcome.message.split("\n", 1)[0] ?? "", 500);
      return { outcome: REFUSALS.includes(outcome.code) ? "refused" : "error", code: outcome.code, message };
    }
  }
}

function recordable(args: Arguments, unrecorded: readonly string[]): Arguments {
  const kept: Arguments = {};
  for (const [name, value] of Object.entries(args)) {
    if (unrecorded.includes(name)) kept[name] = "[not recorded]";
    else kept[name] = typeof value === "string" ? shorten(value, CALL_LIMITS.auditArgumentChars) : value;
  }
  return kept;
}

export function startRecord(audit: Audit, call: Call): CallRecord {
  const startedAt = performance.now();
  let args: Arguments | undefined;
  let change: Pick<AuditEvent, "approval" | "message"> = {};

  const eventOf = (summary: Summary, durationMs?: number): AuditEvent => ({
    caller: call.caller.name,
    tool: shorten(call.tool, 80),
    arguments: args,
    outcome: summary.outcome,
    approval: summary.approval ?? change.approval,
    change: summary.change,
    code: summary.code,
    message: summary.message ?? change.message,
    durationMs,
  });

  return {
    setArguments(given, unrecorded = []) {
      args = recordable(given, unrecorded);
    },
    beforeChange(title, approval) {
      change = { approval, message: title };
      audit.recordDurably(eventOf({ outcome: "started" }));
    },
    finish(outcome) {
      const durationMs = Math.round((performance.now() - startedAt) * 10) / 10;
      const isPlan = call.planOnly && outcome.status === "success";
      audit.record(
        eventOf(isPlan ? { outcome: "planned", message: outcome.text } : summarise(outcome), durationMs),
      );
    },
  };
}
