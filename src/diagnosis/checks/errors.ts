import { groupBy, top } from "../../core/collections.ts";
import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, HOUR_MS, localTime, MINUTE_MS } from "../../core/units.ts";
import { PRIORITY } from "../../logs/entry.ts";
import { journalEnvelope, peel } from "../../logs/format/envelopes.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import { readLine } from "../../logs/format/reading.ts";
import { Stamps } from "../../logs/format/stamps.ts";
import { type Group, groupEntries } from "../../logs/grouping/grouper.ts";
import { NO_JOURNAL } from "../../logs/journal.ts";
import { queryLog } from "../../logs/sources.ts";
import { type Check, call, type Observation } from "../check.ts";
import type { Look } from "../look.ts";
import { isExpected } from "../services/complaints.ts";
import { mayComplain } from "../services/log.ts";

const WINDOW_MS = 10 * MINUTE_MS;
const BURST = 20;
/** Times the rate of the hour before. A steady trickle, such as sshd's on any public host, is no burst. */
const RISE = 3;
/** This many is reported even if it is the usual rate. */
const FLOOD = 300;
const STORAGE_ERROR =
  /I\/O error|EXT4-fs error|XFS .*(?:corruption|shut down)|BTRFS (?:error|critical)|Medium Error/i;

function burst(source: string, from: string, total: string, groups: readonly Group[]): Observation {
  return {
    id: `burst:${source}`,
    causedBy: [`service:${source}`, `log:${source}`],
    severity: "warning",
    title: `A burst of errors ${from}: ${total} in the last ${WINDOW_MS / MINUTE_MS} minutes`,
    evidence: top(groups, (group) => group.count, 2).map((group) => `${group.count} like: ${group.example}`),
    next: call("query_logs", { source, since: `${WINDOW_MS / MINUTE_MS}m`, level: "error" }),
  };
}

function isBurst(recent: number, earlier: number, earlierMs: number): boolean {
  const usual = earlier > 0 ? (earlier * WINDOW_MS) / Math.max(earlierMs, WINDOW_MS) : 0;
  return recent >= FLOOD || (recent >= BURST && recent >= RISE * usual);
}

/** A login session's unit says nothing about which program wrote. */
function writerOf({ unit, source = "journal" }: JournalEntry): string {
  return unit?.endsWith(".service") && !unit.startsWith("user@") ? unit : source;
}

function storageErrors(errors: readonly JournalEntry[]): Observation[] {
  // Empty floppy and optical drives log I/O errors whenever they are probed.
  const found = errors.filter(
    ({ source, message }) =>
      source === "kernel" && STORAGE_ERROR.test(message) && !/\b(fd|sr)\d/.test(message),
  );
  if (found.length === 0) return [];
  return [
    {
      id: "kernel:storage",
      severity: "critical",
      title: `The kernel logged ${count(found.length, "disk or filesystem error")} in the last hour`,
      evidence: found.slice(-2).map(({ timeMs, message }) => `${localTime(timeMs)} ${message}`),
      next: call("query_logs", { source: "kernel", since: "1h", level: "warning" }),
    },
  ];
}

async function fromJournal(look: Look): Promise<Observation[]> {
  const windowMs = look.nowMs - WINDOW_MS;
  const last = DIAGNOSIS_LIMITS.journalEntries;
  const { filed, printed } = await look.recentJournal();
  const stamps = new Stamps(undefined, look.nowMs);
  const isError = (entry: JournalEntry): boolean =>
    mayComplain(entry.message) &&
    readLine(peel(entry.message, stamps, journalEnvelope(entry))).priority <= PRIORITY.error;
  const errors = [...filed, ...printed.filter(isError)];
  const isCut = (entries: JournalEntry[]): boolean =>
    entries.length === last && (entries[0]?.timeMs ?? 0) > windowMs;

  const bursts = [...groupBy(errors, writerOf)].flatMap(([writer, written]) => {
    // What scanners and broken clients make a service say counts only as a flood.
    const isFlood = written.filter(({ timeMs }) => timeMs >= windowMs).length >= FLOOD;
    const all = isFlood ? written : written.filter(({ message }) => !isExpected({ text: message }));
    const recent = all.filter(({ timeMs }) => timeMs >= windowMs);
    const earlierMs = windowMs - Math.min(...all.map(({ timeMs }) => timeMs));
    return isBurst(recent.length, all.length - recent.length, earlierMs) ? { writer, recent } : [];
  });
  const findings = top(bursts, ({ recent }) => recent.length).map(async ({ writer, recent }) => {
    const isMore = isCut(recent.some(({ priority }) => priority === PRIORITY.info) ? printed : filed);
    const total = `${isMore ? "at least " : ""}${recent.length}`;
    return burst(writer, `from ${writer}`, total, await groupEntries(recent, look.signal));
  });
  return [...storageErrors(filed), ...(await Promise.all(findings))];
}

/** Without a journal, the log tool turns to /var/log/syslog or /var/log/messages. */
async function fromSyslog(look: Look): Promise<Observation[]> {
  const windowMs = look.nowMs - WINDOW_MS;
  const question = { priority: PRIORITY.error, mode: "summary", limit: 10 } as const;
  const recent = await queryLog("journal", { ...question, sinceMs: windowMs }, look).catch(
    (error: unknown) => {
      if (error instanceof UserError && error.code === "not_found") return undefined;
      throw error;
    },
  );
  if (!recent) return [{ unseen: "this host keeps no journal and no syslog file" }];
  if (recent.total < BURST) return [];
  const earlier = await queryLog(
    recent.source,
    { ...question, sinceMs: look.nowMs - HOUR_MS, untilMs: windowMs },
    look,
  );
  return isBurst(recent.total, earlier.total, HOUR_MS - WINDOW_MS)
    ? [burst(recent.source, `in ${recent.source}`, String(recent.total), recent.groups ?? [])]
    : [];
}

export const errorBursts: Check = {
  name: "logs",
  async run(look) {
    const gap = await look.journalGap();
    if (gap === undefined) return fromJournal(look);
    return gap === NO_JOURNAL ? fromSyslog(look) : [{ unseen: gap }];
  },
};
