import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { testUser } from "../support/cli.ts";
import { http, serveHttp } from "../support/http.ts";
import { connectClient, SDKS, YES } from "../support/mcp-clients.ts";
import { startProgram } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { CHECKOUT, exec, installer } from "./install.ts";

const { pack, project } = installer();
let folder: string;

function lend(from: string, to: string, ...names: string[]) {
  for (const name of names) {
    const link = join(to, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(CHECKOUT, from, "node_modules", name), link);
  }
}

// The frameworks lie beside the examples, where the package cannot see them.
beforeAll(async () => {
  folder = await project("app", await pack(), "--ignore-scripts");
  const examples = join(folder, "examples");
  cpSync(join(folder, "node_modules/hostlamp/examples"), examples, { recursive: true });
  lend("test/clients", examples, "express", "fastify", "@google/adk");
  lend(".", examples, "hono", "@hono/node-server");
  lend(".", folder, "@types/node");
});

const runExample = (user, name, env, ...args) =>
  startProgram([process.execPath, join(folder, "examples", name), ...args], {
    cwd: user.cwd,
    env: { ...user.env, ...env },
  });

describe("the published types", () => {
  const STRICT = [
    "--noEmit",
    "--strict",
    "--exactOptionalPropertyTypes",
    "--module",
    "nodenext",
    "--target",
    "es2022",
  ];
  const compile = (...args) =>
    exec(join(CHECKOUT, "node_modules/.bin/tsc"), [...STRICT, ...args], { cwd: folder }).catch(
      (error) => error,
    );

  test.each(["es2022", "es2022,dom"])(
    "compile in a strict project on %s, and infer arguments",
    async (lib) => {
      copyFileSync(new URL("fixtures/consumer.ts", import.meta.url), join(folder, "consumer.ts"));
      expect(await compile("--lib", lib, "consumer.ts")).toEqual({ stdout: "", stderr: "" });
    },
  );

  test("fit Fastify's and Hono's own", async () => {
    const files = ["examples/fastify.js", "examples/hono.js"];
    expect(await compile("--checkJs", "--skipLibCheck", "--maxNodeModuleJsDepth", "0", ...files)).toEqual({
      stdout: "",
      stderr: "",
    });
  });
});

describe.each(["express.js", "fastify.js", "hono.js"])("%s", (name) => {
  async function serve() {
    const user = testUser();
    const spool = scratch({ a: "", b: "", c: "" });
    const app = runExample(user, name, { PORT: "0", SPOOL: spool });
    const [url, token] = await Promise.all([app.printed(/is at (\S+)\n/), user.token()]);
    return { user, app, url, token, hasJob: (job) => existsSync(join(spool, job)) };
  }

  test("serves REST under its prefix, beside the app's own routes", async () => {
    const { url, token, app } = await serve();
    const send = (path, options = {}) => http(url + path, { token, ...options });
    expect((await http(new URL("/", url).href)).text).toBe("my app");
    expect((await send("/tools/list_jobs", { body: { limit: 1 } })).json.result).toEqual({
      total: 3,
      jobs: ["a"],
    });
    expect((await send("/execute", { body: { tool: "get_memory_usage", parameters: {} } })).status).toBe(200);
    const headers = { authorization: `Bearer ${token}` };
    expect((await fetch(`${url}/tools/read_uptime`, { method: "POST", headers })).status).toBe(200);

    const { servers, paths } = (await send("/openapi.json?x=1")).json;
    expect(servers).toEqual([{ url }]);
    expect(paths).toHaveProperty(["/tools/drop_job"]);
    expect((await send("/nothing")).json).toMatchObject({ code: "not_found" });
    expect((await send("/tools", { headers: { host: "other.example" } })).status).toBe(403);
    for (const path of ["/tools/read_uptime", "/mcp"])
      expect((await http(url + path, { body: {} })).status).toBe(401);
    expect(app.output.stderr).toBe("");
  });

  test("holds a change until a person approves, and audits it", async () => {
    const { user, url, token, hasJob } = await serve();
    const drop = () => http(`${url}/tools/drop_job`, { token, body: { job: "a" } });
    const asked = await drop();
    expect([asked.status, hasJob("a")]).toEqual([202, true]);
    await user.run("approve", asked.json.id, "--yes");
    expect([(await drop()).json.data, hasJob("a")]).toEqual(["Dropped a.", false]);
    expect((await user.run("audit")).stdout).toContain("drop_job");
  });

  test("serves MCP in both eras, and ends by itself while clients are connected", async () => {
    const { user, app, url } = await serve();
    const token = await user.token("person", "--scopes", "read,change,approve");
    for (const [index, sdk] of SDKS.entries()) {
      const { call } = await connectClient({ url, token }, { sdk, onQuestion: () => YES });
      expect((await call("drop_job", { job: "abc"[index] })).text).toMatch(/^Dropped/);
      expect((await call("disk_usage", { path: ".", depth: 1 })).isError).toBeFalsy();
    }
    app.child.kill("SIGTERM");
    expect(await app.ended).toBe(0);
    expect(app.output.stderr).toBe("");
  });

  if (name === "express.js") {
    test("takes a body that express.json() has inflated", async () => {
      const { url, token } = await serve();
      const headers = {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        "content-encoding": "gzip",
      };
      const reply = await fetch(`${url}/tools/list_jobs`, {
        method: "POST",
        headers,
        body: gzipSync('{"limit":2}'),
      });
      expect((await reply.json()).result.jobs).toEqual(["a", "b"]);
    });
  }
});

