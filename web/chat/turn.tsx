import "./turn.css";
import { RotateCcw } from "lucide-react";
import { memo, type ReactNode } from "react";
import type { Part, Turn, TurnStatus } from "../../src/agent/conversation.ts";
import { counted, visible } from "../lib/format.ts";
import { Command, CopyButton } from "../ui/controls.tsx";
import { Problem } from "../ui/states.tsx";
import { Markdown } from "./markdown.tsx";
import { Question } from "./question.tsx";
import { Attachment, Evidence, Outcome, Reasoning, ToolStep } from "./steps.tsx";

const ENDINGS: Partial<Record<TurnStatus, string>> = {
  stopped: "Stopped",
  interrupted: "Interrupted: hostlamp ended during this answer",
};

function PartView({ part, isLive }: { part: Part; isLive: boolean }): ReactNode {
  switch (part.type) {
    case "text":
      return part.text.trim() && <Markdown text={part.text} />;
    case "reasoning":
      return (isLive || part.text.trim()) && <Reasoning text={part.text} isLive={isLive} />;
    case "tool":
      return part.isEvidence && part.name === "host_overview" ? (
        <Evidence part={part} />
      ) : (
        <ToolStep part={part} />
      );
    case "outcome":
      return <Outcome part={part} />;
    case "notice":
      return <p className="turn-note">{visible(part.text)}</p>;
    case "error":
      return (
        <Problem message={`${part.problem.message} ${part.problem.fix}`}>
          {part.problem.command && <Command text={part.problem.command} />}
        </Problem>
      );
  }
}

function isModelSilent({ status, parts }: Turn): boolean {
  const last = parts.at(-1);
  if (status !== "running" || last?.type === "text" || last?.type === "reasoning") return false;
  return !parts.some(
    (part) => part.type === "tool" && (part.status === "running" || part.status === "waiting"),
  );
}

interface TurnProps {
  readonly turn: Turn;
  onRetry?(): void;
}

function TurnFoot({ turn, onRetry }: TurnProps): ReactNode {
  const answer = turn.parts.findLast((part) => part.type === "text")?.text;
  const tokens = turn.usage.inputTokens + turn.usage.outputTokens;
  const facts = [ENDINGS[turn.status], turn.model, tokens > 0 && counted(tokens, "token")];
  return (
    <footer className="turn-foot">
      {onRetry && (
        <button type="button" className="button small" onClick={({ detail }) => detail < 2 && onRetry()}>
          <RotateCcw /> Ask again
        </button>
      )}
      <span>{facts.filter(Boolean).join(" · ")}</span>
      {answer && <CopyButton text={visible(answer)} label="Copy the answer" />}
    </footer>
  );
}

export const TurnView = memo(function TurnView({ turn, onRetry }: TurnProps): ReactNode {
  const isRunning = turn.status === "running";
  return (
    <article className="turn" aria-busy={isRunning}>
      <Question text={turn.question} />
      {turn.attachment && <Attachment text={turn.attachment} />}
      {turn.parts.map((part, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: parts are only ever appended
        <PartView key={index} part={part} isLive={isRunning && index === turn.parts.length - 1} />
      ))}
      {isModelSilent(turn) && <p className="turn-note working">Waiting for {turn.model}</p>}
      {!isRunning && <TurnFoot turn={turn} onRetry={onRetry} />}
    </article>
  );
});
