// What a turn changed. A model may claim anything, so this is written from the operations' records alone.
import { awaitsKeep, type Operation, wasApproved } from "../core/operation.ts";
import { lines, shortLine } from "../core/text.ts";
import type { OutcomePart, ToolStatus } from "./conversation.ts";

/** A call that would change something, and how it ended. */
export interface Change {
  readonly name: string;
  /** `running` if the turn ended before the change did. */
  readonly status: ToolStatus;
  /** That of its request. Absent if it was refused before anyone was asked. */
  readonly title?: string;
  readonly operation?: Operation;
  /** The tool's structured result. */
  readonly result?: { readonly steps?: readonly { verified?: string }[] };
}

const LINE_CHARS = 240;

const UNFINISHED: Partial<Record<ToolStatus, string>> = {
  running: "Approved, and not seen to end",
  denied: "Denied",
  unapproved: "Not approved",
  proposed: "Waiting for your decision",
};

function describe({ status, operation, result, title: requested }: Change): string[] {
  const heading = operation?.title ?? requested;
  if (!heading) return [];
  const { command } = operation?.arguments ?? {};
  const title = command ? `${heading}: ${command}` : heading;
  if (!operation || UNFINISHED[status]) return [`${UNFINISHED[status] ?? "Not finished"}: ${title}`];
  if (operation.failure) return [`Failed: ${title}: ${operation.failure}`];
  const keep = awaitsKeep(operation)
    ? [`It reverts unless you keep it: hostlamp operations ${operation.id} --keep`]
    : [];
  const proofs = result?.steps?.flatMap(({ verified }) => (verified ? `Verified: ${verified}` : [])) ?? [];
  return [`Done: ${title}`, ...proofs, ...keep];
}

/** `doubts` are lines on what a second look at the host found. */
export function outcomeOf(changes: readonly Change[], doubts: readonly string[]): OutcomePart {
  const told = [...changes.flatMap(describe), ...doubts].map((line) => shortLine(line, LINE_CHARS));
  const hasRun = changes.some(
    ({ status, operation }) =>
      status === "done" || status === "running" || (operation && wasApproved(operation.state)),
  );
  // A second try makes good a first, but a command that worked does not make good a fix that failed.
  const lastOfEach = new Map(
    changes.filter(({ title, operation }) => title ?? operation).map(({ name, status }) => [name, status]),
  );
  return {
    type: "outcome",
    isDone: hasRun && doubts.length === 0 && [...lastOfEach.values()].every((status) => status === "done"),
    text: lines(...told, !hasRun && "Nothing was changed."),
  };
}
