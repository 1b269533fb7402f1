import { groupBy } from "../core/collections.ts";
import { lines, oneLine } from "../core/text.ts";
import { count } from "../core/units.ts";
import type { Finding, Overview } from "./report.ts";

/** How the parts of an overview are shown: plainly to a model, in colour and as commands to a person. */
export interface Voice {
  level(level: Overview["status"]): string;
  call(next: Finding["next"]): string;
}

const FOR_MODEL: Voice = {
  level: (level) => level.toUpperCase(),
  call: (next) => `${next.tool} ${oneLine(JSON.stringify(next.arguments))}`,
};

export function renderFinding({ severity, title, evidence, next }: Finding, voice = FOR_MODEL): string {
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
