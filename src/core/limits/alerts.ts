import { DAY_MS, MINUTE_MS, SECOND_MS } from "../units.ts";

export const ALERT_LIMITS = {
  /** The samples between two rounds of checks. At the default interval, a round is a minute. */
  samplesPerRound: 6,
  /** The most rounds between two runs of every check, while no cheap sign changes. */
  fullLookRounds: 10,
  /** The runs of every check that complaints in the logs may cause in a burst. One more is earned in each ten rounds. */
  logLooks: 6,
  /** The journal's newest entries that a round reads for complaints. */
  roundEntries: 500,
  /** The different complaints that are remembered, so that they cause no further run. */
  followedComplaints: 1000,
  /** The rounds after which a complaint that was not repeated is forgotten. */
  complaintRounds: 60,
  /** The rounds in which a finding must be seen to be raised, and absent to clear. */
  confirmRounds: 2,
  /** The same for raising what a healthy host shows for a while, such as load or an upgrade. Half of it if critical. */
  passingRounds: 60,
  /** A finding that has cleared twice within this time is flapping when it comes again. */
  flapWindowMs: DAY_MS,
  /** The rounds for which it must then be absent to clear. They double each time that it returns. */
  flapQuietRounds: 30,
  /** After this many failures in a row, another host is tried only once in as many rounds. */
  unreachableRounds: 5,
  /** How long another host may take over its checks and probes. */
  remoteRoundMs: 45 * SECOND_MS,
  /** The findings of one host that the watch follows. */
  watchedFindings: 200,
  /** Cleared alerts that are kept. */
  pastAlerts: 500,
  /** More messages than this at once are folded into one for each kind of event. */
  messagesAtOnce: 3,
  /** The messages that a channel may get in a burst. */
  burstMessages: 20,
  /** After a burst, the rounds between two of its messages. */
  refillRounds: 6,
  /** The text of a message, which Discord allows 2,000 characters with its link. */
  messageChars: 1500,
  /** How long a channel may take over one message. */
  deliveryMs: 15 * SECOND_MS,
  /** The longest pause, in rounds, between two tries of a channel that fails. */
  retryRounds: 10,
  /** How long a message is retried. */
  retryMs: DAY_MS,
  /** The messages that wait for one channel, and those given up that are remembered. */
  waitingMessages: 200,
  /** Investigations that start within a day. One runs at a time. */
  investigationsADay: 10,
  /** How long one investigation may take. */
  investigationMs: 10 * MINUTE_MS,
  /** How long a proposed fix waits for the person. */
  proposalMs: DAY_MS,
} as const;
