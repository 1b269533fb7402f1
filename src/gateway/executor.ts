import type { Plan } from "../core/plan.ts";
import type { ToolContext } from "../tools/tool.ts";

export type Arguments = Record<string, unknown>;

/** A tool's answer, with credentials masked. */
export interface Reply {
  readonly text: string;
  readonly result: Record<string, unknown>;
}

export interface ExecutorPlan extends Plan<Reply> {
  /** The host's own policy wants a person's yes, whatever ours says. */
  readonly requireHuman?: boolean;
}

/** One tool in one place: on this host, on another, or on a group. */
export interface Executor {
  /** The arguments as they will be used. Refuses what cannot work there. */
  prepare(args: Arguments): Promise<Arguments>;
  /** A reply from a tool that reads, or a plan from one that changes. */
  start(args: Arguments, context: ToolContext): Promise<Reply | ExecutorPlan>;
}

export function isPlan(started: Reply | ExecutorPlan): started is ExecutorPlan {
  return "apply" in started;
}
