/** A call of a tool that tells more. */
export interface NextCall {
  tool: string;
  arguments: {
    path?: string;
    depth?: number;
    name?: string;
    source?: string;
    since?: string;
    level?: string;
    sort?: string;
    pid?: number;
    port?: number;
    target?: string;
    match?: string;
    about?: string;
    view?: string;
  };
}

export interface Finding {
  /** The same for as long as the fault lasts, such as `disk:/srv` or `service:nginx.service`. */
  id: string;
  severity: "warning" | "critical";
  /** The check that found it, such as `disk space`. */
  check: string;
  title: string;
  /** Single lines: figures, process names, log messages. */
  evidence: string[];
  next: NextCall;
  /** It bears on what was asked. */
  isAsked?: boolean;
  /** The ids of its effects, which would be findings of their own without it. */
  covers?: string[];
  /** The index in `evidence` at which the lines on those effects begin. */
  effectsFrom?: number;
  /** The unit that systemd has given up on, so that a fix must also start it. */
  failedUnit?: string;
}

export interface Overview {
  status: "healthy" | "warning" | "critical";
  /** The host and its vital figures, in one line. */
  summary: string;
  /** What bears on the question, then the worst. */
  findings: Finding[];
  /** Counts the findings that were left out for size too. */
  totalFindings: number;
  /** The findings that a person has muted. They count in none of the above. */
  muted?: Finding[];
  /** Facts about what the question names that are no fault in themselves, most telling first. */
  notes: string[];
  /** The call that tells more of those. */
  next?: NextCall;
  /** The checks that looked at all that they cover. */
  checked: string[];
  /** Checks that could not look, or could look only in part. */
  unchecked: { check: string; reason: string }[];
}

export function statusOf(findings: readonly Finding[]): Overview["status"] {
  return (
    findings.find(({ severity }) => severity === "critical")?.severity ?? findings[0]?.severity ?? "healthy"
  );
}

/** One host's overview, or why there is none. */
export type HostCheck = { host: string; overview?: Overview; error?: string };

/** From 0 to 1, to put hosts worst first: by status, then by their critical findings, then by all. */
export function concernOf({ status, findings, totalFindings }: Overview): number {
  if (status === "healthy") return 0;
  const critical = findings.filter(({ severity }) => severity === "critical").length;
  const weight = critical + totalFindings / (totalFindings + 1);
  return (status === "critical" ? 0.9 : 0.6) + (0.1 * weight) / (weight + 1);
}
