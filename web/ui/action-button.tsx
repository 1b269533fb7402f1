import type { LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Dialog } from "./dialog.tsx";
import { Problem, Spinner } from "./states.tsx";

interface ActionProps {
  readonly label: string;
  readonly icon: LucideIcon;
  readonly isQuiet?: boolean;
  /** The title of the dialog that tells of a failure. */
  readonly failure: string;
  act(): Promise<unknown>;
}

/** A small button that sends one request at a time. */
export function ActionButton({ label, icon: Icon, isQuiet, failure, act }: ActionProps): ReactNode {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();

  async function start(): Promise<void> {
    if (isBusy) return;
    setBusy(true);
    await act().catch(setError);
    setBusy(false);
  }

  return (
    <>
      <button
        type="button"
        className={isQuiet ? "button small quiet" : "button small"}
        aria-disabled={isBusy}
        onClick={start}
      >
        {isBusy ? <Spinner /> : <Icon />} {label}
      </button>
      {error && (
        <Dialog title={failure} onClose={() => setError(undefined)}>
          <Problem message={error.message} />
        </Dialog>
      )}
    </>
  );
}
