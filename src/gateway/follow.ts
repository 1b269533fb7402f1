import type { Config } from "../config/config.ts";
import { selfCommand } from "../config/self-command.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { type Answer, asRequest, awaitsKeep, type Operation, type OutputPage } from "../core/operation.ts";
import { lines } from "../core/text.ts";
import { bytes, duration, localTime, SECOND_MS } from "../core/units.ts";
import { askingText } from "../operations/consent.ts";
import type { Operations } from "../operations/operations.ts";
import type { Call, Outcome } from "./call.ts";

export interface FollowOptions {
  readonly config: Config;
  readonly operations: Operations;
  readonly call: Call;
  readonly decider?: "human" | "client";
  /** Lets a repeat of this call find the operation. */
  readonly binding?: string;
}

function runningText(config: Config, operation: Operation, { text, offset, totalBytes }: OutputPage): string {
  const { id, title, keepBy = "", decidedAt = "" } = operation;
  const standing = awaitsKeep(operation)
    ? `Applied for now, as operation ${id}: ${title}\nIt is taken back at ${localTime(keepBy)}, unless the user checks that they can still get in and then keeps it, in hostlamp's web app or with: ${selfCommand(config, "operations", id, "--keep")}`
    : `Still running after ${duration((Date.now() - Date.parse(decidedAt)) / SECOND_MS)}, as operation ${id}: ${title}`;
  return lines(
    standing,
    `It goes on by itself. operation_status with id "${id}" and wait 25 follows it.`,
    text && `Output so far${offset > 0 ? `, the end of ${bytes(totalBytes)}` : ""}:\n${text.trimEnd()}`,
  );
}

function answerFor({ id, state, title, failure }: Operation, stored: Answer | undefined): Answer {
  if (stored) return stored;
  if (state === "denied")
    return {
      status: "error",
      code: "forbidden",
      message: `The user denied this, and nothing was done: ${title}. Do not try again unless they ask.`,
    };
  if (state === "finished")
    return {
      status: "error",
      code: "unavailable",
      message: `Operation ${id} ran, and its result is not kept.`,
    };
  const fate = state === "lapsed" ? "lapsed with no decision" : `is void, since ${failure}`;
  return {
    status: "error",
    code: "outdated",
    message: `Request ${id} ${fate}. Nothing was done. Repeat the call to ask again.`,
  };
}

/** What a call is told of its operation, after waiting for it as long as the call allows. */
export async function follow(
  id: string,
  { config, operations, call, decider = "human", binding }: FollowOptions,
): Promise<Outcome> {
  const operation = await operations.wait(id, call);
  if (operation.state === "requested") {
    const request = asRequest(operations.detail(operation));
    return { status: "approval_required", request, decider, message: askingText(config, request, decider) };
  }

  const page = (offset: number, maxBytes: number): Promise<OutputPage> =>
    operations.output(operation, offset, maxBytes);
  const asked =
    call.offset === undefined ? undefined : await page(call.offset, CALL_LIMITS.followedOutputBytes);
  // A caller that has gone has not been told, and may come back.
  if (operation.state === "running" || call.signal?.aborted) {
    if (binding) await operations.bind(id, binding);
  } else await operations.bind(id, undefined);
  if (operation.state !== "running")
    return { ...answerFor(operation, operations.answerOf(id)), operation, output: asked };

  const tail = await page(-CALL_LIMITS.runningOutputBytes, CALL_LIMITS.runningOutputBytes);
  return {
    status: "running",
    operation,
    output: asked ?? tail,
    message: runningText(config, operation, tail),
  };
}
