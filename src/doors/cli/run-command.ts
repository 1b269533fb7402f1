import { setMaxListeners } from "node:events";
import { inspect } from "node:util";
import type { AuditListener } from "../../access/audit.ts";
import { type Config, loadConfig } from "../../config/config.ts";
import { explainSystemError, UserError } from "../../core/errors.ts";
import { terminalSafe } from "../../core/text.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { type Cli, type CommandSpec, EXIT } from "./command.ts";
import { createTerminal } from "./terminal.ts";

export interface CommandLine extends Pick<Cli, "args" | "options" | "help"> {
  readonly flags: Readonly<Record<string, unknown>>;
}

function describe(thrown: unknown): string {
  const error = explainSystemError(thrown, (thrown as { path?: string } | undefined)?.path ?? "A file");
  return terminalSafe(`hostlamp: ${error instanceof UserError ? error.message : inspect(error)}`);
}

function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  setMaxListeners(0, controller.signal);
  // Once, so that a second Ctrl-C ends the process at once.
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, stop);
  // Left to Node, this signal opens a debugger on a port, through which any local user could run code as us.
  process.on("SIGUSR1", () => undefined);
  process.stdout.on("error", stop);
  process.stderr.on("error", () => undefined);
  return controller.signal;
}

export async function openGateway(config: Config, listener: AuditListener): Promise<Gateway> {
  const [{ createGateway }, { CATALOGUE }] = await Promise.all([
    import("../../gateway/gateway.ts"),
    import("../../tools/catalogue.ts"),
  ]);
  const ownTools =
    config.toolModules.length > 0
      ? await (await import("./tool-modules.ts")).loadToolModules(config.toolModules)
      : [];
  return createGateway({ config, tools: [...CATALOGUE, ...ownTools], ...listener });
}

/** Gives a command its settings, terminal and gateway, and cleans up after it. */
export async function runCommand(spec: CommandSpec, { flags, ...line }: CommandLine): Promise<number> {
  const terminal = createTerminal(process.env);
  const onError = (error: unknown): void => terminal.warn(describe(error));
  let opening: Promise<Gateway> | undefined;
  try {
    const { config: configFile, dotenv } = line.options as { config?: string; dotenv?: string };
    const [config, run] = await Promise.all([loadConfig({ flags, configFile, dotenv }), spec.load()]);
    const gateway: Cli["gateway"] = (listener) => {
      opening ??= openGateway(config, { onError, ...listener });
      return opening;
    };
    return (await run({ ...line, config, terminal, signal: stopSignal(), gateway })) ?? EXIT.ok;
  } catch (error) {
    onError(error);
    return spec.failureStatus ?? EXIT.failed;
  } finally {
    await opening?.then(
      (gateway) => gateway.close(),
      () => undefined,
    );
  }
}
