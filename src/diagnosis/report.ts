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
  };
}

export interface Finding {
  severity: "warning" | "critical";
  /** The check that found it, such as `disk space`. */
  check: string;
  title: string;
  /** Single lines: figures, process names, log messages. */
  evidence: string[];
  next: NextCall;
}

export interface Overview {
  status: "healthy" | "warning" | "critical";
  /** The host and its vital figures, in one line. */
  summary: string;
  /** Worst first. */
  findings: Finding[];
  /** Counts the findings that were left out for size too. */
  totalFindings: number;
  /** Checks that could not look, or could look only in part. */
  unchecked: { check: string; reason: string }[];
}
