import type { Look } from "./look.ts";
import type { Finding } from "./report.ts";
import { areLogsClosed } from "./sources.ts";

/** Something wrong. Its title or evidence names the cause, since small models do not make the next call. */
export interface Fault extends Omit<Finding, "id" | "check"> {
  /**
   * `KIND:SUBJECT`, with no figure that changes while the fault lasts. Faults with one id become one finding.
   * By default it is the check's name and the title less its figures.
   */
  readonly id?: string;
  /** The ids of faults that would explain this one. If one of them is found, this becomes part of its evidence. */
  readonly causedBy?: readonly string[];
}

/** A fault; a fact about something that `look.about` names; or why the check could not see all that it looks for. */
export type Observation =
  Fault | { readonly note: string; readonly next?: Finding["next"] } | { readonly unseen: string };

/** A check that throws or takes too long is reported as unable to look, and the others go on. */
export interface Check {
  readonly name: string;
  /** Gives `undefined` if it does not apply to this host or this question, and is then not listed as checked. */
  run(look: Look): Observation[] | undefined | Promise<Observation[] | undefined>;
}

export function call(tool: string, args: Finding["next"]["arguments"] = {}): Finding["next"] {
  return { tool, arguments: args };
}

/** The kernel's account of a storage fault, or where the logs are closed, the filesystems as they stand. */
export function askKernel(look: Look, level: "warning" | "notice" = "warning"): Finding["next"] {
  return areLogsClosed(look) ? call("get_disk_space") : call("query_logs", { source: "kernel", level });
}

const CRITICAL_PERCENT = 98;

/** Of something that is running full. */
export const severityAt = (usedPercent: number): Fault["severity"] =>
  usedPercent >= CRITICAL_PERCENT ? "critical" : "warning";
