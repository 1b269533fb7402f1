import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { createModels } from "../../src/agent/models/models.ts";
import { isPrivateAddress } from "../../src/agent/models/own-server.ts";
import { resolveConfig } from "../../src/config/config.ts";
import { testUser } from "../support/cli.ts";
import { afterCalling, SHAPE, TOOLS, testModel, user } from "./one-reply.ts";

/** Server-sent events, among which a number is a pause; or a refusal; or nothing, ever. */
type Answer = (object | number)[] | { status: number; body: object } | "silence";

/** Answers each POST with the next answer, unless `refuse` has one for it. A GET gets one of `pages`. */
async function provider(
  name: string,
  answers: Answer[],
  { refuse = (_sent): Answer | false => false, pages = {} } = {},
) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { url = "", headers } = request;
    if (request.method === "GET")
      return void response.writeHead(pages[url] ? 200 : 404).end(JSON.stringify(pages[url]));
    const body = await json(request);
    requests.push({ url, headers, body });
    const answer = refuse(body) || (answers.shift() ?? refusal("the test's script has run out"));
    if (answer === "silence") return;
    if ("status" in answer) return void response.writeHead(answer.status).end(JSON.stringify(answer.body));
    response.setHeader("content-type", "text/event-stream");
    for (const event of answer) {
      if (typeof event === "number") await sleep(event);
      else response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const upper = name.toUpperCase();
  const base = name === "openai" ? "OPENAI_API_BASE" : `HOSTLAMP_${upper}_API_BASE`;
  const env = { LLM_MODEL: `${name}/m`, [base]: url, [`${upper}_API_KEY`]: "key" };
  return {
    requests,
    ask: (...flags: string[]) =>
      testUser({ env, files: { "a.py": "" } }).run("ask", ...flags, "List the files"),
    open: (more = {}) =>
      testModel({ model: `${name}/m`, [`${name}ApiBase`]: url, [`${name}ApiKey`]: "key", ...more }),
  };
}

const refusal = (message: string, status = 400) => ({
  status,
  body: { type: "error", error: { type: "invalid_request_error", message } },
});
const DONE = { status: 0, stdout: "Done.\n" };
const [name, input] = ["list_directory", '{"path": "."}'];

const openai = (delta: object, finish_reason: string) => [{ choices: [{ delta, finish_reason }] }];
const openaiDone = openai({ content: "Done." }, "stop");
const openaiTurn = (more = {}) => [
  openai(
    { ...more, tool_calls: [{ index: 0, id: "c", function: { name, arguments: input } }] },
    "tool_calls",
  ),
  openaiDone,
];

const google = (part: object) => [
  { candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] },
];

const anthropic = (stop_reason: string, ...blocks: object[][]) => [
  { type: "message_start", message: { id: "m", usage: { input_tokens: 1 } } },
  ...blocks.flatMap(([content_block, ...deltas], index) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ]),
  { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 1 } },
  { type: "message_stop" },
];
const toolUse = [
  { type: "tool_use", id: "c", name, input: {} },
  { type: "input_json_delta", partial_json: input },
];
const anthropicDone = anthropic("end_turn", [
  { type: "text", text: "" },
  { type: "text_delta", text: "Done." },
]);

it.each([
  {
    kind: "openai",
    headers: { authorization: "Bearer key" },
    resent: /"role":"tool".*a\.py/,
    answers: openaiTurn(),
  },
  {
    kind: "anthropic",
    headers: { "x-api-key": "key" },
    resent: /"tool_result".*a\.py/,
    answers: [anthropic("tool_use", toolUse), anthropicDone],
  },
  {
    kind: "google",
    headers: { "x-goog-api-key": "key" },
    resent: /"thoughtSignature":"signed".*a\.py/,
    answers: [
      google({ functionCall: { name, args: JSON.parse(input) }, thoughtSignature: "signed" }),
      google({ text: "Done." }),
    ],
  },
])("calls a tool through $kind", async ({ kind, headers, resent, answers }) => {
  const { ask, requests } = await provider(kind, answers);
  const result = await ask();
  expect(result).toMatchObject(DONE);
  expect(result.stderr).not.toMatch(/warning/i);
  expect(requests[1]).toMatchObject({ url: expect.stringMatching(/^\/v1\/\w/), headers });
  expect(JSON.stringify(requests[1].body)).toMatch(resent);
});

describe("a bare </think> from a server with no reasoning parser", () => {
  const streamed = (text: string) => [
    ...(text.match(/.{1,5}/gs) ?? []).map((content) => ({ choices: [{ delta: { content } }] })),
    ...openai({}, "stop"),
  ];
  const REASONED = `I could call list_directory {"path": "/"}, but I know it.\n</think>\n\nDone.`;

  it("ends the reasoning, which is no part of the answer and makes no call", async () => {
    const { ask } = await provider("openai", [streamed(REASONED), streamed(REASONED)]);
    expect(await ask()).toMatchObject(DONE);
    expect(JSON.parse((await ask("--json")).stdout).parts.slice(1)).toEqual([
      { type: "reasoning", text: expect.stringMatching(/^I could call .* I know it\.\n$/) },
      { type: "text", text: "Done." },
    ]);
  });

  it("stays text where the model may be quoting it", async () => {
    const { ask } = await provider("openai", [streamed("It holds </think> twice.")]);
    expect((await ask("What is </think>?")).stdout).toBe("It holds </think> twice.\n");
  });
});

