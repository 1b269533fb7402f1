import type { Subject } from "../core/alert.ts";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import type { Programs } from "../core/programs.ts";
import { shellQuote } from "../core/text.ts";
import type { Work } from "../core/turns.ts";
import { HOUR_MS } from "../core/units.ts";
import type { Files } from "../files/files.ts";
import { isDockerClosed } from "../host/containers/engines.ts";
import type { Host } from "../host/host.ts";
import { userName } from "../host/users.ts";
import { PRIORITY } from "../logs/entry.ts";
import type { JournalEntry } from "../logs/format/journal-entry.ts";
import {
  closedJournal,
  JOURNAL_DENIED,
  type JournalFilter,
  journalAccess,
  knownAccess,
  NO_JOURNAL,
  readJournal,
} from "../logs/journal.ts";
import type { LogContext } from "../logs/question.ts";
import type { Shell } from "../shell/shell.ts";

/** What diagnosis sees the host through, for the length of one call. */
export interface Sources extends Work {
  readonly host: Host;
  readonly files: Files;
  readonly programs: Programs;
  /** For a service's own checker of its settings, which is not asked without it. */
  readonly shell?: Shell;
  readonly mutes?: { list(): readonly Subject[] };
}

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

export interface MissingGroup {
  readonly group: "systemd-journal" | "docker";
  readonly problem: string;
  readonly fix: string;
}

/** The groups for lack of which this account sees less than root would. */
export async function missingGroups(host: Host): Promise<MissingGroup[]> {
  const account = shellQuote(userName(host, process.geteuid?.() ?? 0));
  const missing = (group: MissingGroup["group"], problem: string): MissingGroup => ({
    group,
    problem: `${account} is not in the ${group} group, so ${problem}`,
    fix: `sudo usermod -aG ${group} ${account}   # then log in again`,
  });
  const isJournalClosed = (await journalAccess(host.programs)) === "own";
  return [
    ...(isJournalClosed
      ? [missing("systemd-journal", "the logs of services and the kernel are closed.")]
      : []),
    ...(isDockerClosed(host)
      ? [missing("docker", "containers cannot be seen. That group has the power of root.")]
      : []),
  ];
}

/** The fields that tell a user's unit or a container from the system unit that holds it. */
export const WRITER_FIELDS = ["_SYSTEMD_USER_UNIT", "_UID", "CONTAINER_NAME"];

export interface RecentJournal {
  /** The entries filed as errors or worse. */
  readonly filed: JournalEntry[];
  /** The rest. All that a service prints is filed under `info`, whatever it says. */
  readonly printed: JournalEntry[];
}

/** The newest entries of the last hour. Errors have a limit of their own, so that chatter does not crowd them out. */
export async function readRecentJournal(context: LogContext): Promise<RecentJournal> {
  const filter = {
    sinceMs: Date.now() - HOUR_MS,
    last: DIAGNOSIS_LIMITS.journalEntries,
    fields: WRITER_FIELDS,
  };
  const matches = [PRIORITY.warning, PRIORITY.notice, PRIORITY.info].map(
    (priority) => `PRIORITY=${priority}`,
  );
  const [filed, printed] = await Promise.all([
    entriesOf(context, { ...filter, priority: PRIORITY.error }),
    entriesOf(context, { ...filter, matches }),
  ]);
  return { filed, printed };
}
