import { maskDeep, maskSparingCode } from "../confine/masking/masking.ts";
import type { AuditEntry } from "../core/audit-entry.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { HOUR_MS } from "../core/units.ts";
import { createJournal, type Journal } from "../state/journal.ts";
import type { State } from "../state/state.ts";
import { TOKENLESS_CALLER } from "./policy.ts";

export type AuditEvent = Omit<AuditEntry, "time">;

export interface Audit {
  /** Never throws: a full disk must not stop the tools that explain it. */
  record(event: AuditEvent): void;
  /** On the disk before it returns, or it throws. A change or a decision does not happen unrecorded. */
  recordDurably(event: AuditEvent): void;
  /** Tells the listener of an entry that another process recorded for this one. */
  announce(event: AuditEvent): void;
  /** The record's files, oldest first. */
  files(): string[];
  close(): void;
}

export interface AuditListener {
  /** Told of each entry that this process records. */
  readonly onAudit?: (entry: AuditEntry) => void;
  /** Told of trouble that no caller is waiting to hear of. */
  readonly onError: (error: unknown) => void;
}

export function createAudit(state: State, { onAudit, onError }: AuditListener): Audit {
  const { auditFileBytes: fileBytes, auditFilesKept: filesKept } = CALL_LIMITS;
  const journal = createJournal(state, "audit", { fileBytes, filesKept });
  const overflow = createJournal(state, "anonymous", { fileBytes, filesKept: 1 });
  let anonymous = { hour: 0, entries: 0 };

  /** Callers with no token could otherwise rotate the record away by sheer volume. */
  function journalFor({ caller }: AuditEvent): Journal {
    if (caller !== TOKENLESS_CALLER.name && !caller.startsWith("address:")) return journal;
    const hour = Math.floor(Date.now() / HOUR_MS);
    if (hour !== anonymous.hour) anonymous = { hour, entries: 0 };
    return ++anonymous.entries > CALL_LIMITS.anonymousEntriesAnHour ? overflow : journal;
  }

  const stamp = (event: AuditEvent): AuditEntry => ({
    time: new Date().toISOString(),
    ...maskDeep(event, maskSparingCode),
  });
  let isFailing = false;

  /** A listener is the embedding program's code, and its failure must not hide the outcome of a change. */
  function tell(entry: AuditEntry): void {
    try {
      onAudit?.(entry);
    } catch (error) {
      onError(error);
    }
  }

  return {
    record(event) {
      const entry = stamp(event);
      try {
        journalFor(event).append(entry);
        isFailing = false;
      } catch (error) {
        const complaint = `Calls are going unrecorded: the audit file cannot be written (${messageOf(error)}).`;
        if (!isFailing) onError(new UserError("unavailable", complaint));
        isFailing = true;
      }
      tell(entry);
    },
    recordDurably(event) {
      const entry = stamp(event);
      state.withReserve(() => journal.append(entry, { durable: true }));
      tell(entry);
    },
    announce: (event) => tell(stamp(event)),
    files: journal.files,
    close() {
      journal.close();
      overflow.close();
    },
  };
}
