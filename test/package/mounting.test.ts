import { once } from "node:events";
import { Hono } from "hono";
import { describe, expect, test, vi } from "vitest";
import { createHostlamp, defineTool, z } from "../../src/index.ts";
import { http, serveHttp } from "../support/http.ts";
import { connectClient, SDKS } from "../support/mcp-clients.ts";
import { embed } from "./embed.ts";

const echo = defineTool({
  name: "echo",
  description: "Gives back its word.",
  access: "read",
  input: z.object({ word: z.string().default("nothing") }),
  run: ({ word }) => word,
});

/** A tool that runs until it is cancelled. */
function waiter() {
  const signals: AbortSignal[] = [];
  const tool = defineTool({
    name: "wait",
    description: "Waits.",
    access: "read",
    async run(_, { signal, progress }) {
      signals.push(signal);
      progress("waiting");
      await once(signal, "abort");
      signal.throwIfAborted();
    },
  });
  return { tool, signals };
}

const listen = async (handler) => (await serveHttp(handler)).url;

async function sender(hostlamp, fetch = hostlamp.fetch) {
  const headers = { authorization: `Bearer ${await hostlamp.token()}` };
  return (path, init = {}) => fetch(new Request(new URL(path, "http://localhost"), { headers, ...init }));
}

describe("a request passed on whole", () => {
  test.each([
    ["/ops", "/ops"],
    ["ops/", "/ops"],
    ["/", ""],
    ["/api", "/api"],
    ["/tools", "/tools"],
    ["/a/b ü", "/a/b%20%C3%BC"],
  ])("is served under the prefix %s", async (prefix, path) => {
    const send = await sender(embed({ prefix, tools: [echo] }));
    const reply = await send(`${path}/tools/echo?x=1`, { method: "POST", body: '{"word":"hi"}' });
    expect(await reply.json()).toMatchObject({ data: "hi" });
    expect((await send(`${path}/api/approvals`)).status).toBe(403);
    const { servers } = await (await send(`${path}/openapi.json`)).json();
    expect(servers).toEqual([{ url: `http://localhost${path}` }]);
  });

  test.each(["/tools", "/opstools", "/other/ops/tools"])("is not found at %s", async (path) => {
    const reply = await (await sender(embed({ prefix: "/ops" })))(path);
    expect([reply.status, (await reply.json()).message]).toEqual([404, expect.stringContaining("at /ops.")]);
  });

  test("leads a browser from the bare prefix to the web app", async () => {
    const reply = await (await sender(embed({ prefix: "/a/ops", config: { ui: true } })))("/a/ops");
    expect([reply.status, reply.headers.get("location")]).toEqual([302, "./ops/"]);
  });

  test("is refused, not run without its arguments, if its body is gone", async () => {
    const hostlamp = embed({ prefix: "/ops", tools: [echo] });
    const app = new Hono().all("/ops/*", async (c) => {
      await c.req.text();
      return hostlamp.fetch(c.req.raw);
    });
    const overNode = await listen((request, response) =>
      request.resume().once("end", () => hostlamp.nodeHandler(request, response)),
    );
    const body = '{"word":"hi"}';
    const replies = [
      await (await (await sender(hostlamp, app.fetch))("/ops/tools/echo", { method: "POST", body })).json(),
      (await http(`${overNode}/ops/tools/echo`, { body, token: await hostlamp.token() })).json,
    ];
    for (const reply of replies) expect(reply.message).toContain("has used up this request's body");
  });
});

test("answers only to loopback and to the names it is given", async () => {
  const send = await sender(embed({ config: { allowHost: ["app.example"] } }));
  expect((await send("http://app.example/tools")).status).toBe(200);
  expect((await send("http://other.example/tools")).status).toBe(403);
});

test("takes a body of undeclared length, up to the limit", async () => {
  const hostlamp = embed({ tools: [echo] });
  const url = `${await listen(hostlamp.nodeHandler)}/tools/echo`;
  const options = { token: await hostlamp.token(), headers: { "transfer-encoding": "chunked" } };
  expect((await http(url, { ...options, body: { word: "hi" } })).json.data).toBe("hi");
  const send = await sender(hostlamp);
  expect((await send(url, { method: "POST", body: " ".repeat(64 * 2 ** 20) })).status).toBe(413);
});

test("leaves the app's globals and signal handlers as they were", async () => {
  const snapshot = () => [Request, Response, Headers, fetch, console, process.eventNames().join()];
  const before = snapshot();
  const hostlamp = embed({ config: { ui: true } });
  const url = await listen(hostlamp.nodeHandler);
  const { call } = await connectClient({ url, token: await hostlamp.token() });
  expect((await call("read_uptime")).isError).toBeFalsy();
  for (const [index, value] of snapshot().entries()) expect(value).toBe(before[index]);
});

test.each(SDKS)("streams progress to %s, and hears its cancellation", async (sdk) => {
  const { tool, signals } = waiter();
  const hostlamp = embed({ prefix: "/ops", tools: [tool] });
  const url = `${await listen(hostlamp.nodeHandler)}/ops`;
  const { call } = await connectClient({ url, token: await hostlamp.token() }, { sdk });
  const stop = new AbortController();
  await expect(call("wait", {}, { signal: stop.signal, onprogress: () => stop.abort() })).rejects.toThrow();
  await vi.waitUntil(() => signals[0].aborted, 10_000);
});

test("cancels a REST call whose client leaves", async () => {
  const { tool, signals } = waiter();
  const hostlamp = embed({ tools: [tool] });
  const url = await listen(hostlamp.nodeHandler);
  const stop = new AbortController();
  const headers = { authorization: `Bearer ${await hostlamp.token()}` };
  const reply = fetch(`${url}/tools/wait`, { method: "POST", headers, signal: stop.signal });
  await vi.waitUntil(() => signals[0], 10_000);
  stop.abort();
  await expect(reply).rejects.toThrow();
  await vi.waitUntil(() => signals[0].aborted, 10_000);
});

test("close cancels running calls and refuses later ones", async () => {
  const { tool, signals } = waiter();
  const hostlamp = embed({ tools: [tool] });
  const send = await sender(hostlamp);
  const running = send("/tools/wait", { method: "POST" });
  await vi.waitUntil(() => signals[0], 10_000);
  await hostlamp.close();
  expect(await (await running).json()).toMatchObject({ code: "cancelled" });
  expect((await send("/healthz")).status).toBe(503);
  expect(await hostlamp.invoke({ tool: "read_uptime" })).toMatchObject({ code: "unavailable" });
});

test("replies, and does not reject, when its settings cannot be served", async () => {
  const hostlamp = embed({ config: { oauthIssuer: "http://127.0.0.1:1" }, onError() {} });
  expect((await http(`${await listen(hostlamp.nodeHandler)}/tools`)).json.message).toContain("public_url");
});

test("gives a link that signs a browser in", async () => {
  const hostlamp = embed({ prefix: "/ops", config: { ui: true } });
  const [page, code] = (await hostlamp.signInLink("http://localhost/ops")).split("#code=");
  const init = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ code }),
  };
  expect((await hostlamp.fetch(new Request(`${page}ui/sign-in`, init))).status).toBe(200);
});

test.each([
  [{ readOnly: true }, 'no option "readOnly"'],
  [{ config: { readonyl: true } }, "readonyl"],
  [{ tools: ["read_uptime"] }, "config.tools"],
  [{ config: { toolModules: ["/tools.js"] } }, "Import the tools"],
])("refuses the options %j", (options, message) => {
  expect(() => createHostlamp(options)).toThrow(message);
});
