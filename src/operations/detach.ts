import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Readable } from "node:stream";
import type { Config } from "../config/config.ts";
import { selfProgram } from "../config/self-command.ts";
import { UserError } from "../core/errors.ts";
import { OPERATION_COMMAND } from "../core/operation.ts";
import { type Argv, createPrograms, type Environment, type Programs } from "../core/programs.ts";
import { SECOND_MS } from "../core/units.ts";

/** Where an operation's own process finds its output file, already held. */
export const OUTPUT_FD = 3;

/** systemd may be the thing that is broken. */
const SYSTEMD_MS = 10 * SECOND_MS;

const unitOf = (id: string): string => `hostlamp-operation-${id}`;

const operationProgram = ({ stateDir }: Config, ...args: string[]): Argv => [
  ...selfProgram(),
  OPERATION_COMMAND,
  stateDir,
  ...args,
];

/** The flag that reaches this account's service manager, if it has one. */
function managerOf(env: Environment): string | undefined {
  if (!existsSync("/run/systemd/system")) return undefined;
  return process.geteuid?.() === 0 ? "--system" : env.XDG_RUNTIME_DIR && "--user";
}

/** Gives nothing once the process says that it has taken over, which it does before it changes anything. */
function launch(
  [program, ...args]: Argv,
  { env }: Config,
  output: number,
  waitMs?: number,
): Promise<string | undefined> {
  return new Promise((resolve) => {
    const child = spawn(program, args, {
      cwd: "/",
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe", output],
    });
    const [stdout, stderr] = [child.stdout, child.stderr] as [Readable, Readable];
    const timer = waitMs === undefined ? undefined : setTimeout(() => child.kill("SIGKILL"), waitMs);
    let complaint = "";
    const settle = (failure?: string): void => {
      clearTimeout(timer);
      stdout?.destroy();
      stderr?.destroy();
      child.unref();
      resolve(failure);
    };
    child.once("error", ({ message }) => settle(message));
    child.once("close", (status, signal) => settle(complaint.trim() || `it ended with ${signal ?? status}`));
    stderr.on("data", (text) => (complaint += text));
    stdout.once("data", () => settle());
  });
}

/** Hands an operation to a process of its own. Under systemd that also leaves our unit, whose restart would kill it. */
export async function detach(id: string, config: Config, programs: Programs, output: number): Promise<void> {
  const argv = operationProgram(config, id);
  const [manager, systemdRun] = [managerOf(config.env), programs.which("systemd-run")];
  if (manager && systemdRun) {
    const scope = [
      manager,
      "--scope",
      "--quiet",
      "--collect",
      `--unit=${unitOf(id)}`,
      `--description=hostlamp operation ${id}`,
    ];
    if ((await launch([systemdRun, ...scope, "--", ...argv], config, output, SYSTEMD_MS)) === undefined)
      return;
  }
  const failure = await launch(argv, config, output);
  if (failure !== undefined)
    throw new UserError(
      "unavailable",
      `No process could be started to run it: ${failure}. Nothing was done.`,
    );
}

/** Asks this account's service manager, if there is one. Without it, the next start of hostlamp does the same job. */
async function askManager(env: Environment, program: string, args: readonly string[]): Promise<void> {
  const manager = managerOf(env);
  if (manager)
    await createPrograms(env)
      .run(program, [manager, ...args], { timeoutMs: SYSTEMD_MS })
      .catch(() => undefined);
}

/** Has systemd look at the operation when its confirmation is due, and so take it back even if all of hostlamp was killed. */
export function setBackstop(id: string, seconds: number, config: Config): Promise<void> {
  const timer = [`--on-active=${seconds}`, "--on-unit-active=15", "--timer-property=AccuracySec=1s"];
  const settle = operationProgram(config, id, "--settle");
  return askManager(config.env, "systemd-run", [
    "--quiet",
    "--collect",
    `--unit=${unitOf(id)}`,
    ...timer,
    "--",
    ...settle,
  ]);
}

export function clearBackstop(id: string, env: Environment): Promise<void> {
  return askManager(env, "systemctl", ["stop", `${unitOf(id)}.timer`]);
}
