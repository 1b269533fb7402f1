import { createAgent } from "../src/agent/agent.ts";
import type { Approver, Turn, Usage } from "../src/agent/conversation.ts";
import type { Config } from "../src/config/config.ts";
import { SECOND_MS } from "../src/core/units.ts";
import { type Container, startContainer } from "../test/support/container.ts";
import { ARMS, type ArmName } from "./arms.ts";
import { FURNITURE, PACKAGES, type Task } from "./task-sets.ts";
import { isInOwnWords, type Miss, missOf, toolsShow } from "./verdict.ts";

/** Figures only, so that it can be kept for the unread set. */
export interface Attempt extends Usage {
  readonly task: string;
  readonly kind: Task["kind"];
  readonly arm: ArmName;
  /** Absent if it was solved. */
  readonly miss?: Miss;
  /** For a fault, whether hostlamp's tools can show its cause. */
  readonly canBeShown?: boolean;
  /** Whether it would be solved without the line that its answer quotes. */
  readonly isInOwnWords: boolean;
  readonly calls: number;
  readonly seconds: number;
}

const DEADLINE_MS = 180 * SECOND_MS;

/** Stands in for a person who approves everything, which the baseline needs nobody for. */
function agreeablePerson(container: Container): Approver {
  return {
    async decision(id) {
      // What it prints is part of the transcript, and may be long.
      await container.sh(`hostlamp approve ${id} --yes >/dev/null`);
      return "approved";
    },
    withdraw: async () => false,
  };
}

/** One task in a container of its own. Throws if a server fails, which is no verdict on the model. */
export async function attempt(
  task: Task,
  arm: ArmName,
  config: Config,
  signal: AbortSignal,
): Promise<{ figures: Attempt; turn: Turn }> {
  const container = await startContainer({}, PACKAGES);
  try {
    await container.sh(FURNITURE);
    const agent = createAgent({
      config,
      connect: () => ARMS[arm](container),
      approver: agreeablePerson(container),
    });
    // Off the clock, as it is while a person types.
    await agent.prepare(undefined, signal);
    await task.plant(container);
    const canBeShown = task.kind.endsWith("fault") ? await toolsShow(task, container) : undefined;

    const startedAt = performance.now();
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), DEADLINE_MS);
    const turn = await agent.run(agent.newTurn(task.question), {
      signal: AbortSignal.any([signal, deadline.signal]),
    });
    const seconds = (performance.now() - startedAt) / SECOND_MS;
    clearTimeout(timer);
    signal.throwIfAborted();
    const problem = turn.parts.find((part) => part.type === "error")?.problem;
    if (problem && !["no_answer", "context_full"].includes(problem.code))
      throw new Error(`${task.name}: ${problem.message} ${problem.fix}`);

    const miss = await missOf(task, turn, container);
    const calls = turn.parts.filter((part) => part.type === "tool" && !part.isEvidence).length;
    return {
      figures: {
        task: task.name,
        kind: task.kind,
        arm,
        miss,
        canBeShown,
        isInOwnWords: !miss && isInOwnWords(task, turn),
        calls,
        seconds,
        ...turn.usage,
      },
      turn,
    };
  } finally {
    await container.stop();
  }
}
