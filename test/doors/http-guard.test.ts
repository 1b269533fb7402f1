import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { HTTP_LIMITS } from "../../src/core/limits/http.ts";
import { createFailedAttempts } from "../../src/doors/http/challenges.ts";
import { testUser } from "../support/cli.ts";
import { http } from "../support/http.ts";
import { connectClient } from "../support/mcp-clients.ts";

const uptime = (url, options = {}) => http(`${url}/tools/read_uptime`, { body: {}, ...options });

test("a foreign Host or Origin is refused on every route, token or not", async () => {
  const user = testUser();
  const [{ url }, token] = await Promise.all([
    user.serve("--allow-host", "NAS.lan", "--cors", "https://app.example/"),
    user.token(),
  ]);
  for (const path of ["/", "/healthz", "/tools", "/mcp", "/openapi.json", "/api/info", "/ui/sign-in"]) {
    for (const headers of [
      { host: "evil.example" },
      { host: "localhost.evil.example" },
      { origin: "https://evil.example" },
      { origin: "null" },
    ]) {
      expect(await http(url + path, { token, headers })).toMatchObject({
        status: 403,
        text: expect.stringContaining("--allow-host"),
      });
    }
  }
  expect(
    (await uptime(url, { token, headers: { host: "nas.lan:1", origin: "http://nas.lan:1" } })).status,
  ).toBe(200);

  for (const origin of ["http://localhost:5173", "https://app.example"]) {
    const preflight = await http(`${url}/execute`, {
      method: "OPTIONS",
      headers: { origin, "access-control-request-headers": "authorization" },
    });
    expect(preflight).toMatchObject({
      status: 204,
      headers: { "access-control-allow-origin": origin, "access-control-allow-headers": "authorization" },
    });
    expect(
      (await uptime(url, { token: "wrong", headers: { origin } })).headers["access-control-allow-origin"],
    ).toBe(origin);
  }
});

test("forwarding or a public URL ends tokenless access", async () => {
  const user = testUser();
  const [direct, proxied] = await Promise.all([
    user.serve("--no-ui", "--allow-host", "nas.lan"),
    user.serve("--no-ui", "--public-url", "https://nas.lan"),
  ]);
  expect((await uptime(direct.url)).status).toBe(200);
  for (const headers of [
    { "x-forwarded-for": "192.0.2.1" },
    { forwarded: "for=192.0.2.1" },
    { host: "nas.lan" },
  ]) {
    expect(await uptime(direct.url, { headers })).toMatchObject({
      status: 401,
      text: expect.not.stringContaining("cli.js"),
    });
  }
  expect(await http(`${proxied.url}/tools`)).toMatchObject({
    status: 401,
    headers: { "www-authenticate": expect.stringMatching(/^Bearer /) },
  });
  expect((await http(`${proxied.url}/healthz`)).status).toBe(200);
});

test("a named token has its scopes, tools and lifetime, and revoking it counts at once", async () => {
  const user = testUser();
  const { url } = await user.serve("--no-ui");
  const [reader, narrow] = await Promise.all([
    user.token("reader"),
    user.token("narrow", "--tools", "read_uptime"),
  ]);
  const listed = async (token) => (await http(`${url}/tools`, { token })).json.tools.map(({ name }) => name);
  expect(await listed(narrow)).toEqual(["read_uptime"]);
  expect(await listed(reader)).not.toContain("write_file");
  const refused = await http(`${url}/tools/write_file`, { token: reader, body: { path: "a", content: "" } });
  expect(refused).toMatchObject({
    status: 403,
    headers: { "www-authenticate": expect.stringContaining("insufficient_scope") },
  });

  const { call } = await connectClient({ url, token: reader }, { sdk: "v1" });
  await user.run("token", "revoke", "reader");
  await expect(call("read_uptime")).rejects.toThrow(/revoked/);

  const brief = await user.token("brief", "--expires", "1s");
  await sleep(1100);
  expect((await uptime(url, { token: brief })).status).toBe(401);
  expect((await user.run("token", "list")).stdout).toMatch(/brief .*expired/);
  expect(readFileSync(join(user.home, ".local/state/hostlamp/tokens.json"), "utf8")).not.toContain(narrow);
});

test("no tool reads the stored tokens", async () => {
  const user = testUser();
  const [{ url }, token] = await Promise.all([user.serve("--no-ui"), user.token()]);
  const path = "~/.local/state/hostlamp/tokens.json";
  expect(readFileSync(path.replace("~", user.home), "utf8")).toContain("createdAt");
  const calls = [
    ["get_file_content", { path }],
    ["search_files", { directory: "~", contains: "sha256" }],
    ["run_readonly_command", { command: `cat ${path}` }],
  ];
  for (const [tool, body] of calls)
    expect((await http(`${url}/tools/${tool}`, { token, body })).text).not.toContain("createdAt");
});

test("an MCP session is of no use to another caller", async () => {
  const user = testUser();
  const [{ url }, token] = await Promise.all([user.serve("--no-ui"), user.token()]);
  const { transport } = await connectClient({ url, token }, { sdk: "v1" });
  const ping = {
    body: { jsonrpc: "2.0", id: 9, method: "ping" },
    headers: { accept: "application/json, text/event-stream", "mcp-session-id": transport.sessionId },
  };
  expect([
    (await http(`${url}/mcp`, ping)).status,
    (await http(`${url}/mcp`, { ...ping, token })).status,
  ]).toEqual([404, 200]);
});

test("guessing is cut off, while a token that cannot be guessed still works", async () => {
  const chosen = "a-token-chosen-by-hand";
  const user = testUser({ env: { HOSTLAMP_TOKEN: chosen } });
  const [{ url }, token] = await Promise.all([user.serve("--no-ui"), user.token("made")]);
  expect((await uptime(url, { token: chosen })).status).toBe(200);
  for (let n = 0; n < HTTP_LIMITS.failedAttempts; n++)
    expect((await uptime(url, { token: `guess${n}` })).status).toBe(401);
  expect(await uptime(url, { token: chosen })).toMatchObject({
    status: 429,
    headers: { "retry-after": expect.any(String) },
  });
  expect((await uptime(url, { token })).status).toBe(200);
});

test("the limit is per address, and passes", () => {
  let now = 0;
  const attempts = createFailedAttempts(() => now);
  for (let n = 0; n < HTTP_LIMITS.failedAttempts; n++) attempts.note("a");
  expect([attempts.waitSeconds("a"), attempts.waitSeconds("b")]).toEqual([60, 0]);
  now = 60_000;
  attempts.note("a");
  expect(attempts.waitSeconds("a")).toBe(0);
});
