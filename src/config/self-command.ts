import { realpathSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { unlessFailing } from "../core/errors.ts";
import { COPY, isSelfContained, lastingPath } from "../core/installed-copy.ts";
import { entryPath, packagePath } from "../core/package.ts";
import { shellQuote } from "../core/text.ts";
import type { Config } from "./config.ts";

const NEED_ONLY_STATE = ["approve", "operations", "open", "protect"];

/** The program and arguments that start this very installation, whatever the PATH. */
export function selfProgram(): [string, string] {
  return [lastingPath(process.execPath), lastingPath(entryPath("cli"))];
}

function isOnPath({ env }: Config): boolean {
  // npm, npx and the fleet put folders on the PATH which the person's shell lacks.
  const folders = (env.PATH ?? "")
    .split(":")
    .filter((folder) => !/(node_modules\/\.|current\/)bin$/.test(folder));
  const ours = [entryPath("cli"), packagePath(COPY.command)];
  return folders.some((folder) => unlessFailing(() => ours.includes(realpathSync(join(folder, "hostlamp")))));
}

/** A hostlamp command for a hint. Pasted into a shell on this host, it reaches this installation, account and state. */
export function selfCommand(config: Config, ...args: string[]): string {
  if (config.hintCommand) return `${config.hintCommand} ${args.map(shellQuote).join(" ")}`;
  const tail = [...args, ...((!NEED_ONLY_STATE.includes(args[0] ?? "") && config.sourceFlags) || [])]
    .map(shellQuote)
    .join(" ");

  // Under sudo, or as a system service, the reader is not the account that runs us.
  const { INVOCATION_ID, STATE_DIRECTORY } = config.env;
  const isService = Boolean(INVOCATION_ID && (STATE_DIRECTORY || process.ppid === 1));
  const account = config.env.SUDO_USER || isService ? ["sudo", "-H", "-u", userInfo().username] : [];
  const isUsualState =
    config.stateDir === join(account.length > 0 ? userInfo().homedir : config.home, ".local/state/hostlamp");
  const state = isUsualState ? [] : ["env", `XDG_STATE_HOME=${dirname(config.stateDir)}`];
  const byPath = isSelfContained() ? [lastingPath(packagePath(COPY.command))] : selfProgram();
  const program = account.length === 0 && isOnPath(config) ? ["hostlamp"] : byPath;
  return `${[...account, ...state, ...program].map(shellQuote).join(" ")} ${tail}`;
}
