import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { testUser } from "../support/cli.ts";
import { connectClient, requestId, SDKS, YES } from "../support/mcp-clients.ts";
import { expectToEnd, pidIn } from "../support/processes.ts";

const PAIRS = SDKS.flatMap((sdk) => (["stdio", "HTTP"] as const).map((transport) => ({ sdk, transport })));

describe.each(PAIRS)("$sdk, over $transport", ({ sdk, transport }) => {
  async function targetOf(user) {
    if (transport === "stdio") return user.stdio();
    const [{ url }, token] = await Promise.all([
      user.serve("--no-ui"),
      user.token("t", "--scopes", "read,change,approve"),
    ]);
    return { url, token };
  }

  test("inspects the host, and changes it after `hostlamp approve`", async () => {
    const user = testUser();
    const { client, call, toolNames } = await connectClient(await targetOf(user), { sdk });
    if (sdk !== "v1")
      expect(client.getNegotiatedProtocolVersion()).toBe(sdk === SDKS[0] ? "2026-07-28" : "2025-11-25");
    expect(await toolNames()).toContain("execute_command");
    expect(client.getInstructions()).toContain(user.cwd);
    expect((await call("get_memory_usage")).text).toMatch(/available/i);
    expect(await call("get_file_content", { path: "absent" })).toMatchObject({ isError: true });
    expect((await client.readResource({ uri: "host://info" })).contents[0].text).toContain(hostname());
    expect((await client.getPrompt({ name: "summarize_system" })).messages[0].content.text).toContain(
      "get_disk_space",
    );

    const args = { command: "echo ran >> out", confirmed: true };
    const asked = await call("execute_command", args);
    expect(existsSync(join(user.cwd, "out"))).toBe(false);
    expect((await user.run("approve", requestId(asked.text), "--yes")).stdout).toContain("echo ran >> out");
    await call("execute_command", args);
    expect((await call("execute_command", args)).text).toContain("Confirmation required");
    expect(readFileSync(join(user.cwd, "out"), "utf8")).toBe("ran\n");
  });

  test("asks by elicitation, reports progress, and outlives a cancelled call", async () => {
    const user = testUser();
    const onQuestion = (message) =>
      message.includes("touch yes") || message.includes("sleep") ? YES : { action: "decline" };
    const { call } = await connectClient(await targetOf(user), { sdk, onQuestion });

    const [, declined] = await Promise.all(
      ["yes", "no"].map((name) => call("execute_command", { command: `touch ${name}` })),
    );
    expect(["yes", "no"].map((name) => existsSync(join(user.cwd, name)))).toEqual([true, false]);
    expect(declined.isError).toBe(true);

    const operations = async () => JSON.parse((await user.run("operations", "--json")).stdout);
    const { id } = (await operations()).find(({ state }) => state === "denied");
    expect((await user.run("approve", id, "--yes")).stderr).toContain("already denied");
    expect(existsSync(join(user.cwd, "no"))).toBe(false);

    const cancel = new AbortController();
    let onprogress = () => undefined;
    const progressed = new Promise((resolve) => {
      // The client makes up progress of its own for the question, before the command starts.
      onprogress = () => existsSync(join(user.cwd, "pid")) && resolve();
    });
    const running = call(
      "execute_command",
      { command: "echo $$ > pid; sleep 60" },
      { signal: cancel.signal, onprogress },
    );
    const [pid] = await Promise.all([pidIn(join(user.cwd, "pid")), progressed]);
    cancel.abort();
    await expect(running).rejects.toThrow();
    const [sleeping] = await operations();
    expect([sleeping.state, process.kill(pid, 0)]).toEqual(["running", true]);
    expect((await user.run("operations", sleeping.id, "--stop")).status).toBe(0);
    await expectToEnd(pid);
  });
});

