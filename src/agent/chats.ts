import { randomUUID } from "node:crypto";
import { UserError, unlessFailing } from "../core/errors.ts";
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import { shorten } from "../core/text.ts";
import { createPace } from "../core/turns.ts";
import type { State } from "../state/state.ts";
import type { Agent } from "./agent.ts";
import { excerptOf, type FoundChat } from "./chat-search.ts";
import { createChatStore, summaryOf } from "./chat-store.ts";
import {
  applyEvent,
  type ChatEvent,
  type Conversation,
  type ConversationSummary,
  type Turn,
  type TurnEvent,
} from "./conversation.ts";

export type ChatListener = (event: ChatEvent) => void;

/** Saved conversations, and the turns that run in them. A turn goes on whether or not anyone listens. */
export interface Chats {
  /** Newest first. */
  list(): ConversationSummary[];
  /** Those in which all these words were said, newest first. */
  search(words: string, signal: AbortSignal): Promise<FoundChat[]>;
  get(id: string): Conversation;
  create(title?: string): Conversation;
  delete(id: string): Promise<void>;
  /** Resolves once the turn has started. */
  send(id: string, question: string, model?: string): Promise<void>;
  /** Has another agent than the usual one answer a turn, and gives that once it has ended. */
  run(id: string, turn: Turn, by: { readonly agent: Agent; readonly signal?: AbortSignal }): Promise<Turn>;
  /** Resolves once the turn has ended. */
  stop(id: string): Promise<void>;
  /** Gives the function that ends the subscription. */
  subscribe(id: string, listener: ChatListener): () => void;
  /** Stops every turn. */
  close(): Promise<void>;
}

export interface ChatsOptions {
  readonly state: State;
  readonly agent: Agent;
  /** Told when a conversation cannot be saved. It lives on in memory: a full disk is a thing to ask about. */
  onError(error: unknown): void;
}

/** More than a list shows, so that it can skip to where titles differ. */
const TITLE_CHARS = 400;

/** A long question keeps both ends: after a paste, it is the end that asks. */
function titleOf(question: string): string {
  const line = question.replace(/\s+/g, " ");
  if (line.length <= TITLE_CHARS) return line;
  const end = line.slice(-TITLE_CHARS / 4).replace(/^\S* /, "");
  return `${shorten(line, TITLE_CHARS - end.length - 1)} ${end}`;
}

export function createChats({ state, agent, onError }: ChatsOptions): Chats {
  const store = createChatStore(state);
  /** Conversations that are ahead of their record on disk. */
  const unsaved = new Map<string, Conversation>();
  const unsavable = new Set<string>();
  const running = new Map<string, { stopper: AbortController; ended: Promise<unknown> }>();
  const listeners = new Set<{ id: string; listener: ChatListener }>();

  const get = (id: string): Conversation => unsaved.get(id) ?? store.load(id);

  function save(changed: Conversation): Conversation {
    const conversation = { ...changed, updatedAt: new Date().toISOString() };
    const { id } = conversation;
    unsaved.set(id, conversation);
    try {
      store.save(conversation);
      unsavable.delete(id);
      if (!conversation.isRunning) unsaved.delete(id);
    } catch (error) {
      if (!unsavable.has(id)) onError(error);
      unsavable.add(id);
    }
    return conversation;
  }

  function publish(id: string, event: ChatEvent): void {
    for (const entry of [...listeners]) {
      try {
        if (entry.id === id) entry.listener(event);
      } catch (error) {
        onError(error);
      }
    }
  }

  function advance(id: string, event: TurnEvent): void {
    const before = get(id);
    const turns = before.turns.with(-1, applyEvent(before.turns.at(-1) as Turn, event));
    const conversation = { ...before, turns, isRunning: event.type !== "end" };
    const isToolStep = event.type === "part" && event.part.type === "tool" && !event.part.progress;
    if (event.type === "end" || isToolStep) save(conversation);
    else unsaved.set(id, conversation);
    publish(id, event);
  }

  function idle(id: string): Conversation {
    const conversation = get(id);
    if (!conversation.isRunning) return conversation;
    const advice = running.has(id) ? "Wait, or stop it." : "It runs in another hostlamp process.";
    throw new UserError("conflict", `The last question is still being answered. ${advice}`);
  }

  const run: Chats["run"] = (id, turn, by) => {
    const { turns: history, title, ...rest } = idle(id);
    const conversation = save({
      ...rest,
      title: title || titleOf(turn.question),
      turns: [...history, turn],
      isRunning: true,
    });
    publish(id, { type: "snapshot", conversation });

    const stopper = new AbortController();
    const timer = setInterval(() => save(get(id)), AGENT_LIMITS.turnSaveMs);
    const onEvent = (event: TurnEvent): void => {
      if (event.type === "end") {
        clearInterval(timer);
        running.delete(id);
      }
      advance(id, event);
    };
    const signal = AbortSignal.any([stopper.signal, by.signal ?? []].flat());
    const ended = by.agent.run(turn, { history, signal, onEvent });
    running.set(id, { stopper, ended });
    return ended;
  };

  async function stop(id: string): Promise<void> {
    const turn = running.get(id);
    if (!turn) return void idle(id);
    turn.stopper.abort();
    await turn.ended;
  }

  const list = (): ConversationSummary[] =>
    [...store.summaries().filter(({ id }) => !unsaved.has(id)), ...[...unsaved.values()].map(summaryOf)].sort(
      (a, b) => b.updatedAt.localeCompare(a.updatedAt),
    );

  return {
    get,
    run,
    async send(id, question, model) {
      // A question that is asked again takes the earlier one's place, so it needs what was attached to that.
      const last = get(id).turns.at(-1);
      const attachment = last?.question === question ? last.attachment : undefined;
      void run(id, agent.newTurn(question, { model, attachment }), { agent });
    },
    stop,
    list,
    async search(words, signal) {
      const pace = createPace(signal);
      const found: FoundChat[] = [];
      for (const summary of list()) {
        await pace();
        // Another process may have deleted it by now.
        const excerpt = unlessFailing(() => excerptOf(get(summary.id), words));
        if (excerpt !== undefined) found.push({ ...summary, excerpt });
      }
      return found;
    },
    create: (title = "") =>
      save({
        id: randomUUID(),
        title: shorten(title, TITLE_CHARS),
        updatedAt: "",
        isRunning: false,
        turns: [],
      }),
    async delete(id) {
      await stop(id);
      unsaved.delete(id);
      store.remove(id);
    },
    subscribe(id, listener) {
      const entry = { id, listener };
      listener({ type: "snapshot", conversation: get(id) });
      listeners.add(entry);
      return () => void listeners.delete(entry);
    },
    close: async () => void (await Promise.all([...running.keys()].map(stop))),
  };
}
