import { ChevronRight, MessageCircle, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { Alert } from "../../src/core/alert.ts";
import { duration } from "../../src/core/units.ts";
import { formatMoment, visible } from "../lib/format.ts";
import { hrefOf, hrefOfHealth } from "../lib/route.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/elements.tsx";
import { Named } from "../ui/panel.tsx";
import { MuteButton } from "./muting.tsx";

export function storyOf({ raisedAt, clearedAt, isFlapping }: Alert): string {
  const raised = `Raised ${formatMoment(raisedAt)}`;
  if (!clearedAt) return isFlapping ? `${raised}, and it keeps coming back` : raised;
  return `${raised}, cleared after ${duration((Date.parse(clearedAt) - Date.parse(raisedAt)) / 1000)}`;
}

/** The way to the agent's investigation, and so to the change that it proposed. */
export function AlertLinks({ alert: { chat, operation } }: { alert: Alert }): ReactNode {
  const { operations } = useWorkspace();
  const isWaiting = operations.data?.some(({ id, state }) => id === operation && state === "requested");
  if (!chat) return null;
  return (
    <a className={isWaiting ? "button small primary" : "button small"} href={hrefOf("chat", chat)}>
      {isWaiting ? <ShieldCheck /> : <MessageCircle />} {isWaiting ? "Review the fix" : "Investigation"}
    </a>
  );
}

export function AlertRow({
  alert,
  onMuting,
}: {
  alert: Alert & { isMuted?: boolean };
  onMuting(): void;
}): ReactNode {
  const { host, finding, severity, title, evidence, clearedAt, isMuted } = alert;
  const tone = severity === "critical" ? "bad" : "warn";
  return (
    <li>
      <details className="alert">
        <summary>
          <ChevronRight className="chevron" />
          <Named name={title} facts={[host, storyOf(alert)]} />
          {clearedAt && <Badge tone="good">Cleared</Badge>}
          {!clearedAt && <Badge tone={isMuted ? "plain" : tone}>{isMuted ? "Muted" : "Open"}</Badge>}
        </summary>
        <div className="alert-body">
          <p>{visible(evidence.join("\n"))}</p>
          <AlertLinks alert={alert} />
          {!clearedAt && (
            <a className="button small" href={hrefOfHealth({ host, finding })}>
              The finding
            </a>
          )}
          {!clearedAt && !isMuted && (
            <MuteButton subject={{ finding, host }} title={title} onDone={onMuting} />
          )}
        </div>
      </details>
    </li>
  );
}
