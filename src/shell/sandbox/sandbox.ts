import { availableParallelism } from "node:os";
import type { Libc } from "../../confine/kernel/libc.ts";
import type { Job, Scratch, View } from "../../confine/launcher/job.ts";
import { UserError } from "../../core/errors.ts";
import { COMMAND_LIMITS } from "../../core/limits/commands.ts";
import type { Environment } from "../../core/programs.ts";
import { createTurns } from "../../core/turns.ts";
import { type Command, type CommandOptions, type CommandResult, withNote } from "../command.ts";
import { cleanEnvironment, shellArgv } from "../environment.ts";
import { type Launcher, startLauncher } from "../launcher.ts";
import { protectedFiles } from "../protected-files.ts";
import { runJob } from "../run-job.ts";
import type { ShellOptions } from "../shell.ts";
import type { Supervisor } from "../supervisor.ts";
import { sandboxHint } from "./hints.ts";
import { makeScratch, removeScratch } from "./scratch.ts";
import { usableAbi } from "./support.ts";
import { checkLimits } from "./watchdog.ts";

/** Lets the reply leave, and a one-shot command exit, before the next launcher is started. */
const RESTOCK_MS = 2;

export interface Sandbox {
  run(command: Required<Command>, options: CommandOptions): Promise<CommandResult>;
  close(): Promise<void>;
}

/** A launcher, and the scratch folder of the command that it will become. */
interface Berth {
  readonly launcher: Launcher;
  readonly scratch?: Scratch;
}

/** Root reads other users' repositories, which git distrusts since their settings can run programs. Here they can do no harm. */
const GIT = {
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "safe.directory",
  GIT_CONFIG_VALUE_0: "*",
  GIT_OPTIONAL_LOCKS: "0",
};
/** git gives up if it may not read the user's own settings. */
const GIT_WITHIN_ROOTS = { GIT_CONFIG_GLOBAL: "/dev/null" };

export function createSandbox(
  { config, boundary }: ShellOptions,
  libc: Libc,
  supervisor: Supervisor,
): Sandbox {
  const { roots } = boundary;
  const abi = usableAbi(config, libc);
  const env: Environment = { ...cleanEnvironment(config), ...GIT, ...(roots.length > 0 && GIT_WITHIN_ROOTS) };
  const inTurn = createTurns(COMMAND_LIMITS.sandboxesAtOnce);
  const unsettled = new Set<Promise<unknown>>();
  let waiting: Berth | undefined;
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;

  const openBerth = (): Berth => ({ scratch: makeScratch(config.env), launcher: startLauncher(libc) });

  async function clear(berth: Berth | undefined): Promise<void> {
    berth?.launcher.dismiss();
    if (berth?.scratch) await removeScratch(berth.scratch);
  }

  function takeWaiting(): Berth | undefined {
    const berth = waiting;
    waiting = undefined;
    clearTimeout(timer);
    return berth;
  }

  function takeBerth(): Berth {
    const berth = takeWaiting();
    const { exitCode, signalCode } = berth?.launcher.child.process ?? {};
    if (berth && exitCode === null && signalCode === null) return berth;
    void clear(berth);
    return openBerth();
  }

  /** A launcher takes some 45 ms to start, so the next one is kept waiting. */
  function restock(view: View): void {
    if (waiting || isClosed) return;
    clearTimeout(timer);
    timer = setTimeout(() => {
      try {
        waiting = openBerth();
      } catch {
        // The next command starts its own, and reports what is wrong.
        return;
      }
      waiting.launcher.rehearse({ view, scratch: waiting.scratch });
      timer = setTimeout(() => clear(takeWaiting()), COMMAND_LIMITS.launcherIdleMs).unref();
    }, RESTOCK_MS).unref();
  }

  async function runNow(
    { command, cwd, timeoutSeconds }: Required<Command>,
    options: CommandOptions,
  ): Promise<CommandResult> {
    const berth = takeBerth();
    const { launcher, scratch } = berth;
    try {
      const secrets = await boundary.secretPaths();
      const { paths, inodes } = await protectedFiles(boundary);
      if (isClosed) throw new UserError("cancelled", "hostlamp is shutting down.");
      const view: View = { abi, roots, closed: { paths: [...secrets, ...paths], inodes } };
      // Ends a spinning command even if hostlamp is killed first.
      const cpuSeconds = Math.ceil(timeoutSeconds + 1) * availableParallelism();
      const job: Job = {
        rules: { kind: "sandbox", view, canaries: paths, scratch, cpuSeconds },
        argv: shellArgv(command),
        cwd,
        env: { ...env, ...(scratch && { TMPDIR: scratch.path }) },
      };
      const watchdog = (): string | undefined => checkLimits(launcher.child, scratch);
      const result = await runJob(job, launcher, supervisor, {
        ...options,
        timeoutSeconds,
        allowsSurvivors: false,
        watchdog,
      });
      restock(view);
      return withNote(result, sandboxHint(command, result, paths));
    } finally {
      await clear(berth);
    }
  }

  return {
    run(command, options) {
      const result = inTurn(() => runNow(command, options), options.signal ?? new AbortController().signal);
      unsettled.add(result);
      return result.finally(() => unsettled.delete(result));
    },
    async close() {
      isClosed = true;
      await Promise.allSettled([clear(takeWaiting()), ...unsettled]);
    },
  };
}
