import { Command, CommanderError, Option } from "commander";
import { FLEET_SETTINGS } from "../../config/fleet-settings.ts";
import { POLICY_SETTINGS } from "../../config/policy-settings.ts";
import { type SettingName, settingOf } from "../../config/settings.ts";
import { OPERATION_COMMAND } from "../../core/operation.ts";
import { VERSION } from "../../core/package.ts";
import { type CommandSpec, EXIT } from "./command.ts";
import { COMMANDS } from "./command-list.ts";
import { runCommand } from "./run-command.ts";

const repeat = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** commander would exit by itself, with 1 for any wrong usage. */
const throwWithStatus =
  (status: number) =>
  (error: CommanderError): never => {
    throw Object.assign(error, { exitCode: error.exitCode && status });
  };

function settingOption(name: SettingName): Option | undefined {
  const { flag, help, isList } = settingOf(name);
  if (!flag) return undefined;
  const option = new Option(flag, flag.startsWith("--no-") ? `do not ${help}` : help);
  return isList ? option.argParser(repeat) : option;
}

function addCommand(parent: Command, spec: CommandSpec, onStatus: (status: number) => void): void {
  const command = parent.command(spec.usage).description(spec.summary);
  for (const [flags, help] of Object.entries(spec.options ?? {})) command.option(flags, help);
  // Whatever runs tools can run them on other hosts.
  const tables = spec.settings?.includes(POLICY_SETTINGS)
    ? [...spec.settings, FLEET_SETTINGS]
    : (spec.settings ?? []);
  const names = tables.flatMap((table) => Object.keys(table) as SettingName[]);
  for (const option of names.map(settingOption)) if (option) command.addOption(option);
  command.option("--config <file>", "read settings from this file, not the usual config.toml");
  command.addOption(new Option("--dotenv <file>", "also read this .env, if it exists").hideHelp());
  command.exitOverride(throwWithStatus(spec.failureStatus ?? EXIT.usage));
  if (spec.details) command.addHelpText("after", `\n${spec.details}`);
  for (const subcommand of spec.subcommands ?? []) addCommand(command, subcommand, onStatus);
  if (spec.passesOptions) command.allowUnknownOption().allowExcessArguments().helpOption(false);

  command.action(async () => {
    // Only flags that were typed: commander's defaults must not outrank the environment or the file.
    const typed = Object.entries(command.opts()).filter(
      ([name]) => command.getOptionValueSource(name) === "cli",
    );
    const flags = Object.fromEntries(typed.filter(([name]) => names.includes(name as SettingName)));
    const help = (): void => command.outputHelp();
    onStatus(await runCommand(spec, { args: command.args, options: command.opts(), flags, help }));
  });
}

/** Runs one command line, and gives its exit status. */
export async function runCli(argv: readonly string[]): Promise<number> {
  if (argv[0] === OPERATION_COMMAND)
    return (await import("./operation-process.ts")).runOperationProcess(argv.slice(1));
  let status: number = EXIT.ok;
  const program = new Command("hostlamp")
    .description("Let an AI assistant see and fix this host, without trusting it with the host.")
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError("(add --help for usage)")
    .exitOverride(throwWithStatus(EXIT.usage));
  // The other commands matter only for help and for a misspelt name.
  const named = COMMANDS.filter(({ usage }) => usage.split(" ")[0] === argv[0]);
  for (const spec of named.length > 0 ? named : COMMANDS) {
    addCommand(program, spec, (result) => {
      status = result;
    });
  }
  try {
    await program.parseAsync(argv, { from: "user" });
    return status;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode;
  }
}
