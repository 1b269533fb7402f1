import { memo, type ReactNode } from "react";
import type { Proposal, ProposedStep } from "../../src/core/plan.ts";
import { Badge } from "../ui/elements.tsx";
import { diffRuns } from "./diff.ts";

/** Past this, an element for each line would stall the page, so like lines share one. */
const MAX_SEPARATE_LINES = 5000;

const SPELT_OUT = /(⟦[^⟧]*⟧)/;

/** In a command a blank parts two arguments, and at the end of a wrapped row it would not be seen. */
const SPELT_OUT_OR_BLANK = /(⟦[^⟧]*⟧| +)/;

/** Highlights what the server wrote in place of hidden characters. */
export function marked(text: string, pattern = SPELT_OUT): ReactNode {
  return text.split(pattern).map((piece, index) => {
    if (index % 2 === 0) return piece;
    // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one string never change places
    return piece.startsWith(" ") ? <i key={index}>{piece}</i> : <mark key={index}>{piece}</mark>;
  });
}

interface LinesProps {
  readonly lines: readonly string[];
  readonly isHuge: boolean;
  readonly isCommand?: boolean;
}

/** Each line is a box of its own, so that where it wraps it is marked and cannot pass for two. */
function Lines({ lines, isHuge, isCommand }: LinesProps): ReactNode {
  if (isHuge) return marked(`${lines.join("\n")}\n`);
  return lines.map((line, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: the lines of one text never change places
    <span key={index} className="line">
      {marked(`${line}\n`, isCommand ? SPELT_OUT_OR_BLANK : SPELT_OUT)}
    </span>
  ));
}

/** The whole command or diff. It wraps and never scrolls, so no part of it can be out of sight. */
const Preview = memo(function Preview({
  preview,
  previewKind,
}: Pick<Proposal, "preview" | "previewKind">): ReactNode {
  if (!preview) return null;
  const lines = preview.replace(/\n$/, "").split("\n");
  const isHuge = lines.length > MAX_SEPARATE_LINES;
  return (
    <pre className="preview" data-kind={previewKind}>
      {previewKind === "diff" ? (
        diffRuns(preview).map((run) => (
          <span key={run.start} className={`diff-${run.kind}`}>
            <Lines lines={run.lines} isHuge={isHuge} />
          </span>
        ))
      ) : (
        <span>
          <Lines lines={lines} isHuge={isHuge} isCommand={previewKind === "command"} />
        </span>
      )}
    </pre>
  );
});

function Step({ step, number }: { step: ProposedStep; number: number }): ReactNode {
  return (
    <li>
      <header>
        <span className="step-number">{number}</span>
        <h3>{marked(step.title)}</h3>
        {step.isIrreversible && <Badge tone="warn">Cannot be undone</Badge>}
      </header>
      <Preview preview={step.preview} previewKind={step.previewKind} />
    </li>
  );
}

/** All that a change does: its command or diff, or each of its steps. */
export function ProposalView({
  proposal: { preview, previewKind, steps },
}: {
  proposal: Proposal;
}): ReactNode {
  return (
    <>
      <Preview preview={preview} previewKind={previewKind} />
      {steps && (
        <ol className="steps" aria-label="Steps">
          {steps.map((step, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: the steps of one request never change places
            <Step key={index} step={step} number={index + 1} />
          ))}
        </ol>
      )}
    </>
  );
}
