import * as z from "zod";

const text = z.string().optional();
const number = z.number().optional();

/** Named one by one, since some clients refuse a schema in which a value has two types. */
const nextArguments = z.object({
  path: text,
  depth: number,
  name: text,
  source: text,
  since: text,
  level: text,
  sort: text,
  pid: number,
  port: number,
});

const finding = z.object({
  severity: z.enum(["warning", "critical"]),
  /** The check that found it, such as `disk space`. */
  check: z.string(),
  title: z.string(),
  /** Single lines: figures, process names, log messages. */
  evidence: z.array(z.string()),
  /** The call that tells more. */
  next: z.object({ tool: z.string(), arguments: nextArguments }),
});

export const overviewSchema = z.object({
  status: z.enum(["healthy", "warning", "critical"]),
  /** The host and its vital figures, in one line. */
  summary: z.string(),
  /** Worst first. */
  findings: z.array(finding),
  /** Counts the findings that were left out for size too. */
  totalFindings: z.number(),
  /** Checks that could not look, or could look only in part. */
  unchecked: z.array(z.object({ check: z.string(), reason: z.string() })),
});

export type Overview = z.output<typeof overviewSchema>;
export type Finding = z.output<typeof finding>;
