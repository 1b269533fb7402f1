import { useRef, useState } from "react";
import type { ToolSuccess } from "../lib/server.ts";
import { useWorkspace } from "../shell/workspace.ts";

export type RunState =
  | { readonly phase: "idle" | "running" | "stopped" }
  /** From here on the server has it as an operation, which no longer needs this page. */
  | { readonly phase: "asked"; readonly id: string }
  | { readonly phase: "done"; readonly reply: ToolSuccess }
  | { readonly phase: "failed"; readonly message: string };

export interface ToolRun {
  readonly state: RunState;
  start(tool: string, args: object): Promise<RunState>;
  stop(): void;
}

/** A call that the person makes. */
export function useToolRun(): ToolRun {
  const { server, operations } = useWorkspace();
  const [state, setState] = useState<RunState>({ phase: "idle" });
  const controller = useRef<AbortController>(undefined);

  return {
    state,
    async start(tool, args) {
      const own = new AbortController();
      controller.current = own;
      setState({ phase: "running" });
      const ended = await server.call(tool, args, own.signal).then(
        (reply): RunState =>
          reply.status === "success" ? { phase: "done", reply } : { phase: "asked", id: reply.id },
        ({ message }: Error): RunState =>
          own.signal.aborted ? { phase: "stopped" } : { phase: "failed", message },
      );
      if (ended.phase === "asked") operations.reload();
      if (controller.current === own) setState(ended);
      return ended;
    },
    stop: () => controller.current?.abort(),
  };
}
