import { KIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const DIAGNOSIS_LIMITS = {
  /** One check of the overview; past this it is reported as unable to look. */
  checkMs: 3 * SECOND_MS,
  /** How long the overview watches processes to learn who is busy or stuck. */
  sampleMs: 150,
  /** The further time for which it watches a suspect. */
  secondSampleMs: 150,
  /** The same for a process that waits for a device, which a slow disk may take this long to answer. */
  stuckSampleMs: 280,
  /** An overview as text; the least severe findings are left out to meet it. */
  overviewBytes: 3800,
  /** How much of a question is read. */
  aboutChars: 2000,
  /** The ports, names, paths or services of one question that are looked into, of each kind. */
  askedThings: 6,
  /** Lines of evidence in one finding. */
  evidenceLines: 9,
  /** Those lines together. */
  evidenceBytes: 1900,
  /** How long a check waits for one of its sources, such as an engine or a log, before it goes on without. */
  sourceMs: 1200,
  /** The same for the list of services, without which little else can be done. */
  managerMs: 1800,
  /** The processes of one service that are examined. */
  serviceProcesses: 12,
  /** The descriptors of each. */
  processDescriptors: 256,
  /** Installed services that are neither running nor enabled, and are examined for one question. */
  idleServices: 24,
  /** The configuration files of one service that are read. */
  configurationFiles: 120,
  /** How much of each. */
  configurationBytes: 256 * KIB,
  /** The log files of one service that are read, the last written first. */
  logFiles: 6,
  /** How much of a log file's end is read. */
  logTailBytes: 16 * KIB,
  /** The same for a service that has failed or is asked about. */
  deepLogTailBytes: 128 * KIB,
  /** The entries of a folder in which configuration or logs are looked for. */
  folderEntries: 2000,
  /** The lists of services or packages in one reply, as text. */
  listsBytes: 3300,
  /** The changes in one reply, as text. */
  changesBytes: 3 * KIB,
  /** Failed units or containers that are shown with their last log lines. */
  explainedFailures: 4,
  /** The warnings, details and log lines of one service in depth. */
  serviceBytes: 3100,
  /** Log lines shown for one unit or container. */
  serviceLogLines: 15,
  /** Those lines together. */
  serviceLogBytes: 2200,
  /** A log message or command line quoted as evidence. */
  evidenceChars: 280,
  /** Journal entries that one check of the overview reads. */
  journalEntries: 1000,
  /** systemd's messages that are read for the history of services. */
  unitEvents: 20_000,
  /** How long a service action may take; systemd itself allows a stop and a start 90 seconds each. */
  serviceActionMs: 200 * SECOND_MS,
  /** How long a service is watched after an action, to see that it stays up. */
  serviceWatchMs: 4 * SECOND_MS,
  /** How long apt, dnf, pacman or apk may take to list upgrades from its cached lists. */
  upgradeQueryMs: MINUTE_MS,
  /** Entries below /etc that are examined for changes. */
  etcEntries: 200_000,
} as const;
