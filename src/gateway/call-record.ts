import type { Audit, AuditEvent } from "../access/audit.ts";
import type { ErrorCode } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { shorten } from "../core/text.ts";
import { HOUR_MS } from "../core/units.ts";
import { gistOf } from "../operations/life-cycle.ts";
import type { Call, Outcome } from "./call.ts";
import type { Arguments } from "./executor.ts";

/** What the audit learns of one call, as the call goes along. */
export interface CallRecord {
  /** Only validated arguments are recorded: a misnamed one could be a guess at a protected file. */
  setArguments(args: Arguments, unrecorded?: readonly string[]): void;
  finish(outcome: Outcome): void;
}

const ROUND = "A round of a watch. Its repeats within this hour are not recorded.";
const REFUSALS: readonly ErrorCode[] = ["forbidden", "unauthorized", "rate_limited"];

/** The arguments less the `unrecorded` ones, at any depth, with long text shortened. */
export function recordable(
  args: Arguments,
  unrecorded: readonly string[] = [],
  maxChars: number = CALL_LIMITS.auditArgumentChars,
): Arguments {
  const kept = (value: unknown): unknown => {
    if (typeof value === "string") return shorten(value, maxChars);
    if (Array.isArray(value)) return value.map(kept);
    return typeof value === "object" && value !== null
      ? recordable(value as Arguments, unrecorded, maxChars)
      : value;
  };
  return Object.fromEntries(
    Object.entries(args).map(([name, value]) => [
      name,
      unrecorded.includes(name) ? "[not recorded]" : kept(value),
    ]),
  );
}

/** Nothing for a call that only heard of an operation, which records its own start and end. */
function summarise(outcome: Outcome): Omit<AuditEvent, "caller" | "tool"> | undefined {
  if (outcome.status === "approval_required") {
    const { id, title } = outcome.request;
    return { outcome: "approval_required", operation: id, approval: id, message: title };
  }
  if (outcome.status === "running" || outcome.operation) return undefined;
  if (outcome.status === "success")
    return outcome.planned ? { outcome: "planned", message: outcome.text } : { outcome: "success" };
  const message = gistOf(outcome.message);
  return { outcome: REFUSALS.includes(outcome.code) ? "refused" : "error", code: outcome.code, message };
}

/** Tells whether a watch's round has already been recorded within this hour, with such an outcome. */
export function createRoundFilter(): (call: Call, outcome: Outcome) => boolean {
  let recorded = { hour: 0, rounds: new Set<string>() };
  return ({ routine, caller }, { status }) => {
    if (!routine) return false;
    const hour = Math.floor(Date.now() / HOUR_MS);
    if (hour !== recorded.hour) recorded = { hour, rounds: new Set() };
    const round = `${status} ${caller.name}`;
    if (recorded.rounds.has(round)) return true;
    recorded.rounds.add(round);
    return false;
  };
}

export function startRecord(audit: Audit, call: Call): CallRecord {
  const startedAt = performance.now();
  let args: Arguments | undefined;
  return {
    setArguments(given, unrecorded) {
      args = recordable(given, unrecorded);
    },
    finish(outcome) {
      const summary = summarise(outcome);
      const durationMs = Math.round((performance.now() - startedAt) * 10) / 10;
      if (summary)
        audit.record({
          caller: call.caller.name,
          tool: shorten(call.tool, 80),
          arguments: args,
          ...(call.routine && { isRoutine: true, message: ROUND }),
          ...summary,
          durationMs,
        });
    },
  };
}
