import { maskDeep } from "../confine/masking/masking.ts";
import { isDeadMount } from "../confine/mounts.ts";
import { UserError } from "../core/errors.ts";
import { isPlan, type Plan } from "../core/plan.ts";
import type { Files } from "../files/files.ts";
import type { Reply } from "../operations/run.ts";
import type { ToolContext } from "../tools/tool.ts";
import type { ListedTool } from "./listed-tool.ts";

export type Arguments = Record<string, unknown>;

/** One tool in one place: on this host, on another, or on a group. */
export interface Executor {
  /** The arguments as they will be used. Refuses what cannot work there. */
  prepare(args: Arguments): Promise<Arguments>;
  /** A reply, or the plan of something that needs a yes. */
  start(args: Arguments, context: ToolContext): Promise<Reply | Plan<Reply>>;
}

export function localExecutor({ tool, unavailable, inTurn }: ListedTool, files: Files): Executor {
  async function reply(raw: Record<string, unknown>, args: Arguments): Promise<Reply> {
    const result = tool.masksItself
      ? maskDeep(raw)
      : (await files.masking.forText(JSON.stringify(raw), args)).data(raw);
    return { text: tool.render(result), result, failure: tool.failure?.(result) };
  }

  /** An error may quote a program or a file, as a result does. */
  async function masked(error: unknown, args: Arguments): Promise<never> {
    if (error instanceof Error) {
      const message = (await files.masking.forText(error.message, args)).text(error.message);
      if (message !== error.message)
        throw error instanceof UserError ? new UserError(error.code, message) : new Error(message);
    }
    throw error;
  }

  async function begin(
    args: Arguments,
    context: ToolContext,
  ): Promise<Record<string, unknown> | Plan<Record<string, unknown>>> {
    if (tool.access === "change") return tool.plan(args, context);
    const run = async (): Promise<Awaited<ReturnType<typeof tool.run>>> => tool.run(args, context);
    const sayWhy = (): void => context.progress(`Waiting for other calls of ${tool.name} to end`);
    const answer = await (inTurn ? inTurn(run, context.signal, sayWhy) : run());
    // A client that asks before each change does not ask before a tool that is marked as reading.
    return isPlan(answer) ? { ...answer, requireHuman: true } : answer;
  }

  return {
    async prepare(given) {
      const reason = await unavailable();
      if (reason) throw new UserError("unavailable", `${tool.name} does not work on this host: ${reason}`);
      const args = { ...given };
      for (const name of tool.paths ?? []) {
        if (typeof args[name] !== "string") continue;
        args[name] = await files.resolve(args[name]).catch((error: unknown) => {
          if (tool.reportsDeadMounts && isDeadMount(error)) return error.deadPath;
          throw error;
        });
      }
      return args;
    },
    async start(args, context) {
      const fail = (error: unknown): Promise<never> => masked(error, args);
      const answer = await begin(args, context).catch(fail);
      if (!isPlan(answer)) return reply(answer, args);
      const apply: Plan<Reply>["apply"] = async (run) => reply(await answer.apply(run), args);
      return { ...answer, apply: (run) => Promise.resolve(apply(run)).catch(fail) };
    },
  };
}
