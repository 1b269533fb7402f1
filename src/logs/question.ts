import type { KnownValue } from "../confine/masking/known-values.ts";
import type { TimeWindow } from "../core/moment.ts";
import type { Programs } from "../core/programs.ts";
import type { Work } from "../core/turns.ts";
import type { Files } from "../files/files.ts";
import type { LogEntry } from "./entry.ts";
import type { Group } from "./grouping/grouper.ts";

/** What is asked of a log. Plain data, so that a worker can be sent it. */
export interface Question extends TimeWindow {
  /** This priority and worse. */
  readonly priority: number;
  readonly match?: string;
  readonly mode: "summary" | "lines";
  readonly limit: number;
  /** The credentials that were learned from the host's files. */
  readonly known?: readonly KnownValue[];
}

export interface Line extends Pick<LogEntry, "timeMs" | "priority"> {
  readonly text: string;
  /** Which of a service's logs it is from. */
  readonly log?: string;
}

export interface Answer {
  total: number;
  /** How many groups there are, returned or not. */
  totalGroups?: number;
  /** The most telling first. */
  groups?: (Group & Pick<Line, "log">)[];
  /** The newest, oldest first. */
  lines?: Line[];
  /** What the reader should know before trusting the figures. */
  notes: string[];
}

/** An answer, with what was really read for it. */
export interface Report extends Answer {
  readonly source: string;
  /** Those that were read, for a service. */
  readonly logs?: string[];
  readonly rotations?: number;
  readonly window: TimeWindow;
}

export interface LogContext extends Work {
  /** Keeps one of a thing for all the queries of a server. */
  readonly host: { remember<T>(create: () => T, maxAgeMs?: number): T };
  readonly files: Files;
  readonly programs: Programs;
}
