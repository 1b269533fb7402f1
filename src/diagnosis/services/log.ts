import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { localTime, MINUTE_MS } from "../../core/units.ts";
import { readContainerLog } from "../../host/containers/engines.ts";
import type { Unit } from "../../host/systemd/unit.ts";
import { withoutColours } from "../../logs/blocks.ts";
import { PRIORITY } from "../../logs/entry.ts";
import { peel } from "../../logs/format/envelopes.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import { signsOfPriority } from "../../logs/format/levels.ts";
import { readLine } from "../../logs/format/reading.ts";
import { Stamps } from "../../logs/format/stamps.ts";
import { namesException } from "../../logs/format/traces.ts";
import type { JournalFilter } from "../../logs/journal.ts";
import { tidy } from "../evidence.ts";
import { orElse, readText } from "../host-files.ts";
import { areLogsClosed, entriesOf, type Sources } from "../sources.ts";
import type { LogFile } from "./log-files.ts";
import type { MappedService } from "./map.ts";
import type { LogLine } from "./report.ts";

/** One line of a service's log, from whichever source. */
export interface Said {
  readonly timeMs: number;
  /** Without its envelope and its time. */
  readonly text: string;
  readonly priority: number;
  /** The line names its level. Otherwise that is guessed from its words. */
  readonly isStated: boolean;
  /** The status of the request that it records. */
  readonly status?: number;
  /** How many lines its source has after it. */
  readonly linesAfter: number;
  readonly file?: string;
  readonly isFromSystemd?: boolean;
}

/** Enough to reach past a stack trace, or past systemd's own lines in a restart loop. */
const ENTRIES_READ = 150;
const TEXT_CHARS = 1200;
/** Lines with no time count as written when their file was, so only its last few are taken. */
const UNSTAMPED_LINES = 30;
/** A file's time comes from a clock that ticks coarsely. */
const CLOCK_SLACK_MS = 20;
const FIRST_SYSTEMD_STATUS = 200;
const ROUTINE = /Scheduled restart job|: Consumed .* CPU time|^Stopping |^Starting /;
const STACK_FRAME = /^\s+(at |File "|\.\.\. \d+ more|\^+$|\S+\.go:\d)/;
/** What Node and Go print around their frames. */
const AROUND_FRAMES =
  /^(Emitted 'error' event|Node\.js v\d|}$|goroutine \d+ \[|[\w/-]+\.[\w./*()-]{1,200}\([^()]*\)$)/;
/** The fields in which a structured record keeps the cause, apart from its message. */
const CAUSE_FIELD =
  /[ ,{]"?(?:err|error|errmsg|reason|cause|exception|message|path|file|addr|address|url)"? ?[:=] ?"((?:[^"\\]|\\.)+)"/g;
/** What programs say when a signal, or a watch of their own, makes them read their files again. */
export const RELOADED =
  /\breload(ed|ing)\b|SIGHUP|\bHUP\b|re-?read|reconfigur|signal process started|resuming normal op|config\w* (re)?loaded|loaded (new )?config/i;
/** The words of a complaint. Most lines have none, and need no more than this one test. */
export const TROUBLE =
  /\berr\b|error|fatal|fail|emerg|crit\b|alert|warn|panic|exception|denied|refus|reject|cannot|can't|could ?n[o']t|unable|invalid|unknown|unrecogni|unexpected|no such|not (?:authori|found|exist|allowed|permitted|listed|valid|reloaded|running|writ|read|set|supported|enough)|no space|in use|read-?only|too (?:many|large|long|low|open)|timed out|killed|\bbad |expired|exceed|reached|missing|corrupt|locked|unreachable|\bban(?:ned)?\b|blocked|must (?:not )?be|already (?:connected|exists)|conflict|duplicate|deferred|bounced|ignor|mismatch|insecure|out of |" [45]\d\d |"level": ?[3-6]0|CONTEXT: |DETAIL: /i;

type Reading = Pick<Said, "text" | "priority" | "isStated" | "status"> & { readonly timeMs?: number };

/** These also cover the levels and statuses that are written as a letter or a number. */
const LEVEL_SIGNS = signsOfPriority(PRIORITY.warning, { hasRecords: true, hasEnvelopes: true });

/** Whether a line is worth parsing, in a search for complaints. */
export function mayComplain(line: string): boolean {
  return TROUBLE.test(line) || LEVEL_SIGNS.some((sign) => `\n${line}\n`.search(sign) >= 0);
}

export const isTroubled = ({ message, priority }: JournalEntry): boolean =>
  priority <= PRIORITY.warning || mayComplain(message) || RELOADED.test(message);

