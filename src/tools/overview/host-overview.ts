import * as z from "zod";
import { groupBy } from "../../core/collections.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { fitting, lines, oneLine } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import type { Finding, Overview } from "../../diagnosis/report.ts";
import { defineTool } from "../tool.ts";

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
  check: z.string(),
  title: z.string(),
  evidence: z.array(z.string()),
  next: z.object({ tool: z.string(), arguments: nextArguments }),
});

export const overviewSchema = z.object({
  status: z.enum(["healthy", "warning", "critical"]),
  summary: z.string(),
  findings: z.array(finding),
  totalFindings: z.number(),
  unchecked: z.array(z.object({ check: z.string(), reason: z.string() })),
}) satisfies z.ZodType<Overview>;

/** How the parts of an overview are shown: plainly to a model, in colour and as commands to a person. */
export interface Voice {
  level(level: Overview["status"]): string;
  call(next: Finding["next"]): string;
}

const FOR_MODEL: Voice = {
  level: (level) => level.toUpperCase(),
  call: (next) => `${next.tool} ${oneLine(JSON.stringify(next.arguments))}`,
};

function renderFinding({ severity, title, evidence, next }: Finding, voice = FOR_MODEL): string {
  return lines(
    `${voice.level(severity)}: ${oneLine(title)}`,
    ...evidence.map((line) => `  ${oneLine(line)}`),
    `  next: ${voice.call(next)}`,
  );
}

export function renderOverview(overview: Overview, voice = FOR_MODEL): string {
  const { status, summary, findings, totalFindings, unchecked } = overview;
  const verdict =
    totalFindings === 0 ? "no problems found" : `${count(totalFindings, "problem")}, worst first`;
  const omitted = totalFindings - findings.length;
  const unseen = [...groupBy(unchecked, ({ reason }) => reason)].map(([reason, group]) =>
    oneLine(`Could not check ${group.map(({ check }) => check).join(", ")}: ${reason}`),
  );
  return lines(
    `Status ${voice.level(status)}: ${verdict}.`,
    oneLine(summary),
    ...findings.map((finding) => `\n${renderFinding(finding, voice)}`),
    omitted > 0 &&
      `\n${omitted} more, none worse, did not fit. service_status, get_disk_space and list_processes show the rest.`,
    unseen.length > 0 && `${findings.length > 0 ? "\n" : ""}${unseen.join("\n")}`,
  );
}

/** Leaves out the last findings until the text fits. The first always stays. */
export function withinLimit(overview: Overview): Overview {
  const { findings } = overview;
  const roomBytes =
    DIAGNOSIS_LIMITS.overviewBytes - Buffer.byteLength(renderOverview({ ...overview, findings: [] }));
  const kept = fitting(findings, roomBytes, (finding) => `\n${renderFinding(finding)}`);
  return { ...overview, findings: kept.length > 0 ? kept : findings.slice(0, 1) };
}

export const hostOverview = defineTool({
  name: "host_overview",
  description:
    "Find the cause of any problem: full disk, slow, hanging, crashing, failing, errors. Checks everything at once. Call it first.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({}),
  output: overviewSchema,
  unavailable: ({ host }) => (host.platform === "linux" ? undefined : "it needs Linux"),
  run: async (_, context) => withinLimit(await (await import("../../diagnosis/survey.ts")).survey(context)),
  concern: ({ status }) => ({ healthy: 0, warning: 0.6, critical: 1 })[status],
  render: (overview) => renderOverview(overview),
});
