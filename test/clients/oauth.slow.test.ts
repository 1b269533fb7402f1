import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { SignJWT, UnsecuredJWT } from "jose";
import { expect, onTestFinished, test, vi } from "vitest";
import { testUser } from "../support/cli.ts";
import { freePort } from "../support/free-port.ts";
import { http } from "../support/http.ts";
import { newKey, REDIRECT, signIn, startIssuer } from "./issuer.ts";

async function setUp(...flags) {
  const [issuer, port, user] = [await startIssuer(), await freePort(), testUser()];
  const url = `http://127.0.0.1:${port}`;
  await user.serve(
    "--no-ui",
    "--port",
    String(port),
    "--public-url",
    url,
    "--oauth-issuer",
    issuer.url,
    ...flags,
  );
  const claims = (changes) => ({
    iss: issuer.url,
    aud: `${url}/mcp`,
    sub: "admin",
    scope: "read",
    exp: Date.now() / 1000 + 60,
    ...changes,
  });
  const mint = (changes, key = issuer.key) =>
    new SignJWT(claims(changes)).setProtectedHeader({ alg: "RS256", kid: key.kid }).sign({ ...key });
  const uptime = (token) => http(`${url}/tools/read_uptime`, { token, body: {} });
  return { issuer, user, url, claims, mint, uptime };
}

test("the official client finds the issuer, signs in by code with PKCE, and calls tools", async () => {
  const { url, user } = await setUp();
  const kept = {};
  const remember = (name) => (value) => {
    kept[name] = value;
  };
  const authProvider = {
    redirectUrl: REDIRECT,
    clientMetadata: { redirect_uris: [REDIRECT] },
    clientInformation: () => ({ client_id: "laptop" }),
    tokens: () => kept.tokens,
    saveTokens: remember("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: remember("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: remember("discovery"),
    redirectToAuthorization: remember("authorizationUrl"),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { authProvider });

  const first = transport();
  await expect(new Client({ name: "t", version: "1" }).connect(first)).rejects.toThrow(UnauthorizedError);
  expect(Object.fromEntries(kept.authorizationUrl.searchParams)).toMatchObject({
    code_challenge_method: "S256",
    resource: `${url}/mcp`,
    scope: "read change",
  });
  await first.finishAuth(await signIn(kept.authorizationUrl));

  const client = new Client({ name: "t", version: "1" }, { versionNegotiation: { mode: "auto" } });
  onTestFinished(() => client.close());
  await client.connect(transport());
  expect(
    (await client.callTool({ name: "list_directory", arguments: { path: "/" } })).content[0].text,
  ).toContain("etc");
  expect(
    (await client.callTool({ name: "execute_command", arguments: { command: "true" } })).content[0].text,
  ).toContain("Confirmation required");
  expect((await http(`${url}/tools/read_uptime`, { token: kept.tokens.access_token, body: {} })).status).toBe(
    200,
  );
  expect((await user.run("audit")).stdout).toContain("oauth:admin:laptop");
});

test("a token with a wrong signature, issuer, audience or expiry gets a 401 that leads to the issuer", async () => {
  const { issuer, url, claims, mint, uptime } = await setUp();
  expect((await uptime(await mint())).status).toBe(200);
  const bad = await Promise.all([
    mint({}, { ...newKey(), kid: issuer.key.kid }),
    mint({}, newKey()),
    mint({ iss: "https://other.example" }),
    mint({ aud: "https://other.example/mcp" }),
    mint({ aud: undefined }),
    mint({ exp: Date.now() / 1000 - 1 }),
    mint({ exp: undefined }),
    new UnsecuredJWT(claims()).encode(),
    new SignJWT(claims())
      .setProtectedHeader({ alg: "HS256", kid: issuer.key.kid })
      .sign(Buffer.from(issuer.key.n)),
    "eyJnot.a.token",
  ]);
  for (const token of bad)
    expect(await uptime(token)).toMatchObject({
      status: 401,
      headers: { "www-authenticate": expect.stringContaining('error="invalid_token"') },
    });

  const challenge = (await uptime()).headers["www-authenticate"];
  expect(challenge).not.toContain("error=");
  const metadata = await http(/resource_metadata="([^"]+)"/.exec(challenge)[1]);
  expect(metadata.json).toMatchObject({
    resource: url,
    authorization_servers: [issuer.url],
    scopes_supported: ["read", "change", "approve"],
  });
});

test("too narrow a scope gets a 403 that names the scopes to ask for, on MCP and REST", async () => {
  const { url, mint } = await setUp();
  const args = { command: "true" };
  const token = await mint();
  const replies = await Promise.all([
    http(`${url}/tools/execute_command`, { token, body: args }),
    http(`${url}/mcp`, {
      token,
      body: {
        jsonrpc: "2.0",
        id: 1,
        method: "tools/call",
        params: { name: "execute_command", arguments: args },
      },
    }),
  ]);
  const challenge = expect.stringMatching(
    /error="insufficient_scope", scope="read change", resource_metadata=/,
  );
  for (const reply of replies)
    expect(reply).toMatchObject({ status: 403, headers: { "www-authenticate": challenge } });
  expect((await http(`${url}/api/info`, { token: await mint({ scope: "openid profile" }) })).status).toBe(
    403,
  );
});

test("a rotated key is picked up, and the withdrawn one then stops working", async () => {
  const { issuer, mint, uptime } = await setUp();
  const old = await mint();
  expect((await uptime(old)).status).toBe(200);
  issuer.useKeys(newKey());
  const fresh = await mint();
  await vi.waitFor(async () => expect((await uptime(fresh)).status).toBe(200), {
    timeout: 10_000,
    interval: 500,
  });
  expect((await uptime(old)).status).toBe(401);
});

test("an issuer that is down is a 503, and static tokens still work", async () => {
  const { issuer, user, mint, uptime } = await setUp();
  issuer.stop();
  expect((await uptime(await mint())).status).toBe(503);
  expect((await uptime(await user.token())).status).toBe(200);
});

test("--oauth-audience serves issuers that name the client as the audience", async () => {
  const { mint, uptime } = await setUp("--oauth-audience", "my-client");
  expect([
    (await uptime(await mint({ aud: "my-client" }))).status,
    (await uptime(await mint())).status,
  ]).toEqual([200, 401]);
});

test.each([
  ["api://1f0c/", "read", "other/read"],
  ["hostlamp:", "hostlamp:read", "read"],
])(
  "with the scope prefix %s, clients ask for the issuer's names, and %s grants reading",
  async (prefix, right, wrong) => {
    const { url, mint, uptime } = await setUp("--oauth-scope-prefix", prefix);
    expect((await uptime()).headers["www-authenticate"]).toContain(`scope="${prefix}read ${prefix}change"`);
    expect((await http(`${url}/.well-known/oauth-protected-resource`)).json.scopes_supported).toContain(
      `${prefix}approve`,
    );
    expect((await uptime(await mint({ scope: undefined, scp: right }))).status).toBe(200);
    expect(await uptime(await mint({ scope: undefined, scp: wrong }))).toMatchObject({
      status: 403,
      headers: { "www-authenticate": expect.stringContaining(`scope="${prefix}read"`) },
    });
  },
);
