import { DAY_MS, GIB, KIB, MIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const LOG_LIMITS = {
  /** The part of one log line that is read. The rest is skipped. */
  lineBytes: 64 * KIB,
  /** A journal entry as JSON. Of a longer one, only the time is read. */
  journalEntryBytes: MIB,
  /** The part of one entry, with its stack trace, that is returned. */
  entryChars: 4000,
  /** How long after a line another, with a time of its own, can still belong to the same entry. */
  entryGapMs: SECOND_MS,
  /** How many entries of other programs may come between two lines of one entry. */
  openEntries: 64,
  /** The part of a message that decides its pattern. */
  patternChars: 2000,
  /** Groups or entries that a query returns unless it gives a `limit`. */
  usualResults: 20,
  /** The part of each of those that is returned. */
  usualEntryChars: 1000,
  /** The highest `limit`, and the highest `offset`. */
  results: 10_000,
  /** Distinct message shapes held while grouping. Entries of further shapes are counted but not grouped. */
  shapes: 20_000,
  /** A `match` argument. */
  matchChars: 500,
  /** Rotated files that are read with a log, newest first. */
  rotations: 400,
  /** A compressed log is read until it has given this much, or a hundred times its size if that is more. */
  inflatedBytes: GIB / 4,
  /** The memory that xz or zstd may use to unpack a log. */
  unpackerBytes: 128 * MIB,
  /** How far apart in time neighbouring lines may be out of order: five minutes early next to five late. */
  disorderMs: 10 * MINUTE_MS,
  /** A smaller file is read whole, so the order of its lines does not matter. */
  bisectBytes: MIB,
  /** A query that skims more than this, or reads a quarter of it line by line, runs in a worker thread. */
  inlineBytes: 32 * MIB,
  /** Log queries that run in worker threads at once. Others wait. */
  workers: 2,
  /** How far back the whole journal is read when no `since` is given. */
  journalWindowMs: DAY_MS,
  /** How long it is taken for granted that a journal which was readable still is. */
  journalAccessMs: MINUTE_MS,
  /** How long the journal is read for one query. */
  journalMs: 2 * MINUTE_MS,
} as const;