it("names the setting when a key is refused", async () => {
  const { ask } = await provider("openai", [refusal("Bad key", 401)]);
  expect(await ask()).toMatchObject({ status: 1, stderr: expect.stringContaining("Check OPENAI_API_KEY.") });
});

it("sends nothing to a hosted provider without a key", async () => {
  const { open, requests } = await provider("anthropic", []);
  await expect(open({ anthropicApiKey: undefined })).rejects.toMatchObject({
    problem: { fix: "Set ANTHROPIC_API_KEY." },
  });
  expect(requests).toEqual([]);
  expect(await createModels(resolveConfig()).status("openai/x")).toMatchObject({
    isLocal: false,
    problem: { code: "bad_setting" },
  });
});

describe("a server that refuses part of a request", () => {
  const hasReasoning = ({ messages }) => messages.some((message) => "reasoning_content" in message);
  const unsupported = "property 'reasoning_content' is unsupported";
  const needsNone =
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

  it.each([
    ["OpenAI", {}, (sent) => sent.reasoning_effort !== "none" && refusal(needsNone)],
    ["Groq", { reasoning: "Hm." }, (sent) => hasReasoning(sent) && refusal(`'messages.2' : ${unsupported}`)],
    [
      "Cerebras",
      { reasoning: "Hm." },
      (sent) => hasReasoning(sent) && { status: 400, body: { message: unsupported } },
    ],
    [
      "DeepSeek",
      {},
      ({ messages }) =>
        messages.some((message) => message.tool_calls && !("reasoning_content" in message)) &&
        refusal("The `reasoning_content` in the thinking mode must be passed back to the API."),
    ],
  ])("refuses once, and then answers: %s", async (_, delta, refuse) => {
    const { ask, requests } = await provider("openai", openaiTurn(delta), { refuse });
    expect(await ask()).toMatchObject(DONE);
    expect(requests).toHaveLength(3);
  });

  it("may refuse one field after another", async () => {
    const refuse = (sent) =>
      ("max_tokens" in sent &&
        refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")) ||
      ("temperature" in sent &&
        refusal("Unsupported value: 'temperature' does not support 0 with this model."));
    const { open, requests } = await provider("openai", [openaiDone], { refuse });
    expect((await (await open()).reply({ maxOutputTokens: 50 })).text).toBe("Done.");
    expect(requests.at(-1).body.max_completion_tokens).toBe(50);
  });

  it.each([
    ["nothing", () => false, ["response_format", "tools", "tool_choice"]],
    ["a schema beside tools", (sent) => sent.tools && sent.response_format, ["response_format"]],
    ["any schema", (sent) => sent.response_format, ["tools"]],
  ])("keeps what it can if the server refuses %s", async (_, isRefused, kept) => {
    const refuse = (sent) => isRefused(sent) && refusal("response_format cannot be used here");
    const { open, requests } = await provider("openai", [openaiDone, openaiDone], { refuse });
    const { reply } = await open();
    expect((await reply({ tools: TOOLS, responseFormat: SHAPE })).text).toBe("Done.");
    expect(Object.keys(requests.at(-1).body).filter((key) => /format|tool/.test(key))).toEqual(kept);
    await reply({ tools: TOOLS });
    expect(requests.at(-1).body.tools).toHaveLength(1);
  });

  it("is reported in its own words when nothing helps", async () => {
    const refuse = () => ({ status: 400, body: { message: "temperature is odd" } });
    const { open, requests } = await provider("openai", [], { refuse });
    expect((await (await open()).reply()).problem?.message).toContain("temperature is odd");
    expect(requests).toHaveLength(2);
  });

  it("is understood when it finds the prompt too long", async () => {
    const body = { message: "Please reduce the length of the messages or completion." };
    const { open } = await provider("openai", [{ status: 400, body }]);
    expect((await (await open()).reply()).problem?.code).toBe("context_full");
  });
});

describe("Anthropic", () => {
  it("is asked to cache the system prompt, and the conversation so far", async () => {
    const { ask, requests } = await provider("anthropic", [anthropic("tool_use", toolUse), anthropicDone]);
    await ask();
    const { system, messages } = requests[1].body;
    const cached = { cache_control: { type: "ephemeral" } };
    expect([system.at(-1), messages.at(-1).content.at(-1)]).toMatchObject([cached, cached]);
  });

  it("gets its signed thinking back unchanged, even where that is empty", async () => {
    const signed = (thinking: string, signature: string) => [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ];
    const redacted = { type: "redacted_thinking", data: "two" };
    const first = anthropic("tool_use", signed("\n Hm. ", "one"), [redacted], signed("", "three"), toolUse);
    const { ask, requests } = await provider("anthropic", [first, anthropicDone]);
    expect(await ask()).toMatchObject(DONE);
    expect(requests[1].body.messages.at(-2).content).toMatchObject([
      { type: "thinking", thinking: "\n Hm. ", signature: "one" },
      redacted,
      { type: "thinking", thinking: "", signature: "three" },
      { type: "tool_use" },
    ]);
  });

  it("is not asked again after a refusal, which is reported", async () => {
    const { ask, requests } = await provider("anthropic", [anthropic("refusal"), anthropicDone]);
    expect(await ask()).toMatchObject({ status: 1, stderr: expect.stringMatching(/refus|declin/) });
    expect(requests).toHaveLength(1);
  });

  it("gets the history without its thinking once a signature no longer holds", async () => {
    const stale =
      "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    const refuse = (sent) => JSON.stringify(sent).includes("signed") && refusal(stale);
    const { open, requests } = await provider("anthropic", [anthropicDone], { refuse });
    const thought = {
      type: "reasoning",
      text: "Hm.",
      providerOptions: { anthropic: { signature: "signed" } },
    };
    const prompt = [
      user("Hi"),
      { role: "assistant", content: [thought, { type: "text", text: "Hello." }] },
      user("Go"),
      { role: "assistant", content: [{ type: "reasoning", text: "Stopped here" }] },
      user("Go on"),
    ];
    expect((await (await open()).reply({ prompt })).text).toBe("Done.");
    expect(requests[1].body.messages.filter(({ role }) => role === "assistant")).toEqual([
      { role: "assistant", content: [{ type: "text", text: "Hello." }] },
    ]);
  });

  it("is waited for while it sends only pings", async () => {
    const pings = Array.from({ length: 12 }, () => [250, { type: "ping" }]).flat();
    const { open } = await provider("anthropic", [anthropicDone.toSpliced(1, 0, ...pings)]);
    expect((await (await open({ modelTimeout: 2 })).reply()).text).toBe("Done.");
  });
});

it.each(["openai", "anthropic", "google"])("gives up on %s when it never replies", async (kind) => {
  const { ask, requests } = await provider(kind, ["silence"]);
  expect(await ask("--model-timeout", "2")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/waits for up to 2s.*sent nothing for 2s.*--model-timeout/s),
  });
  expect(requests).toHaveLength(1);
});

