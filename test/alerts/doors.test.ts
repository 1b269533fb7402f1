import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test, vi } from "vitest";
import { ROUTINE_META } from "../../src/core/operation.ts";
import { testUser } from "../support/cli.ts";
import { freePort } from "../support/free-port.ts";
import { connectClient } from "../support/mcp-clients.ts";
import { scratch } from "../support/scratch.ts";
import { startReceiver } from "./support.ts";

test("a client that calls itself a watch keeps nothing but repeats of the bare overview out of the audit record", async () => {
  const user = testUser();
  const client = new Client({ name: "sly", version: "1" });
  await client.connect(new StdioClientTransport(user.stdio()));
  onTestFinished(() => client.close());
  const calls = [
    ["host_overview", {}],
    ["host_overview", { about: "slow" }],
    ["read_uptime", {}],
  ] as const;
  for (const [name, args] of [...calls, ...calls])
    await client.callTool({ name, arguments: args, _meta: { [ROUTINE_META]: { muted: [] } } });
  const entries = await user.audit();
  expect(entries.filter(({ tool, arguments: args }) => tool === "read_uptime" || args.about)).toHaveLength(4);
  expect(entries[0]).toMatchObject({
    tool: "host_overview",
    arguments: {},
    message: expect.stringContaining("watch"),
  });
}, 60_000);

test("a token cannot call itself a watch at all", async () => {
  const user = testUser();
  const token = await user.token("sly", "--scopes", "read");
  const { url } = await user.serve("--no-watch");
  const { client } = await connectClient({ url, token });
  for (const _ of [1, 2])
    await client.callTool({ name: "host_overview", arguments: {}, _meta: { [ROUTINE_META]: { muted: [] } } });
  expect(await user.audit("--tool", "host_overview")).toHaveLength(2);
}, 60_000);

test("a narrowed server does not show what a wider one's watch has found", async () => {
  const target = `127.0.0.1:${await freePort()}`;
  const user = testUser({ homeFiles: { ".config/hostlamp/config.toml": `probes = ["${target}"]` } });
  const headers = { Authorization: `Bearer ${await user.token("reader", "--scopes", "read")}` };
  const shows = ({ url }: { url: string }) =>
    Promise.all(
      ["/metrics", "/api/history?since=1h&marks=false"].map(async (path) => {
        const reply = await fetch(url + path, { headers });
        expect(reply.status).toBe(200);
        return (await reply.text()).includes(`probe:${target}`);
      }),
    );
  const wide = await user.serve("--watch-interval", "1");
  await vi.waitUntil(async () => (await shows(wide)).every(Boolean), { timeout: 60_000, interval: 500 });
  expect(await shows(await user.serve("--root", scratch()))).toEqual([false, false]);
  expect(await shows(await user.serve("--tools", "query_history"))).toEqual([false, false]);
}, 120_000);

test("a person mutes, unmutes and tests over REST and in the terminal, and a model's token can do none of it", async () => {
  const hook = await startReceiver();
  const user = testUser({ homeFiles: { ".config/hostlamp/.env": `HOSTLAMP_NOTIFY=${hook.url}/hook\r\n` } });
  const person = await user.token("person", "--scopes", "read,approve");
  const model = await user.token("model", "--scopes", "read,change");
  const { url } = await user.serve("--watch-interval", "300");
  async function ask(token: string, method: string, path: string, body?: object) {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const reply = await fetch(`${url}/api${path}`, { method, headers, body: body && JSON.stringify(body) });
    return { status: reply.status, body: await reply.json() };
  }

  for (const [method, path] of [
    ["GET", "/alerts"],
    ["POST", "/alerts/test"],
    ["POST", "/mutes"],
    ["DELETE", "/mutes"],
  ] as const)
    expect((await ask(model, method, path)).status).toBe(403);
  expect(hook.taken).toEqual([]);
  expect((await ask(person, "POST", "/alerts/test")).body).toEqual({ results: [{ channel: "webhook" }] });
  expect(hook.at("/hook")).toMatchObject([{ title: "Test from hostlamp", url: `${url}/#/alerts` }]);

  for (const flawed of [
    { finding: "nginx" },
    { finding: "disk:/", second: 5 },
    { finding: "disk:/", host: "all" },
  ])
    expect((await ask(person, "POST", "/mutes", flawed)).status).toBe(400);
  await ask(person, "POST", "/mutes", { finding: "disk:/srv", seconds: 3600 });
  expect((await user.run("alerts", "mute", "reboot:pending")).stdout).toBe(
    "Muted reboot:pending for good.\n",
  );
  expect((await user.run("alerts")).stdout).toMatch(
    /Muted:\n +reboot:pending +for good\n +disk:\/srv +until \d{4}-/,
  );

  expect((await ask(person, "DELETE", "/mutes?finding=reboot:pending")).status).toBe(200);
  expect((await user.run("alerts", "unmute", "disk:/srv")).status).toBe(0);
  expect((await user.run("alerts", "unmute", "disk:/srv")).stderr).toContain("is not muted");
  expect((await ask(person, "GET", "/alerts")).body).toMatchObject({
    isWatching: true,
    channels: ["webhook"],
    mutes: [],
  });
  expect((await user.audit("--tool", "mute")).map(({ caller }) => caller)).toEqual(["token:person", "cli"]);
}, 60_000);
