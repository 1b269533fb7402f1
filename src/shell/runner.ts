import { type Diagnosis, sandboxObstacle, usableAbi } from "../confine/commands/availability.ts";
import { type ConfinementOptions, createConfinement } from "../confine/commands/confinement.ts";
import { admit, approvedEnvironment, shellArgv } from "../confine/commands/start.ts";
import { protectedFiles } from "../confine/commands/view.ts";
import type { Launch } from "../confine/commands/ways.ts";
import { SINCE_ABI } from "../confine/kernel/landlock.ts";
import { tryLibc } from "../confine/kernel/libc.ts";
import { causeOf } from "../confine/launcher/launch.ts";
import { UserError } from "../core/errors.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { once } from "../core/once.ts";
import { startChild } from "./child.ts";
import {
  type Command,
  type CommandOptions,
  type CommandResult,
  type PreparedCommand,
  type Shell,
  withNote,
} from "./command.ts";
import { confinementHint } from "./hints.ts";
import { createSandbox } from "./read-only.ts";
import { createSupervisor, type Supervision } from "./supervisor.ts";

/** The part of the shell that is loaded with the first command. */
export function createRunner(options: ConfinementOptions): Omit<Shell, "sandboxProblem"> {
  const { config, boundary } = options;
  const libc = tryLibc();
  const supervisor = createSupervisor();
  const runLaunch = ({ job, ...start }: Launch, supervision: Supervision): Promise<CommandResult> =>
    supervisor.run(startChild({ ...start, hasChannel: job !== undefined }, libc), { ...supervision, job });
  const trial = { timeoutSeconds: COMMAND_LIMITS.defaultTimeoutSeconds, allowsSurvivors: false };
  const confinement = createConfinement(
    options,
    libc,
    async (launch) => (await runLaunch(launch, trial)).exitCode,
  );
  const sandbox = once(() => {
    const obstacle = sandboxObstacle(config, libc);
    if (obstacle || !libc) throw new UserError("unavailable", `There is no sandbox: ${obstacle?.detail}.`);
    return createSandbox(options, libc, supervisor);
  });

  async function prepare(request: Command): Promise<PreparedCommand> {
    const { command, timeoutSeconds } = request;
    const cwd = await admit(request, config.cwd, boundary.roots);
    const start = { argv: shellArgv(command), cwd, env: approvedEnvironment(config) };
    const planned = await protectedFiles(boundary);
    const way = planned.paths.length > 0 ? await confinement.choose(planned) : undefined;

    async function run(settings?: CommandOptions): Promise<CommandResult> {
      const supervision = { ...settings, timeoutSeconds, allowsSurvivors: true };
      const files = await protectedFiles(boundary);
      settings?.signal?.throwIfAborted();
      if (!way && files.paths.length === 0) return runLaunch(start, supervision);
      const confined = await confinement.confine(start, files);
      const result = await runLaunch(confined.launch, supervision);
      // A new name is recorded at once. One that cannot be found refuses the next command.
      await boundary.traceProtected().catch(() => undefined);
      return withNote(result, confinementHint(command, result, files.paths, confined.way));
    }
    return { cwd, user: way?.user, run };
  }

  async function runReadOnly(request: Command, settings: CommandOptions = {}): Promise<CommandResult> {
    return sandbox().run({ ...request, cwd: await admit(request, config.cwd, boundary.roots) }, settings);
  }

  async function trySandbox(): Promise<Diagnosis> {
    try {
      const { exitCode, stderr } = await runReadOnly({
        command: ":",
        timeoutSeconds: COMMAND_LIMITS.defaultTimeoutSeconds,
      });
      if (exitCode !== 0) return { works: false, detail: `a shell cannot run in it: ${stderr.trim()}` };
    } catch (error) {
      return { works: false, detail: causeOf(error) };
    }
    const abi = usableAbi(config, libc);
    const caveat =
      abi < SINCE_ABI.scopes ? "; before Linux 6.12, a command cannot signal its own children by id" : "";
    return { works: true, detail: `Landlock version ${abi} and seccomp${caveat}` };
  }

  return {
    prepare,
    runReadOnly,
    diagnose: async () => ({
      sandbox: sandboxObstacle(config, libc) ?? (await trySandbox()),
      protection: await confinement.diagnose(),
    }),
    async close() {
      await Promise.all([sandbox.peek()?.close(), supervisor.close()]);
      await confinement.close();
    },
  };
}
