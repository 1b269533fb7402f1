import { SINCE_ABI } from "../confine/kernel/landlock.ts";
import { tryLibc } from "../confine/kernel/libc.ts";
import { UserError } from "../core/errors.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { once } from "../core/once.ts";
import { admit } from "./admission.ts";
import { startChild } from "./child.ts";
import { type Command, type CommandOptions, type CommandResult, causeOf, type Diagnosis } from "./command.ts";
import { approvedEnvironment, shellArgv } from "./environment.ts";
import { protectedFiles } from "./protected-files.ts";
import { createProtection } from "./protection/protection.ts";
import { createSandbox } from "./sandbox/sandbox.ts";
import { sandboxObstacle, usableAbi } from "./sandbox/support.ts";
import type { PreparedCommand, Shell, ShellOptions } from "./shell.ts";
import { createSupervisor } from "./supervisor.ts";

/** The part of the shell that is loaded with the first command. */
export function createRunner(options: ShellOptions): Omit<Shell, "sandboxProblem"> {
  const { config, boundary } = options;
  const libc = tryLibc();
  const supervisor = createSupervisor();
  const protection = createProtection(options, libc, supervisor);
  const sandbox = once(() => {
    const obstacle = sandboxObstacle(config, libc);
    if (obstacle || !libc) throw new UserError("unavailable", `There is no sandbox: ${obstacle?.detail}.`);
    return createSandbox(options, libc, supervisor);
  });

  async function prepare(request: Command): Promise<PreparedCommand> {
    const { command, cwd, timeoutSeconds } = await admit(request, config.cwd, boundary);
    const start = { argv: shellArgv(command), cwd, env: approvedEnvironment(config) };
    const planned = await protectedFiles(boundary);
    const way = planned.paths.length > 0 ? await protection.choose(planned) : undefined;

    async function run(settings?: CommandOptions): Promise<CommandResult> {
      const supervision = { ...settings, timeoutSeconds, allowsSurvivors: true };
      const files = await protectedFiles(boundary);
      settings?.signal?.throwIfAborted();
      return way || files.paths.length > 0
        ? protection.run(start, files, supervision)
        : supervisor.run(startChild(start.argv, start, libc), supervision);
    }
    return { cwd, user: way?.user, run };
  }

  async function runReadOnly(request: Command, settings: CommandOptions = {}): Promise<CommandResult> {
    return sandbox().run(await admit(request, config.cwd, boundary), settings);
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
      protection: await protection.diagnose(),
    }),
    async close() {
      await Promise.all([sandbox.peek()?.close(), supervisor.close()]);
      await protection.close();
    },
  };
}
