import { KIB, MIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const HISTORY_LIMITS = {
  /** How often a server asks whether the one that keeps the watch has ended. */
  takeOverMs: 2 * SECOND_MS,
  /** Samples that are written together, unless a figure jumps. It spares flash memory. */
  samplesPerWrite: 6,
  /** Points that wait in memory for a full disk, in each tier. */
  unwrittenPoints: 360,
  /** The history is not written to a disk with less than this free. */
  leastFreeBytes: 2 * MIB,
  /** Programs kept in a sample, for each of CPU, memory, its growth, reads and writes. */
  leadersPerSample: 5,
  /** Programs kept in a coarser point, for each of CPU, memory, reads and writes. */
  leadersPerPoint: 12,
  /** Further services and containers kept in a coarser point, each as a whole. */
  ownersPerPoint: 40,
  /** Filesystems recorded, the largest first. */
  disks: 24,
  /** Culprits kept with a peak. */
  culprits: 3,
  /** How often the names of new containers are asked for, at most. */
  containerNamesMs: MINUTE_MS,
  /** A span is read from the finest tier that holds it in about this much. */
  readBytes: 1200 * KIB,
  /** The same for a chart. */
  chartReadBytes: 2500 * KIB,
  /** The same for a closer look at one episode, or at the recent end of a trend. */
  closerReadBytes: 250 * KIB,
  /** How long the checks reuse what they read of the more distant past. */
  pastReuseMs: 30 * MINUTE_MS,
  /** Between the three looks at memory and disks that a question about growth takes. */
  liveStepMs: 1150,
  /** Episodes in an answer. */
  episodes: 5,
  /** Growing things, failures, changes or named programs in an answer, each. */
  listed: 4,
  /** Points of a chart, unless asked otherwise. */
  chartPoints: 240,
  /** Points of a chart, at most. */
  chartPointsAtMost: 720,
  /** Marks of one kind on a chart. */
  chartMarks: 100,
  /** How long another host may take over a chart. */
  remoteChartMs: 10 * SECOND_MS,
  /** Services, containers and programs in /metrics. */
  metricUsers: 200,
} as const;
