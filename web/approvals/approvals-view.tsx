import { ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ApprovalRequest } from "../../src/core/operation.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge, Page } from "../ui/elements.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { ApprovalCard } from "./approval-card.tsx";

function Receipt({ request: { status, title, caller } }: { request: ApprovalRequest }): ReactNode {
  return (
    <p className="receipt" role="status">
      {status === "approved" ? <Badge tone="good">Approved</Badge> : <Badge tone="bad">Denied</Badge>} {title}
      {status === "approved" && (
        <span className="faint">
          It runs when {caller} repeats its call. The chat here does so by itself; tell another assistant to
          go ahead.
        </span>
      )}
    </p>
  );
}

export function ApprovalsView(): ReactNode {
  const { waiting } = useWorkspace();
  const [decided, setDecided] = useState<ApprovalRequest>();
  return (
    <Page
      title="Approvals"
      lead="Changes that wait for you, from every client on this host. A yes works once."
    >
      <Loaded resource={waiting}>
        {(requests) =>
          requests.length > 0 ? (
            requests.map((request) => (
              <ApprovalCard key={request.id} request={request} onDecided={setDecided} />
            ))
          ) : (
            <div className="card">
              <Empty icon={ShieldCheck} title="Nothing is waiting">
                When the chat, Claude Desktop or any other client wants to change something, the exact command
                or diff appears here.
              </Empty>
            </div>
          )
        }
      </Loaded>
      {decided && <Receipt request={decided} />}
    </Page>
  );
}