/** A model server on loopback that gives these replies in turn. */
async function scriptedModel(...replies: object[]) {
  const requests = [];
  const { url } = await serveHttp(async (request, response) => {
    const reply = replies[requests.push(await json(request)) - 1];
    response
      .writeHead(reply ? 200 : 400, { "content-type": "application/json" })
      .end(JSON.stringify(reply ?? {}));
  });
  return { url, requests };
}

async function servingUser() {
  const user = testUser();
  return {
    user,
    env: { HOSTLAMP_URL: (await user.serve("--no-ui")).url, HOSTLAMP_TOKEN: await user.token() },
  };
}

test("tool-loop.js hands results and errors to the model, and waits for a person", async () => {
  const { user, env } = await servingUser();
  const says = (message) => ({ choices: [{ message: { role: "assistant", ...message } }] });
  const call = (name, json) => ({ id: name, type: "function", function: { name, arguments: json } });
  const model = await scriptedModel(
    says({ tool_calls: [call("get_memory_usage", "{}"), call("read_uptme", "")] }),
    says({ tool_calls: [call("write_file", '{"path":"a","content":"hello"}')] }),
    says({ content: "All done." }),
  );
  const loop = runExample(user, "tool-loop.js", { ...env, OPENAI_BASE_URL: model.url }, "Write a.");
  await user.run("approve", await loop.printed(/approve (\w+)`/), "--yes");
  loop.child.stdin.write("\n");

  expect([await loop.ended, loop.output.stdout]).toEqual([0, "All done.\n"]);
  expect(readFileSync(join(user.cwd, "a"), "utf8")).toBe("hello");
  const { tools, messages } = model.requests[2];
  expect(tools[0]).toMatchObject({ type: "function", function: { parameters: { type: "object" } } });
  expect(messages.filter(({ role }) => role === "tool").slice(0, 2)).toMatchObject([
    { tool_call_id: "get_memory_usage", content: expect.stringMatching(/available/i) },
    { tool_call_id: "read_uptme", content: expect.stringContaining("Did you mean read_uptime") },
  ]);
});

test("adk-agent.js calls hostlamp through ADK's runner, and its callback stops a command", async () => {
  const { user, env } = await servingUser();
  const says = (part) => ({
    candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
  });
  const model = await scriptedModel(
    says({ functionCall: { name: "get_memory_usage", args: {} } }),
    says({ functionCall: { name: "execute_command", args: { command: "touch a" } } }),
    says({ text: "All done." }),
  );
  const agent = runExample(user, "adk-agent.js", {
    ...env,
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_API_KEY: "test",
  });

  expect(await agent.ended, agent.output.stderr).toBe(0);
  expect(agent.output.stdout).toContain("All done.\n");
  const results = model.requests[2].contents.flatMap(({ parts }) =>
    parts.flatMap((part) => part.functionResponse ?? []),
  );
  expect(results.map(({ response }) => JSON.stringify(response))).toEqual([
    expect.stringMatching(/available/i),
    expect.stringContaining("runs no commands"),
  ]);
  const { stdout: audit } = await user.run("audit");
  expect(audit).toContain("get_memory_usage");
  expect(audit).not.toContain("execute_command");
});