describe("a server of one's own", () => {
  const listing = (model: object) => ({
    data: [
      { id: "other", max_model_len: 1 },
      { id: "m", ...model },
    ],
  });

  it.each([
    ["llama-server", { "/props?model=m": { default_generation_settings: { n_ctx: 4096 } } }, true, 4096],
    ["vLLM", { "/v1/models": listing({ max_model_len: 131_072 }) }, true, 131_072],
    [
      "LM Studio",
      { "/api/v0/models": listing({ max_context_length: 9e5, loaded_context_length: 8192 }) },
      true,
      8192,
    ],
    ["LM Studio, idle", { "/api/v0/models": listing({ compatibility_type: "gguf" }) }, true, 65_536],
    ["a gateway", { "/v1/models": listing({}), "/api/v0/models": { data: "?" } }, false, 65_536],
  ])("is told from its own pages: %s", async (_, pages, isOwn, contextTokens) => {
    const { open } = await provider("openai", [], { pages });
    expect(await open()).toMatchObject({ isOwn, canConstrain: isOwn, contextTokens });
    expect((await open({ contextTokens: 3000 })).contextTokens).toBe(3000);
  });

  const llamaWith = (chat_template_caps: object) => ({
    pages: { "/props?model=m": { default_generation_settings: { n_ctx: 16_384 }, chat_template_caps } },
  });

  it("is not asked if its template would drop the tools", async () => {
    const { ask, requests } = await provider("openai", [], llamaWith({ supports_tools: false }));
    expect(await ask()).toMatchObject({ status: 1, stderr: expect.stringContaining("served without tools") });
    expect(requests).toEqual([]);
  });

  it("gets earlier calls as text if its template would drop them", async () => {
    const { open, requests } = await provider(
      "openai",
      [openaiDone],
      llamaWith({ supports_tool_calls: false }),
    );
    await (await open()).reply({ prompt: afterCalling("read_load") });
    expect(requests[0].body.messages[2].content).toMatch(
      /^I will look\..*{"name": "read_load", "arguments": {}}/s,
    );
  });

  it("is looked for only on a private network", () => {
    const near = ["127.0.0.1", "10.1.2.3", "172.31.0.1", "192.168.1.9", "100.100.1.1", "::1", "fd12::1"];
    expect([...near, "172.32.0.1", "203.0.113.1", "2001:db8::1"].filter(isPrivateAddress)).toEqual(near);
  });
});
