import "./chat-list.css";
import { MessagesSquare, Plus, Trash2 } from "lucide-react";
import { Fragment, type ReactNode, useCallback, useEffect, useMemo, useState } from "react";
import type { FoundChat } from "../../src/agent/chat-search.ts";
import type { ConversationSummary } from "../../src/agent/conversation.ts";
import { groupBy } from "../../src/core/collections.ts";
import { formatClock, formatDay, visible } from "../lib/format.ts";
import { hrefOf, useRoute } from "../lib/route.ts";
import { type Resource, useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { IconButton } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { labelsOf } from "./titles.ts";

function DeleteDialog({ chat, onClose }: { chat: ConversationSummary; onClose(): void }): ReactNode {
  const { chatApi, chats } = useWorkspace();
  const { item } = useRoute();
  const [error, setError] = useState<Error>();

  function deleted(): void {
    if (item === chat.id) location.replace(hrefOf("chat"));
    chats.reload();
    onClose();
  }

  return (
    <Dialog title="Delete this chat?" onClose={onClose}>
      <p className="dialog-text">
        “{visible(chat.title)}” will be gone for good. Its tool calls stay in Activity.
      </p>
      {error && <Problem message={error.message} />}
      <div className="dialog-foot">
        <button type="button" className="button" onClick={onClose}>
          Keep
        </button>
        <button
          type="button"
          className="button primary"
          onClick={() => chatApi.delete(chat.id).then(deleted, setError)}
        >
          Delete
        </button>
      </div>
    </Dialog>
  );
}

/** With fewer chats, all are in view. */
const SEARCH_FROM = 6;
const TYPING_PAUSE_MS = 200;

function useSearch(words: string): Resource<FoundChat[]> {
  const { chatApi, chats } = useWorkspace();
  const [settled, setSettled] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSettled(words), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [words]);
  const search = useCallback((signal: AbortSignal) => chatApi.search(settled, signal), [chatApi, settled]);
  const found = useResource(settled ? search : undefined);
  if (!words || !settled) return chats;
  // One may have been deleted since.
  return { ...found, data: found.data?.filter(({ id }) => chats.data?.some((chat) => chat.id === id)) };
}

function ChatLink({
  chat,
  onOpen,
  onDelete,
}: {
  chat: FoundChat;
  onOpen?(): void;
  onDelete(): void;
}): ReactNode {
  const { item } = useRoute();
  const { id, title, excerpt, updatedAt, isRunning } = chat;
  return (
    <div className="chat-link">
      <a href={hrefOf("chat", id)} aria-current={id === item} onClick={onOpen}>
        <span>{visible(title)}</span>
        {excerpt && <small className="faint">{visible(excerpt)}</small>}
      </a>
      {isRunning ? (
        <Spinner />
      ) : (
        <time className="faint" dateTime={updatedAt}>
          {formatClock(updatedAt, "short")}
        </time>
      )}
      <IconButton label={`Delete “${visible(title)}”`} icon={Trash2} onClick={onDelete} />
    </div>
  );
}

export function ChatList({ onOpen }: { onOpen?(): void }): ReactNode {
  const { chats } = useWorkspace();
  const [words, setWords] = useState("");
  const shown = useSearch(words.trim());
  const [toDelete, setToDelete] = useState<ConversationSummary>();
  const labels = useMemo(() => labelsOf(chats.data?.map(({ title }) => title) ?? []), [chats.data]);
  const days = groupBy(
    shown.data?.map((chat) => ({ ...chat, title: labels.get(chat.title) || "Untitled" })) ?? [],
    ({ updatedAt }) => new Date(updatedAt).toDateString(),
  );
  return (
    <nav className="chat-list" aria-label="Saved chats">
      <header>
        <span className="eyebrow">Recent chats</span>
        <a
          className="icon-button"
          href={hrefOf("chat")}
          aria-label="New chat"
          title="New chat"
          onClick={onOpen}
        >
          <Plus />
        </a>
      </header>
      {(words || (chats.data?.length ?? 0) >= SEARCH_FROM) && (
        <input
          type="search"
          className="input"
          aria-label="Search the chats"
          placeholder="Search what was said"
          value={words}
          onChange={(event) => setWords(event.target.value)}
        />
      )}
      {words && shown.error && <Problem message={shown.error.message} />}
      {shown.data?.length === 0 && (
        <p className="faint">{words.trim() ? "No chat has these words" : "None yet"}</p>
      )}
      {[...days].map(([day, group]) => (
        <Fragment key={day}>
          <p className="chat-day faint">{formatDay(day, "medium")}</p>
          {group.map((chat) => (
            <ChatLink key={chat.id} chat={chat} onOpen={onOpen} onDelete={() => setToDelete(chat)} />
          ))}
        </Fragment>
      ))}
      {toDelete && <DeleteDialog chat={toDelete} onClose={() => setToDelete(undefined)} />}
    </nav>
  );
}

/** On a phone there is no room for the list beside the chat. */
export function ChatListButton(): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div className="chat-list-button">
      <a className="icon-button" href={hrefOf("chat")} aria-label="New chat">
        <Plus />
      </a>
      <IconButton label="Saved chats" icon={MessagesSquare} onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title="Chats" onClose={() => setOpen(false)}>
          <ChatList onOpen={() => setOpen(false)} />
        </Dialog>
      )}
    </div>
  );
}
