import { memo, type ReactNode } from "react";
import type { Proposal } from "../../src/core/plan.ts";
import { diffRuns } from "./diff.ts";

/** Highlights what the server wrote in place of hidden characters. */
function marked(text: string): ReactNode {
  const pieces = text.split(/(⟦[^⟧]*⟧)/);
  // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one string never change places
  return pieces.map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece));
}

/** The whole command or diff. It wraps and never scrolls, so no part of it can be out of sight. */
export const Preview = memo(function Preview(props: Omit<Proposal, "title">): ReactNode {
  return (
    <pre className="preview" data-kind={props.previewKind}>
      {props.previewKind === "diff"
        ? diffRuns(props.preview).map(({ kind, start, lines }) => (
            <span key={start} className={`diff-${kind}`}>
              {marked(`${lines.join("\n")}\n`)}
            </span>
          ))
        : marked(props.preview)}
    </pre>
  );
});
