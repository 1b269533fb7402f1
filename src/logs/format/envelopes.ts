import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { withoutColours } from "../blocks.ts";
import { type JournalEntry, journalEntry } from "./journal-entry.ts";
import { FACILITY, priorityOf } from "./levels.ts";
import { type FieldRecord, type Fields, fieldsOf, recordOf } from "./records.ts";
import type { Stamp, Stamps } from "./stamps.ts";

/** What Docker, syslog or the like puts around each line that a program prints. */
export interface Envelope {
  /** The line inside. */
  readonly text: string;
  /** Tells apart the programs whose lines are mixed in one log. */
  readonly writer: string;
  readonly source?: string;
  readonly timeMs?: number;
  /** The level that the line was filed under. */
  readonly filed?: number;
  /** The line goes on in the writer's next envelope. */
  readonly isPartial?: boolean;
  /** What to show before the text, where the envelope as stored is not fit to read. */
  readonly label?: string;
  /** In a syslog line, all that follows the time. */
  readonly rest?: string;
}

/** A line, taken out of its envelopes. */
export interface Peeled {
  /** The whole of it, to be shown and searched. */
  readonly line: string;
  /** What the program printed. */
  readonly text: string;
  /** Where the program's own timestamp ends in `text`, or 0. */
  readonly from: number;
  /** The outermost time: an envelope's has a zone more often than a program's. */
  readonly timeMs: number | undefined;
  /** A level's letter that is part of the timestamp. */
  readonly mark: string | undefined;
  readonly record: FieldRecord | undefined;
  readonly envelope: Envelope | undefined;
}

const MOST_ENVELOPES = 4;
/** Engines cut a line at 8 or 16 KiB, which is at least this many characters. */
const CUT_CHARS = 2000;

