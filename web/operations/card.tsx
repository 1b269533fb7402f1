import "./operations.css";
import { ChevronRight, FileDiff, ListOrdered, Settings2, SquareTerminal } from "lucide-react";
import { type ReactNode, type RefObject, useId, useLayoutEffect, useRef } from "react";
import { isOpen, type OperationDetail, wasApproved } from "../../src/core/operation.ts";
import { duration } from "../../src/core/units.ts";
import { formatClock, visible } from "../lib/format.ts";
import { hrefOfChange } from "../lib/route.ts";
import { Badge, Output } from "../ui/elements.tsx";
import { Loaded } from "../ui/states.tsx";
import { LiveOutput, useOutput } from "./live-output.tsx";
import { Orders } from "./orders.tsx";
import { marked, ProposalView } from "./proposal.tsx";
import { stageOf, statusOf, useOperation } from "./use-operation.ts";

const ICONS = { command: SquareTerminal, diff: FileDiff, text: Settings2 };

const sentence = (text: string): string =>
  `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.?$/, ".")}`;

function approvalOf({ decidedBy, decidedAt = "", unconfined, confinement }: OperationDetail): string {
  const when = formatClock(decidedAt);
  if (decidedBy === "pre-approved") return `Pre-approved in the settings, at ${when}.`;
  if (decidedBy === "client") return `Confirmed by the client itself, at ${when}.`;
  return `Approved by ${decidedBy} at ${when}${unconfined ? ", unconfined" : confinement ? ", confined" : ""}.`;
}

/** What has become of it: first the outcome, then who had a hand in it. */
function storyOf(operation: OperationDetail): [outcome?: string, facts?: string] {
  const { state, failure, exitCode, decidedBy, decidedAt = "", endedAt, keptBy, stoppedBy } = operation;
  if (state === "requested") return [];
  if (state === "denied") return [`Denied by ${decidedBy}. Nothing was done.`];
  if (state === "lapsed") return ["Nobody decided in time. Nothing was done."];
  if (state === "void") return [`${sentence(failure ?? "It can no longer be run")} Nothing was done.`];
  const seconds = endedAt ? (Date.parse(endedAt) - Date.parse(decidedAt)) / 1000 : 0;
  const facts = [
    approvalOf(operation),
    keptBy && `Kept by ${keptBy}.`,
    stoppedBy && `Stopped by ${stoppedBy}.`,
    seconds >= 1 && `Took ${duration(seconds)}.`,
  ];
  const outcome = failure ?? (exitCode === undefined ? undefined : `exit status ${exitCode}`);
  return [outcome && sentence(outcome), facts.filter(Boolean).join(" ")];
}

function Fold({
  label,
  isOpen,
  children,
}: {
  label: string;
  isOpen?: boolean;
  children: ReactNode;
}): ReactNode {
  return (
    <details className="fold" open={isOpen}>
      <summary>
        <ChevronRight className="chevron" /> {label}
      </summary>
      {children}
    </details>
  );
}

/** When the button that had the focus goes, the card takes it, so that the keyboard carries on from there. */
function useKeptFocus(stage: string): RefObject<HTMLElement | null> {
  const card = useRef<HTMLElement>(null);
  // Read while rendering, since the button is gone by the time an effect runs.
  const hasFocus = card.current?.contains(document.activeElement);
  // biome-ignore lint/correctness/useExhaustiveDependencies: buttons go only when the stage changes
  useLayoutEffect(() => {
    if (hasFocus && !card.current?.contains(document.activeElement))
      card.current?.focus({ preventScroll: true });
  }, [stage]);
  return card;
}

interface CardProps {
  readonly operation: OperationDetail;
  /** Leaves the diffs unfolded after its end. */
  readonly isWhole?: boolean;
  /** The view shows the tool's answer itself. */
  readonly hidesAnswer?: boolean;
}

/** An operation from its request to its end, always from the server's own record. */
export function OperationCard({ operation, isWhole, hidesAnswer }: CardProps): ReactNode {
  const { id, state, title, caller, tool, steps, previewKind, answer } = operation;
  const card = useKeptFocus(stageOf(operation));
  const output = useOutput(id, state);
  const titleId = useId();
  const [tone, status] = statusOf(operation);
  const [outcome, facts] = storyOf(operation);
  const Icon = steps ? ListOrdered : ICONS[previewKind];
  const isCommand = !steps && previewKind === "command";
  const isRunning = state === "running" && !operation.keepBy;
  const showsOutput = Boolean(output?.text) || (isRunning && (isCommand || steps !== undefined));
  const isFolded = !isWhole && state !== "requested" && (steps !== undefined || previewKind === "diff");
  const answerText = answer?.status === "success" ? answer.text : answer?.message;
  const proposal = <ProposalView proposal={operation} />;

  return (
    <section
      ref={card}
      className="card operation"
      data-open={isOpen(operation)}
      aria-labelledby={titleId}
      tabIndex={-1}
    >
      <header>
        <span className="tile" data-tone={tone}>
          <Icon />
        </span>
        <div>
          <h2 id={titleId}>{marked(title)}</h2>
          <p className="faint">
            <b>{visible(caller)}</b> {state === "requested" ? "asks" : "asked"} to use <code>{tool}</code> ·{" "}
            <a href={hrefOfChange(id)} title="Show in Activity">
              {id}
            </a>
          </p>
        </div>
      </header>
      {isFolded ? <Fold label={steps ? "The steps" : "The diff"}>{proposal}</Fold> : proposal}
      {showsOutput && <LiveOutput id={id} output={output} isRunning={isRunning} />}
      {answerText && wasApproved(state) && !hidesAnswer && (
        <Fold label="The result, as the caller gets it" isOpen={!isCommand && tone !== "good"}>
          <Output text={answerText} />
        </Fold>
      )}
      <div className="operation-status" role="status">
        {state !== "requested" && (
          <>
            <Badge tone={tone}>{status}</Badge>
            <p>
              {outcome && <b>{visible(outcome)}</b>}{" "}
              {facts && <span className="faint">{visible(facts)}</span>}
            </p>
          </>
        )}
      </div>
      <Orders operation={operation} />
    </section>
  );
}

export function FollowedCard({ id }: { id: string }): ReactNode {
  return (
    <Loaded resource={useOperation(id)}>{(operation) => <OperationCard operation={operation} />}</Loaded>
  );
}
