import type { AuditEntry, AuditOutcome } from "../../core/audit-entry.ts";
import { oneLine, shortLine } from "../../core/text.ts";
import { localTime } from "../../core/units.ts";
import type { Style, Terminal } from "./terminal.ts";

const STYLES: Record<AuditOutcome, Style> = {
  success: "green",
  approved: "green",
  planned: "cyan",
  started: "cyan",
  approval_required: "yellow",
  declined: "yellow",
  withdrawn: "dim",
  lapsed: "dim",
  void: "dim",
  stopped: "yellow",
  kept: "green",
  failed: "red",
  denied: "red",
  refused: "red",
  error: "red",
};

/** An entry on one line, for `hostlamp audit` and the server's log. `--json` gives it uncut. */
export function auditLine({ paint }: Terminal, entry: AuditEntry): string {
  const args = Object.entries(entry.arguments ?? {}).map(
    ([name, value]) => `${name}=${JSON.stringify(value)}`,
  );
  const notes = [
    entry.durationMs !== undefined && `${entry.durationMs} ms`,
    entry.failure,
    entry.unconfined && "unconfined",
    entry.approval && `request ${entry.approval}`,
    entry.operation !== entry.approval && entry.operation && `operation ${entry.operation}`,
    entry.change && `change ${entry.change}`,
    (entry.code || args.length === 0) && entry.message,
  ].filter(Boolean);
  return [
    paint("dim", localTime(entry.time)),
    paint(STYLES[entry.outcome], entry.outcome.replace("approval_required", "asks").padEnd(9)),
    oneLine(entry.caller),
    shortLine([entry.tool, ...args].join(" "), 200),
    paint("dim", shortLine(notes.join(", "), 200)),
  ].join("  ");
}
