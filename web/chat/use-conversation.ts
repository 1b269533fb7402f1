import { useEffect, useState } from "react";
import { applyEvent, type ChatEvent, type Turn } from "../../src/agent/conversation.ts";
import { isNotFound } from "../lib/http.ts";
import { RECONNECT_MS } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";

function turnsAfter(turns: readonly Turn[], event: ChatEvent): readonly Turn[] {
  if (event.type === "snapshot") return event.conversation.turns;
  return turns.with(-1, applyEvent(turns.at(-1) as Turn, event));
}

export interface FollowedConversation {
  readonly turns?: readonly Turn[];
  readonly error?: Error;
  /** Picks up a turn that has just been started. */
  follow(): void;
}

/** A saved chat, live. The answer is made on the server, so a reload or a lost connection only rejoins it. */
export function useConversation(id: string | undefined): FollowedConversation {
  const { chatApi, chats } = useWorkspace();
  const [turns, setTurns] = useState<readonly Turn[] | undefined>(id ? undefined : []);
  const [error, setError] = useState<Error>();
  const [attempts, setAttempts] = useState(0);
  const updatedAt = chats.data?.find((chat) => chat.id === id)?.updatedAt;
  const reloadList = chats.reload;

  // biome-ignore lint/correctness/useExhaustiveDependencies: `attempts` and `updatedAt` signal that there is more to read
  useEffect(() => {
    if (!id) return;
    const controller = new AbortController();
    let retry: ReturnType<typeof setTimeout> | undefined;
    async function read(chat: string): Promise<void> {
      for await (const event of chatApi.follow(chat, controller.signal)) {
        if (controller.signal.aborted) return;
        setError(undefined);
        setTurns((known = []) => turnsAfter(known, event));
        if (event.type === "end" || (event.type === "snapshot" && !event.conversation.isRunning))
          reloadList();
      }
    }
    read(id).catch((failure: Error) => {
      if (controller.signal.aborted) return;
      setError(failure);
      if (!isNotFound(failure)) retry = setTimeout(() => setAttempts((count) => count + 1), RECONNECT_MS);
    });
    return () => {
      controller.abort();
      clearTimeout(retry);
    };
  }, [id, chatApi, reloadList, attempts, updatedAt]);

  return { turns, error, follow: () => setAttempts((count) => count + 1) };
}

const NEAR_END_PX = 60;

/** Keeps the end of the page in view as it grows, until the person scrolls up. A new `turnCount` resumes that. */
export function useFollowEnd(turnCount: number): void {
  useEffect(() => {
    if (turnCount === 0) {
      scrollTo(0, 0);
      return;
    }
    const page = document.documentElement;
    const listening = new AbortController();
    let isFollowing = true;
    let lastTop = scrollY;
    function onScroll(): void {
      if (page.scrollHeight - scrollY - innerHeight < NEAR_END_PX) isFollowing = true;
      else if (scrollY < lastTop) isFollowing = false;
      lastTop = scrollY;
    }
    // A step that the person folds open must not scroll away.
    function onClick({ target }: Event): void {
      if ((target as Element).closest("summary")) isFollowing = false;
    }
    addEventListener("scroll", onScroll, { signal: listening.signal });
    addEventListener("click", onClick, { signal: listening.signal });
    const growth = new ResizeObserver(() => isFollowing && scrollTo(0, page.scrollHeight));
    growth.observe(document.body);
    return () => {
      listening.abort();
      growth.disconnect();
    };
  }, [turnCount]);
}
