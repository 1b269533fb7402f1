import * as z from "zod";
import { sum } from "../../core/collections.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { fitting, lines, oneLine, shorten } from "../../core/text.ts";
import { localTime } from "../../core/units.ts";
import type { Change, Kind } from "../../diagnosis/recent.ts";
import { defineTool } from "../tool.ts";

const TITLES: Record<Kind, string> = {
  hostlamp: "Changed through hostlamp (undo_change takes the id)",
  commands: "Run through hostlamp (operation_status takes the id of one of yours)",
  access: "Accounts, sudo rights, ssh keys and crontabs",
  boots: "Boots",
  units: "Services",
  packages: "Packages",
  etc: "Files under /etc",
};

const KINDS = Object.keys(TITLES) as [Kind, ...Kind[]];

const change = z.object({
  kind: z.enum(KINDS),
  time: z.iso.datetime(),
  /** A path, a package or a unit. */
  subject: z.string(),
  /** What happened to it: `restarted`, `1.2 -> 1.3`. */
  what: z.string(),
  /** For `undo_change`. */
  id: z.string().optional(),
});

const recentSchema = z.object({
  since: z.iso.datetime(),
  /** Newest first within each kind. */
  changes: z.array(change),
  /** For each kind, counting the changes that were left out for size too. */
  totals: z.partialRecord(z.enum(KINDS), z.number()),
  /** What could not be seen. */
  notes: z.array(z.string()),
});

type Recent = z.output<typeof recentSchema>;

function renderChange({ time, subject, what, id }: Change): string {
  return `  ${localTime(time)} ${oneLine(`${shorten(subject, 200)} ${shorten(what, 200)}`.trim())}${id ? `, id ${id}` : ""}`;
}

function renderRecent({ since, changes, totals, notes }: Recent): string {
  // A host that runs an earlier version knows fewer kinds.
  const totalOf = (kind: Kind): number => totals[kind] ?? 0;
  const sections = KINDS.filter((kind) => totalOf(kind) > 0).flatMap((kind) => {
    const shown = changes.filter((one) => one.kind === kind);
    const amount = shown.length < totalOf(kind) ? `${shown.length} of ${totalOf(kind)}` : totalOf(kind);
    return [`${TITLES[kind]}, ${amount}:`, ...shown.map(renderChange)];
  });
  const isCut = changes.length < sum(KINDS, totalOf);
  return lines(
    sections.length > 0
      ? `Changes since ${localTime(since)}, newest first.`
      : `No changes since ${localTime(since)} to packages, /etc, accounts, services or boots, and none through hostlamp.`,
    ...sections,
    isCut && "For those left out, read the journal or the package log with query_logs.",
    ...notes.map((note) => `Could not see: ${note}`),
  );
}

/** Short lists are kept whole, and the long ones share what is left. */
function share(lists: readonly Change[][]): Change[] {
  let leftBytes: number = DIAGNOSIS_LIMITS.changesBytes;
  return lists
    .toSorted((a, b) => a.length - b.length)
    .flatMap((list, index) => {
      const kept = fitting(list, leftBytes / (lists.length - index), renderChange);
      leftBytes -= Buffer.byteLength(kept.map(renderChange).join("\n"));
      return kept;
    });
}

export const recentChanges = defineTool({
  name: "recent_changes",
  description:
    "What changed since a time (24h by default; 7d, yesterday): packages, /etc, accounts, keys, boots, restarts, your commands, your edits with undo ids.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({ since: z.string().default("24h") }),
  output: recentSchema,
  async run({ since }, context) {
    const { readRecentChanges } = await import("../../diagnosis/recent.ts");
    const recent = await readRecentChanges(since, context);
    const lists = KINDS.map((kind) => recent.changes.filter((one) => one.kind === kind));
    const totals = Object.fromEntries(KINDS.map((kind, index) => [kind, lists[index]?.length]));
    return { ...recent, changes: share(lists), totals: totals as Recent["totals"] };
  },
  render: renderRecent,
});
