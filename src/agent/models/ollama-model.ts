import { randomUUID } from "node:crypto";
import {
  type LanguageModelV3,
  type LanguageModelV3CallOptions,
  type LanguageModelV3Message,
  type LanguageModelV3StreamPart,
  UnsupportedFunctionalityError,
} from "@ai-sdk/provider";
import type { ModelChoice } from "./choice.ts";
import { ollamaLines } from "./ollama-api.ts";
import type { TemplateHabits } from "./ollama-template.ts";

export interface OllamaOptions {
  /** Must not vary between calls: a new value reloads the model. */
  readonly contextTokens: number;
  readonly think?: boolean;
  readonly habits: TemplateHabits;
}

interface ChatMessage {
  role: string;
  content: string;
  thinking?: string;
  tool_calls?: { id?: string; function: { name: string; arguments: unknown } }[];
  tool_name?: string;
  tool_call_id?: string;
}

interface ChatLine {
  message?: ChatMessage;
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

function toChatMessages({ role, content }: LanguageModelV3Message): ChatMessage[] {
  if (role === "system") return [{ role, content }];
  const message: ChatMessage = { role, content: "" };
  const results: ChatMessage[] = [];
  for (const part of content) {
    if (part.type === "text") message.content += part.text;
    if (part.type === "reasoning") message.thinking = (message.thinking ?? "") + part.text;
    if (part.type === "tool-call") {
      message.tool_calls ??= [];
      message.tool_calls.push({
        id: part.toolCallId,
        function: { name: part.toolName, arguments: part.input },
      });
    }
    if (part.type === "tool-result" && "value" in part.output) {
      const { toolName: tool_name, toolCallId: tool_call_id } = part;
      // Ollama's messages have no field that marks a failure.
      const mark = part.output.type === "error-text" ? "Error: " : "";
      results.push({ role: "tool", content: `${mark}${part.output.value}`, tool_name, tool_call_id });
    }
  }
  return role === "tool" ? results : [message];
}

/** Ollama joins replies that follow each other, and keeps the calls of the first alone. */
function withEveryCall(messages: readonly ChatMessage[], habits: TemplateHabits): ChatMessage[] {
  const kept: ChatMessage[] = [];
  for (const message of messages) {
    if (!message.tool_calls) {
      kept.push(message);
      continue;
    }
    const before = kept.splice(kept.findLastIndex(({ role }) => role !== "assistant") + 1);
    const texts = [...before, message].map(({ content }) => content).filter(Boolean);
    kept.push({ ...message, content: habits.hidesCallsBehindText ? "" : texts.join("\n\n") });
  }
  return kept;
}

function chatRequest(
  model: string,
  { contextTokens, think, habits }: OllamaOptions,
  call: LanguageModelV3CallOptions,
): object {
  const schema = call.responseFormat?.type === "json" ? (call.responseFormat.schema ?? "json") : undefined;
  const offered = call.toolChoice?.type === "none" && !schema ? [] : (call.tools ?? []);
  const messages = withEveryCall(call.prompt.flatMap(toChatMessages), habits);
  const tools = offered
    .filter((tool) => tool.type === "function")
    .map(({ name, description, inputSchema }) => ({ name, description, parameters: inputSchema }));
  // Ollama would take the JSON for a call and keep only part of it, so there the tools go as text.
  const areToolsText = schema && habits.hasBareCalls && tools.length > 0;
  if (areToolsText) messages.unshift({ role: "system", content: `Tools: ${JSON.stringify(tools)}` });
  return {
    model,
    messages,
    tools: areToolsText ? [] : tools.map((tool) => ({ type: "function", function: tool })),
    // Told to think, Ollama applies the schema only after some reasoning, which such a model may never write.
    think: think && !(schema && habits.ignoresThink && !habits.opensThinking),
    format: schema,
    // Left on, these drop the oldest messages, the question among them, and report nothing.
    truncate: false,
    shift: false,
    options: {
      num_ctx: contextTokens,
      num_predict: call.maxOutputTokens ?? Math.floor(contextTokens / 2),
      temperature: call.temperature,
    },
  };
}

function finishOf(line: ChatLine, hasCalls: boolean): LanguageModelV3StreamPart {
  const raw = line.done_reason;
  return {
    type: "finish",
    finishReason: { unified: raw === "length" ? raw : hasCalls ? "tool-calls" : "stop", raw },
    usage: {
      inputTokens: {
        total: line.prompt_eval_count,
        noCache: undefined,
        cacheRead: undefined,
        cacheWrite: undefined,
      },
      outputTokens: { total: line.eval_count, text: undefined, reasoning: undefined },
    },
  };
}

async function* toStreamParts(lines: AsyncIterable<ChatLine>): AsyncGenerator<LanguageModelV3StreamPart> {
  const begun = new Set<"reasoning" | "text">();
  let hasCalls = false;
  try {
    for await (const line of lines) {
      const { thinking, content, tool_calls: calls = [] } = line.message ?? {};
      for (const [id, delta] of [
        ["reasoning", thinking],
        ["text", content],
      ] as const) {
        if (!delta) continue;
        if (!begun.has(id)) yield { type: `${id}-start`, id };
        begun.add(id);
        yield { type: `${id}-delta`, id, delta };
      }
      for (const { id = randomUUID(), function: call } of calls) {
        hasCalls = true;
        yield {
          type: "tool-call",
          toolCallId: id,
          toolName: call.name,
          input: JSON.stringify(call.arguments ?? {}),
        };
      }
      if (!line.done) continue;
      for (const id of begun) yield { type: `${id}-end`, id };
      yield finishOf(line, hasCalls);
      return;
    }
    throw new Error("its reply broke off");
  } catch (error) {
    yield { type: "error", error };
  }
}

/** An AI SDK model on Ollama's own API. Its OpenAI-compatible one cannot set the context, and overflows silently. */
export function createOllamaModel({ name, url }: ModelChoice, options: OllamaOptions): LanguageModelV3 {
  return {
    specificationVersion: "v3",
    provider: "ollama",
    modelId: name,
    supportedUrls: {},
    doGenerate: () =>
      Promise.reject(new UnsupportedFunctionalityError({ functionality: "replies in one piece" })),
    async doStream(call) {
      const lines = ollamaLines<ChatLine>(
        url,
        "api/chat",
        chatRequest(name, options, call),
        call.abortSignal,
      );
      const parts = toStreamParts(lines);
      const stream = new ReadableStream<LanguageModelV3StreamPart>({
        async pull(controller) {
          const { done, value } = await parts.next();
          if (done) controller.close();
          else controller.enqueue(value);
        },
        cancel: async () => void (await parts.return(undefined)),
      });
      return { stream };
    },
  };
}
