import type { AuditEntry } from "../../src/core/audit-entry.ts";
import { HEALTH_CALLS } from "../health/readings.ts";

/** One entry, or a run of the Health page's own reads. Newest first. */
export type Row = [AuditEntry, ...AuditEntry[]];

/** A change that ended needs no second row for its start. One that never ended keeps it. */
function withoutEndedStarts(entries: readonly AuditEntry[]): AuditEntry[] {
  const ended = new Set<string>();
  return entries.filter(({ outcome, caller, tool, approval, arguments: args, durationMs }) => {
    const call = JSON.stringify([caller, tool, approval, args]);
    if (durationMs !== undefined) ended.add(call);
    return outcome !== "started" || !ended.delete(call);
  });
}

export function rowsOf(entries: readonly AuditEntry[], ownCaller: string | undefined): Row[] {
  const isHealthRead = ({ caller, tool, outcome }: AuditEntry): boolean =>
    caller === ownCaller && outcome === "success" && Object.hasOwn(HEALTH_CALLS, tool);
  const rows: Row[] = [];
  for (const entry of withoutEndedStarts(entries)) {
    const row = rows.at(-1);
    if (row && isHealthRead(row[0]) && isHealthRead(entry)) row.push(entry);
    else rows.push([entry]);
  }
  return rows;
}