/** `web-1  | ` of Compose, `0|web | ` of PM2, and `[pod/web/app] ` of kubectl. */
const NAME_PREFIX = /^(?:(?:\d{1,3}\|)?([a-z][\w.@-]{0,99}) +\|(?: |$)|\[(pod\/[\w./-]{1,300})\] )/;
/** containerd, CRI-O and Podman. */
const STREAM = / (std(?:out|err)) ([FP])(?: |$)/y;
/** The times that `docker logs --timestamps` and multilog put first. */
const ADDED_TIME = /^(?:[\dT:-]{19}\.\d{9}(?:Z|[+-]\d\d:\d\d)|@4[\da-f]{23})(?: |$)/;
const BEFORE_JSON = /[\]:]? +(?=\{")/y;
const SYSLOG = new RegExp(
  String.raw` (?:([\w.:-]{1,99})[ (])??(?:[<[]?${FACILITY}\.(\w{3,7})[)>\]]? )?([\w./@()-]{1,99})(\[[\w.-]{1,20}\])?:(?: |$)`,
  "y",
);
const RFC_5424 = / (\S+) ()?(\S+) (\S+) \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+)(?: \ufeff?|$)/y;

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** `sshd[71]: `, as syslog names a writer. */
export function tagOf({ source = "unknown", pid }: Pick<JournalEntry, "source" | "pid">): string {
  return `${source}${pid ? `[${pid}]` : ""}: `;
}

/** The journal's envelope. Engines file all that a container prints by its stream, which says nothing of its level. */
export function journalEnvelope(
  entry: Omit<JournalEntry, "timeMs" | "fields"> & Partial<JournalEntry>,
  label?: string,
): Envelope {
  const { message, source, pid, timeMs, priority, container, isPartial } = entry;
  const writer = container ?? `${source}[${pid}]`;
  return { text: message, writer, source, timeMs, filed: container ? undefined : priority, isPartial, label };
}

function jsonEnvelope(fields: Fields, stamps: Stamps): Envelope | undefined {
  const { log, stream, time, __REALTIME_TIMESTAMP: realtime } = fields;
  if (typeof realtime !== "object" && /^\d{16}$/.test(String(realtime))) {
    const entry = journalEntry(fields);
    return journalEnvelope(entry, `${new Date(entry.timeMs).toISOString()} ${tagOf(entry)}`);
  }
  if (typeof log !== "string" || typeof stream !== "string" || typeof time !== "string") return undefined;
  const isPartial = !log.endsWith("\n");
  const text = withoutColours(isPartial ? log : log.trimEnd());
  return { text, writer: stream, timeMs: stamps.atStart(time)?.timeMs, isPartial, label: `${time} ` };
}

function namedEnvelope(line: string): Envelope | undefined {
  const match = line.startsWith("[pod/") || line.includes("|") ? NAME_PREFIX.exec(line) : null;
  const name = match?.[1] ?? match?.[2];
  if (!match || !name || priorityOf(name) !== undefined) return undefined;
  return { text: line.slice(match[0].length), writer: name, source: name };
}

/** A line without Compose's prefix, which is the one envelope that has no time. */
export function withoutName(line: string): string {
  return namedEnvelope(line)?.text ?? line;
}

/** rsyslog writes a control character as its octal code. */
function unescaped(text: string): string {
  if (!text.includes("#0")) return text;
  return withoutColours(
    text.replace(/#0(11|12|33)/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 8))),
  );
}

function syslogEnvelope(line: string, { end, timeMs }: Stamp): Envelope | undefined {
  const isModern = line.startsWith("<") && /^<\d+>1 /.test(line);
  const match = (isModern || line.includes(":", end)) && matchAt(isModern ? RFC_5424 : SYSLOG, line, end);
  if (!match) return undefined;
  const [header, host, level, source = "", pid = ""] = match;
  // `ERROR db: gone` and `shop ERROR: gone` have the same form, as has many a sentence.
  if (host && priorityOf(host) !== undefined && (!pid || /^[A-Z]/.test(host))) return undefined;
  if (priorityOf(source.slice(source.lastIndexOf(".") + 1)) !== undefined && source.length > 1)
    return undefined;
  if (!pid && !level && !(host && /^(?:[<\p{L}]|[\d-]{10}T\S+ [^A-Z])/u.test(line))) return undefined;
  const code = /^<(\d{1,3})>/.exec(line)?.[1];
  const stored = line.slice(end + header.length);
  const text = unescaped(stored);
  return {
    text,
    writer: `${host} ${source}${pid}`,
    source,
    timeMs,
    filed: code ? Number(code) % 8 : priorityOf(level ?? ""),
    label: text === stored ? undefined : line.slice(0, end + header.length),
    rest: line.slice(end),
  };
}

function stampedEnvelope(line: string, stamp: Stamp): Envelope | undefined {
  const { end, timeMs } = stamp;
  const stream = line.startsWith(" std", end) && matchAt(STREAM, line, end);
  if (stream) {
    const [header, writer = "", flag] = stream;
    return { text: line.slice(end + header.length), writer, timeMs, isPartial: flag === "P" };
  }
  if (end > 24 && ADDED_TIME.test(line)) return { text: line.slice(end + 1), writer: "", timeMs };
  const syslog = syslogEnvelope(line, stamp);
  if (syslog) return syslog;
  const gap = line.endsWith("}") && matchAt(BEFORE_JSON, line, end);
  return gap ? { text: line.slice(end + gap[0].length), writer: "", timeMs } : undefined;
}

function nested(outer: Envelope, inner: Envelope): Envelope {
  return {
    text: inner.text,
    writer: `${outer.writer}\n${inner.writer}`,
    source: outer.source ?? inner.source,
    timeMs: outer.timeMs ?? inner.timeMs,
    filed: inner.filed ?? outer.filed,
    isPartial: inner.isPartial,
    rest: outer.rest,
  };
}

/** Takes off a line's envelopes, however they are nested. With `outer`, the line is that envelope's text. */
export function peel(stored: string, stamps: Stamps, outer?: Envelope): Peeled {
  let envelope = outer;
  let line = outer?.label ? outer.label + stored : stored;
  let text = stored;
  for (let depth = 0; ; depth++) {
    const fields = fieldsOf(text);
    const mayPeel = depth < MOST_ENVELOPES && !envelope?.isPartial;
    let inner = mayPeel ? (fields ? jsonEnvelope(fields, stamps) : namedEnvelope(text)) : undefined;
    let stamp: Stamp | undefined;
    if (!fields && !inner) {
      // Where the envelope gives the time, a date further into the line is part of the message.
      stamp = envelope?.timeMs === undefined ? stamps.find(text) : stamps.atStart(text);
      inner = stamp && mayPeel ? stampedEnvelope(text, stamp) : undefined;
    }
    if (!inner) {
      const record = fields && recordOf(fields, text, stamps);
      const timeMs = envelope?.timeMs ?? (record ?? stamp)?.timeMs;
      return { line, text, from: stamp?.end ?? 0, timeMs, mark: stamp?.level, record, envelope };
    }
    if (inner.label !== undefined) line = line.slice(0, line.length - text.length) + inner.label + inner.text;
    envelope = envelope ? nested(envelope, inner) : inner;
    text = inner.text;
  }
}

/** Puts together the lines that a container engine cut into pieces, and hands on whole lines. */
export class Joiner {
  readonly #begun = new Map<string, Peeled>();
  readonly #stamps: Stamps;
  readonly #onLine: (line: Peeled) => void;

  constructor(stamps: Stamps, onLine: (line: Peeled) => void) {
    this.#stamps = stamps;
    this.#onLine = onLine;
  }

  get isWaiting(): boolean {
    return this.#begun.size > 0;
  }

  add(piece: Peeled): void {
    const { envelope } = piece;
    if (!envelope || (!envelope.isPartial && !this.isWaiting)) {
      this.#onLine(piece);
      return;
    }
    // A last piece may look as if it had envelopes of its own, which lengthen its writer's name.
    const [writer, begun] =
      [...this.#begun].find(([name]) => `${envelope.writer}\n`.startsWith(`${name}\n`)) ?? [];
    if (writer === undefined || !begun) {
      if (this.#begun.size >= LOG_LIMITS.openEntries) this.flush();
      if (envelope.isPartial) this.#begun.set(envelope.writer, piece);
      else this.#onLine(piece);
      return;
    }
    this.#begun.delete(writer);
    // A program's last words may lack a line end too. What follows them comes later.
    if (begun.text.length < CUT_CHARS && (piece.timeMs ?? 0) - (begun.timeMs ?? 0) > LOG_LIMITS.entryGapMs) {
      this.#finish(begun);
      this.add(piece);
      return;
    }
    const more = piece.text.slice(0, Math.max(0, LOG_LIMITS.lineBytes - begun.text.length));
    const joined = { ...begun, line: begun.line + more, text: begun.text + more };
    if (envelope.isPartial) this.#begun.set(writer, joined);
    else this.#finish(joined);
  }

  flush(): void {
    for (const begun of this.#begun.values()) this.#finish(begun);
    this.#begun.clear();
  }

  #finish({ line, text, envelope }: Peeled): void {
    const label = line.slice(0, line.length - text.length);
    this.#onLine(peel(text, this.#stamps, envelope && { ...envelope, label, isPartial: false }));
  }
}