function readSaid(whole: string, stamps: Stamps, filed: number = PRIORITY.info): Reading {
  const peeled = peel(withoutColours(whole.slice(0, LOG_LIMITS.lineBytes)).trimEnd(), stamps);
  const { text, from, record, timeMs } = peeled;
  const { priority, isStated, status, message } = readLine(peeled);
  const causes = record
    ? [...text.matchAll(CAUSE_FIELD)].flatMap(([, value = ""]) =>
        record.message.includes(value) ? [] : value.replaceAll('\\"', '"'),
      )
    : [];
  const head = message && status ? `"${message}" ${status}` : message;
  const body = [head ?? (from > 0 ? text.slice(from).replace(/^[\]\s,:|]*/, "") : text), ...causes].join(
    ": ",
  );
  const own = isStated || !namesException(body) ? priority : PRIORITY.error;
  const isFiled = filed !== PRIORITY.info;
  return {
    timeMs,
    text: (body || text).slice(0, TEXT_CHARS),
    priority: isFiled ? Math.min(filed, isStated ? own : filed) : own,
    isStated: isStated || isFiled,
    status,
  };
}

/** The lines of a log file's end. `isWanted` spares the parsing of the rest. */
export function parseTail(
  text: string,
  file: string | undefined,
  writtenMs: number,
  isWanted: (line: string) => boolean,
): Said[] {
  const stamps = new Stamps(undefined, writtenMs);
  const lines = text.trimEnd().split("\n");
  const lastMs = readSaid(lines.at(-1) ?? "", stamps).timeMs;
  // Many programs write UTC and do not say so.
  const zoneMs = -new Date(writtenMs).getTimezoneOffset() * MINUTE_MS;
  const shiftMs = lastMs !== undefined && Math.abs(writtenMs - lastMs - zoneMs) < MINUTE_MS ? zoneMs : 0;
  const timeBefore = (index: number): number | undefined =>
    lines
      .slice(Math.max(0, index - UNSTAMPED_LINES), index)
      .reduceRight<number | undefined>((found, line) => found ?? stamps.find(line)?.timeMs, undefined);
  return lines.flatMap((line, index) => {
    if (line.trim() === "" || !isWanted(line)) return [];
    const linesAfter = lines.length - 1 - index;
    const reading = readSaid(line, stamps);
    const ownMs =
      reading.timeMs ??
      (lastMs === undefined && linesAfter < UNSTAMPED_LINES ? undefined : timeBefore(index));
    if (ownMs === undefined && linesAfter >= UNSTAMPED_LINES) return [];
    return {
      ...reading,
      timeMs: Math.min(writtenMs, ownMs === undefined ? writtenMs : ownMs + shiftMs),
      linesAfter,
      file,
    };
  });
}

/** What a file has gained past `offset`, within the limit on a tail. Unless `isDeep`, only its complaints. */
export async function readLogFile(
  sources: Sources,
  { path }: Pick<LogFile, "path">,
  isDeep: boolean,
  offset = 0,
): Promise<Said[]> {
  const { logTailBytes, deepLogTailBytes } = DIAGNOSIS_LIMITS;
  const tail = await readText(sources, path, isDeep ? deepLogTailBytes : logTailBytes, offset);
  if (!tail) return [];
  const lastLines = isDeep ? tail.text.trimEnd().split("\n").slice(-DIAGNOSIS_LIMITS.serviceLogLines) : [];
  return parseTail(
    tail.text,
    path,
    Number(tail.stats.mtimeMs),
    (line) => mayComplain(line) || RELOADED.test(line) || lastLines.includes(line),
  );
}

/** Entries of one writer, oldest first. The journal files a container's whole standard error as errors. */
export function fromJournal(
  entries: readonly JournalEntry[],
  isWanted: (entry: JournalEntry) => boolean = () => true,
): Said[] {
  const stamps = new Stamps(undefined, Date.now());
  return entries.flatMap((entry, index) => {
    const { timeMs, message, priority, source, fields } = entry;
    if (!isWanted(entry)) return [];
    const reading = readSaid(message, stamps, fields.CONTAINER_NAME ? PRIORITY.info : priority);
    return {
      ...reading,
      timeMs,
      linesAfter: entries.length - 1 - index,
      isFromSystemd: source === "systemd",
    };
  });
}

/** What a unit wrote to the journal, and what its manager wrote about it. */
export function journalFilterOf({ name, owner }: Unit): JournalFilter {
  const uid = `_UID=${owner?.uid}`;
  return owner
    ? { matches: [`_SYSTEMD_USER_UNIT=${name}`, uid, "+", `USER_UNIT=${name}`, uid] }
    : { unit: name };
}

async function readUnitJournal(sources: Sources, unit: Unit, sinceMs?: number): Promise<Said[]> {
  const { owner, exit, invocationId } = unit;
  // A process that fails before exec is often gone before journald can tell its unit.
  const neverRan = exit && "status" in exit && exit.status >= FIRST_SYSTEMD_STATUS && invocationId;
  const [ofUnit, ofLaunch] = await Promise.all([
    entriesOf(sources, { ...journalFilterOf(unit), sinceMs, last: ENTRIES_READ }),
    neverRan
      ? entriesOf(sources, {
          matches: [`${owner ? "USER_" : ""}INVOCATION_ID=${invocationId}`],
          sinceMs,
          last: ENTRIES_READ,
        })
      : [],
  ]);
  const missed = ofLaunch.filter(
    (entry) => !ofUnit.some(({ timeMs, message }) => timeMs === entry.timeMs && message === entry.message),
  );
  return fromJournal([...missed, ...ofUnit].sort((a, b) => a.timeMs - b.timeMs));
}

