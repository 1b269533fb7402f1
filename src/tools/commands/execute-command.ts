import * as z from "zod";
import { COMMAND_LIMITS } from "../../core/limits/commands.ts";
import { oneLine } from "../../core/text.ts";
import { defineTool } from "../tool.ts";
import { commandFailure, commandOutput, renderCommand } from "./command-shape.ts";

export const executeCommand = defineTool({
  name: "execute_command",
  description:
    "Run a shell command with real effect; the user must approve it. It runs to its end unless you give timeout (seconds). confirmed: true only when repeating an approved call.",
  access: "change",
  masksItself: true,
  input: z.object({
    command: z.string(),
    timeout: z.number().positive().max(COMMAND_LIMITS.maxApprovedTimeoutSeconds).optional(),
    cwd: z.string().optional(),
    confirmed: z.boolean().default(false),
  }),
  output: commandOutput,
  paths: ["cwd"],
  async plan({ command, cwd, timeout }, { shell }) {
    const prepared = await shell.prepare({ command, cwd, timeoutSeconds: timeout });
    const account = prepared.user ? ` as ${prepared.user}` : "";
    const limit = timeout ? `, with a timeout of ${timeout} s` : "";
    const title = `Run a command${account} in ${oneLine(prepared.cwd)}${limit}`;
    return {
      title,
      preview: command,
      previewKind: "command",
      confinement: prepared.confinement,
      // By the time of the yes, a link in the folder's path may lead elsewhere, or other files be protected.
      fingerprint: title + (prepared.confinement ?? ""),
      isLasting: true,
      apply: (run) => prepared.run(run),
    };
  },
  failure: commandFailure,
  render: renderCommand,
});
