import { defineTool } from "../tool.ts";
import { commandInput, commandOutput, renderCommand, TIMEOUT_HELP } from "./command-shape.ts";

export const runReadonlyCommand = defineTool({
  name: "run_readonly_command",
  description: `Run a shell command that only looks (ps, grep, git log). Needs no approval. No writes or network. ${TIMEOUT_HELP}`,
  access: "read",
  input: commandInput,
  output: commandOutput,
  paths: ["cwd"],
  unavailable: ({ shell }) => shell.sandboxProblem(),
  async run({ command, cwd, timeout }, { shell, signal, progress }) {
    return shell.runReadOnly({ command, cwd, timeoutSeconds: timeout }, { signal, progress });
  },
  render: renderCommand,
});