/** What a unit sent to the journal, or a container printed. */
export async function readOutput(
  sources: Sources,
  { found }: MappedService,
  sinceMs?: number,
): Promise<Said[]> {
  if ("unit" in found) return readUnitJournal(sources, found.unit, sinceMs);
  if (areLogsClosed(sources)) return [];
  const stamps = new Stamps(undefined, Date.now());
  const lines = await readContainerLog(sources.host, found.container, ENTRIES_READ, sources.signal);
  return lines
    .map(({ timeMs, message }, index) => ({
      ...readSaid(message, stamps),
      timeMs,
      linesAfter: lines.length - 1 - index,
    }))
    .filter(({ timeMs }) => timeMs >= (sinceMs ?? 0));
}

/** When its present or last run began, to the second, as most logs have it. */
function exactStartMs({ found }: MappedService): number {
  return ("unit" in found ? found.unit.startingMs : found.container.startedMs) ?? 0;
}

export const runStartMs = (service: MappedService): number => Math.floor(exactStartMs(service) / 1000) * 1000;

/** A restart takes less than a second. So what is timed more finely than that may be the last words of the run before. */
export function isOfRun(service: MappedService, timeMs: number): boolean {
  return timeMs >= (timeMs % 1000 === 0 ? runStartMs(service) : exactStartMs(service) - CLOCK_SLACK_MS);
}

/** Its output, and from its own files what this run complained of and said last. Oldest first. */
export async function readServiceLog(sources: Sources, service: MappedService): Promise<Said[]> {
  const sinceMs = runStartMs(service);
  const files = (await orElse(service.logFiles(), [])).filter(({ writtenMs }) => isOfRun(service, writtenMs));
  const [output, ...tails] = await Promise.all([
    readOutput(sources, service).catch(() => []),
    ...files.map((file) => orElse(readLogFile(sources, file, true), [])),
  ]);
  const filed = tails.flat().filter(({ timeMs, status = 400 }) => timeMs >= sinceMs && status >= 400);
  // A file's times may lack the fraction that puts them after the manager's "Starting".
  const second = ({ timeMs }: Said): number => Math.floor(timeMs / 1000);
  return [...output, ...filed].sort((a, b) => second(a) - second(b));
}

/** Each message once, at its last time, so that a loop does not crowd out the rest. */
export function condense(log: readonly Said[]): (Said & { readonly times: number })[] {
  const byMessage = new Map<string, Said & { times: number }>();
  for (const said of log) {
    const noise = said.isFromSystemd ? [ROUTINE] : [STACK_FRAME, AROUND_FRAMES];
    if (said.text.trim() === "" || noise.some((pattern) => pattern.test(said.text))) continue;
    const key = said.text.replace(/^\d{10}: |\d+#\d+: (\*\d+)?|\[\d+\]/g, "");
    const times = (byMessage.get(key)?.times ?? 0) + 1;
    byMessage.delete(key);
    byMessage.set(key, { ...said, times });
  }
  return [...byMessage.values()];
}

export function toLogLine({
  timeMs,
  text,
  times,
  isFromSystemd,
  file,
}: Said & { readonly times: number }): LogLine {
  return { time: new Date(timeMs).toISOString(), message: tidy(text), times, isFromSystemd, file };
}

export function quote({ timeMs, text }: Said): string {
  return `${localTime(timeMs)} ${text}`;
}

/** The lines most likely to say why it failed: its own complaints, else its last words, else systemd's. */
export function tellingLines<Line extends Said>(log: readonly Line[]): Line[] {
  const printed = log.filter(({ isFromSystemd }) => !isFromSystemd);
  // Around an exception, indented lines quote source code or list its fields.
  const hasException = printed.some(({ text }) => namesException(text));
  const own = printed
    .filter(({ text }) => !hasException || !text.startsWith(" "))
    .slice(-2 * DIAGNOSIS_LIMITS.serviceLogLines);
  const troubled = own.filter(({ text, priority }) => TROUBLE.test(text) || priority <= PRIORITY.error);
  const grave = troubled.filter(
    ({ priority, isStated, text }) => !isStated || priority <= PRIORITY.error || / LOG: /.test(text),
  );
  const complaints = grave.length > 0 ? grave : troubled;
  if (complaints.length > 0) {
    // The first is often the cause of the others, and the last words may hold no such term at all.
    const chosen = [...complaints.slice(0, 2), ...complaints.slice(-2), own.at(-1)];
    // A line that only announces an error is explained by the next.
    const isAnnounced = (index: number): boolean =>
      chosen.includes(own[index - 1]) && /(:|line \d+\.?|\*\*\*)$/.test(own[index - 1]?.text ?? "");
    return own.filter((line, index) => chosen.includes(line) || isAnnounced(index));
  }
  const fromSystemd = log.filter(
    ({ text }) => !/^Started |^Stopped |^Failed to start |Failed with result|Main process exited/.test(text),
  );
  return (own.length > 0 ? own : fromSystemd).slice(-2);
}
