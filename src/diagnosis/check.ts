import type { Look } from "./look.ts";
import type { Finding } from "./report.ts";
import { areLogsClosed } from "./sources.ts";

/** Something wrong, or a reason why the check could not see all that it looks for. */
export type Observation = Omit<Finding, "check"> | { readonly unseen: string };

/** A check that throws or takes too long is reported as unable to look, and the others go on. */
export interface Check {
  readonly name: string;
  run(look: Look): Observation[] | Promise<Observation[]>;
}

export function call(tool: string, args: Finding["next"]["arguments"] = {}): Finding["next"] {
  return { tool, arguments: args };
}

/** The kernel's account of a storage fault, or where the logs are closed, the filesystems as they stand. */
export function askKernel(look: Look, level: "warning" | "notice" = "warning"): Finding["next"] {
  return areLogsClosed(look) ? call("get_disk_space") : call("query_logs", { source: "kernel", level });
}
