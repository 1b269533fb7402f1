import type { ReactNode } from "react";
import type { Overview } from "../../src/diagnosis/report.ts";
import { Badge, type Tone } from "../ui/tone.tsx";

const VERDICTS: Record<Overview["status"], [Tone, string]> = {
  healthy: ["good", "Healthy"],
  warning: ["warn", "Needs attention"],
  critical: ["bad", "Critical"],
};

export function Verdict({ status }: Pick<Overview, "status">): ReactNode {
  const [tone, label] = VERDICTS[status];
  return <Badge tone={tone}>{label}</Badge>;
}
