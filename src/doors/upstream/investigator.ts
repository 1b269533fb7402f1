// The agent as the watch uses it. Nobody is at hand, so it may look, and leave one request for the person.
import { createAgent } from "../../agent/agent.ts";
import { type Chats, createChats } from "../../agent/chats.ts";
import { type Approver, answerOf } from "../../agent/conversation.ts";
import type { Alert } from "../../core/alert.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import { lines } from "../../core/text.ts";
import type { Invoke } from "../../gateway/call.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { type Investigate, WATCH_CALLER } from "../../watch/alerts/proposals.ts";
import { connectInMemory } from "./own.ts";

const TASK =
  "hostlamp's watch found the attached problem. Find its cause and fix it, if one change can: " +
  "the user decides on your request later. Then say briefly what the cause is, and why the change fixes it.";

const ONE_CHANGE = "You have made your one request. Call no more tools, and say what you found.";

const NO_LOOK = "Nobody is at hand to approve this look. Go on without it.";

/** The request outlasts the turn. The watch withdraws it when its finding clears. */
const LEAVING: Approver = { decision: async () => "proposed", withdraw: async () => false };

/** Every change goes to a person, whatever `--approval` and `pre_approved` say, and only one is ever asked for. */
function forOneRequest({ invoke, operations, registry }: Gateway, onRequest: (id: string) => void): Invoke {
  let hasAsked = false;
  return async (call) => {
    const caller = hasAsked ? { ...WATCH_CALLER, scopes: ["read" as const] } : WATCH_CALLER;
    const outcome = await invoke({ ...call, caller, requireHuman: true, requestMs: ALERT_LIMITS.proposalMs });
    if (outcome.status === "approval_required") {
      // A reading tool may ask too, as a probe of another machine does. That must not take the fix's place.
      const isChange = registry.find(call.tool)?.tool.access === "change";
      if (hasAsked || !isChange) {
        await operations.order(outcome.request.id, "withdraw", WATCH_CALLER);
        return { status: "error", code: "forbidden", message: hasAsked ? ONE_CHANGE : NO_LOOK };
      }
      hasAsked = true;
      onRequest(outcome.request.id);
    }
    const isSecond = outcome.status === "error" && hasAsked && outcome.code === "forbidden";
    return isSecond ? { ...outcome, message: ONE_CHANGE } : outcome;
  };
}

/** The finding is the host's text, so it goes as an attachment, which the model is told to take as data. */
function describe({ severity, title, evidence }: Alert): string {
  return lines(`${severity.toUpperCase()}: ${title}`, ...evidence);
}

/** With the web app's `shared` chats, a person can follow an investigation as it runs. */
export function createInvestigator(gateway: Gateway, shared?: Chats): Investigate {
  const { config, state, onError } = gateway;

  return async ({ alert, signal, note }) => {
    const invoke = forOneRequest(gateway, (operation) => note({ operation }));
    const connect = connectInMemory({ ...gateway, invoke }, WATCH_CALLER);
    const agent = createAgent({ config, connect, approver: LEAVING });
    const chats = shared ?? createChats({ state, agent, onError });
    const { id } = chats.create(alert.host ? `On ${alert.host}: ${alert.title}` : alert.title);
    note({ chat: id });

    const where = alert.host ? ` It is on another host: give host "${alert.host}" in every call.` : "";
    const turn = agent.newTurn(TASK + where, { attachment: describe(alert) });
    return answerOf(await chats.run(id, turn, { agent, signal }));
  };
}
