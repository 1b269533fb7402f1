import type { ChildProcess } from "node:child_process";
import { freemem } from "node:os";
import { usableAbi } from "../confine/commands/availability.ts";
import type { ConfinementOptions } from "../confine/commands/confinement.ts";
import { hasRoom, makeScratch, removeScratch } from "../confine/commands/scratch.ts";
import { readOnlyEnvironment, scratchEnvironment, shellArgv } from "../confine/commands/start.ts";
import { readOnlyView } from "../confine/commands/view.ts";
import type { Libc } from "../confine/kernel/libc.ts";
import type { Job } from "../confine/launcher/job.ts";
import { launcherStart } from "../confine/launcher/launch.ts";
import { UserError } from "../core/errors.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { createTurns } from "../core/turns.ts";
import { type Child, startSession } from "./child.ts";
import { type Command, type CommandResult, type ReadOnlyOptions, withNote } from "./command.ts";
import { sandboxHint } from "./hints.ts";
import type { Supervisor } from "./supervisor.ts";
import { createWatchdog, startJanitor } from "./watchdog.ts";

/** Lets the reply leave, and a one-shot command exit, before the next launcher is started. */
const RESTOCK_MS = 2;

type ReadOnlyCommand = Command & { readonly cwd: string };

export interface Sandbox {
  run(command: ReadOnlyCommand, options: ReadOnlyOptions): Promise<CommandResult>;
  close(): Promise<void>;
}

/** A launcher, and the scratch folder of the command that it will become. */
interface Berth {
  readonly launcher: Child;
  readonly scratch?: string;
  readonly janitor: ChildProcess;
}

const handlesOf = ({ process, stdout, stderr, channel }: Child) => [process, stdout, stderr, channel];

export function createSandbox(
  { config, boundary, programs }: ConfinementOptions,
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
    const scratch = makeScratch(config.env);
    return { launcher, scratch, janitor: startJanitor(launcher, scratch) };
  }

  async function clear(berth: Berth | undefined): Promise<void> {
    if (!berth) return;
    const { process, channel, stdout, stderr } = berth.launcher;
    process.kill("SIGKILL");
    for (const stream of [channel, stdout, stderr]) stream?.destroy();
    if (berth.scratch) await removeScratch(berth.scratch);
    berth.janitor.kill("SIGKILL");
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
    // A disk may have filled, or been freed, while it waited.
    if (berth?.scratch && hasRoom(berth.scratch) && exitCode === null && signalCode === null) return berth;
    void clear(berth);
    return openBerth();
  }

  /** A launcher takes some 45 ms to start, so the next one is kept waiting. */
  function restock(): void {
    if (waiting || isClosed) return;
    clearTimeout(timer);
    timer = setTimeout(() => {
      try {
        waiting = openBerth();
      } catch {
        // The next command starts its own, and reports what is wrong.
        return;
      }
      timer = setTimeout(() => clear(takeWaiting()), COMMAND_LIMITS.launcherIdleMs).unref();
    }, RESTOCK_MS).unref();
  }

  async function runNow(
    { command, cwd, timeoutSeconds = COMMAND_LIMITS.defaultTimeoutSeconds }: ReadOnlyCommand,
    options: ReadOnlyOptions,
  ): Promise<CommandResult> {
    const berth = takeBerth();
    const { launcher, scratch } = berth;
    try {
      const view = await readOnlyView(boundary, abi, { command, cwd });
      if (isClosed) throw new UserError("cancelled", "hostlamp is shutting down.");
      const freeMemory = (): number => Math.min(freemem(), options.freeMemoryBytes?.() ?? Infinity);
      const watchdog = createWatchdog(launcher, scratch, freeMemory);
      const job: Job = {
        rules: {
          kind: "sandbox",
          view,
          scratch: scratch ? { path: scratch, fileBytes: watchdog.fileBytes } : undefined,
          memoryBytes: watchdog.processBytes,
        },
        argv: shellArgv(command),
        cwd,
        env: { ...env, ...(scratch && scratchEnvironment(scratch, command)) },
      };
      for (const handle of handlesOf(launcher)) handle?.ref();
      const result = await supervisor.run(launcher, {
        ...options,
        job,
        timeoutSeconds,
        allowsSurvivors: false,
        watchdog,
      });
      restock();
      return withNote(result, sandboxHint(command, result, view, programs));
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
