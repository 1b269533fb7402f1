import { resolve } from "node:path";
import { selfCommand } from "../../../config/self-command.ts";
import { type Boundary, createBoundary } from "../../../confine/boundary.ts";
import type { Protection } from "../../../confine/protected/protections.ts";
import { UserError } from "../../../core/errors.ts";
import { expandHome } from "../../../core/paths.ts";
import { createPrograms } from "../../../core/programs.ts";
import { oneLine, table } from "../../../core/text.ts";
import { createState } from "../../../state/state.ts";
import type { Cli, Run } from "../command.ts";

const ORIGINS: Record<Protection["origin"], string> = {
  command: "hostlamp protect",
  setting: "the protect setting",
  default: "default, for processes started in this folder",
};

async function list(cli: Cli, boundary: Boundary): Promise<void> {
  const all = boundary.protections();
  if (cli.options.json) return cli.terminal.printJson(all);
  const remark = (path: string): Promise<string> =>
    boundary.locate(path).then(
      ({ stats }) => (stats ? "" : " (not there now)"),
      () => " (its mount does not answer)",
    );
  const rows = await Promise.all(
    all.map(async ({ path, origin }) => [oneLine(path) + (await remark(path)), ORIGINS[origin]]),
  );
  const text =
    rows.length > 0
      ? table([["PATH", "PROTECTED BY"], ...rows])
      : `Nothing is protected. Add a file or folder with: ${selfCommand(cli.config, "protect", "PATH")}`;
  cli.terminal.print(text);
}

async function add({ terminal }: Cli, boundary: Boundary, path: string): Promise<void> {
  const { names, hasUnfoundLinks } = await boundary.protect(path);
  terminal.print(`Protected ${oneLine(path)}`);
  for (const name of names) if (name !== path) terminal.print(`  also as ${oneLine(name)}`);
  if (hasUnfoundLinks) {
    terminal.warn(
      "It has a hard link that could not be found. File tools refuse that name too, but a command could read it.",
    );
  }
}

async function remove(cli: Cli, boundary: Boundary, path: string): Promise<void> {
  const wasKnown = await boundary.unprotect(path);
  const remaining = boundary.protections().find((protection) => protection.path === path);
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
  if (options.remove && !typed)
    throw new UserError("invalid_input", "--remove needs the path whose protection is to be lifted.");
  const programs = createPrograms(config.env);
  const boundary = createBoundary({ config, state: createState(config.stateDir), programs });
  try {
    if (typed)
      await (options.remove ? remove : add)(
        cli,
        boundary,
        resolve(config.cwd, expandHome(typed, config.home)),
      );
    else await list(cli, boundary);
  } finally {
    boundary.close();
    programs.close();
  }
};
