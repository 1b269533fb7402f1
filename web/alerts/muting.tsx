import { Bell, BellOff } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Mute, Subject } from "../../src/core/alert.ts";
import { formatMoment, visible } from "../lib/format.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/states.tsx";

const SECONDS = { "For an hour": 3600, "For a day": 86_400, "For a week": 604_800, "For good": undefined };

interface MutingProps {
  readonly subject: Subject;
  onDone(): void;
}

export function mutedFor({ until, mutedBy }: Mute): string {
  return `Muted ${until ? `until ${formatMoment(until)}` : "for good"}, by ${visible(mutedBy)}`;
}

export function MuteButton({ subject, title, onDone }: MutingProps & { title: string }): ReactNode {
  const { server } = useWorkspace();
  const [isAsking, setAsking] = useState(false);
  const [error, setError] = useState<Error>();

  function close(): void {
    setAsking(false);
    setError(undefined);
  }
  const mute = (seconds?: number): Promise<void> =>
    server.mute(subject, seconds).then(close).then(onDone, setError);

  return (
    <>
      <button
        type="button"
        className="button small quiet mute"
        aria-label="Mute"
        onClick={() => setAsking(true)}
      >
        <BellOff /> <span>Mute</span>
      </button>
      {isAsking && (
        <Dialog title="Mute this finding" onClose={close}>
          <div className="muting">
            <p>
              <b>{visible(title)}</b>
            </p>
            <p className="faint">
              No alert is sent for it, and it no longer counts towards the host's status.
            </p>
            {error && <Problem message={error.message} />}
            <div>
              {Object.entries(SECONDS).map(([label, seconds]) => (
                <button key={label} type="button" className="button" onClick={() => mute(seconds)}>
                  {label}
                </button>
              ))}
            </div>
          </div>
        </Dialog>
      )}
    </>
  );
}

export function UnmuteButton({ subject, onDone }: MutingProps): ReactNode {
  const { server } = useWorkspace();
  const unmute = (): Promise<void> => server.unmute(subject).then(onDone);
  return <ActionButton label="Unmute" icon={Bell} isQuiet failure="It could not be unmuted" act={unmute} />;
}