test("a client that declines without showing the question still leads to a request", async () => {
  const user = testUser();
  const { call } = await connectClient(user.stdio(), { onQuestion: () => ({ action: "decline" }) });
  const touch = () => call("write_file", { path: "made", content: "x" });
  expect((await touch()).text).toMatch(/^Declined.*repeat this call/s);
  await user.run("approve", requestId((await touch()).text), "--yes");
  expect((await touch()).text).toContain("Created");
});

test("a decline in the client after a yes elsewhere gets the result, and runs nothing more", async () => {
  const user = testUser();
  async function onQuestion() {
    const [{ id }] = JSON.parse((await user.run("approve", "--json")).stdout);
    await user.run("approve", id, "--yes");
    return { action: "decline" };
  }
  const { call } = await connectClient(user.stdio(), { onQuestion });
  expect((await call("execute_command", { command: "echo ran | tee -a out" })).text).toBe(
    "Exit status 0\nran",
  );
  expect(readFileSync(join(user.cwd, "out"), "utf8")).toBe("ran\n");
});

test("--structured adds data that fits the output schema, and errors stay text", async () => {
  const user = testUser();
  const { client, call } = await connectClient(user.stdio("--structured"), { sdk: "v1" });
  expect((await client.listTools()).tools.every((tool) => tool.outputSchema.type === "object")).toBe(true);
  expect((await call("read_uptime")).structuredContent.seconds).toBeGreaterThan(0);
  const failed = await call("get_file_content", { path: "absent" });
  expect(failed).toMatchObject({ isError: true, text: expect.stringContaining("absent") });
  expect(failed.structuredContent).toBeUndefined();
  expect((await call("execute_command", { command: "true" })).text).toContain("Confirmation required");
});

test("--approval client confirms in the chat alone", async () => {
  const user = testUser();
  const { call } = await connectClient(user.stdio("--approval", "client"));
  expect((await call("execute_command", { command: "echo $((6*7))" })).text).toContain("confirmed: true");
  expect((await call("execute_command", { command: "echo $((6*7))", confirmed: true })).text).toContain("42");
});

test("over HTTP, a token that may not approve is not asked", async () => {
  const user = testUser();
  const [{ url }, token] = await Promise.all([user.serve("--no-ui"), user.token()]);
  const { call } = await connectClient({ url, token }, { onQuestion: () => YES });
  expect((await call("execute_command", { command: "touch out" })).text).toContain("Confirmation required");
  expect(existsSync(join(user.cwd, "out"))).toBe(false);
});

test("with no token, a local client has four tools and is told how to get more", async () => {
  const { url } = await testUser({ files: { "flag/flag.txt": "x" } }).serve("--no-ui");
  const { client, call, toolNames } = await connectClient({ url });
  expect((await toolNames()).sort()).toEqual([
    "get_disk_space",
    "get_memory_usage",
    "get_system_load",
    "read_uptime",
  ]);
  expect(client.getInstructions()).toMatch(/ token$/);
  expect(client.getInstructions()).not.toContain("flag.txt");
  expect((await call("read_uptime")).text).toMatch(/^up /i);
  await expect(call("list_directory", { path: "." })).rejects.toThrow(/token|401/);
  await expect(client.readResource({ uri: "host://info" })).rejects.toThrow(/token|401/);
});

test.each(SDKS)("%s reaches a server through the relay, also after that restarts", async (sdk) => {
  const user = testUser({ files: { "a.txt": "hello" } });
  const [server, token] = await Promise.all([user.serve("--no-ui"), user.token()]);
  const { command, args } = user.stdio();
  const { call } = await connectClient(
    { command, args: [args[0], "relay", server.url], env: { ...user.env, HOSTLAMP_TOKEN: token } },
    { sdk },
  );
  expect((await call("get_file_content", { path: "a.txt" })).text).toContain("hello");
  await server.stop();
  await expect(call("read_uptime")).rejects.toThrow(server.url);
  await user.serve("--no-ui", "--port", new URL(server.url).port);
  expect((await call("get_file_content", { path: "a.txt" })).text).toContain("hello");
});
