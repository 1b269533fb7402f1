import { availableParallelism } from "node:os";
import { usableAbi } from "../confine/commands/availability.ts";
import type { ConfinementOptions } from "../confine/commands/confinement.ts";
import { makeScratch, removeScratch } from "../confine/commands/scratch.ts";
import { readOnlyEnvironment, shellArgv } from "../confine/commands/start.ts";
import { readOnlyView } from "../confine/commands/view.ts";
import type { Libc } from "../confine/kernel/libc.ts";
import type { Job, Scratch, View } from "../confine/launcher/job.ts";
import { launcherStart } from "../confine/launcher/launch.ts";
import { UserError } from "../core/errors.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { createTurns } from "../core/turns.ts";
import { type Child, startSession } from "./child.ts";
import { type Command, type CommandOptions, type CommandResult, withNote } from "./command.ts";
import { sandboxHint } from "./hints.ts";
import type { Supervisor } from "./supervisor.ts";
import { checkLimits } from "./watchdog.ts";

/** Lets the reply leave, and a one-shot command exit, before the next launcher is started. */
const RESTOCK_MS = 2;

type ReadOnlyCommand = Command & { readonly cwd: string };

export interface Sandbox {
  run(command: ReadOnlyCommand, options: CommandOptions): Promise<CommandResult>;
  close(): Promise<void>;
}

/** A launcher, and the scratch folder of the command that it will become. */
interface Berth {
  readonly launcher: Child;
  readonly scratch?: Scratch;
}

const handlesOf = ({ process, stdout, stderr, channel }: Child) => [process, stdout, stderr, channel];

export function createSandbox(
  { config, boundary }: ConfinementOptions,
  libc: Libc,
  supervisor: Supervisor,
): Sandbox {
  const abi = usableAbi(config, libc);
  const env = readOnlyEnvironment(config);
  const inTurn = createTurns(COMMAND_LIMITS.sandboxesAtOnce);
  const unsettled = new Set<Promise<unknown>>();
  let waiting: Berth | undefined;
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;

  function openBerth(): Berth {
    const launcher = startSession({ ...launcherStart(), hasChannel: true }, libc);
    // While it waits, it does not keep hostlamp alive.
    for (const handle of handlesOf(launcher)) handle?.unref();
    return { launcher, scratch: makeScratch(config.env) };
  }

  async function clear(berth: Berth | undefined): Promise<void> {
    if (!berth) return;
    const { process, channel, stdout, stderr } = berth.launcher;
    process.kill("SIGKILL");
    for (const stream of [channel, stdout, stderr]) stream?.destroy();
    if (berth.scratch) await removeScratch(berth.scratch);
  }

  function takeWaiting(): Berth | undefined {
    const berth = waiting;
    waiting = undefined;
    clearTimeout(timer);
    return berth;
  }

  function takeBerth(): Berth {
    const berth = takeWaiting();
    const { exitCode, signalCode } = berth?.launcher.process ?? {};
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
      waiting.launcher.channel?.write(`${JSON.stringify({ view, scratch: waiting.scratch })}\n`);
      timer = setTimeout(() => clear(takeWaiting()), COMMAND_LIMITS.launcherIdleMs).unref();
    }, RESTOCK_MS).unref();
  }

  async function runNow(
    { command, cwd, timeoutSeconds = COMMAND_LIMITS.defaultTimeoutSeconds }: ReadOnlyCommand,
    options: CommandOptions,
  ): Promise<CommandResult> {
    const berth = takeBerth();
    const { launcher, scratch } = berth;
    try {
      const view = await readOnlyView(boundary, abi, { command, cwd });
      if (isClosed) throw new UserError("cancelled", "hostlamp is shutting down.");
      // Ends a spinning command even if hostlamp is killed first.
      const cpuSeconds = Math.ceil(timeoutSeconds + 1) * availableParallelism();
      const job: Job = {
        rules: {
          kind: "sandbox",
          view,
          scratch,
          cpuSeconds,
          memoryBytes: COMMAND_LIMITS.sandboxProcessBytes,
        },
        argv: shellArgv(command),
        cwd,
        env: { ...env, ...(scratch && { TMPDIR: scratch.path }) },
      };
      const watchdog = (): string | undefined => checkLimits(launcher, scratch);
      for (const handle of handlesOf(launcher)) handle?.ref();
      const result = await supervisor.run(launcher, {
        ...options,
        job,
        timeoutSeconds,
        allowsSurvivors: false,
        watchdog,
      });
      restock(view);
      return withNote(result, sandboxHint(command, result, view.canaries));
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
