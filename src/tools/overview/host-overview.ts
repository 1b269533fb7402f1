import * as z from "zod";
import type { Subject } from "../../core/alert.ts";
import { groupBy } from "../../core/collections.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { fitting, lines, oneLine } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import { setMutedApart } from "../../diagnosis/mutes.ts";
import { concernOf, type Finding, type Overview } from "../../diagnosis/report.ts";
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
  target: text,
  match: text,
  about: text,
  view: text,
});

const nextCall = z.object({ tool: z.string(), arguments: nextArguments });

const finding = z.object({
  // A host that runs an earlier version gives no id, notes or checked.
  id: z.string().default(""),
  severity: z.enum(["warning", "critical"]),
  check: z.string(),
  title: z.string(),
  evidence: z.array(z.string()),
  next: nextCall,
  isAsked: z.boolean().optional(),
  covers: z.array(z.string()).optional(),
  effectsFrom: number,
  failedUnit: text,
});

export const overviewSchema = z.object({
  status: z.enum(["healthy", "warning", "critical"]),
  summary: z.string(),
  findings: z.array(finding),
  totalFindings: z.number(),
  muted: z.array(finding).optional(),
  notes: z.array(z.string()).default([]),
  /** The person's notes on another host, which the gateway adds. */
  hostNotes: z.string().optional(),
  next: nextCall.optional(),
  checked: z.array(z.string()).default([]),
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

const BLIND_SPOTS =
  "Not seen: other hosts, the network beyond this one, and faults that a program does not log.";

const MUTED_SHOWN = 5;

/** By title, unless the question is about one: a mute silences the alert, and must not hide the answer. */
function renderMuted(muted: readonly Finding[], voice: Voice): string {
  const shown = muted.slice(0, MUTED_SHOWN);
  return lines(
    "\nMuted by the user, and not counted:",
    ...shown.map((one, index) =>
      one.isAsked && index === 0 ? renderFinding(one, voice) : `  ${oneLine(one.title)}`,
    ),
    muted.length > shown.length && `  and ${muted.length - shown.length} more`,
  );
}

/** Never "healthy": a person with a complaint has a fault that these checks have not found. */
function noFinding({ notes, unchecked, muted }: Overview): string {
  const gaps = unchecked.length > 0 ? ", and some could not look" : "";
  const caution =
    notes.length > 0
      ? "If something is wrong, its cause may be among the facts below"
      : "That does not show that everything works";
  return `No problems found by these checks${muted ? `, besides ${muted.length} muted` : ""}${gaps}. ${caution}.`;
}

function verdictOf({ findings, totalFindings }: Overview): string {
  const order = findings.some(({ isAsked }) => isAsked) ? "first what bears on the question" : "worst first";
  return `${count(totalFindings, "problem")}, ${order}`;
}

export function renderOverview(overview: Overview, voice = FOR_MODEL): string {
  const { status, summary, findings, totalFindings, notes, next, checked, unchecked } = overview;
  const omitted = totalFindings - findings.length;
  const unseen = [...groupBy(unchecked, ({ reason }) => reason)].map(([reason, group]) =>
    oneLine(`Could not check ${group.map(({ check }) => check).join(", ")}: ${reason}`),
  );
  return lines(
    totalFindings === 0 ? noFinding(overview) : `Status ${voice.level(status)}: ${verdictOf(overview)}.`,
    oneLine(summary),
    ...findings.map((finding) => `\n${renderFinding(finding, voice)}`),
    omitted > 0 &&
      `\n${omitted} more did not fit. service_status, get_disk_space and list_processes show the rest.`,
    overview.muted && renderMuted(overview.muted, voice),
    notes.length > 0 && "\nOn what was asked:",
    ...notes.map((note) => `  ${oneLine(note)}`),
    next && totalFindings === 0 && `  next: ${voice.call(next)}`,
    totalFindings === 0 &&
      `${notes.length > 0 || overview.muted ? "\n" : ""}Checked: ${checked.join(", ")}.\n${BLIND_SPOTS}`,
    totalFindings === 0 &&
      notes.length === 0 &&
      `If something does not work, name its service, port or URL: ${voice.call({ tool: "host_overview", arguments: { about: "…" } })}`,
    unseen.length > 0 && `${findings.length > 0 ? "\n" : ""}${unseen.join("\n")}`,
  );
}

/** Leaves out the last findings and notes until the text fits. Notes keep a share, and the first finding always stays. */
export function withinLimit(overview: Overview): Overview {
  const roomBeside = (part: Partial<Overview>): number =>
    DIAGNOSIS_LIMITS.overviewBytes - Buffer.byteLength(renderOverview({ ...overview, ...part }));
  const notesIn = (roomBytes: number): string[] => fitting(overview.notes, roomBytes, (note) => `  ${note}`);
  const roomBytes = roomBeside({ findings: [], notes: notesIn(DIAGNOSIS_LIMITS.overviewBytes / 4) });
  const kept = fitting(overview.findings, roomBytes, (finding) => `\n${renderFinding(finding)}`);
  const findings = kept.length > 0 ? kept : overview.findings.slice(0, 1);
  return { ...overview, findings, notes: notesIn(roomBeside({ findings, notes: [] })) };
}

export const hostOverview = defineTool({
  name: "host_overview",
  description:
    "Find the cause of any problem: full disk, slow, hanging, crashing, failing, errors. Checks everything at once. Call it first, with the user's own words as about.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({ about: z.string().optional() }),
  output: overviewSchema,
  unavailable: ({ host }) => (host.platform === "linux" ? undefined : "it needs Linux"),
  async run({ about }, context) {
    const { routine, mutes } = context;
    if (!routine) {
      const { survey } = await import("../../diagnosis/survey.ts");
      return withinLimit(setMutedApart(await survey(context, about), mutes.list()));
    }
    const { lookOut } = await import("../../diagnosis/lookout.ts");
    const list = (): Subject[] => [...mutes.list(), ...routine.muted.map((id) => ({ finding: id }))];
    const overview = await lookOut({ ...context, mutes: { list } }, context.lastOperation()?.endedAt);
    return setMutedApart(overview, mutes.list());
  },
  amendRemote: (overview, host, { mutes }) => setMutedApart(overview, mutes.list(), host),
  concern: concernOf,
  render: (overview) => renderOverview(overview),
});
