import { type FileHandle, open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { AuditEntry, AuditOutcome } from "../core/audit-entry.ts";
import { NEWLINE } from "../core/bytes.ts";
import { errnoOf } from "../core/errors.ts";
import { escapeRegExp } from "../core/text.ts";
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
  /** One entry for each call or operation: the one that tells how it ended. */
  readonly settled?: boolean;
  readonly failed?: boolean;
  /** Words that must all be in it, in any letter case. */
  readonly search?: string;
  /** ISO times in UTC. */
  readonly since?: string;
  readonly before?: string;
}

const CHUNK_BYTES = 512 * KIB;

const ON_THE_WAY: readonly AuditOutcome[] = [
  "planned",
  "approval_required",
  "approved",
  "started",
  "stopped",
  "kept",
];
const FAILURES: readonly AuditOutcome[] = ["failed", "error"];

const isNamed = (name: string | undefined, sought: string): boolean =>
  name === sought || name?.split(":").includes(sought) === true;

function wordsOf(search = ""): string[] {
  return search.toLowerCase().split(/\s+/).filter(Boolean);
}

/** Its values without their keys, which every entry has. */
function textOf(value: unknown): string {
  return typeof value === "object" && value !== null
    ? Object.values(value).map(textOf).join("\n")
    : String(value);
}

/** A plan, and in format 1 a change that nobody was asked about, is known only by its title. */
function isAboutChange({ operation, approval, change, message, code, isRoutine }: AuditEntry): boolean {
  return Boolean(operation || approval || change || (message && !code && !isRoutine));
}

function matches(entry: AuditEntry, filter: AuditFilter): boolean {
  const { tool, caller, outcome, changes, settled, failed, search, since, before } = filter;
  return (
    (!tool || entry.tool === tool) &&
    (!caller || isNamed(entry.caller, caller) || isNamed(entry.askedBy, caller)) &&
    (!outcome || entry.outcome === outcome) &&
    (!changes || isAboutChange(entry)) &&
    (!settled || !ON_THE_WAY.includes(entry.outcome)) &&
    (!failed || FAILURES.includes(entry.outcome)) &&
    (!since || entry.time >= since) &&
    (!before || entry.time < before) &&
    wordsOf(search).every((word) =>
      textOf({ ...entry, time: "", durationMs: "" })
        .toLowerCase()
        .includes(word),
    )
  );
}

/** What a line must hold to be worth parsing. Parsing is most of the cost of a search. */
function sieveFor({
  tool,
  caller,
  outcome,
  changes,
  failed,
  search,
}: AuditFilter): (line: string) => boolean {
  const literal = (text: string): RegExp => new RegExp(escapeRegExp(JSON.stringify(text).slice(1, -1)), "i");
  const needed = [
    ...[tool, caller, outcome, ...wordsOf(search)].flatMap((text) => (text ? literal(text) : [])),
    ...(changes ? [/"(?:approval|change|message)":/] : []),
    ...(failed ? [/"outcome":"(?:failed|error)"/] : []),
  ];
  return (text) => needed.every((pattern) => pattern.test(text));
}

const timeIn = (line: string): string => /"time":"([^"]*)"/.exec(line)?.[1] ?? "";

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

/** Whole lines, a chunk at a time, from the end. */
async function* chunksBackwards(file: string): AsyncGenerator<string> {
  const handle = await openIfPresent(file);
  if (!handle) return;
  try {
    let partial: Buffer = Buffer.alloc(0);
    for (let end = (await handle.stat()).size; end > 0; end -= CHUNK_BYTES) {
      const start = Math.max(0, end - CHUNK_BYTES);
      const text = Buffer.concat([await readRange(handle, start, end), partial]);
      const firstWhole = start === 0 ? 0 : text.indexOf(NEWLINE) + 1 || text.length;
      partial = text.subarray(0, firstWhole);
      yield text.toString("utf8", firstWhole);
    }
  } finally {
    await handle.close();
  }
}

async function* matchingBackwards(audit: Audit, filter: AuditFilter): AsyncGenerator<AuditEntry> {
  const { since, before } = filter;
  const mayMatch = sieveFor(filter);
  for (const file of audit.files().reverse()) {
    for await (const chunk of chunksBackwards(file)) {
      const lastTime = timeIn(chunk.slice(chunk.lastIndexOf("\n", chunk.length - 2) + 1));
      if (since && lastTime && lastTime < since) return;
      for (const line of mayMatch(chunk) ? chunk.split("\n").reverse() : []) {
        const entry =
          line && mayMatch(line) && !(before && timeIn(line) >= before) && parseJournalLine<AuditEntry>(line);
        if (entry && matches(entry, filter)) yield entry;
      }
    }
  }
}

/** The latest matching entries, newest first. */
export async function readAudit(audit: Audit, filter: AuditFilter, limit: number): Promise<AuditEntry[]> {
  return (await readAuditPage(audit, filter, limit)).slice(0, limit);
}

/** Like `readAudit`, with the rest of the last entry's millisecond, so that a page `before` that misses nothing. */
export async function readAuditPage(audit: Audit, filter: AuditFilter, limit: number): Promise<AuditEntry[]> {
  const found: AuditEntry[] = [];
  for await (const entry of matchingBackwards(audit, filter)) {
    if (found.length >= limit && entry.time !== found.at(-1)?.time) break;
    found.push(entry);
  }
  return found;
}

/** The callers in the latest two files of the record. */
export async function readCallers(audit: Audit): Promise<string[]> {
  const quoted = new Set<string>();
  for (const file of audit.files().slice(-2)) {
    for await (const chunk of chunksBackwards(file)) {
      for (const [, name] of chunk.matchAll(
        /^\{"format":\d+,"time":"[^"]*","caller":("(?:[^"\\\n]|\\["\\])*")/gm,
      ))
        quoted.add(name as string);
    }
  }
  return [...quoted].map((name): string => JSON.parse(name)).sort();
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
