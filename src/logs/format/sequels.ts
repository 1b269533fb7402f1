import { PRIORITY } from "../entry.ts";
import type { Peeled } from "./envelopes.ts";
import { guessedPriority, statedPriority } from "./levels.ts";
import { type Reading, readLine } from "./reading.ts";
import { findRequest } from "./requests.ts";
import { continuesTrace, isTraceLine, namesClass, namesException, opensTraceback } from "./traces.ts";

/** The entry that a line may belong to, as far as it has been read. */
export interface Preceding {
  readonly opening: Peeled;
  readonly reading: Reading;
  readonly lastLine: string;
  readonly lineCount: number;
  readonly isInTrace: boolean;
}

/** Past this many lines, only those that look the part join an entry. */
const MOST_PLAIN_LINES = 200;

/** PostgreSQL gives each part of a report the whole header. */
const REPORT_PART = /\b(?:DETAIL|HINT|QUERY|CONTEXT|LOCATION|STATEMENT): {2}/;
/** Through syslog, it numbers them. */
const NUMBERED_PART = /^\[\d+-(?!1\])\d+\] /;
/** What Apache, PHP and process managers repeat, after the time, before each line of a trace. */
const REPEATED_HEADER = /[\]:]?(?: \[[^\]]{1,80}\]){0,5}:?(?: PHP)? /y;
/** java.util.logging and Samba put the message below a line that names only the code that wrote it. */
const CODE_PLACE = /^ [a-z][\w$]*(?:\.[\w$]+)+(?: [\w$<>]+)?$|^, +\d+[^\]]*\] \S+:\d+\(\w+\)$/;
const BELOW_HEADER = /^(?:SEVERE|WARNING|INFO|CONFIG|FINE|FINER|FINEST): |^ {2}/;
/** Blanks may only be padding before a time that we cannot read, or before a level. */
const PADDING = /^ +[\d[][^a-z]*\d:\d\d|^ {1,3}(?:INFO|WARN|ERROR|DEBUG)\b/;
/** Within an envelope, one blank is a program's margin, and sudo pads the account's name. */
const MARGIN = /^ \S|^ +\S+ : /;
/** The unindented lines of JSON or XML that is printed over several. */
const DOCUMENT_EDGE = /^(?:[}\])]|<[/?a-z][^>]*>\s*$|[{[]\s*$)/i;
const CLOCK_NEAR_START = /^.{0,24}\d:\d\d/;

/** Whether an entry so far is a header whose message is still to come. */
export function isBareHeader({ opening: { text, from }, lineCount }: Preceding): boolean {
  return lineCount === 1 && from > 0 && CODE_PLACE.test(text.slice(from));
}

/**
 * In a log whose entries begin with a time, a line without one goes on the message before it. It does not if it
 * may have a header that we cannot read, or if it would hide trouble under a lesser level.
 */
function goesOnMessage(line: string, { reading, lineCount }: Preceding): boolean {
  if (lineCount >= MOST_PLAIN_LINES || reading.status !== undefined || CLOCK_NEAR_START.test(line))
    return false;
  if (statedPriority(line) !== undefined || findRequest(line, 0)) return false;
  if (reading.priority <= PRIORITY.error) return !/^panic: /.test(line);
  return !/^\S*\d/.test(line) && guessedPriority(line) >= Math.min(reading.priority, PRIORITY.info);
}

/** Whether a line with no time of its own belongs to the entry. `isWrapped`: something else gave it a time or a name. */
export function continues(line: string, entry: Preceding, isWrapped: boolean): boolean {
  const { opening, reading, isInTrace, lastLine } = entry;
  const isTrouble = reading.priority <= PRIORITY.warning;
  // After a line that reports no trouble, this is a crash, and must not hide under that line's level.
  if (opensTraceback(line)) return isTrouble || isInTrace;
  if (isTraceLine(line) || (isInTrace && continuesTrace(line, lastLine))) return true;
  const isStamped = opening.from > 0;
  const hasHeader = opening.timeMs !== undefined || reading.isStated;
  if (!hasHeader && !isInTrace && !isWrapped) return false;
  if (/^\s/.test(line)) return !PADDING.test(line) && (!isWrapped || isStamped || !MARGIN.test(line));
  if (namesClass(line) && (isStamped || (opening.record && !isWrapped))) return true;
  if (namesException(line))
    return (
      isTrouble &&
      (!isInTrace ? hasHeader && !namesException(opening.text) : isStamped || /^\s/.test(lastLine))
    );
  // An exception's message may run on to a second line before its frames begin.
  if (hasHeader && !isInTrace && entry.lineCount > 1 && namesClass(lastLine) && !/\d:\d\d/.test(line))
    return true;
  if ((hasHeader || isInTrace) && DOCUMENT_EDGE.test(line)) return true;
  return isStamped && goesOnMessage(line, entry);
}

function afterHeader({ text, from }: Peeled): string {
  REPEATED_HEADER.lastIndex = from;
  return text.slice(from + (REPEATED_HEADER.exec(text)?.[0].length ?? 0));
}

function reportPart({ text, from, envelope }: Peeled): string | undefined {
  if (envelope && NUMBERED_PART.test(text)) return text.replace(NUMBERED_PART, "");
  const end = text.indexOf(":  ", from);
  const start = end < 0 ? -1 : text.slice(0, end + 3).search(REPORT_PART);
  return start < 0 ? undefined : text.slice(start);
}

/** What a line adds to the entry before it. Undefined if it begins an entry of its own. */
export function sequelOf(line: Peeled, entry: Preceding): string | undefined {
  const { text, from, envelope } = line;
  const { priority } = entry.reading;
  const part = reportPart(line);
  if (part !== undefined) return part;
  if (from === 0) {
    if (envelope?.filed !== undefined && envelope.filed < Math.min(priority, PRIORITY.notice))
      return undefined;
    if (BELOW_HEADER.test(text) && isBareHeader(entry)) return text;
    return continues(text, entry, envelope !== undefined) ? text : undefined;
  }
  if (priority > PRIORITY.warning) return undefined;
  // A line with a time of its own goes on an entry only as part of a trace.
  const inner = afterHeader(line);
  const isPart = entry.isInTrace
    ? /^\s\s/.test(inner) && !PADDING.test(inner)
    : namesClass(inner) && namesException(inner) && entry.lineCount === 1;
  const isTrace = isTraceLine(inner) || (entry.isInTrace && continuesTrace(inner, entry.lastLine));
  return isPart || isTrace ? inner : undefined;
}

/** Whether a line begins an entry whatever came before it, so that reading can start there. */
export function surelyOpens(line: Peeled): boolean {
  const { text, from, record, envelope } = line;
  if (record) return true;
  if (reportPart(line) !== undefined || /^\s/.test(text) || BELOW_HEADER.test(text)) return false;
  const inner = from > 0 ? afterHeader(line) : text;
  // The line that ends a traceback is the hardest to tell from a message.
  if (/^\s\s/.test(inner) || isTraceLine(inner) || continuesTrace(inner, '  File "')) return false;
  if (from > 0) return !namesClass(inner);
  return envelope !== undefined && readLine({ ...line, envelope: undefined }).isStated;
}
