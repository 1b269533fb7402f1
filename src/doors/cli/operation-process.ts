import { writeSync } from "node:fs";
import { unlessMissing } from "../../core/errors.ts";
import { MINUTE_MS } from "../../core/units.ts";
import { clearBackstop, OUTPUT_FD, setBackstop } from "../../operations/detach.ts";
import { createStore } from "../../operations/store.ts";
import { createState } from "../../state/state.ts";
import { EXIT } from "./command.ts";
import { openGateway } from "./run-command.ts";

/**
 * The process that runs one approved operation, with the settings of the process that was asked.
 * With `--settle`, systemd has started it to take back an unconfirmed change whose own process may be dead.
 */
export async function runOperationProcess([
  stateDir = "",
  id = "",
  flag,
]: readonly string[]): Promise<number> {
  const leaving = new AbortController();
  // It sees the change to its end. Only a wait to be kept is cut short, as when the machine shuts down.
  process.on("SIGTERM", () => leaving.abort());
  for (const name of ["SIGINT", "SIGHUP", "SIGUSR1"]) process.on(name, () => undefined);
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

  const store = createStore(createState(stateDir));
  const job = store.readPart(id, "job");
  if (!job) {
    await clearBackstop(id, process.env);
    return EXIT.ok;
  }
  const { config } = job;
  if (config.toolModules.length > 0) {
    // A user's own tool finds things as it would in the process that was asked. Standard output is for the word below.
    unlessMissing(() => process.chdir(config.cwd));
    globalThis.console = new console.Console(process.stderr);
  }
  const gateway = await openGateway(config, { onError: console.error });
  const confirmSeconds = store.readPart(id, "shown")?.confirmSeconds;

  if (flag === "--settle") await gateway.operations.wait(id, { waitMs: MINUTE_MS });
  else {
    try {
      writeSync(1, "started\n");
    } catch {
      // Whoever started us has gone, and so will start no other.
    }
    if (confirmSeconds !== undefined) await setBackstop(id, confirmSeconds, config);
    await gateway.operations.runHere(id, OUTPUT_FD, { leaving: leaving.signal });
  }
  if (confirmSeconds !== undefined && store.read(id)?.state !== "running")
    await clearBackstop(id, config.env);
  await gateway.close();
  return EXIT.ok;
}
