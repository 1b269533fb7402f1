import type { ReactNode } from "react";
import type { Overview } from "../../src/diagnosis/report.ts";
import { Badge, type Tone } from "../ui/elements.tsx";

/** The checks cannot see everything, so none of these says "healthy". */
const VERDICTS: Record<Overview["status"], [Tone, string]> = {
  healthy: ["good", "No problems found"],
  warning: ["warn", "Needs attention"],
  critical: ["bad", "Critical"],
};

export function Verdict({ overview }: { overview: Overview }): ReactNode {
  const [tone, label] = VERDICTS[overview.status];
  return <Badge tone={tone}>{label}</Badge>;
}
