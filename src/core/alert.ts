// What `GET /api/alerts` answers. The web app imports this file, so it holds nothing of Node's. Times are ISO, in UTC.

/** Names one finding on one host. */
export interface Subject {
  /** The finding's id, such as `service:nginx.service`. */
  readonly finding: string;
  /** Absent for this host. */
  readonly host?: string | undefined;
}

export interface Mute extends Subject {
  readonly mutedBy: string;
  readonly mutedAt: string;
  /** Absent if it is for good. */
  readonly until?: string | undefined;
}

/** A finding, from when the watch raised it until it cleared. */
export interface Alert extends Subject {
  readonly id: string;
  readonly check: string;
  readonly severity: "warning" | "critical";
  readonly title: string;
  readonly evidence: readonly string[];
  readonly raisedAt: string;
  readonly clearedAt?: string;
  /** It keeps coming back, so it clears only after a long absence. */
  readonly isFlapping?: boolean;
  /** When the agent began to investigate it, the chat in which it did, and the change that it proposed. */
  readonly investigatedAt?: string;
  readonly chat?: string;
  readonly operation?: string;
}

export interface FailedDelivery {
  /** Its kind, and a number if there are several of that kind: `ntfy`, `webhook 2`. Never its URL. */
  readonly channel: string;
  readonly title: string;
  readonly failedAt: string;
  readonly error: string;
  /** False once it has been given up. */
  readonly isRetried: boolean;
}

export interface AlertReport {
  /** Whether a server of this account runs the checks. If not, `open` is as it last saw them. */
  readonly isWatching: boolean;
  /** The channels of the process that answers. */
  readonly channels: readonly string[];
  /** Newest first, as is `past`. */
  readonly open: readonly (Alert & { readonly isMuted: boolean })[];
  readonly past: readonly Alert[];
  readonly mutes: readonly Mute[];
  readonly failures: readonly FailedDelivery[];
}

/** What a watch says with its call for a round on another host. */
export interface Routine {
  /** The ids of that host's findings that are muted where the watch runs. */
  readonly muted: readonly string[];
}

export interface TestResult {
  readonly channel: string;
  /** Absent if the channel took the message. */
  readonly error?: string;
}

export function isSameSubject(a: Subject, b: Subject): boolean {
  return a.finding === b.finding && a.host === b.host;
}
