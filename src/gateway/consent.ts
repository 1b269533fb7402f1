import { requireScope } from "../access/policy.ts";
import type { Config } from "../config/config.ts";
import { selfCommand } from "../config/self-command.ts";
import { UserError } from "../core/errors.ts";
import type { ApprovalRequest, PlannedChange } from "../core/plan.ts";
import { lines } from "../core/text.ts";
import { type Approvals, digestOfShown, presentable } from "../operations/approvals.ts";
import type { Tool } from "../tools/tool.ts";
import type { Call, Outcome } from "./call.ts";
import type { Arguments, ExecutorPlan } from "./executor.ts";

export type Consent =
  | { readonly status: "granted"; readonly shown: boolean; readonly approval?: string }
  | Extract<Outcome, { status: "approval_required" }>;

export const PRE_APPROVED: Consent = { status: "granted", shown: false, approval: "pre-approved" };

export interface Change {
  readonly call: Call;
  readonly tool: Tool;
  readonly args: Arguments;
  readonly plan: ExecutorPlan;
}

/** How a person approves a request by hand. It goes to a model, so it never mentions `--yes`. */
export function howToApprove(config: Config, { id }: ApprovalRequest): string {
  return `The user approves it in hostlamp's web app, or in a terminal on the host: ${selfCommand(config, "approve", id)}`;
}

function askHuman(config: Config, request: ApprovalRequest): string {
  return lines(
    `Confirmation required (request ${request.id}). Nothing has been done yet: ${request.title}`,
    request.previewKind === "command" && request.preview,
    howToApprove(config, request),
    "Tell the user this and wait. Once they have approved, repeat this call with the same arguments.",
  );
}

function askClient(request: ApprovalRequest): string {
  return lines(
    `Confirmation required. Nothing has been done yet: ${request.title}`,
    request.preview,
    "Show this to the user. If they agree, repeat this call with confirmed: true.",
  );
}

/** Whether a planned change may run now. Throws if the person has said no. */
export async function seekConsent(change: Change, config: Config, approvals: Approvals): Promise<Consent> {
  const { call, tool, plan } = change;
  const decider = call.requireHuman || plan.requireHuman ? "human" : config.approval;
  if (decider === "client" && !("confirmed" in tool.input.shape)) return { status: "granted", shown: false };

  const { confirmed, ...args } = change.args;
  const { title, preview, previewKind, fingerprint = "" } = plan;
  const request = await approvals.claim(
    { caller: call.caller.name, tool: tool.name, args, fingerprint, title, preview, previewKind },
    decider === "client" && confirmed === true,
  );
  if (request.status === "approved") return { status: "granted", shown: true, approval: request.id };
  if (request.status === "denied") {
    throw new UserError(
      "forbidden",
      `The user denied this, and nothing was done: ${request.title}. Do not try again unless they ask.`,
    );
  }
  const message = decider === "client" ? askClient(request) : askHuman(config, request);
  return { status: "approval_required", request, decider, message };
}

/** For a caller that will ask the person itself. A diff is not masked, so it must be one that may approve. */
export function describePlan({ call, plan }: Change, config: Config): Outcome {
  requireScope(call.caller, "approve");
  const { title, preview, previewKind, fingerprint } = plan;
  const requireHuman = config.approval === "human";
  const planned: PlannedChange = {
    title,
    preview,
    previewKind,
    fingerprint,
    requireHuman,
    digest: digestOfShown(presentable(plan)),
  };
  return { status: "success", text: title, result: { ...planned } };
}
