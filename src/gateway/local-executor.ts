import { maskDeep } from "../confine/masking/masking.ts";
import { UserError } from "../core/errors.ts";
import type { Files } from "../files/files.ts";
import type { Executor, Reply } from "./executor.ts";
import type { ListedTool } from "./listed-tool.ts";

export function localExecutor({ tool, unavailable, inTurn }: ListedTool, files: Files): Executor {
  function reply(raw: Record<string, unknown>): Reply {
    const result = maskDeep(raw);
    return { text: tool.render(result), result };
  }

  return {
    async prepare(given) {
      const reason = await unavailable();
      if (reason) throw new UserError("unavailable", `${tool.name} does not work on this host: ${reason}`);
      const args = { ...given };
      for (const name of tool.paths ?? []) {
        if (typeof args[name] === "string") args[name] = await files.resolve(args[name]);
      }
      return args;
    },
    async start(args, context) {
      if (tool.access === "read") {
        const run = (): ReturnType<typeof tool.run> => tool.run(args, context);
        const sayWhy = (): void => context.progress(`Waiting for other calls of ${tool.name} to end`);
        return reply(await (inTurn ? inTurn(run, context.signal, sayWhy) : run()));
      }
      const plan = await tool.plan(args, context);
      return { ...plan, apply: async (consent) => reply(await plan.apply(consent)) };
    },
  };
}
