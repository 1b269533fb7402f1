import { once } from "node:events";
import { UserError } from "../core/errors.ts";
import { LOG_LIMITS } from "../core/limits/logs.ts";
import type { TimeWindow } from "../core/moment.ts";
import type { Programs } from "../core/programs.ts";
import { oneLine, shorten } from "../core/text.ts";
import { createPace } from "../core/turns.ts";
import { SECOND_MS } from "../core/units.ts";
import { lineBlocks } from "./blocks.ts";
import { ENTRY_FIELDS, type JournalEntry, parseJournalJson } from "./format/journal-entry.ts";
import type { LogContext } from "./question.ts";

export interface JournalFilter extends TimeWindow {
  /** What the unit wrote, and what systemd wrote about it. */
  readonly unit?: string;
  /** A syslog identifier, such as `sudo`. */
  readonly identifier?: string;
  readonly kernel?: boolean;
  readonly thisBoot?: boolean;
  /** As journalctl takes them: `MESSAGE_ID=…`. */
  readonly matches?: readonly string[];
  /** Further fields to give in each entry's `fields`. */
  readonly fields?: readonly string[];
  /** This priority and worse. */
  readonly priority?: number;
  /** Only the newest entries. */
  readonly last?: number;
  readonly signal?: AbortSignal;
}

/** `own`: the account sees at most its own entries. `absent`: this host keeps no journal. */
export type JournalAccess = "full" | "own" | "absent";

export const NO_JOURNAL = "This host keeps no journal.";
export const JOURNAL_DENIED =
  "This account cannot see the system's journal. Add it to the systemd-journal group, or run hostlamp as root.";

const NOTHING_TO_READ = /No journal files|insufficient permissions|No data available/;

function journalArguments(filter: JournalFilter): string[] {
  const { unit, identifier, priority, sinceMs, untilMs, last } = filter;
  const at = (ms: number): string => `@${(Math.max(0, ms) / SECOND_MS).toFixed(3)}`;
  return [
    "--output=json",
    "--all",
    "--no-pager",
    `--output-fields=${[...ENTRY_FIELDS, ...(filter.fields ?? [])].join(",")}`,
    unit !== undefined && `--unit=${unit}`,
    identifier !== undefined && `--identifier=${identifier}`,
    priority !== undefined && `--priority=${priority}`,
    sinceMs !== undefined && `--since=${at(sinceMs)}`,
    untilMs !== undefined && `--until=${at(untilMs)}999`,
    // With --since, some versions of journalctl take --lines from the start unless they read backwards.
    ...(last === undefined ? [] : ["--reverse", `--lines=${last}`]),
    filter.thisBoot && "--boot",
    filter.kernel && "_TRANSPORT=kernel",
    ...(filter.matches ?? []),
  ].filter((argument) => typeof argument === "string");
}

/** The entries in batches, oldest first; with `last`, newest first. A journal that cannot be seen is empty. */
export async function* streamJournal(
  programs: Programs,
  filter: JournalFilter,
): AsyncGenerator<JournalEntry[]> {
  const { signal } = filter;
  const child = programs.start("journalctl", journalArguments(filter), { signal });
  const closed = once(child, "close").catch(() => [null]);
  const timer = setTimeout(() => child.kill("SIGKILL"), LOG_LIMITS.journalMs);
  let complaint = "";
  child.stderr.on("data", (chunk: Buffer) => {
    complaint = shorten(complaint + chunk, 500);
  });
  try {
    const pace = createPace(signal);
    for await (const block of lineBlocks(child.stdout, { lineBytes: LOG_LIMITS.journalEntryBytes })) {
      yield block
        .split("\n")
        .filter((line) => line.startsWith("{"))
        .map((line) => parseJournalJson(line, filter.fields));
      await pace();
    }
    const [exitCode] = await closed;
    signal?.throwIfAborted();
    if (child.killed)
      throw new UserError("timeout", "The journal took too long to read. Give a later since.");
    if (exitCode !== 0 && complaint !== "" && !NOTHING_TO_READ.test(complaint)) {
      throw new UserError("unavailable", `journalctl failed: ${oneLine(complaint.trim())}`);
    }
  } finally {
    clearTimeout(timer);
    child.kill("SIGKILL");
  }
}

/** The newest `last` entries that pass the filter, oldest first. */
export async function readJournal(
  programs: Programs,
  filter: JournalFilter & { readonly last: number },
): Promise<JournalEntry[]> {
  const entries: JournalEntry[] = [];
  for await (const batch of streamJournal(programs, filter)) entries.push(...batch);
  return entries.reverse();
}

/** Asked apart, because journalctl drops its hints when it prints JSON. */
export async function journalAccess(programs: Programs, signal?: AbortSignal): Promise<JournalAccess> {
  if (!programs.which("journalctl")) return "absent";
  const { stderr } = await programs.run("journalctl", ["--lines=0", "--no-pager"], { signal });
  if (/insufficient permissions|not seeing messages/.test(stderr)) return "own";
  return /No journal files were found/.test(stderr) ? "absent" : "full";
}

const lastAccess = (): { access?: JournalAccess } => ({});

/** Saves most queries a start of journalctl. A lesser access is asked anew, since someone may be mending it. */
export async function knownAccess({ host, programs, signal }: LogContext): Promise<JournalAccess> {
  const last = host.remember(lastAccess, LOG_LIMITS.journalAccessMs);
  if (last.access !== "full") last.access = await journalAccess(programs, signal);
  return last.access;
}

export const JOURNAL_FOLDERS = ["/var/log/journal", "/run/log/journal"] as const;

/** The journal and the kernel's log are no paths, but they are closed whenever the journal's files are. */
export function closedJournal({ files: { boundary } }: Pick<LogContext, "files">): UserError | undefined {
  const verdicts = JOURNAL_FOLDERS.map((folder) => boundary.judge(folder));
  if (verdicts.includes("protected")) {
    return new UserError("forbidden", "I cannot disclose the content of the journal for security reasons.");
  }
  if (verdicts.includes("open")) return undefined;
  return new UserError(
    "forbidden",
    `The system's logs are outside the allowed folders (${boundary.roots.join(", ")}). Name a file there, or have hostlamp started with --root ${JOURNAL_FOLDERS[0]} as well.`,
  );
}
