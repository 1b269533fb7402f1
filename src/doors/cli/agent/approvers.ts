import type { Approver } from "../../../agent/conversation.ts";
import { createApprover, detailAt, orderAt } from "../../upstream/approver.ts";
import type { Upstream } from "../../upstream/upstream.ts";
import { askDecision, showRequest } from "../approval-prompt.ts";
import type { Terminal } from "../terminal.ts";

/** With nobody to ask, the request is shown on standard error and then withdrawn. */
export function unattendedApprover(upstream: Upstream, terminal: Terminal): Approver {
  return {
    ...createApprover(upstream),
    async decision(id, signal) {
      const request = await detailAt(upstream, id, signal);
      terminal.warn(
        "The agent wanted to do this, but there is no terminal to ask on, so nothing was changed:",
      );
      showRequest({ ...terminal, print: terminal.warn }, request);
      return "unasked";
    },
  };
}

interface MenuEvents {
  onClose(): void;
  /** The person left the menu with no answer. That is no denial, so this must stop the turn. */
  onLeave(): void;
}

/** Asks at the terminal, unless the person decides elsewhere first. Either way the server's record has the answer. */
export function promptingApprover(upstream: Upstream, terminal: Terminal, menu: MenuEvents): Approver {
  const server = createApprover(upstream);

  return {
    ...server,
    async decision(id, signal) {
      const request = await detailAt(upstream, id, signal);
      showRequest(terminal, request);
      const settled = new AbortController();
      const decided = server.decision(id, AbortSignal.any([signal, settled.signal]));
      decided.catch(() => undefined).finally(() => settled.abort());
      try {
        const picked = await askDecision(request, settled.signal).finally(menu.onClose);
        signal.throwIfAborted();
        if (picked) await orderAt(upstream, id, picked);
        else if (!settled.signal.aborted) menu.onLeave();
        const decision = await decided;
        if (!picked && (decision === "approved" || decision === "denied"))
          terminal.warn(terminal.paint("dim", "  Decided elsewhere."));
        return decision;
      } finally {
        settled.abort();
      }
    },
  };
}
