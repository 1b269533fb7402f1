import { ChevronRight, Undo2 } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { AuditOutcome } from "../../src/core/audit-entry.ts";
import { counted, formatArguments, formatClock, visible } from "../lib/format.ts";
import { isNotFound } from "../lib/http.ts";
import { OperationCard } from "../operations/card.tsx";
import { statusOf, useOperation } from "../operations/use-operation.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge, Output, type Tone } from "../ui/elements.tsx";
import { Loaded } from "../ui/states.tsx";
import type { Change, Entry, Row } from "./record.ts";
import { UndoDialog } from "./undo-dialog.tsx";

const OUTCOMES: Record<AuditOutcome, [Tone, string]> = {
  success: ["plain", "Read"],
  failed: ["bad", "Failed"],
  error: ["warn", "Failed"],
  refused: ["bad", "Refused"],
  approval_required: ["accent", "Asked"],
  approved: ["accent", "Approved"],
  denied: ["bad", "Denied"],
  declined: ["bad", "Declined"],
  withdrawn: ["plain", "Withdrawn"],
  lapsed: ["plain", "Lapsed"],
  void: ["plain", "Void"],
  started: ["warn", "Started"],
  stopped: ["warn", "Stopped"],
  kept: ["good", "Kept"],
  planned: ["plain", "Planned"],
};

/** Only a change has a title among the calls that succeeded. */
function outcomeOf({ open, outcome, message }: Entry): [Tone, string] {
  if (open) return statusOf(open);
  return outcome === "success" && message ? ["good", "Done"] : (OUTCOMES[outcome] ?? ["plain", outcome]);
}

/** A command's title tells only where it runs, so the command itself takes its place. */
function detailOf({ message, failure, code, arguments: args }: Entry): string {
  const command = typeof args?.command === "string" && formatArguments({ command: args.command });
  if (!command && !message) return formatArguments(args);
  const host = command && args?.host && `On ${args.host}`;
  // Within a sentence, a blank at either end of a path would not be seen.
  const oddPath = /^\s|\s$/.test(String(args?.path)) && JSON.stringify(args?.path);
  return visible(
    [host, oddPath, command, (!command || code) && message, failure].filter(Boolean).join(" · "),
  );
}

function Subject({ row }: { row: Row }): ReactNode {
  const [entry] = row;
  return row.length > 1 ? (
    <span className="entry-what faint">
      <span>Health checks</span>
      <span>{counted(row.length, "call")}</span>
    </span>
  ) : (
    <span className="entry-what">
      <code className="clipped">{visible(entry.tool)}</code>
      <span className="clipped entry-detail">{detailOf(entry)}</span>
    </span>
  );
}

/** An operation's card for as long as the server keeps it, and otherwise the audit record's own lines. */
function Contents({ row }: { row: Row }): ReactNode {
  const [{ operation: id }] = row;
  const operation = useOperation(id);
  if (id && !isNotFound(operation.error))
    return <Loaded resource={operation}>{(data) => <OperationCard operation={data} isWhole />}</Loaded>;
  return (
    <>
      {id && <p className="entry-note faint">Its diff and output are not kept. The audit record has this:</p>}
      <Output text={row.map((each) => JSON.stringify(each, null, row.length > 1 ? 0 : 2)).join("\n")} />
    </>
  );
}

interface EntryRowProps {
  readonly row: Row;
  /** What it changed, if that can still be looked up. */
  readonly change?: Change;
  readonly startsOpen: boolean;
  /** Told when an undo may have changed the record. */
  onChange(): void;
}

export function EntryRow({ row, change, startsOpen, onChange }: EntryRowProps): ReactNode {
  const { tools } = useWorkspace();
  const [isOpen, setOpen] = useState(startsOpen);
  const [isUndoing, setUndoing] = useState(false);
  const summary = useRef<HTMLElement>(null);
  const [entry] = row;
  const [tone, label] = outcomeOf(entry);
  const canUndo = change && !change.undoneBy && tools.data?.some(({ name }) => name === "undo_change");
  useEffect(() => void (startsOpen && setOpen(true)), [startsOpen]);

  function closeUndo(): void {
    setUndoing(false);
    onChange();
    // The Undo button, to which the browser would hand the focus back, may be gone.
    summary.current?.focus();
  }

  return (
    <li className="entry">
      <details
        open={isOpen}
        onToggle={({ target, currentTarget }) => target === currentTarget && setOpen(currentTarget.open)}
      >
        <summary ref={summary}>
          <time className="faint" dateTime={entry.time}>
            {formatClock(entry.time)}
          </time>
          <Badge tone={tone}>{label}</Badge>
          <Subject row={row} />
          <span className="entry-caller faint clipped">{visible(entry.askedBy ?? entry.caller)}</span>
          <ChevronRight className="chevron" />
        </summary>
        {isOpen && <Contents row={row} />}
      </details>
      <div className="entry-action">
        {change?.undoneBy && <Badge>Undone</Badge>}
        {canUndo && (
          <button type="button" className="button small" onClick={() => setUndoing(true)}>
            <Undo2 /> Undo
          </button>
        )}
      </div>
      {isUndoing && change && <UndoDialog id={change.id} host={entry.arguments?.host} onClose={closeUndo} />}
    </li>
  );
}
