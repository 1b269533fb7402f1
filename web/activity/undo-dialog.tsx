import { type ReactNode, useEffect, useState } from "react";
import { visible } from "../lib/format.ts";
import { hrefOfChange } from "../lib/route.ts";
import type { ToolReply } from "../lib/server.ts";
import { FollowedCard } from "../operations/card.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Problem, Skeleton } from "../ui/states.tsx";

interface UndoProps {
  /** Of the change. */
  readonly id: string;
  readonly host: unknown;
  onClose(): void;
}

/** The server names changes by id. Here one is "this change", and any other is a link. */
function Refusal({ message, id, onClose }: Omit<UndoProps, "host"> & { message: string }): ReactNode {
  const pieces = visible(message)
    .replace(new RegExp(`(?<=^|\\. )Change ${id}`, "g"), "This change")
    .replaceAll(`change ${id}`, "this change")
    .split(/\b[Cc]hange ([0-9a-f]{8})\b/);
  return (
    <Problem message="This cannot be undone now.">
      <p>
        {pieces.map((piece, index) =>
          index % 2 ? (
            // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one string never change places
            <a key={index} className="link" href={hrefOfChange(piece)} onClick={onClose}>
              the later change
            </a>
          ) : (
            piece
          ),
        )}
      </p>
    </Problem>
  );
}

/** An undo is a change like any other: its diff is shown first, and it needs a yes. Closing before one withdraws it. */
export function UndoDialog({ id, host, onClose }: UndoProps): ReactNode {
  const { server } = useWorkspace();
  const [reply, setReply] = useState<ToolReply>();
  const [error, setError] = useState<Error>();

  useEffect(() => {
    const asking = server.call("undo_change", { id, host });
    asking.then(setReply, setError);
    return () =>
      void asking
        .then((asked) =>
          asked.status === "success" ? undefined : server.order(asked.id, { order: "withdraw" }),
        )
        // One that is left stays under Approvals.
        .catch(() => undefined);
  }, [server, id, host]);

  return (
    <Dialog title="Undo this change" onClose={onClose}>
      {!reply && !error && <Skeleton />}
      {error && <Refusal message={error.message} id={id} onClose={onClose} />}
      {reply?.status === "success" && <p className="dialog-text">{visible(reply.data)}</p>}
      {reply && reply.status !== "success" && <FollowedCard id={reply.id} />}
    </Dialog>
  );
}
