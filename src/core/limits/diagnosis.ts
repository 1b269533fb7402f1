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
  evidenceLines: 7,
  /** The lists of services or packages in one reply, as text. */
  listsBytes: 3300,
  /** The changes in one reply, as text. */
  changesBytes: 3 * KIB,
  /** Failed units or containers that are shown with their last log lines. */
  explainedFailures: 4,
  /** Log lines shown for one unit or container. */
  serviceLogLines: 15,
  /** Those lines together. */
  serviceLogBytes: 2200,
  /** A log message or command line quoted as evidence. */
  evidenceChars: 220,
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
