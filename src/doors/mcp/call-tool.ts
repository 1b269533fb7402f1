import type {
  CallToolRequestParams,
  CallToolResult,
  InputRequiredResult,
  ServerContext,
} from "@modelcontextprotocol/server";
import type { Caller } from "../../access/policy.ts";
import { UserError } from "../../core/errors.ts";
import {
  APPROVAL_META,
  type ApprovalRequest,
  ERROR_META,
  PLAN_META,
  REQUIRE_HUMAN_META,
} from "../../core/plan.ts";
import { lines } from "../../core/text.ts";
import type { Outcome } from "../../gateway/call.ts";
import { howToApprove } from "../../gateway/consent.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { withProgress } from "./progress.ts";
import type { Questions } from "./questions.ts";

export interface ToolCall {
  readonly params: CallToolRequestParams;
  readonly context: ServerContext;
  readonly caller: Caller;
  /** Whether the client can put a question to its user. */
  readonly canElicit: boolean;
}

const textResult = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });
const errorResult = (text: string): CallToolResult => ({ ...textResult(text), isError: true });

function toResult(outcome: Outcome, structured: boolean): CallToolResult {
  switch (outcome.status) {
    case "success":
      return structured
        ? { ...textResult(outcome.text), structuredContent: outcome.result }
        : textResult(outcome.text);
    case "error":
      return { ...errorResult(outcome.message), _meta: { [ERROR_META]: outcome.code } };
    case "approval_required": {
      const { id, title } = outcome.request;
      // With an output schema, clients reject any reply that is neither an error nor of that shape.
      const result = structured ? errorResult(outcome.message) : textResult(outcome.message);
      return { ...result, _meta: { [APPROVAL_META]: { id, title } } };
    }
  }
}

/** The request stays open, since some clients decline without showing their user anything. */
function declined({ audit, config }: Gateway, request: ApprovalRequest, caller: Caller): CallToolResult {
  audit.record({
    caller: caller.name,
    tool: request.tool,
    outcome: "declined",
    approval: request.id,
    message: request.title,
  });
  const result = errorResult(
    lines(
      `Declined, and nothing was done: ${request.title}`,
      `If the user said no, do not try again. If they were shown no question, repeat this call once it is approved. ${howToApprove(config, request)}`,
    ),
  );
  return { ...result, _meta: { [APPROVAL_META]: { id: request.id, title: request.title } } };
}

export async function callTool(
  gateway: Gateway,
  questions: Questions,
  { params, context, caller, canElicit }: ToolCall,
): Promise<CallToolResult | InputRequiredResult> {
  const mayAnswer = canElicit && caller.scopes.includes("approve");
  const identity = (): string => JSON.stringify([params.name, params.arguments]);

  const answer =
    mayAnswer && context.mcpReq.inputResponses ? questions.answerIn(context, caller, identity()) : undefined;
  if (answer && !answer.isYes) return declined(gateway, answer.request, caller);
  if (answer) {
    await gateway.approvals.decide(answer.request.id, true, caller).catch((error: unknown) => {
      // It lapsed or was denied meanwhile. The call below then asks anew, or reports the denial.
      if (!(error instanceof UserError)) throw error;
    });
  }

  const planOnly =
    context.mcpReq._meta?.[PLAN_META] === true &&
    gateway.registry.find(params.name)?.tool.access === "change";
  const outcome = await withProgress(context, (onProgress) =>
    gateway.invoke({
      tool: params.name,
      args: params.arguments,
      caller,
      signal: context.mcpReq.signal,
      onProgress,
      planOnly,
      requireHuman: context.mcpReq._meta?.[REQUIRE_HUMAN_META] === true,
    }),
  );
  if (outcome.status === "approval_required" && outcome.decider === "human" && mayAnswer) {
    return questions.ask(outcome.request, caller, identity());
  }
  if (planOnly && outcome.status === "success")
    return { ...textResult(outcome.text), _meta: { [PLAN_META]: outcome.result } };
  return toResult(outcome, gateway.config.structured);
}
