import * as z from "zod";
import { oneLine } from "../../core/text.ts";
import { defineTool } from "../tool.ts";
import { commandInput, commandOutput, renderCommand, TIMEOUT_HELP } from "./command-shape.ts";

export const executeCommand = defineTool({
  name: "execute_command",
  description: `Run a shell command with real effect; the user must approve it. ${TIMEOUT_HELP} confirmed: true only when repeating an approved call.`,
  access: "change",
  input: commandInput.extend({ confirmed: z.boolean().default(false) }),
  output: commandOutput,
  paths: ["cwd"],
  async plan({ command, cwd, timeout }, { shell, signal, progress }) {
    const prepared = await shell.prepare({ command, cwd, timeoutSeconds: timeout });
    const account = prepared.user ? ` as ${prepared.user}` : "";
    const title = `Run a command${account} in ${oneLine(prepared.cwd)}, with a timeout of ${timeout} s`;
    return {
      title,
      preview: command,
      previewKind: "command",
      // A link in the folder's path may lead elsewhere by the time that the call is repeated.
      fingerprint: title,
      apply: () => prepared.run({ signal, progress }),
    };
  },
  render: renderCommand,
});
