import { text } from "node:stream/consumers";
import { CLI_CALLER } from "../../../access/policy.ts";
import { UserError } from "../../../core/errors.ts";
import { table } from "../../../core/text.ts";
import type { ListedTool } from "../../../gateway/listed-tool.ts";
import { callAsPerson } from "../call-as-person.ts";
import { type Cli, EXIT, type Run } from "../command.ts";
import { describeParameters, firstSentence } from "../tool-help.ts";

const isHelp = (word: string | undefined): boolean => word === "--help" || word === "-h";

/** `--name value`, `--name=value`, or a switch alone. The gateway turns the text into the right types. */
function readFlags(words: readonly string[], listed: ListedTool | undefined): Record<string, string> {
  const args: Record<string, string> = {};
  for (let at = 0; at < words.length; at++) {
    const [, flag, attached] = /^--([^=]+)(?:=(.*))?$/s.exec(words[at] ?? "") ?? [];
    if (!flag)
      throw new UserError(
        "invalid_input",
        `Give arguments as one JSON object or as --name value, not as: ${words[at]}`,
      );
    const name = flag.replaceAll("-", "_");
    const isSwitch =
      listed?.inputSchema().properties[name]?.type === "boolean" &&
      !/^(true|false)$/i.test(words[at + 1] ?? "");
    const value = attached ?? (isSwitch ? "true" : words[++at]);
    if (value === undefined)
      throw new UserError(
        "invalid_input",
        `--${flag} needs a value. If that begins with --, write --${flag}=VALUE.`,
      );
    args[name] = value;
  }
  return args;
}

async function readArguments(words: readonly string[], listed: ListedTool | undefined): Promise<unknown> {
  const [first = ""] = words;
  if (words.length !== 1 || first.startsWith("--")) return readFlags(words, listed);
  return first === "-" ? text(process.stdin) : first;
}

function showTool({ terminal }: Cli, listed: ListedTool): void {
  const rows = describeParameters(listed.inputSchema()).map(({ name, type, note }) => [
    "",
    `--${name} <${type}>`,
    note,
  ]);
  terminal.print(
    `Usage: hostlamp call ${listed.tool.name}${rows.length > 0 ? " [JSON | --name value…]" : ""}\n`,
  );
  terminal.print(listed.tool.description);
  if (rows.length > 0) terminal.print(`\n${table(rows)}`);
}

export const run: Run = async (cli) => {
  const wantsHelp = cli.args.slice(0, 2).some(isHelp);
  const [tool, ...words] = wantsHelp ? cli.args.filter((word) => !isHelp(word)) : cli.args;
  if (cli.options.hosts && !wantsHelp && !words.some((word) => /^--host\b|"host"/.test(word))) {
    throw new UserError(
      "invalid_input",
      "--hosts only says which hosts may be named. Add --host NAME, or --host all.",
    );
  }
  const { registry } = await cli.gateway();
  if (tool === undefined) {
    cli.help();
    const rows = (await registry.list()).map(({ tool }) => ["", tool.name, firstSentence(tool.description)]);
    cli.terminal.print(`\nTools (hostlamp call TOOL --help describes one):\n${table(rows)}`);
    return wantsHelp ? EXIT.ok : EXIT.usage;
  }
  if (!wantsHelp) return callAsPerson(cli, tool, await readArguments(words, registry.find(tool)));
  showTool(cli, await registry.admit(tool, CLI_CALLER));
  return EXIT.ok;
};
