import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { ServiceStatus } from "../../src/diagnosis/services/report.ts";
import { counted, visible } from "../lib/format.ts";
import { AskButton } from "./ask-button.tsx";

export function FailedUnits({ status: { failed, totals, notes } }: { status: ServiceStatus }): ReactNode {
  return (
    <>
      <ul className="rows">
        {failed.map(({ name, failure = "failed" }) => (
          <li key={name} className="unit">
            <span className="dot" data-tone="bad" />
            <p>
              <b>{visible(name)}</b>
              <span className="faint">{visible(failure)}</span>
            </p>
            <AskButton report={`${name}: ${failure}`} />
          </li>
        ))}
      </ul>
      {totals.failed === 0 && (
        <p className="panel-note">
          <CircleCheck /> None found.
        </p>
      )}
      {totals.failed > failed.length && (
        <p className="panel-note">And {counted(totals.failed - failed.length, "other")}.</p>
      )}
      {notes.map((note) => (
        <p key={note} className="panel-note">
          {visible(note)}
        </p>
      ))}
    </>
  );
}
