import { setTimeout as sleep } from "node:timers/promises";
import type { Approver, Decision } from "../../agent/conversation.ts";
import { UserError } from "../../core/errors.ts";
import { AGENT_LIMITS } from "../../core/limits/agent.ts";
import type { ApprovalRequest } from "../../core/plan.ts";
import type { Upstream } from "./upstream.ts";

/** Gives `undefined` if the request is gone. */
export async function requestAt(
  upstream: Upstream,
  id: string,
  init?: RequestInit,
): Promise<ApprovalRequest | undefined> {
  const response = await upstream.fetch(`/api/approvals/${encodeURIComponent(id)}`, init);
  const body = await response.json().catch(() => undefined);
  if (response.ok) return body;
  if (response.status === 404) return undefined;
  throw new UserError("unavailable", body?.message ?? `The tool server answered HTTP ${response.status}.`);
}

/** Watches the server's record of a request, so the person may decide in any window or terminal. */
export function createApprover(upstream: Upstream): Approver {
  return {
    async decision(id, signal): Promise<Decision> {
      for (;;) {
        const status = (await requestAt(upstream, id, { signal }))?.status ?? "lapsed";
        if (status !== "pending") return status;
        await sleep(AGENT_LIMITS.decisionPollMs, undefined, { signal });
      }
    },
    withdraw: async (id) => void (await requestAt(upstream, id, { method: "DELETE" })),
  };
}
