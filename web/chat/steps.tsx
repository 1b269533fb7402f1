import {
  BadgeCheck,
  Ban,
  Check,
  ChevronRight,
  CircleAlert,
  Hourglass,
  Lightbulb,
  type LucideIcon,
  Paperclip,
  Square,
  Stethoscope,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import type { OutcomePart, ToolPart, ToolStatus } from "../../src/agent/conversation.ts";
import { formatArguments, visible } from "../lib/format.ts";
import { isNotFound } from "../lib/http.ts";
import { OperationCard } from "../operations/card.tsx";
import { useOperation } from "../operations/use-operation.ts";
import { Badge, Output, type Tone } from "../ui/elements.tsx";
import { Spinner } from "../ui/states.tsx";

const STATUSES: Record<ToolStatus, { icon: ReactNode; tone: Tone; label?: string }> = {
  running: { icon: <Spinner />, tone: "accent" },
  waiting: { icon: <Hourglass />, tone: "accent", label: "Waiting for you" },
  proposed: { icon: <Hourglass />, tone: "plain", label: "Proposed" },
  done: { icon: <Check />, tone: "good" },
  failed: { icon: <X />, tone: "bad", label: "Failed" },
  denied: { icon: <Ban />, tone: "bad", label: "Denied" },
  unapproved: { icon: <Ban />, tone: "plain", label: "Not approved" },
  stopped: { icon: <Square />, tone: "plain", label: "Stopped" },
};

/** A step that asked for a change is told by the server's record of that, never by the transcript. */
export function ToolStep({ part }: { part: ToolPart }): ReactNode {
  const { data: operation, error } = useOperation(part.approval?.id);
  if (operation) return <OperationCard operation={operation} />;
  const { icon, tone, label } = STATUSES[part.status];
  const args = Object.entries(part.args).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  // Once the server has let the operation go, the transcript alone has what the command printed.
  const startsOpen = isNotFound(error) && "command" in part.args;
  return (
    <details className="step" open={startsOpen}>
      <summary>
        <span className="step-icon" data-tone={tone}>
          {icon}
        </span>
        <code className="clipped">{visible(part.name)}</code>
        <code className="step-detail clipped">
          {part.status === "running" && part.progress ? visible(part.progress) : formatArguments(part.args)}
        </code>
        {label && <Badge tone={tone}>{label}</Badge>}
        <ChevronRight className="chevron" />
      </summary>
      {args.length > 0 && <Output text={args.join("\n")} />}
      {part.output !== undefined && <Output text={part.output} />}
    </details>
  );
}

interface QuietProps {
  readonly icon: LucideIcon;
  readonly label: string;
  /** Shown while it is folded. */
  readonly gist: string;
  readonly isLive?: boolean;
  readonly children: ReactNode;
}

/** A step that is no call of the model's. */
function QuietStep({ icon: Icon, label, gist, isLive, children }: QuietProps): ReactNode {
  return (
    <details className="step quiet">
      <summary>
        <span className="step-icon" data-tone={isLive ? "accent" : "plain"}>
          {isLive ? <Spinner /> : <Icon />}
        </span>
        <span>{label}</span>
        <span className="step-detail clipped">{visible(gist)}</span>
        <ChevronRight className="chevron" />
      </summary>
      {children}
    </details>
  );
}

const firstLine = (text: string): string => text.split("\n", 1)[0] ?? "";

/** What went to the model with the question, such as the finding that the watch asks about. */
export function Attachment({ text }: { text: string }): ReactNode {
  return (
    <QuietStep icon={Paperclip} label="Attached" gist={firstLine(text)}>
      <Output text={text} />
    </QuietStep>
  );
}

const EVIDENCE_LABELS: Partial<Record<ToolStatus, string>> = {
  running: "Checking the host",
  done: "Checked the host",
};

/** The look that hostlamp takes by itself, before the model's first word. */
export function Evidence({ part: { status, output = "" } }: { part: ToolPart }): ReactNode {
  const label = EVIDENCE_LABELS[status] ?? "The host was not checked";
  return (
    <QuietStep icon={Stethoscope} label={label} gist={firstLine(output)} isLive={status === "running"}>
      {output ? (
        <Output text={output} />
      ) : (
        status === "done" && <p>Nothing that it found bears on this question.</p>
      )}
    </QuietStep>
  );
}

/** From the operations' records. No Markdown can draw this box. */
export function Outcome({ part: { isDone, text } }: { part: OutcomePart }): ReactNode {
  return (
    <section className="outcome" data-tone={isDone ? "good" : "warn"} aria-label="hostlamp's record">
      {isDone ? <BadgeCheck /> : <CircleAlert />}
      <p className="eyebrow">hostlamp's record</p>
      <p>{visible(text)}</p>
    </section>
  );
}

export function Reasoning({ text, isLive }: { text: string; isLive: boolean }): ReactNode {
  const gist = isLive ? text.slice(-80) : text.slice(0, 200);
  return (
    <QuietStep icon={Lightbulb} label={isLive ? "Thinking" : "Reasoning"} gist={gist} isLive={isLive}>
      <p>{visible(text.trim())}</p>
    </QuietStep>
  );
}
