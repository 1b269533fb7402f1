import { KIB, MIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const CALL_LIMITS = {
  /** What a tool's reply aims to stay within. */
  replyBytes: 4 * KIB,
  /** A page of a file, or a command's output. */
  pageBytes: 32 * KIB,
  /** Any reply's text is cut here, a user's own tools included. */
  replyCeilingChars: 262_144,
  /** Calls of one tool that searches, scans or starts programs, running at once. Further ones wait their turn. */
  heavyCallsAtOnce: 8,
  /** How long a call works without a pause before other calls get a turn. */
  turnMs: 3,
  /** An HTTP request body. */
  bodyBytes: 4 * MIB,
  /** An MCP message on standard input. A longer one ends the connection. */
  stdioMessageBytes: 10 * MIB,
  /** How long a request for approval lasts, and how long a result waits for the call to be repeated. */
  approvalMs: 10 * MINUTE_MS,
  /** Requests that one caller may have waiting. */
  waitingApprovals: 50,
  /** What those requests may hold together. */
  waitingBytes: 1024 * MIB,
  /** The previews in one list of requests. A further one is fetched by its id. */
  listedPreviewBytes: MIB,
  /** How long an MCP or REST call waits for an approved change, before it gives the id and the output so far. */
  operationWaitMs: 25 * SECOND_MS,
  /** Of an operation's output, this much of the start is kept, and as much of the end. */
  operationOutputBytes: 4 * MIB,
  /** The end of that output, in a reply about an operation that still runs. */
  runningOutputBytes: 3 * KIB,
  /** A page of that output, for a person or another hostlamp. */
  followedOutputBytes: 256 * KIB,
  /** One argument in a list of operations. */
  listedArgumentChars: 2000,
  /** Operations whose diffs, output and results are kept. The audit record goes further back. */
  operationsKept: 1000,
  /** What those may take on the disk. */
  operationsKeptBytes: 512 * MIB,
  /** The audit file is rotated at this size. */
  auditFileBytes: 16 * MIB,
  /** Rotated audit files that are kept. */
  auditFilesKept: 15,
  /** Entries an hour for callers with no token. Further ones go to `anonymous.jsonl`, which is rotated apart. */
  anonymousEntriesAnHour: 5000,
  /** One argument in the audit record. */
  auditArgumentChars: 131_072,
  /** Disk space held in reserve, so that a fix for a full disk can still be approved and recorded. */
  stateReserveBytes: MIB,
  /** The files that it is held in, for a disk that has run out of inodes. */
  stateReserveFiles: 64,
  /** How long to wait for another hostlamp process to finish with a file. */
  lockWaitMs: MINUTE_MS,
} as const;
