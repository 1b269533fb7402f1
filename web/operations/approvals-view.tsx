import { ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import { isOpen, type Operation } from "../../src/core/operation.ts";
import { AlertStatus } from "../alerts/alert-status.tsx";
import { counted } from "../lib/format.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Page } from "../ui/elements.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { FollowedCard } from "./card.tsx";

const ENDED_SHOWN = 10;

/** A card that ends stays in its place and says how. Only a new request sends the ended ones down, below itself. */
function arranged(shown: readonly string[], listed: readonly Operation[]): readonly string[] {
  const unseen = listed.map(({ id }) => id).filter((id) => !shown.includes(id));
  const open = listed.filter(isOpen).map(({ id }) => id);
  if (shown.length > 0 && !unseen.some((id) => open.includes(id))) return shown;
  const ended = [...unseen.toReversed(), ...shown].filter((id) => !open.includes(id));
  return open.length + ended.length > 0 ? [...open, ...ended.slice(0, ENDED_SHOWN)] : shown;
}

function Cards({ listed, hasLinked }: { listed: readonly Operation[]; hasLinked: boolean }): ReactNode {
  const [shown, setShown] = useState<readonly string[]>([]);
  const ids = arranged(shown, listed);
  if (ids !== shown) setShown(ids);
  const waiting = listed.filter(({ state }) => state === "requested").length;
  if (ids.length === 0) {
    if (hasLinked) return null;
    return (
      <div className="card">
        <Empty icon={ShieldCheck} title="Nothing is waiting">
          When the chat, Claude Desktop or any other client wants to change something, the exact command or
          diff appears here.
        </Empty>
      </div>
    );
  }
  return (
    <>
      <p className="eyebrow">
        {waiting > 0 && `${counted(waiting, hasLinked ? "other request" : "request")} waiting`}
        {waiting === 0 && (hasLinked ? "Nothing else is waiting" : "Nothing is waiting")}
      </p>
      {ids.map((id) => (
        <FollowedCard key={id} id={id} />
      ))}
    </>
  );
}

/** `linked` is the operation that an alert led to. It comes first, even if it ended long ago. */
export function ApprovalsView({ linked }: { linked?: string }): ReactNode {
  return (
    <Page
      title="Approvals"
      lead="Changes that wait for you, from every client on this host. A yes runs it, at once."
    >
      {linked && <FollowedCard key={linked} id={linked} />}
      {linked && <AlertStatus by="operation" id={linked} />}
      <Loaded resource={useWorkspace().operations}>
        {(listed) => (
          <Cards key={linked} listed={listed.filter(({ id }) => id !== linked)} hasLinked={Boolean(linked)} />
        )}
      </Loaded>
    </Page>
  );
}
