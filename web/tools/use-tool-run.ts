import { useRef, useState } from "react";
import type { ApprovalRequest } from "../../src/core/operation.ts";
import { isNotFound } from "../lib/http.ts";
import type { Server, ToolSuccess } from "../lib/server.ts";
import { useWorkspace } from "../shell/workspace.ts";

export type RunState =
  | { readonly phase: "idle" | "running" | "denied" | "stopped" }
  | { readonly phase: "asking"; readonly request: ApprovalRequest }
  | { readonly phase: "done"; readonly reply: ToolSuccess }
  | { readonly phase: "failed"; readonly message: string };

export interface ToolRun {
  readonly state: RunState;
  readonly isBusy: boolean;
  start(tool: string, args: object): Promise<void>;
  stop(): void;
}

const DECISION_POLL_MS = 400;

interface Asking {
  readonly server: Server;
  readonly id: string;
  readonly signal: AbortSignal;
  show(request: ApprovalRequest): void;
}

/** The decision may come from this card, another tab or a terminal, so it is read from the server. */
async function isApproved({ server, id, signal, show }: Asking): Promise<boolean> {
  while (!signal.aborted) {
    const request = await server.approval(id).catch((error: unknown) => {
      throw isNotFound(error) ? new Error("The request lapsed, and nothing was done.") : error;
    });
    if (request.status !== "pending") return request.status === "approved";
    show(request);
    await new Promise((resolve) => setTimeout(resolve, DECISION_POLL_MS));
  }
  await server.withdraw(id);
  throw signal.reason;
}

async function runToEnd(
  server: Server,
  tool: string,
  args: object,
  signal: AbortSignal,
  report: (state: RunState) => void,
): Promise<RunState> {
  for (;;) {
    report({ phase: "running" });
    const reply = await server.call(tool, args, signal);
    if (reply.status === "success") return { phase: "done", reply };
    const show = (request: ApprovalRequest): void => report({ phase: "asking", request });
    if (await isApproved({ server, id: reply.id, signal, show })) continue;
    // Left behind, the no would answer the person's next attempt unasked.
    await server.withdraw(reply.id);
    return { phase: "denied" };
  }
}

/** A call that the person makes. It outlives its view, so that a yes given under Approvals still runs it. */
export function useToolRun(): ToolRun {
  const { server } = useWorkspace();
  const [state, setState] = useState<RunState>({ phase: "idle" });
  const controller = useRef<AbortController>(undefined);

  return {
    state,
    isBusy: state.phase === "running" || state.phase === "asking",
    async start(tool, args) {
      const own = new AbortController();
      controller.current = own;
      const report = (next: RunState): void => void (controller.current === own && setState(next));
      const failed = ({ message }: Error): RunState =>
        own.signal.aborted ? { phase: "stopped" } : { phase: "failed", message };
      report(await runToEnd(server, tool, args, own.signal, report).catch(failed));
    },
    stop: () => controller.current?.abort(),
  };
}
