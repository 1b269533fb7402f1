import { randomBytes } from "node:crypto";
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import type { Approver, ToolPart } from "./conversation.ts";
import { refuseProtected } from "./protected.ts";
import { repairCall } from "./repair.ts";
import type { ModelCall } from "./reply.ts";
import { type Toolbox, toolsUnreachable } from "./toolbox.ts";
import type { TurnRecord } from "./turn-record.ts";

export interface ToolStepOptions {
  readonly toolbox: Toolbox;
  readonly approver: Approver;
  readonly record: TurnRecord;
  readonly signal: AbortSignal;
}

/** Runs one call. Gives false, and does nothing, if the model is going round in circles. */
export type RunCall = (call: ModelCall, step: number) => Promise<boolean>;

type Ending = Required<Pick<ToolPart, "status" | "output">>;

const REFUSALS = {
  denied: {
    status: "denied",
    output: "The user denied this, so nothing was done. Do not try it another way.",
  },
  lapsed: { status: "unapproved", output: "The user did not decide in time, so nothing was done." },
  unasked: {
    status: "unapproved",
    output: "Nothing was done: this needs approval, and nobody can be asked. Say what you wanted to do.",
  },
} as const satisfies Record<string, Ending>;

function delayed(signal: AbortSignal, delayMs: number): AbortSignal {
  const later = new AbortController();
  signal.addEventListener("abort", () => setTimeout(() => later.abort(), delayMs).unref(), { once: true });
  return later.signal;
}

/** A model that goes round in circles may respace its command each time. */
function identityOf(name: string, { command, ...rest }: ToolPart["args"]): string {
  const words = typeof command === "string" ? command.trim().split(/ +/) : command;
  return JSON.stringify([name, words, Object.entries(rest).sort(([a], [b]) => a.localeCompare(b))]);
}

export function createCallRunner({ toolbox, approver, record, signal }: ToolStepOptions): RunCall {
  const sinceLastChange = new Set<string>();
  const made: string[] = [];
  const lateSignal = delayed(signal, AGENT_LIMITS.withdrawGraceMs);

  async function callServer(
    part: ToolPart,
    mayAsk: boolean,
    update: (change: Partial<ToolPart>) => void,
  ): Promise<Ending> {
    const onProgress = (progress: string): void => update({ progress });
    const requests: string[] = [];
    try {
      // A second round is the approved call. A third happens if the file changed while the person decided.
      for (;;) {
        // Cancelling a call that is just raising a request would lose the id to withdraw it by.
        const cancel = mayAsk && requests.length === 0 ? lateSignal : signal;
        const { text, isError, approval } = await toolbox.call(part.name, part.args, {
          signal: cancel,
          onProgress,
        });
        if (!approval) return { status: isError ? "failed" : "done", output: text };
        requests.push(approval.id);
        update({ status: "waiting", approval });
        const decision = await approver.decision(approval.id, signal);
        if (decision !== "approved") return REFUSALS[decision];
        update({ status: "running" });
      }
    } finally {
      await Promise.allSettled(requests.map((id) => approver.withdraw(id)));
    }
  }

  return async (call, step) => {
    const { name, args, tool, fault } = repairCall(call, toolbox.tools);
    const key = identityOf(name, args);
    // After a change it is fair to look again, but two changes can also take turns for ever.
    const times = made.filter((earlier) => earlier === key).length;
    if (sinceLastChange.has(key) || (!tool?.isReadOnly && times >= AGENT_LIMITS.sameChangePerTurn))
      return false;

    // Our own id: servers repeat theirs, and some chat templates take only nine letters and digits.
    const id = randomBytes(5).toString("hex").slice(1);
    let part: ToolPart = {
      type: "tool",
      id,
      step,
      name,
      args,
      status: "running",
      providerData: call.providerData,
    };
    const index = record.add(part);
    const update = (change: Partial<ToolPart>): void => {
      part = { ...part, progress: undefined, ...change };
      record.replace(index, part);
    };

    const refusal = fault ?? (tool && refuseProtected(tool, args, toolbox.host));
    try {
      update(
        refusal ? { status: "failed", output: refusal } : await callServer(part, !tool?.isReadOnly, update),
      );
    } catch (error) {
      const output =
        part.status === "waiting" ? "The turn ended before a decision, so nothing was done." : undefined;
      update({ status: signal.aborted ? "stopped" : "failed", output });
      throw toolsUnreachable(error);
    }
    if (part.status === "done" && !tool?.isReadOnly) sinceLastChange.clear();
    sinceLastChange.add(key);
    made.push(key);
    return true;
  };
}
