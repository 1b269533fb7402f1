import {
  type AsyncIterableStream,
  type JSONSchema7,
  jsonSchema,
  type ModelMessage,
  type ProviderMetadata,
  streamText,
  type TextStreamPart,
  ToolChoiceViolationError,
  type ToolSet,
  wrapLanguageModel,
} from "ai";
import type { Config } from "../config/config.ts";
import { type Demand, type Grounds, goesOn, schemaFor, spokenIn } from "./constraints.ts";
import type { ReasoningPart, ToolPart } from "./conversation.ts";
import { mayReasonUnmarked } from "./models/choice.ts";
import type { OpenModel } from "./models/open-model.ts";
import type { Offer } from "./offer.ts";
import type { RawCall } from "./repair.ts";
import type { TurnRecord } from "./turn-record.ts";
import { findCalls, isQuoted, proseLength } from "./written-calls.ts";

export type ModelCall = RawCall & Pick<ToolPart, "providerData">;

export interface Reply {
  readonly calls: readonly ModelCall[];
  readonly hasText: boolean;
  /** Why it ended early: it ran out of tokens, or the provider refused it. */
  readonly cutBy?: "length" | "content-filter";
  /** It held a call that was copied from the data. */
  readonly hasQuote?: boolean;
  /** Its text is not the model's last word. */
  readonly goesOn?: boolean;
}

export interface ModelRequest {
  readonly config: Config;
  readonly model: OpenModel;
  readonly offer: Offer;
  readonly messages: ModelMessage[];
  readonly demand: Demand;
  readonly grounds?: Grounds;
  readonly signal: AbortSignal;
}

/** The nearest that a server without schemas comes. */
const TOOL_CHOICE: Partial<Record<Demand, "required" | "none">> = { call: "required", answer: "none" };

export function requestReply({
  config,
  model,
  offer,
  messages,
  demand,
  grounds,
  signal,
}: ModelRequest): AsyncIterableStream<TextStreamPart<ToolSet>> {
  const schema =
    model.canConstrain && demand !== "free" ? schemaFor(demand, offer.callable, grounds) : undefined;
  const responseFormat = schema && ({ type: "json", schema } as const);
  // None has an `execute`: the turn runs the calls itself, after its checks.
  const tools: ToolSet = Object.fromEntries(
    offer.listed.map(({ name, description, inputSchema }) => [
      name,
      { description, inputSchema: jsonSchema(inputSchema as JSONSchema7) },
    ]),
  );
  return streamText({
    model: wrapLanguageModel({
      model: model.model,
      middleware: {
        specificationVersion: "v3",
        transformParams: async ({ params }) => ({ ...params, responseFormat }),
      },
    }),
    system: offer.system,
    messages,
    tools,
    toolChoice: (!schema && TOOL_CHOICE[demand]) || "auto",
    temperature: config.temperature,
    maxOutputTokens: config.replyTokens,
    abortSignal: signal,
    onError: () => undefined,
  }).fullStream;
}

/** Keeps each block of reasoning apart and exact, since a provider that signs one wants it back so. */
function reasoningWriter(record: TurnRecord): (text: string, signature?: ProviderMetadata) => void {
  let block: ReasoningPart = { type: "reasoning", text: "" };
  let index: number | undefined;
  return (text, signature) => {
    block = { ...block, text: block.text + text, ...(signature && { providerData: signature }) };
    if (index === undefined) index = signature || block.text.trim() ? record.add(block) : undefined;
    else if (signature) record.replace(index, block);
    else record.append(index, text);
  };
}

const END_OF_REASONING = "</think>";

/**
 * Streams one reply of the model into the record, and gives the calls that it asks for.
 * `data` is all that the model has been shown of the host.
 */
export async function streamReply(
  request: ModelRequest,
  record: TurnRecord,
  data: readonly string[],
): Promise<Reply> {
  const { model, offer, messages, demand, signal } = request;
  const tools = offer.callable;
  const calls: ModelCall[] = [];
  let reason = reasoningWriter(record);
  let raw = "";
  let text = "";
  let shown = 0;
  let cutBy: Reply["cutBy"];
  let failure: { error: unknown } | undefined;
  // A model that was free to call a tool, and chose to answer, only speaks of any call in that answer.
  const isInAnswer = (): boolean => text !== raw && text.slice(0, shown).trim() !== "";
  const earlier = record.turn.parts;
  let gap = earlier.at(-1)?.type === "text" ? "\n\n" : "";
  const showUpTo = (length: number): void => {
    if (length === shown) return;
    record.write(gap + text.slice(shown, length));
    gap = "";
    shown = length;
  };
  // A model that has been shown the tag may only be quoting it.
  let mayBeReasoning =
    mayReasonUnmarked(model.choice) && !JSON.stringify(messages).includes(END_OF_REASONING);
  function setReasoningApart(): void {
    const end = raw.indexOf(END_OF_REASONING);
    if (end < 0 || raw.trimStart().startsWith("{")) return;
    text = raw.slice(0, end);
    showUpTo(Math.max(end, shown));
    record.takeForReasoning(earlier);
    [raw, shown, mayBeReasoning] = [raw.slice(end + END_OF_REASONING.length), 0, false];
  }

  for await (const part of requestReply(request)) {
    if (part.type === "error" && !ToolChoiceViolationError.isInstance(part.error)) {
      failure = part;
      break;
    }
    if (part.type === "reasoning-start") [reason, mayBeReasoning] = [reasoningWriter(record), false];
    if (part.type === "reasoning-start" || part.type === "reasoning-delta" || part.type === "reasoning-end")
      reason("text" in part ? part.text : "", part.providerMetadata);
    if (part.type === "text-delta") {
      raw += part.text;
      if (mayBeReasoning) setReasoningApart();
      text = demand === "free" ? raw : spokenIn(raw);
      showUpTo(isInAnswer() ? text.length : proseLength(text, shown, tools));
    }
    if (part.type === "tool-call")
      calls.push({ name: part.toolName, input: part.input, providerData: part.providerMetadata });
    if (part.type === "finish") {
      record.countTokens(part.totalUsage.inputTokens, part.totalUsage.outputTokens);
      if (part.finishReason === "length" || part.finishReason === "content-filter") cutBy = part.finishReason;
    }
  }

  const written = isInAnswer() ? undefined : findCalls(text, shown, tools);
  const made = calls.length > 0 ? calls : (written?.calls ?? []);
  const hasQuote = made.some((call) => isQuoted(call, data, tools));
  // A quotation may be part of an answer, but is none by itself.
  const isSpokenOf = hasQuote && text.slice(0, written?.at).trim() !== "";
  showUpTo(written && !isSpokenOf ? written.at : text.length);
  signal.throwIfAborted();
  if (failure) throw failure.error;
  return {
    calls: hasQuote ? [] : made,
    hasText: text.slice(0, shown).trim() !== "",
    cutBy,
    hasQuote,
    goesOn: goesOn(raw),
  };
}
