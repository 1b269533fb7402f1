import type { Fence } from "../../confine/kernel/landlock.ts";
import type { Libc } from "../../confine/kernel/libc.ts";
import { UserError } from "../../core/errors.ts";
import { COMMAND_LIMITS } from "../../core/limits/commands.ts";
import { oneLine } from "../../core/text.ts";
import { type CommandResult, causeOf, type Diagnosis, withNote } from "../command.ts";
import { shellArgv } from "../environment.ts";
import { protectedFiles } from "../protected-files.ts";
import type { ShellOptions } from "../shell.ts";
import type { Supervision, Supervisor } from "../supervisor.ts";
import { guardedPaths } from "./guarded.ts";
import { protectionHint } from "./hints.ts";
import { landlockWay, namespaceWay } from "./kernel-ways.ts";
import { userWay } from "./user-way.ts";
import type { Start, Way } from "./way.ts";

const FIX =
  "Use Linux 5.13 or newer with Landlock, or run hostlamp as root with command_user set to a second account, or protect no file.";

/** Keeps protected files from approved commands. */
export interface Protection {
  /** The best way that passes a trial on these files. Refuses if none does. */
  choose(files: Fence): Promise<Way>;
  run(start: Start, files: Fence, supervision: Supervision): Promise<CommandResult>;
  diagnose(): Promise<Diagnosis>;
  close(): Promise<void>;
}

export function createProtection(
  options: ShellOptions,
  libc: Libc | undefined,
  supervisor: Supervisor,
): Protection {
  const { config, boundary, programs } = options;
  const ways = Object.entries({
    namespace: libc && namespaceWay(config, libc, supervisor),
    landlock: libc && landlockWay(config, libc, supervisor),
    user: config.commandUser ? userWay(config.commandUser, programs, libc, supervisor) : undefined,
  }).flatMap(([key, way]) => (way && ["auto", key].includes(config.protection) ? [way] : []));
  let chosen: { way: Way; triedOn: string } | undefined;

  async function choose(files: Fence): Promise<Way> {
    const triedOn = JSON.stringify(files);
    if (chosen?.triedOn === triedOn) return chosen.way;
    const trial = { timeoutSeconds: COMMAND_LIMITS.defaultTimeoutSeconds, allowsSurvivors: false };
    const reasons: string[] = [];
    // Once a way has worked, no weaker one is tried: a command might have brought the failure about.
    for (const way of chosen ? [chosen.way] : ways) {
      try {
        const start = { argv: shellArgv(":"), cwd: "/", env: {} };
        const { exitCode } = await way.run(start, guardedPaths(options, files), trial);
        if (exitCode !== 0) throw new Error(`a trial ended with status ${exitCode}`);
        chosen = { way, triedOn };
        return way;
      } catch (error) {
        reasons.push(`${way.name}: ${oneLine(causeOf(error))}`);
      }
    }
    const cause = reasons.join("; ") || "this system offers no way to close them";
    throw new UserError("forbidden", `Commands are refused while files are protected (${cause}). ${FIX}`, {
      cause,
    });
  }

  async function run(start: Start, files: Fence, supervision: Supervision): Promise<CommandResult> {
    const way = await choose(files);
    // Left to Node, this signal opens an inspector, through which a command could have the server read for it.
    if (process.listenerCount("SIGUSR1") === 0) process.on("SIGUSR1", () => undefined);
    const result = await way.run(start, guardedPaths(options, files), supervision);
    // A new name is recorded at once. One that cannot be found refuses the next command.
    await boundary.traceProtected().catch(() => undefined);
    return withNote(result, protectionHint(start.argv.at(-1) ?? "", result, files.paths, way));
  }

  async function diagnose(): Promise<Diagnosis> {
    try {
      const files = await protectedFiles(boundary);
      const { name, costs } = await choose(files);
      const verb = files.paths.length > 0 ? "are" : "would be";
      return { works: true, detail: `protected files ${verb} closed to commands by ${name}; ${costs}` };
    } catch (error) {
      return {
        works: false,
        detail: `commands are refused while files are protected: ${causeOf(error)}`,
        fix: FIX,
      };
    }
  }

  return {
    choose,
    run,
    diagnose,
    close: async () => void (await Promise.all(ways.map((way) => way.close?.()))),
  };
}
