import { closedJournal } from "../../logs/closed-journal.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import {
  JOURNAL_DENIED,
  type JournalFilter,
  knownAccess,
  NO_JOURNAL,
  readJournal,
} from "../../logs/journal.ts";
import type { LogContext } from "../../logs/question.ts";

/** Whether `--root` or `--protect` keeps the system's logs from tools. */
export function areLogsClosed(context: LogContext): boolean {
  return closedJournal(context) !== undefined;
}

/** Why the system's journal cannot be read in full, if so. */
export async function journalGap(context: LogContext): Promise<string | undefined> {
  if (areLogsClosed(context)) return "The system's logs are protected, or outside the allowed folders.";
  const access = await knownAccess(context);
  return { full: undefined, own: JOURNAL_DENIED, absent: NO_JOURNAL }[access];
}

/** The newest entries, oldest first. None where the logs are closed. */
export async function entriesOf(
  context: LogContext,
  filter: JournalFilter & { last: number },
): Promise<JournalEntry[]> {
  const { programs, signal } = context;
  return areLogsClosed(context) || !programs.which("journalctl")
    ? []
    : readJournal(programs, { ...filter, signal });
}
