import { randomUUID } from "node:crypto";
import {
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Caller } from "../../access/policy.ts";
import { APPROVAL_META, type ApprovalRequest } from "../../core/plan.ts";
import { digestOfShown } from "../../operations/approvals.ts";

export interface Answer {
  readonly request: ApprovalRequest;
  readonly isYes: boolean;
}

/** Requests for approval put to a client by elicitation. */
export interface Questions {
  ask(request: ApprovalRequest, caller: Caller, call: string): InputRequiredResult;
  /** The answer that came with this call, if it is to a question that we asked this caller about this very call. */
  answerIn(context: ServerContext, caller: Caller, call: string): Answer | undefined;
}

const KEY = "approval";

/** Each question has a random ticket that only this process knows and that works once, so no answer can be forged or replayed. */
export function createQuestions(): Questions {
  const open = new Map<string, { request: ApprovalRequest; caller: string; call: string }>();

  return {
    ask(request, caller, call) {
      for (const [ticket, question] of open) {
        if (question.request.id === request.id || Date.parse(question.request.expiresAt) < Date.now())
          open.delete(ticket);
      }
      const ticket = randomUUID();
      open.set(ticket, { request, caller: caller.name, call });
      const question = inputRequired.elicit({
        message: `${request.title}\n\n${request.preview}`,
        // A field to set, since some clients accept an empty form without showing it.
        requestedSchema: {
          type: "object",
          properties: {
            approve: { type: "boolean", title: "Approve", description: "Let hostlamp do this, once" },
          },
          required: ["approve"],
        },
        _meta: {
          [APPROVAL_META]: { id: request.id, title: request.title, digest: digestOfShown(request) },
        },
      });
      return inputRequired({ inputRequests: { [KEY]: question }, requestState: ticket });
    },

    answerIn({ mcpReq }, caller, call) {
      const ticket = mcpReq.requestState<string>() ?? "";
      const question = open.get(ticket);
      const response = inputResponse(mcpReq.inputResponses, KEY);
      if (question?.caller !== caller.name || question.call !== call || response.kind !== "elicit")
        return undefined;
      open.delete(ticket);
      return {
        request: question.request,
        isYes: response.action === "accept" && response.content?.approve === true,
      };
    },
  };
}
