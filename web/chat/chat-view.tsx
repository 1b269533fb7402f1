import "./chat.css";
import { FolderOpen, HardDrive, MessageCircleOff, ScrollText, Stethoscope } from "lucide-react";
import { type ReactNode, useState } from "react";
import { AlertStatus } from "../alerts/alert-status.tsx";
import { isNotFound } from "../lib/http.ts";
import { LitLamp } from "../shell/lamp.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Empty, Problem, Skeleton } from "../ui/states.tsx";
import { Composer } from "./composer.tsx";
import { ModelSetup } from "./model-setup.tsx";
import { TurnView } from "./turn.tsx";
import { useConversation, useFollowEnd } from "./use-conversation.ts";

const SUGGESTIONS = [
  { Icon: Stethoscope, question: "Is anything wrong with this host?" },
  { Icon: HardDrive, question: "What is filling the disk?" },
  { Icon: ScrollText, question: "Were there errors in the last hour?" },
  { Icon: FolderOpen, question: "List the contents of ~/Documents" },
];

function Welcome({ onAsk }: { onAsk(question: string): void }): ReactNode {
  const { host, model } = useWorkspace();
  return (
    <div className="welcome">
      <LitLamp />
      <h1>Ask about {host.label ?? "this host"}</h1>
      <p>The assistant looks around freely, and asks you before it changes anything.</p>
      {!model.status.data?.problem && (
        <div className="suggestions">
          {SUGGESTIONS.map(({ Icon, question }) => (
            <button key={question} type="button" className="card" onClick={() => onAsk(question)}>
              <Icon /> {question}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

function Destination(): ReactNode {
  const status = useWorkspace().model.status.data;
  return (
    <p className="destination faint">
      {status?.address &&
        `Questions and tool results go ${status.isLocal ? "to a model server on this machine" : `to ${status.address}`}.`}
    </p>
  );
}

export function ChatView({ id }: { id?: string }): ReactNode {
  const { chatApi, chats, model, host, ask } = useWorkspace();
  const { turns, error, follow } = useConversation(id);
  const [refusal, setRefusal] = useState<Error>();
  const last = turns?.at(-1);
  useFollowEnd(turns?.length ?? 0);

  async function send(question: string): Promise<boolean> {
    setRefusal(undefined);
    try {
      await (id ? chatApi.send(id, question, model.chosen).then(follow).then(chats.reload) : ask(question));
      return true;
    } catch (failure) {
      setRefusal(failure as Error);
      return false;
    }
  }

  // A question that is asked again already names its host.
  const sendNew = (question: string): Promise<boolean> => send(host.address(question));

  if (isNotFound(error)) {
    return (
      <Empty icon={MessageCircleOff} title="This chat is gone">
        It was deleted, or it belongs to another host.
      </Empty>
    );
  }
  return (
    <div className="chat">
      <div className="transcript" role="log" aria-label="Conversation">
        {turns === undefined && !error && <Skeleton />}
        {turns?.length === 0 && <Welcome onAsk={sendNew} />}
        {turns?.map((turn) => (
          <TurnView
            key={turn.askedAt}
            turn={turn}
            onRetry={turn === last && turn.status !== "done" ? () => send(turn.question) : undefined}
          />
        ))}
        {id && turns && <AlertStatus by="chat" id={id} />}
        <ModelSetup lastTurn={last} />
        {error && <Problem message={error.message} />}
      </div>
      <div className="chat-foot">
        {refusal && <Problem message={refusal.message} />}
        <Composer
          chatId={id}
          isRunning={last?.status === "running"}
          onSend={sendNew}
          onStop={() => id && chatApi.stop(id).catch(setRefusal)}
        />
        <Destination />
      </div>
    </div>
  );
}
