import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { readContainerLog } from "../../host/containers/engines.ts";
import type { Container } from "../../host/containers/inspection.ts";
import type { Unit } from "../../host/systemd/unit.ts";
import { withoutColours } from "../../logs/blocks.ts";
import { namesException } from "../../logs/format/traces.ts";
import { tidy } from "../evidence.ts";
import type { Sources } from "../sources.ts";
import { areLogsClosed, entriesOf } from "../sources.ts";
import type { LogLine } from "./report.ts";

/** Enough to reach past a stack trace, or past systemd's own lines in a restart loop. */
const ENTRIES_READ = 100;
const FIRST_SYSTEMD_STATUS = 200;
const ROUTINE = /Scheduled restart job|: Consumed .* CPU time|^Stopping |^Starting /;
const STACK_FRAME = /^\s+(at |File "|\.\.\. \d+ more|\^+$|\S+\.go:\d)/;
/** What Node and Go print around their frames. */
const AROUND_FRAMES =
  /^(Emitted 'error' event|Node\.js v\d|}$|goroutine \d+ \[|[\w/-]+\.[\w./*()-]{1,200}\([^()]*\)$)/;
const TROUBLE =
  /error|fatal|fail|emerg|panic|exception|denied|refused|cannot|can't|could not|unable|invalid|unknown|no such|not found|not exist|no space|in use|read-only|too many|timed out|killed/i;

/** Each message once, at its last time, so that a loop does not crowd out the rest. */
function condense(
  entries: readonly { timeMs: number; message: string; isFromSystemd?: boolean }[],
): LogLine[] {
  const byMessage = new Map<string, LogLine>();
  for (const { timeMs, message: whole, isFromSystemd } of entries) {
    const noise = isFromSystemd ? [ROUTINE] : [STACK_FRAME, AROUND_FRAMES];
    if (whole.trim() === "" || noise.some((pattern) => pattern.test(whole))) continue;
    const message = tidy(whole);
    const times = (byMessage.get(message)?.times ?? 0) + 1;
    byMessage.delete(message);
    byMessage.set(message, { time: new Date(timeMs).toISOString(), message, times, isFromSystemd });
  }
  return [...byMessage.values()];
}

export async function readUnitLog(context: Sources, { name, exit, invocationId }: Unit): Promise<LogLine[]> {
  // A process that fails before exec is often gone before journald can tell its unit.
  const neverRan = exit && "status" in exit && exit.status >= FIRST_SYSTEMD_STATUS && invocationId;
  const [ofUnit, ofLaunch] = await Promise.all([
    entriesOf(context, { unit: name, last: ENTRIES_READ }),
    neverRan ? entriesOf(context, { matches: [`INVOCATION_ID=${invocationId}`], last: ENTRIES_READ }) : [],
  ]);
  const missed = ofLaunch.filter(
    (entry) => !ofUnit.some(({ timeMs, message }) => timeMs === entry.timeMs && message === entry.message),
  );
  const entries = [...missed, ...ofUnit].sort((a, b) => a.timeMs - b.timeMs);
  return condense(entries.map((entry) => ({ ...entry, isFromSystemd: entry.pid === 1 })));
}

export async function readContainerLines(context: Sources, container: Container): Promise<LogLine[]> {
  if (areLogsClosed(context)) return [];
  const entries = await readContainerLog(context.host, container, ENTRIES_READ, context.signal);
  return condense(
    entries.map(({ timeMs, message }) => ({ timeMs, message: withoutColours(message).trimEnd() })),
  );
}

/** The lines most likely to say why it failed: its own complaints, else its last words, else systemd's. */
export function tellingLines(log: readonly LogLine[]): LogLine[] {
  const printed = log.filter(({ isFromSystemd }) => !isFromSystemd);
  // Around an exception, indented lines quote source code or list its fields.
  const hasException = printed.some(({ message }) => namesException(message));
  const own = printed
    .filter(({ message }) => !hasException || !message.startsWith(" "))
    .slice(-DIAGNOSIS_LIMITS.serviceLogLines);
  const complaints = own.filter(({ message }) => TROUBLE.test(message));
  if (complaints.length > 0) {
    // The first is often the cause of the others, and the last words may hold no such term at all.
    return own.filter((line) => [complaints[0], complaints.at(-1), own.at(-1)].includes(line));
  }
  const fromSystemd = log.filter(
    ({ message }) =>
      !/^Started |^Stopped |^Failed to start |Failed with result|Main process exited/.test(message),
  );
  return (own.length > 0 ? own : fromSystemd).slice(-2);
}
