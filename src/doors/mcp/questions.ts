import { hash, randomUUID } from "node:crypto";
import {
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { APPROVAL_META, type ApprovalRequest } from "../../core/operation.ts";
import { SECOND_MS } from "../../core/units.ts";
import { digestOfShown } from "../../operations/reveal.ts";

export interface Answered {
  /** The request's. */
  readonly id: string;
  /** `none` if the question was dismissed, which decides nothing. */
  readonly answer: "approve" | "deny" | "none";
}

/** Requests for approval put to a client by elicitation. `call` stands for the caller, the tool and the arguments. */
export interface Questions {
  ask(request: ApprovalRequest, call: string): InputRequiredResult;
  /** The answer that came with this call, if it is to a question that we asked about this very call. */
  answerIn(context: ServerContext, call: string): Answered | undefined;
  /** Some clients decline without showing anything. Whether this call has twice been declined faster than anyone reads. */
  goUnseen(call: string): boolean;
}

const KEY = "approval";
const TOO_FAST_MS = SECOND_MS;

/** Each question has a random ticket that only this process knows and that works once, so no answer can be forged or replayed. */
export function createQuestions(): Questions {
  const open = new Map<string, { id: string; call: string; askedAtMs: number }>();
  let hasty: { call: string; atMs: number }[] = [];
  const isRecent = (atMs: number): boolean => Date.now() - atMs < CALL_LIMITS.approvalMs;
  const digest = (call: string): string => hash("sha256", call);

  return {
    ask(request, call) {
      for (const [ticket, { id, askedAtMs }] of open)
        if (id === request.id || !isRecent(askedAtMs)) open.delete(ticket);
      const ticket = randomUUID();
      open.set(ticket, { id: request.id, call: digest(call), askedAtMs: Date.now() });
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

    answerIn({ mcpReq }, call) {
      const ticket = mcpReq.requestState<string>() ?? "";
      const question = open.get(ticket);
      const response = inputResponse(mcpReq.inputResponses, KEY);
      if (question?.call !== digest(call) || response.kind !== "elicit") return undefined;
      open.delete(ticket);
      const { id, askedAtMs } = question;
      if (response.action === "cancel") return { id, answer: "none" };
      if (response.action === "accept" && response.content?.approve === true)
        return { id, answer: "approve" };
      if (response.content?.approve === undefined && Date.now() - askedAtMs < TOO_FAST_MS)
        hasty = [...hasty.filter(({ atMs }) => isRecent(atMs)), { call: question.call, atMs: Date.now() }];
      return { id, answer: "deny" };
    },

    goUnseen(call) {
      const sought = digest(call);
      return hasty.filter((decline) => decline.call === sought && isRecent(decline.atMs)).length >= 2;
    },
  };
}
