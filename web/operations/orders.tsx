import {
  AlarmClock,
  Check,
  LockKeyhole,
  LockKeyholeOpen,
  type LucideIcon,
  Square,
  TriangleAlert,
  Undo2,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { awaitsKeep, type Operation, type OperationDetail } from "../../src/core/operation.ts";
import { counted, formatCountdown, formatSpan, visible } from "../lib/format.ts";
import { hrefOfChange } from "../lib/route.ts";
import type { Order } from "../lib/server.ts";
import { Problem } from "../ui/states.tsx";
import { useOrder, useSecondsLeft } from "./use-operation.ts";
import { useSteady } from "./use-steady.ts";

interface Choice extends Order {
  readonly label: string;
  readonly Icon?: LucideIcon;
  readonly look?: "primary" | "danger";
}

/** Buttons that take no click until they have stayed in place for a moment. */
function Choices({
  id,
  choices,
  isSticky,
}: {
  id: string;
  choices: readonly Choice[];
  isSticky?: boolean;
}): ReactNode {
  const { ref, isSteady, isSteadyNow } = useSteady(isSticky);
  const { isSent, error, send } = useOrder(id);
  return (
    <>
      <div className="choices" ref={ref}>
        {choices.map(({ label, Icon, look = "", ...order }) => (
          <button
            key={order.order}
            type="button"
            className={`button ${look}`}
            aria-disabled={isSent || !isSteady}
            onClick={() => isSteadyNow() && send(order)}
          >
            {Icon && <Icon />} {label}
          </button>
        ))}
      </div>
      {error && <Problem message={error.message} />}
    </>
  );
}

const DENY: Choice = { order: "deny", label: "Deny" };
const APPROVE: Choice = { order: "approve", label: "Approve", Icon: Check, look: "primary" };
const APPROVE_UNCONFINED: Choice = {
  order: "approve",
  unconfined: true,
  label: "Approve unconfined",
  Icon: LockKeyholeOpen,
  look: "danger",
};
const STOP: Choice = { order: "stop", label: "Stop it", Icon: Square };
const KEEP_CHOICES: readonly Choice[] = [
  { order: "stop", label: "Take back now", Icon: Undo2 },
  { order: "keep", label: "Keep", Icon: Check, look: "primary" },
];

function Countdown({ to }: { to: string }): ReactNode {
  return (
    <b className="countdown" role="timer">
      {formatCountdown(useSecondsLeft(to))}
    </b>
  );
}

interface ConfinementProps {
  readonly text: string;
  readonly isLifted: boolean;
  onChange(isLifted: boolean): void;
}

function Confinement({ text, isLifted, onChange }: ConfinementProps): ReactNode {
  return (
    <li data-tone={isLifted ? "bad" : "plain"}>
      {isLifted ? <LockKeyholeOpen /> : <LockKeyhole />}
      <div>
        <p>
          <b>{isLifted ? "Unconfined." : "Confined."}</b>{" "}
          {isLifted
            ? "It runs as in your own shell. It can read, copy and change your protected files, and the assistant sees what it prints."
            : visible(text)}
        </p>
        <label>
          <input type="checkbox" checked={isLifted} onChange={({ target }) => onChange(target.checked)} />
          Lift the confinement, this once
        </label>
      </div>
    </li>
  );
}

/** The terms of a request, and the yes or no. */
function Decision({ operation }: { operation: OperationDetail }): ReactNode {
  const { id, expiresAt, confinement, confirmSeconds, steps = [] } = operation;
  const [isLifted, setLifted] = useState(false);
  const secondsLeft = useSecondsLeft(expiresAt);
  const lasting = steps.flatMap(({ isIrreversible }, index) => (isIrreversible ? index + 1 : []));
  return (
    <>
      <ul className="terms">
        {lasting.length > 0 && (
          <li data-tone="warn">
            <TriangleAlert />
            <p>
              <b>{counted(lasting.length, "step")} cannot be undone:</b> number {lasting.join(", ")}.
            </p>
          </li>
        )}
        {confirmSeconds !== undefined && (
          <li data-tone="accent">
            <AlarmClock />
            <p>
              <b>
                You will have{" "}
                {confirmSeconds % 60
                  ? counted(confirmSeconds, "second")
                  : counted(confirmSeconds / 60, "minute")}{" "}
                to press Keep.
              </b>{" "}
              Otherwise it is taken back.
            </p>
          </li>
        )}
        {confinement && <Confinement text={confinement} isLifted={isLifted} onChange={setLifted} />}
      </ul>
      <footer>
        <p className="faint">Lapses in {formatSpan(secondsLeft)}</p>
        <Choices key={String(isLifted)} id={id} choices={[DENY, isLifted ? APPROVE_UNCONFINED : APPROVE]} />
      </footer>
    </>
  );
}

/** What the person can say to an operation at its present stage. */
export function Orders({ operation }: { operation: OperationDetail }): ReactNode {
  const { id, state, keepBy = "", keptBy, stoppedBy } = operation;
  if (state === "requested") return <Decision operation={operation} />;
  if (state !== "running" || keptBy || stoppedBy) return null;
  return awaitsKeep(operation) ? (
    <footer key="keep">
      <p>
        Applied. Check that all still works: it is taken back in <Countdown to={keepBy} /> unless you keep it.
      </p>
      <Choices id={id} choices={KEEP_CHOICES} />
    </footer>
  ) : (
    <footer>
      <p className="faint">It runs to its end, even if you close this page.</p>
      <Choices id={id} choices={[STOP]} />
    </footer>
  );
}

/** A bar that goes while it has the focus leaves that with the view. */
function passFocusOn(bar: HTMLElement): () => void {
  return () => {
    if (bar.contains(document.activeElement)) bar.closest("main")?.focus({ preventScroll: true });
  };
}

/** Shown above every view, for each change that is taken back unless it is kept. */
export function KeepBar({ operation: { id, title, keepBy = "" } }: { operation: Operation }): ReactNode {
  return (
    <section ref={passFocusOn} className="keep-bar" aria-label="Keep this change?">
      <AlarmClock />
      <p>
        <span>
          Taken back in <Countdown to={keepBy} /> unless kept
        </span>
        <a className="clipped" href={hrefOfChange(id)}>
          {visible(title)}
        </a>
      </p>
      <Choices id={id} choices={KEEP_CHOICES} isSticky />
    </section>
  );
}
