import { type FileHandle, open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { AuditEntry } from "../core/audit-entry.ts";
import { NEWLINE } from "../core/bytes.ts";
import { errnoOf } from "../core/errors.ts";
import { KIB } from "../core/units.ts";
import { parseJournalLine } from "../state/journal.ts";
import type { Audit } from "./audit.ts";

export interface AuditFilter {
  readonly tool?: string;
  /** `token:n8n`, or just `n8n`. */
  readonly caller?: string;
  readonly outcome?: string;
  /** Only changes, their requests and the decisions on them. */
  readonly changes?: boolean;
  /** ISO times in UTC. */
  readonly since?: string;
  readonly before?: string;
}

const CHUNK_BYTES = 128 * KIB;

function matches(entry: AuditEntry, { tool, caller, outcome, changes, since, before }: AuditFilter): boolean {
  return (
    (!tool || entry.tool === tool) &&
    (!caller || entry.caller === caller || entry.caller.split(":").includes(caller)) &&
    (!outcome || entry.outcome === outcome) &&
    (!changes || Boolean(entry.approval || entry.change || (entry.message && !entry.code))) &&
    (!since || entry.time >= since) &&
    (!before || entry.time < before)
  );
}

function parse(text: Buffer): AuditEntry[] {
  return text
    .toString()
    .split("\n")
    .flatMap((line) => (line && parseJournalLine<AuditEntry>(line)) || []);
}

function openIfPresent(file: string): Promise<FileHandle | undefined> {
  return open(file).catch((error) => (errnoOf(error) === "ENOENT" ? undefined : Promise.reject(error)));
}

async function readRange(handle: FileHandle, start: number, end: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(end - start), 0, end - start, start);
  return buffer.subarray(0, bytesRead);
}

async function* batchesBackwards(file: string): AsyncGenerator<AuditEntry[]> {
  const handle = await openIfPresent(file);
  if (!handle) return;
  try {
    let partial: Buffer = Buffer.alloc(0);
    for (let end = (await handle.stat()).size; end > 0; end -= CHUNK_BYTES) {
      const start = Math.max(0, end - CHUNK_BYTES);
      const text = Buffer.concat([await readRange(handle, start, end), partial]);
      const firstWhole = start === 0 ? 0 : text.indexOf(NEWLINE) + 1 || text.length;
      partial = text.subarray(0, firstWhole);
      yield parse(text.subarray(firstWhole)).reverse();
    }
  } finally {
    await handle.close();
  }
}

/** The latest matching entries, newest first. */
export async function readAudit(audit: Audit, filter: AuditFilter, limit: number): Promise<AuditEntry[]> {
  const found: AuditEntry[] = [];
  for (const file of audit.files().reverse()) {
    for await (const batch of batchesBackwards(file)) {
      found.push(...batch.filter((entry) => matches(entry, filter)));
      const isPastWindow = filter.since && batch[0] && batch[0].time < filter.since;
      if (found.length >= limit || isPastWindow) return found.slice(0, limit);
    }
  }
  return found;
}

/** Entries as any process appends them, across rotations, until `signal` aborts. */
export async function* followAudit(
  audit: Audit,
  filter: AuditFilter,
  signal: AbortSignal,
): AsyncGenerator<AuditEntry> {
  const file = audit.files().at(-1) as string;
  let handle = await openIfPresent(file);
  let position = (await handle?.stat())?.size ?? 0;
  while (!signal.aborted) {
    await sleep(200);
    // Opened first, so that the old file is read to its end after any rotation.
    const latest = await openIfPresent(file);
    const stats = await handle?.stat();
    if (handle && stats && stats.size > position) {
      const text = await readRange(handle, position, stats.size);
      const whole = text.subarray(0, text.lastIndexOf(NEWLINE) + 1);
      position += whole.length;
      yield* parse(whole).filter((entry) => matches(entry, filter));
    }
    if (!latest) continue;
    if ((await latest.stat()).ino !== stats?.ino) position = 0;
    await handle?.close();
    handle = latest;
  }
  await handle?.close();
}
