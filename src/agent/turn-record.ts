import { applyEvent, type Part, type Turn, type TurnEvent, type TurnStatus } from "./conversation.ts";

/** The turn in progress. Every change to it is also sent as an event. */
export interface TurnRecord {
  readonly turn: Turn;
  /** Gives the new part's index. */
  add(part: Part): number;
  replace(index: number, part: Part): void;
  append(index: number, text: string): void;
  /** The model's words. They continue the last part, if that is such. */
  write(text: string): void;
  /** The words written since the turn had only the `earlier` parts have turned out to be reasoning. */
  takeForReasoning(earlier: readonly Part[]): void;
  /** Says a thing once in a turn. */
  notice(text: string): void;
  countTokens(input: number | undefined, output: number | undefined): void;
  end(status: TurnStatus): void;
}

export function recordTurn(start: Turn, onEvent: (event: TurnEvent) => void): TurnRecord {
  let turn = start;
  const usage = { ...start.usage };

  function emit(event: TurnEvent): void {
    turn = applyEvent(turn, event);
    onEvent(event);
  }

  function add(part: Part): number {
    replace(turn.parts.length, part);
    return turn.parts.length - 1;
  }

  function replace(index: number, part: Part): void {
    emit({ type: "part", index, part });
  }

  function append(index: number, text: string): void {
    if (text) emit({ type: "delta", index, text });
  }

  return {
    get turn() {
      return turn;
    },
    add,
    replace,
    append,
    write(text) {
      if (turn.parts.at(-1)?.type === "text") append(turn.parts.length - 1, text);
      else if (text.trim()) add({ type: "text", text: text.trimStart() });
    },
    takeForReasoning(earlier) {
      for (const [index, part] of turn.parts.entries()) {
        const old = earlier[index];
        if (part.type !== "text" || part === old) continue;
        replace(index, old ?? { ...part, type: "reasoning" });
        if (old?.type === "text") add({ type: "reasoning", text: part.text.slice(old.text.length).trim() });
      }
    },
    notice(text) {
      if (!turn.parts.some((part) => part.type === "notice" && part.text === text))
        add({ type: "notice", text });
    },
    countTokens(input = 0, output = 0) {
      usage.inputTokens += input;
      usage.outputTokens += output;
    },
    end: (status) => emit({ type: "end", status, usage }),
  };
}
