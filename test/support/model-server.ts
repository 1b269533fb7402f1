import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** One reply of the model. Its fields take effect in this order. */
interface ScriptedReply {
  /** Fails with this HTTP status and `error`, before anything is streamed. */
  status?: number;
  thinking?: string;
  /** Streamed a few characters at a time. */
  text?: string;
  /** The pause between those pieces. */
  delayMs?: number;
  calls?: { name: string; args?: unknown }[];
  /** Goes on only once this has resolved. */
  until?: Promise<unknown>;
  /** Without `status`, this arrives mid-stream under HTTP 200. */
  error?: string;
  /** Never ends, until the client leaves. */
  hang?: boolean;
  /** Drops the connection. */
  drop?: boolean;
  doneReason?: "stop" | "length";
}

export interface ChatRequest {
  model: string;
  messages: {
    role: string;
    content: string;
    thinking?: string;
    tool_calls?: unknown[];
    tool_name?: string;
  }[];
  tools: { function: { name: string } }[];
  think?: boolean;
  format?: object;
  truncate?: boolean;
  shift?: boolean;
  options: { num_ctx: number; num_predict: number; temperature?: number };
  /** Whether the connection has closed. */
  isClosed: boolean;
}

export type Script = ScriptedReply | ((request: ChatRequest) => ScriptedReply);

export interface ScriptedModel {
  tools?: boolean;
  thinking?: boolean;
  sizeBytes?: number;
  contextTokens?: number;
  remoteHost?: string;
  template?: string;
}

/** Ollama 0.24's own words. */
export const FAULTS = {
  tooLarge: {
    status: 500,
    error: "model requires more system memory (10.6 GiB) than is available (3.2 GiB)",
  },
  overflow: { status: 400, error: "the input length exceeds the context length" },
  badToolCall: {
    status: 500,
    error: "error parsing tool call: raw='{\"path\":', err=unexpected end of JSON input",
  },
} satisfies Record<string, ScriptedReply>;

const line = (response: ServerResponse, value: object) => response.write(`${JSON.stringify(value)}\n`);

function json(response: ServerResponse, status: number, value: object) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

async function play(reply: ScriptedReply, response: ServerResponse) {
  if (reply.status) return json(response, reply.status, { error: reply.error });
  const say = (message: object) =>
    line(response, { message: { role: "assistant", content: "", ...message }, done: false });
  for (const [field, whole = ""] of [
    ["thinking", reply.thinking],
    ["content", reply.text],
  ] as const) {
    for (const piece of whole.match(/.{1,7}/gsu) ?? []) {
      say({ [field]: piece });
      if (reply.delayMs) await sleep(reply.delayMs);
    }
  }
  for (const { name, args = {} } of reply.calls ?? [])
    say({ tool_calls: [{ function: { name, arguments: args } }] });
  await reply.until;
  if (reply.hang) return;
  if (reply.drop) return void response.write("", () => response.destroy());
  const done = {
    done: true,
    done_reason: reply.doneReason ?? "stop",
    prompt_eval_count: 100,
    eval_count: 10,
  };
  line(response, reply.error ? { error: reply.error } : done);
  // Ollama, too, ends the body a moment after its last line.
  setTimeout(() => response.end(), 20);
}

/** A scripted Ollama on loopback. A model whose name holds `missing` cannot be pulled. */
export async function startModelServer(
  replies: Script[] = [],
  {
    models = { "qwen3:14b": {} },
    pullUntil,
  }: { models?: Record<string, ScriptedModel>; pullUntil?: Promise<unknown> } = {},
) {
  const queue = [...replies];
  const installed = new Map(Object.entries(models));
  const requests: ChatRequest[] = [];
  const warmUps: ChatRequest[] = [];

  async function pull(name: string, response: ServerResponse) {
    line(response, { status: "pulling manifest" });
    if (name.includes("missing")) {
      line(response, { error: "pull model manifest: file does not exist" });
    } else {
      for (let completed = 0; completed <= 4e9; completed += 1e9) {
        line(response, {
          status: "pulling a8cc1361f314",
          digest: "sha256:a8cc1361f314",
          total: 4e9,
          completed,
        });
        await sleep(40);
        if (completed > 0) await pullUntil;
      }
      installed.set(name, {});
      line(response, { status: "success" });
    }
    response.end();
  }

  const server = createServer(async (request, response) => {
    const body = JSON.parse((await readText(request)) || "{}");
    const model = installed.get(body.model) ?? installed.get(`${body.model}:latest`);
    if (request.url === "/api/tags") {
      const listed = [...installed].map(([name, { sizeBytes = 9.3e9, remoteHost }]) => ({
        name,
        size: sizeBytes,
        remote_host: remoteHost,
      }));
      return json(response, 200, { models: listed });
    }
    if (request.url === "/api/pull") return pull(body.model, response);
    if (!/^\/api\/(show|chat)$/.test(request.url ?? ""))
      return response.writeHead(404).end("404 page not found");
    if (!model) return json(response, 404, { error: `model '${body.model}' not found` });

    const { tools = true, thinking = true, contextTokens = 40_960, remoteHost } = model;
    if (request.url === "/api/show") {
      return json(response, 200, {
        capabilities: ["completion", tools && "tools", thinking && "thinking"].filter(Boolean),
        model_info: { "general.architecture": "qwen3", "qwen3.context_length": contextTokens },
        remote_host: remoteHost,
        template: model.template,
      });
    }
    if (body.think && !thinking)
      return json(response, 400, { error: `"${body.model}" does not support thinking` });
    const chat: ChatRequest = { ...body, isClosed: false };
    if (chat.options.num_predict === 1) {
      warmUps.push(chat);
      return play({ text: "{", doneReason: "length" }, response);
    }
    requests.push(chat);
    response.on("close", () => Object.assign(chat, { isClosed: true }));
    const next = queue.shift() ?? { status: 500, error: "the test's script has run out" };
    await play(typeof next === "function" ? next(chat) : next, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** What was sent to /api/chat, apart from the requests for one token that load a model. */
    requests,
    warmUps,
    /** Adds replies to the end of the script. */
    script: (...more: Script[]) => void queue.push(...more),
    close: () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
