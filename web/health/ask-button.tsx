import { MessageCircle } from "lucide-react";
import type { ReactNode } from "react";
import { useWorkspace } from "../shell/workspace.ts";
import { ActionButton } from "../ui/action-button.tsx";

/** Starts a chat about something that the Health page shows. */
export function AskButton({ report }: { report: string }): ReactNode {
  const { ask, host } = useWorkspace();
  // The host's words are quoted, so that a process's name does not pass for the person's own request.
  const question = `${JSON.stringify(report)}, says the health check. What is the cause, and how do I fix it?`;
  return (
    <ActionButton
      label="Ask about this"
      icon={MessageCircle}
      failure="The chat could not be started"
      act={() => ask(host.address(question))}
    />
  );
}
