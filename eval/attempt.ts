import { createAgent } from "../src/agent/agent.ts";
import type { Approver, Turn } from "../src/agent/conversation.ts";
import type { Config } from "../src/config/config.ts";
import { type Container, startContainer } from "../test/support/container.ts";
import { ARMS, type ArmName } from "./arms.ts";
import { FURNITURE, type Task } from "./tasks.ts";

export interface Attempt {
  readonly task: string;
  readonly kind: Task["kind"];
  readonly arm: ArmName;
  readonly isSolved: boolean;
  readonly turn: Turn;
}

/** Stands in for a person who approves everything, which the baseline needs nobody for. */
function agreeablePerson(container: Container): Approver {
  return {
    decision: (id) => container.sh(`hostlamp approve ${id} --yes`).then(() => "approved"),
    withdraw: async () => false,
  };
}

/** One task in a container of its own. Throws if a server fails, which is no verdict on the model. */
export async function attempt(
  task: Task,
  arm: ArmName,
  config: Config,
  signal: AbortSignal,
): Promise<Attempt> {
  const container = await startContainer();
  try {
    await container.sh(FURNITURE);
    await task.plant?.(container);
    const agent = createAgent({
      config,
      connect: () => ARMS[arm](container),
      approver: agreeablePerson(container),
    });
    const turn = await agent.run(agent.newTurn(task.question), { signal });
    signal.throwIfAborted();
    const problem = turn.parts.find((part) => part.type === "error")?.problem;
    if (problem && !["no_answer", "context_full"].includes(problem.code))
      throw new Error(`${problem.message} ${problem.fix}`);
    return { task: task.name, kind: task.kind, arm, isSolved: await task.isSolved(turn, container), turn };
  } finally {
    await container.stop();
  }
}
