import { totalmem } from "node:os";
import * as z from "zod";
import { COMMAND_LIMITS } from "../../core/limits/commands.ts";
import { readCgroupMemory } from "../../host/cgroup.ts";
import { defineTool } from "../tool.ts";
import { commandOutput, renderCommand } from "./command-shape.ts";

const { defaultTimeoutSeconds, maxTimeoutSeconds } = COMMAND_LIMITS;

export const runReadonlyCommand = defineTool({
  name: "run_readonly_command",
  description: `Run a shell command that only looks (ps, grep, git log). Needs no approval. No writes or network. timeout: seconds, default ${defaultTimeoutSeconds}, max ${maxTimeoutSeconds}.`,
  access: "read",
  masksItself: true,
  input: z.object({
    command: z.string(),
    timeout: z.number().positive().max(maxTimeoutSeconds).default(defaultTimeoutSeconds),
    cwd: z.string().optional(),
  }),
  output: commandOutput,
  paths: ["cwd"],
  unavailable: ({ shell }) => shell.sandboxProblem(),
  async run({ command, cwd, timeout }, { host, shell, signal, progress }) {
    const freeMemoryBytes = (): number | undefined => readCgroupMemory(host, totalmem())?.availableBytes;
    return shell.runReadOnly(
      { command, cwd, timeoutSeconds: timeout },
      { signal, progress, freeMemoryBytes },
    );
  },
  render: renderCommand,
});
