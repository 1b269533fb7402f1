import "./approvals.css";
import { Check, FileDiff, Settings2, SquareTerminal } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import type { ApprovalRequest } from "../../src/core/operation.ts";
import { formatSpan } from "../lib/format.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Problem } from "../ui/states.tsx";
import { Preview } from "./preview.tsx";
import { useSteady } from "./use-steady.ts";

const ICONS = { command: SquareTerminal, diff: FileDiff, text: Settings2 };

interface CardProps {
  readonly request: ApprovalRequest;
  onDecided?(request: ApprovalRequest): void;
}

/** The only place from which the app sends a decision. */
export function ApprovalCard({ request, onDecided }: CardProps): ReactNode {
  const { server, waiting } = useWorkspace();
  const { ref, isSteady, isSteadyNow } = useSteady();
  const [isSent, setSent] = useState(false);
  const [error, setError] = useState<Error>();
  const titleId = useId();
  const Icon = ICONS[request.previewKind];
  const secondsLeft = Math.max(0, (Date.parse(request.expiresAt) - Date.now()) / 1000);

  function decide(decision: "approve" | "deny"): void {
    if (isSent || !isSteadyNow()) return;
    setSent(true);
    server.decide(request.id, decision).then(
      (decided) => {
        waiting.reload();
        onDecided?.(decided);
      },
      (failure: Error) => {
        setError(failure);
        setSent(false);
      },
    );
  }

  const isClosed = isSent || !isSteady;
  return (
    <section className="card approval" aria-labelledby={titleId}>
      <header>
        <span className="approval-icon">
          <Icon />
        </span>
        <div>
          <h2 id={titleId}>{request.title}</h2>
          <p className="faint">
            <b>{request.caller}</b> asks to use <code>{request.tool}</code>
          </p>
        </div>
      </header>
      <Preview preview={request.preview} previewKind={request.previewKind} />
      {error && <Problem message={error.message} />}
      <footer>
        <p className="faint clipped">
          Request {request.id} · lapses in {formatSpan(secondsLeft)}
        </p>
        <div className="approval-actions" ref={ref}>
          <button type="button" className="button" aria-disabled={isClosed} onClick={() => decide("deny")}>
            Deny
          </button>
          <button
            type="button"
            className="button primary"
            aria-disabled={isClosed}
            onClick={() => decide("approve")}
          >
            <Check /> Approve
          </button>
        </div>
      </footer>
    </section>
  );
}
