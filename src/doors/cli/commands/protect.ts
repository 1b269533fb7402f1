import { resolve } from "node:path";
import { selfCommand } from "../../../config/self-command.ts";
import type { Protection } from "../../../confine/boundary.ts";
import { addProtection, removeProtection } from "../../../confine/closed/protect.ts";
import { createBoundary } from "../../../confine/create-boundary.ts";
import { targetAt } from "../../../confine/real-location.ts";
import { UserError } from "../../../core/errors.ts";
import { expandHome } from "../../../core/paths.ts";
import { oneLine, table } from "../../../core/text.ts";
import { createState, type State } from "../../../state/state.ts";
import type { Cli, Run } from "../command.ts";

const ORIGINS: Record<Protection["origin"], string> = {
  command: "hostlamp protect",
  setting: "the protect setting",
  default: "default, for processes started in this folder",
};

function protections({ config }: Cli, state: State): Protection[] {
  const boundary = createBoundary({ config, state });
  try {
    return boundary.protections();
  } finally {
    boundary.close();
  }
}

function list(cli: Cli, state: State): void {
  const all = protections(cli, state);
  const rows = all.map(({ path, origin }) => [
    `${oneLine(path)}${targetAt(path) ? "" : " (not there now)"}`,
    ORIGINS[origin],
  ]);
  const text =
    rows.length > 0
      ? table([["PATH", "PROTECTED BY"], ...rows])
      : `Nothing is protected. Add a file or folder with: ${selfCommand(cli.config, "protect", "PATH")}`;
  cli.terminal.print(cli.options.json ? JSON.stringify(all, null, 2) : text);
}

async function add({ config, terminal }: Cli, state: State, path: string): Promise<void> {
  const { names, hasUnfoundLinks } = await addProtection(config, state, path);
  terminal.print(`Protected ${oneLine(path)}`);
  for (const name of names) if (name !== path) terminal.print(`  also as ${oneLine(name)}`);
  if (hasUnfoundLinks) {
    terminal.warn(
      "It has a hard link that could not be found. File tools refuse that name too, but a command could read it.",
    );
  }
}

async function remove(cli: Cli, state: State, path: string): Promise<void> {
  const wasKnown = await removeProtection(state, path);
  const remaining = protections(cli, state).find((protection) => protection.path === path);
  if (remaining)
    throw new UserError("conflict", `${oneLine(path)} stays protected by: ${ORIGINS[remaining.origin]}.`);
  if (!wasKnown) {
    throw new UserError(
      "not_found",
      `${oneLine(path)} is not in the list. See it with: ${selfCommand(cli.config, "protect")}`,
    );
  }
  cli.terminal.print(`No longer protected: ${oneLine(path)}`);
}

export const run: Run = async (cli) => {
  const { config, options } = cli;
  const [typed] = cli.args;
  const state = createState(config.stateDir);
  if (typed)
    await (options.remove ? remove : add)(cli, state, resolve(config.cwd, expandHome(typed, config.home)));
  else if (options.remove)
    throw new UserError("invalid_input", "--remove needs the path whose protection is to be lifted.");
  else list(cli, state);
};
