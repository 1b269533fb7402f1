import type { Host } from "../../host/host.ts";
import { readCommands } from "../../host/processes/command.ts";
import { readProcesses } from "../../host/processes/table.ts";
import type { Service } from "./report.ts";
import { tidy } from "./tidy.ts";

const KERNEL_NAME_CHARS = 15;

/** With no service manager to ask: the oldest processes of a name, or else process 1 and its children. */
export async function readDaemons(
  host: Host,
  name: string | undefined,
  signal: AbortSignal,
): Promise<Service[]> {
  const wanted = name?.replace(/\.service$/, "").slice(0, KERNEL_NAME_CHARS);
  const daemons = (await readProcesses(host, signal))
    .filter(({ pid, state, isKernelThread }) => pid !== process.pid && state !== "Z" && !isKernelThread)
    .filter((one) => (wanted ? one.name === wanted : one.pid === 1 || one.parentPid === 1))
    .sort((a, b) => a.startTicks - b.startTicks);
  const commands = await readCommands(host, wanted ? daemons.slice(0, 1) : [], signal);
  return daemons.map(({ pid, name }) => ({
    name: tidy(name),
    manager: "none",
    state: "running",
    pid,
    description: commands.has(pid) ? tidy(commands.get(pid) ?? "") : undefined,
  }));
}
