import { ChevronRight, CircleCheck, OctagonAlert, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Finding, Overview } from "../../src/diagnosis/report.ts";
import { counted, formatArguments, visible } from "../lib/format.ts";
import { FollowedCard } from "../operations/card.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { useToolRun } from "../tools/use-tool-run.ts";
import { Badge, Output, type Tone } from "../ui/elements.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { AskButton } from "./ask-button.tsx";

function FindingRow({ finding: { severity, title, evidence, next } }: { finding: Finding }): ReactNode {
  const { state, start } = useToolRun();
  const { remote } = useWorkspace().host;
  const [isOpen, setOpen] = useState(false);
  const Icon = severity === "critical" ? OctagonAlert : TriangleAlert;

  function toggle(): void {
    if (!isOpen) void start(next.tool, { ...next.arguments, host: remote });
    setOpen(!isOpen);
  }

  return (
    <li className="finding" data-tone={severity === "critical" ? "bad" : "warn"}>
      <span className="finding-icon" role="img" aria-label={severity}>
        <Icon />
      </span>
      <div className="finding-text">
        <h3>{visible(title)}</h3>
        <p>{visible(evidence.join("\n"))}</p>
      </div>
      <div className="finding-actions">
        <button
          type="button"
          className="button small quiet"
          aria-expanded={isOpen}
          title={`${next.tool} ${formatArguments(next.arguments)}`}
          onClick={toggle}
        >
          Look closer {state.phase === "running" ? <Spinner /> : <ChevronRight className="chevron" />}
        </button>
        <AskButton report={title} />
      </div>
      {isOpen && state.phase === "done" && <Output text={state.reply.data} />}
      {isOpen && state.phase === "asked" && <FollowedCard key={state.id} id={state.id} />}
      {isOpen && state.phase === "failed" && <Problem message={state.message} />}
    </li>
  );
}

function Unchecked({ checks }: { checks: Overview["unchecked"] }): ReactNode {
  return (
    <details className="unchecked">
      <summary>
        <ChevronRight className="chevron" /> {counted(checks.length, "check")} could not look, or only in part
      </summary>
      {checks.map(({ check, reason }) => (
        <p key={check + reason}>
          <b>{check}:</b> {visible(reason)}
        </p>
      ))}
    </details>
  );
}

export function Findings({
  overview: { findings, totalFindings, unchecked },
}: {
  overview: Overview;
}): ReactNode {
  return (
    <>
      <ul className="findings">
        {findings.map((finding) => (
          <FindingRow key={finding.check + finding.title} finding={finding} />
        ))}
        {totalFindings === 0 && (
          <li className="finding" data-tone="good">
            <span className="finding-icon">
              <CircleCheck />
            </span>
            <div className="finding-text">
              <h3>Nothing needs your attention</h3>
              <p>No check found a problem.</p>
            </div>
          </li>
        )}
      </ul>
      {totalFindings > findings.length && (
        <p className="unchecked">And {counted(totalFindings - findings.length, "lesser finding")}.</p>
      )}
      {unchecked.length > 0 && <Unchecked checks={unchecked} />}
    </>
  );
}

const VERDICTS: Record<Overview["status"], [Tone, string]> = {
  healthy: ["good", "Healthy"],
  warning: ["warn", "Needs attention"],
  critical: ["bad", "Critical"],
};

export function Verdict({ status }: Pick<Overview, "status">): ReactNode {
  const [tone, label] = VERDICTS[status];
  return <Badge tone={tone}>{label}</Badge>;
}
