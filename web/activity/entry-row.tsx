import { ChevronRight, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { AuditEntry, AuditOutcome } from "../../src/core/audit-entry.ts";
import { counted, formatArguments, formatClock, visible } from "../lib/format.ts";
import { Badge, Output, type Tone } from "../ui/elements.tsx";
import type { Row } from "./rows.ts";

const OUTCOMES: Record<AuditOutcome, [Tone, string]> = {
  success: ["plain", "Read"],
  error: ["warn", "Failed"],
  refused: ["bad", "Refused"],
  approval_required: ["accent", "Asked"],
  approved: ["accent", "Approved"],
  denied: ["bad", "Denied"],
  declined: ["bad", "Declined"],
  withdrawn: ["plain", "Withdrawn"],
  started: ["warn", "Started"],
  failed: ["warn", "Failed"],
  lapsed: ["plain", "Lapsed"],
  void: ["plain", "Void"],
  stopped: ["warn", "Stopped"],
  kept: ["accent", "Kept"],
  planned: ["plain", "Planned"],
};

/** Only a change has a title among the calls that succeeded. */
function outcomeOf({ outcome, message }: AuditEntry): [Tone, string] {
  return outcome === "success" && message ? ["good", "Done"] : (OUTCOMES[outcome] ?? ["plain", outcome]);
}

/** A command's title tells only where it runs, so the command itself comes first. */
function detailOf({ message, arguments: args }: AuditEntry): string {
  if (!message) return formatArguments(args);
  return visible(typeof args?.command === "string" ? `${args.command} · ${message}` : message);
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

interface EntryRowProps {
  readonly row: Row;
  readonly isUndone: boolean;
  onUndo?(): void;
}

export function EntryRow({ row, isUndone, onUndo }: EntryRowProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const [entry] = row;
  const [tone, label] = outcomeOf(entry);
  const indent = row.length > 1 ? 0 : 2;
  return (
    <li className="entry">
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <time className="faint" dateTime={entry.time}>
            {formatClock(entry.time)}
          </time>
          <Badge tone={tone}>{label}</Badge>
          <Subject row={row} />
          <span className="entry-caller faint clipped">{visible(entry.caller)}</span>
          <ChevronRight className="chevron" />
        </summary>
        {isOpen && <Output text={row.map((each) => JSON.stringify(each, null, indent)).join("\n")} />}
      </details>
      <div className="entry-action">
        {isUndone && <Badge>Undone</Badge>}
        {onUndo && (
          <button type="button" className="button small" onClick={onUndo}>
            <Undo2 /> Undo
          </button>
        )}
      </div>
    </li>
  );
}
