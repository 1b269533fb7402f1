// A tool loop with no library: hostlamp's REST API, and any OpenAI-compatible model server.
//   OPENAI_API_KEY=… HOSTLAMP_TOKEN=$(hostlamp token) node tool-loop.js "Why is this host slow?"
import { createInterface } from "node:readline";

const {
  HOSTLAMP_URL = "http://127.0.0.1:8080",
  HOSTLAMP_TOKEN,
  OPENAI_BASE_URL = "https://api.openai.com/v1",
  OPENAI_API_KEY,
  MODEL = "gpt-4.1-mini",
} = process.env;
const MAX_STEPS = 12;

function send(url, token, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  return fetch(url, { method: body === undefined ? "GET" : "POST", headers, body });
}

async function expectJson(response) {
  if (!response.ok) throw new Error(`${response.url}: ${response.status} ${await response.text()}`);
  return response.json();
}

async function waitForPerson(id) {
  console.error(`Run \`hostlamp approve ${id}\` in another terminal, then press Enter here.`);
  for await (const _ of createInterface({ input: process.stdin })) break;
  process.stdin.pause();
}

/** An error goes back to the model too: it names the cause and the next step. */
async function callTool({ name, arguments: json }) {
  const url = `${HOSTLAMP_URL}/tools/${encodeURIComponent(name)}`;
  const call = async () => (await send(url, HOSTLAMP_TOKEN, json)).json();
  let reply = await call();
  if (reply.status === "approval_required") {
    await waitForPerson(reply.id);
    reply = await call();
  }
  return reply.data ?? reply.message;
}

async function answer(question) {
  const manifest = await expectJson(await send(`${HOSTLAMP_URL}/tools`, HOSTLAMP_TOKEN));
  const tools = manifest.tools.map((tool) => ({ type: "function", function: tool }));
  const messages = [{ role: "user", content: question }];

  for (let step = 0; step < MAX_STEPS; step++) {
    const body = JSON.stringify({ model: MODEL, messages, tools });
    const { choices } = await expectJson(
      await send(`${OPENAI_BASE_URL}/chat/completions`, OPENAI_API_KEY, body),
    );
    const { message } = choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls)
      messages.push({ role: "tool", tool_call_id: call.id, content: await callTool(call.function) });
  }
  throw new Error(`No answer after ${MAX_STEPS} steps.`);
}

console.log(await answer(process.argv[2] ?? "Is anything wrong with this host?"));
