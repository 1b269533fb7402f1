import type { AuditEntry } from "../../src/core/audit-entry.ts";
import { isOpen, type Operation } from "../../src/core/operation.ts";
import type { ChangeSummary } from "../../src/files/changes/changes.ts";
import { HEALTH_CALLS } from "../health/readings.ts";
import { LOCAL } from "../hosts/use-host.ts";
import type { Server } from "../lib/server.ts";
import { admitsOpen, auditFilterOf, type Query } from "./query.ts";

/** An entry of the audit record, or an operation that is still `open`, in the same shape. */
export type Entry = AuditEntry & { readonly open?: Operation };

/** One entry, or a run of the Health page's own reads. Newest first. */
export type Row = [Entry, ...Entry[]];

/** A file change that is still kept. */
export type Change = Pick<ChangeSummary, "id" | "undoneBy">;

/** An undo may be called with no id. Its title always has one. */
const UNDO_TITLE = /^On \S+: Undo change (\w+)/;

function isChangeElsewhere({ change, arguments: args }: AuditEntry): boolean {
  return change !== undefined && (args?.host ?? LOCAL) !== LOCAL;
}

/** Other hosts keep their own changes, so the record's `undos`, newest first, tell which are undone. */
function changesElsewhere(entries: readonly AuditEntry[], undos: readonly AuditEntry[]): Change[] {
  const undoneBy = new Map<string | undefined, string>();
  for (const { change, message = "" } of undos) {
    // An undo that was itself undone no longer counts.
    if (change && !undoneBy.has(change)) undoneBy.set(UNDO_TITLE.exec(message)?.[1], change);
  }
  return entries.filter(isChangeElsewhere).map(({ change: id = "" }) => ({ id, undoneBy: undoneBy.get(id) }));
}

/** This machine's changes, and those on other hosts that `entries` tell of. */
async function loadChanges(server: Server, entries: readonly AuditEntry[]): Promise<Change[]> {
  const since = entries.findLast(isChangeElsewhere)?.time;
  const [own, undos] = await Promise.all([
    server.changes(),
    since ? server.audit({ tool: "undo_change", outcome: "success", since }) : [],
  ]);
  return [...own, ...changesElsewhere(entries, undos)];
}

function asEntry(open: Operation): Entry {
  const { id, requestedAt, caller, tool, title } = open;
  return {
    time: requestedAt,
    caller,
    tool,
    outcome: "started",
    arguments: open.arguments,
    operation: id,
    message: title,
    open,
  };
}

export interface RecordPage {
  readonly open: readonly Entry[];
  readonly settled: readonly Entry[];
  readonly changes: readonly Change[];
}

export async function loadRecord(server: Server, query: Query): Promise<RecordPage> {
  // In this order, an operation that ends meanwhile is in both lists and never in neither.
  const operations = await server.operations();
  const settled = await server.audit(auditFilterOf(query));
  const open = operations
    .filter((operation) => isOpen(operation) && !settled.some((entry) => entry.operation === operation.id))
    .map(asEntry)
    .filter((entry) => admitsOpen(query, entry))
    .reverse();
  return { open, settled, changes: await loadChanges(server, settled) };
}

export function rowsOf(entries: readonly Entry[], ownCaller: string | undefined): Row[] {
  const isHealthRead = ({ caller, tool, outcome }: Entry): boolean =>
    caller === ownCaller && outcome === "success" && Object.hasOwn(HEALTH_CALLS, tool);
  const rows: Row[] = [];
  for (const entry of entries) {
    const row = rows.at(-1);
    if (row && isHealthRead(row[0]) && isHealthRead(entry)) row.push(entry);
    else rows.push([entry]);
  }
  return rows;
}
