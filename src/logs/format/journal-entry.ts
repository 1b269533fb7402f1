import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { withoutColours } from "../blocks.ts";
import { type LogEntry, PRIORITY } from "../entry.ts";

export interface JournalEntry extends LogEntry {
  readonly timeMs: number;
  /** The unit that wrote it or, in systemd's own messages, that it is about. */
  readonly unit?: string;
  readonly pid?: number;
  /** The container that printed it. */
  readonly container?: string;
  /** The engine cut a long line here, and the next entry has more of it. */
  readonly isPartial?: boolean;
  readonly fields: Readonly<Record<string, string | undefined>>;
}

/** The fields that an entry is made from, besides the time, which journalctl always gives. */
export const ENTRY_FIELDS =
  "MESSAGE PRIORITY SYSLOG_IDENTIFIER _COMM _PID UNIT _SYSTEMD_UNIT CONTAINER_NAME CONTAINER_PARTIAL_MESSAGE".split(
    " ",
  );

function isBytes(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((item) => typeof item === "number");
}

/** A field is text, a list of bytes if it is not printable, a list of either if repeated, or null if too long. */
function fieldText(field: unknown): string | undefined {
  const value: unknown = Array.isArray(field) && !isBytes(field) ? field[0] : field;
  if (isBytes(value)) return Buffer.from(value).toString();
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}

/** Reads one object of `journalctl --output=json`. In a saved file, its fields may hold anything. */
export function journalEntry(
  fields: Readonly<Record<string, unknown>>,
  extra: readonly string[] = [],
): JournalEntry {
  const text = (name: string): string | undefined => fieldText(fields[name]);
  const priority = text("PRIORITY") ?? "";
  const isPartial = text("CONTAINER_PARTIAL_MESSAGE") === "true";
  const message = withoutColours((text("MESSAGE") ?? "(no text)").slice(0, LOG_LIMITS.lineBytes));
  return {
    timeMs: Math.floor(Number(text("__REALTIME_TIMESTAMP")) / 1000) || 0,
    priority: /^[0-7]$/.test(priority) ? Number(priority) : PRIORITY.info,
    source: text("SYSLOG_IDENTIFIER") ?? text("_COMM"),
    unit: text("UNIT") ?? text("_SYSTEMD_UNIT"),
    pid: Number(text("_PID")) || undefined,
    fields: Object.fromEntries(extra.map((name) => [name, text(name)])),
    container: text("CONTAINER_NAME"),
    isPartial,
    message: isPartial ? message : message.trimEnd(),
  };
}

/** The same from its line, which may have been cut short. */
export function parseJournalJson(line: string, extra?: readonly string[]): JournalEntry {
  try {
    return journalEntry(JSON.parse(line), extra);
  } catch {
    const stamp = /"__REALTIME_TIMESTAMP" ?: ?"(\d+)"/.exec(line)?.[1];
    return journalEntry({ __REALTIME_TIMESTAMP: stamp, MESSAGE: "(an entry too long to read)" });
  }
}
