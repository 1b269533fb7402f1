import { type AuditFilter, followAudit, readAudit } from "../../../access/audit-reader.ts";
import { AUDIT_OUTCOMES, type AuditEntry } from "../../../core/audit-entry.ts";
import { UserError } from "../../../core/errors.ts";
import { parseMoment } from "../../../core/moment.ts";
import { auditLine } from "../audit-line.ts";
import type { Cli, Run } from "../command.ts";

const DEFAULT_LIMIT = 50;

function readFilter(options: Cli["options"]): AuditFilter {
  const { tool, caller, outcome, search, since } = options as Record<string, string | undefined>;
  if (outcome && !AUDIT_OUTCOMES.some((known) => known === outcome)) {
    throw new UserError("invalid_input", `--outcome is one of: ${AUDIT_OUTCOMES.join(", ")}.`);
  }
  return {
    tool,
    caller,
    outcome,
    search,
    changes: options.changes === true,
    since: since && new Date(parseMoment(since)).toISOString(),
  };
}

export const run: Run = async ({ options, terminal, signal, gateway }) => {
  const filter = readFilter(options);
  const limit = Number(options.limit ?? (filter.since ? Number.MAX_SAFE_INTEGER : DEFAULT_LIMIT));
  if (!Number.isInteger(limit) || limit < 0)
    throw new UserError("invalid_input", "--limit is a whole number.");
  const print = (entry: AuditEntry): void =>
    terminal.print(options.json ? JSON.stringify(entry) : auditLine(terminal, entry));

  const { audit } = await gateway();
  const entries = await readAudit(audit, filter, limit + 1);
  if (entries.length > limit) terminal.warn("Older entries are left out: --limit or --since shows more.");
  if (entries.length === 0 && !options.follow) terminal.warn("No entries.");
  entries.slice(0, limit).reverse().forEach(print);
  if (options.follow) for await (const entry of followAudit(audit, filter, signal)) print(entry);
};
