import { randomBytes } from "node:crypto";
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import { awaitsKeep } from "../core/operation.ts";
import type { Approver, ToolPart } from "./conversation.ts";
import type { Change } from "./outcome.ts";
import { refuseProtected } from "./protected.ts";
import { identityOf, type RepairedCall, repairCall } from "./repair.ts";
import type { ModelCall } from "./reply.ts";
import { type Toolbox, type ToolReply, toolsUnreachable } from "./toolbox.ts";
import type { TurnRecord } from "./turn-record.ts";

export interface ToolStepOptions {
  readonly toolbox: Toolbox;
  readonly approver: Approver;
  readonly record: TurnRecord;
  readonly signal: AbortSignal;
}

export interface CallRunner {
  /** Runs one call. Gives false, and does nothing, if the model is going round in circles. */
  run(call: ModelCall, step: number): Promise<boolean>;
  /** The calls so far that would change something. */
  readonly changes: readonly Change[];
}

type Ending = Required<Pick<ToolPart, "status" | "output">> & Pick<Change, "operation" | "result">;

const REFUSALS = {
  denied: {
    status: "denied",
    output: "The user denied this, so nothing was done. Do not try it another way.",
  },
  lapsed: { status: "unapproved", output: "The user did not decide in time, so nothing was done." },
  proposed: {
    status: "proposed",
    output:
      "Requested, and not done yet: the user decides later. Call no more tools. Say what the cause is, and why this fixes it.",
  },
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

export function createCallRunner(
  { toolbox, approver, record, signal }: ToolStepOptions,
  completeFix: (args: RepairedCall["args"]) => RepairedCall["args"],
): CallRunner {
  const changes: Change[] = [];
  const sinceLastChange = new Set<string>();
  const made: string[] = [];
  const lateSignal = delayed(signal, AGENT_LIMITS.withdrawGraceMs);

  async function callServer(
    part: ToolPart,
    mayAsk: boolean,
    update: (change: Partial<ToolPart>) => void,
  ): Promise<Ending> {
    const onProgress = (progress: string): void => update({ progress });
    const send = (cancel: AbortSignal, id?: string): Promise<ToolReply> =>
      toolbox.call(part.name, id ? {} : part.args, { signal: cancel, id, onProgress });

    for (let asked = 1; ; asked++) {
      // Cancelling a call that is just raising a request would lose the id to withdraw it by.
      let reply = await send(mayAsk ? lateSignal : signal);
      if (reply.approval) {
        const { id } = reply.approval;
        update({ status: "waiting", approval: reply.approval });
        const decision = await approver.decision(id, signal).finally(async () => {
          // A turn can be stopped between the yes and our hearing of it.
          if (await approver.withdraw(id).catch(() => false)) update({ status: "running" });
        });
        if (decision !== "approved" && decision !== "void") return REFUSALS[decision];
        update({ status: "running" });
        do reply = await send(signal, id);
        while (reply.operation?.state === "running" && !awaitsKeep(reply.operation));
      }
      const { text: output, isError, operation, result } = reply;
      if (operation?.state !== "void") {
        const hasFailed = operation?.failure || (isError && operation?.state !== "running");
        return { status: hasFailed ? "failed" : "done", output, operation, result };
      }
      // The file changed while the person decided, so they are shown it as it is now.
      if (asked >= AGENT_LIMITS.sameChangePerTurn) return { status: "unapproved", output };
    }
  }

  async function run(call: ModelCall, step: number): Promise<boolean> {
    const { name, args: given, tool, fault } = repairCall(call, toolbox.tools);
    const args = name === "apply_changes" ? completeFix(given) : given;
    // A model that goes round in circles may respace its command each time.
    const command = typeof args.command === "string" ? args.command.trim().split(/ +/) : args.command;
    const key = identityOf({ name, args: { ...args, command } });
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
    let ending: Ending;
    try {
      ending = refusal
        ? { status: "failed", output: refusal }
        : await callServer(part, !tool?.isReadOnly, update);
      update({ status: ending.status, output: ending.output });
    } catch (error) {
      const goesOn =
        part.approval &&
        `It was approved, so it goes on. This ends it: hostlamp operations ${part.approval.id} --stop`;
      const output =
        part.status === "waiting" ? "The turn ended before a decision, so nothing was done." : goesOn;
      if (part.approval && part.status === "running" && !tool?.isReadOnly)
        changes.push({ name, status: part.status, title: part.approval.title });
      update({ status: signal.aborted ? "stopped" : "failed", output });
      throw toolsUnreachable(error);
    }
    if (tool && !tool.isReadOnly) changes.push({ ...ending, name, title: part.approval?.title });
    // A command that failed may have changed things too.
    const hasRun = part.status === "done" || (part.status === "failed" && part.approval !== undefined);
    if (hasRun && !tool?.isReadOnly) sinceLastChange.clear();
    sinceLastChange.add(key);
    made.push(key);
    return true;
  }

  return { run, changes };
}
