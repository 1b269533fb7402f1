import { setTimeout as sleep } from "node:timers/promises";
import type { Approver, Decision } from "../../agent/conversation.ts";
import { UserError } from "../../core/errors.ts";
import { AGENT_LIMITS } from "../../core/limits/agent.ts";
import { type Operation, type OperationDetail, wasApproved } from "../../core/operation.ts";
import type { Upstream } from "./upstream.ts";

async function ask<Reply>(upstream: Upstream, path: string, init: RequestInit): Promise<Reply> {
  const response = await upstream.fetch(`/api/operations${path}`, init);
  const body = await response.json().catch(() => undefined);
  if (response.ok) return body;
  throw new UserError("unavailable", body?.message ?? `The tool server answered HTTP ${response.status}.`);
}

export function detailAt(upstream: Upstream, id: string, signal: AbortSignal): Promise<OperationDetail> {
  return ask(upstream, `/${encodeURIComponent(id)}`, { signal });
}

export function orderAt(upstream: Upstream, id: string, order: object): Promise<Operation> {
  const init = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(order),
  };
  return ask(upstream, `/${encodeURIComponent(id)}`, init);
}

/** Watches the server's record of a request, so the person may decide in any window or terminal. */
export function createApprover(upstream: Upstream): Approver {
  return {
    async decision(id, signal): Promise<Decision> {
      for (;;) {
        // The list, since one operation's detail may hold megabytes of diff.
        const { operations } = await ask<{ operations: Operation[] }>(upstream, "", { signal });
        const { state } =
          operations.find((operation) => operation.id === id) ?? (await detailAt(upstream, id, signal));
        if (state !== "requested") return wasApproved(state) ? "approved" : state;
        await sleep(AGENT_LIMITS.decisionPollMs, undefined, { signal });
      }
    },
    withdraw: async (id) => wasApproved((await orderAt(upstream, id, { order: "withdraw" })).state),
  };
}
