import { type Caller, TOKENLESS_CALLER } from "../access/policy.ts";
import { UserError } from "../core/errors.ts";
import type { Files } from "../files/files.ts";
import type { Fleet } from "../fleet/fleet.ts";
import { LOCAL } from "../fleet/remote-host.ts";
import { selectHosts } from "../fleet/select.ts";
import type { Executor } from "./executor.ts";
import { groupExecutor } from "./group-executor.ts";
import type { ListedTool } from "./listed-tool.ts";
import { localExecutor } from "./local-executor.ts";
import { remoteExecutor } from "./remote-executor.ts";

/** Where a call runs, given its `host` argument. */
export async function route(
  listed: ListedTool,
  host: string,
  caller: Caller,
  files: Files,
  fleet: Fleet,
): Promise<Executor> {
  const { tool } = listed;
  if (caller === TOKENLESS_CALLER) throw new UserError("unauthorized", "Naming a host needs a token.");
  const executorFor = (name: string): Executor =>
    name === LOCAL ? localExecutor(listed, files) : remoteExecutor(tool, name, fleet);

  const { names, isGroup } = selectHosts(host, await fleet.hosts());
  if (!isGroup) return executorFor(names[0] as string);
  if (tool.access === "read") return groupExecutor(tool, names, executorFor);
  throw new UserError(
    "invalid_input",
    `A change goes to one host at a time, by its name. Call ${tool.name} for each of: ${names.slice(0, 30).join(", ")}.`,
  );
}
