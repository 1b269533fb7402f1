import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { defineTool, z } from "../../src/index.ts";
import { testUser } from "../support/cli.ts";
import { connectClient, YES } from "../support/mcp-clients.ts";
import { scratch } from "../support/scratch.ts";
import { embed } from "./embed.ts";

const base = { name: "mine", description: "A tool of my own.", access: "read", run: () => "ok" };
const invoke = (tool, args?) => embed({ tools: [defineTool(tool)] }).invoke({ tool: "mine", args });

describe("defineTool", () => {
  test.each([
    ["two\nlines", "two\nlines", { text: "two\nlines" }],
    [{ since: new Date(0) }, '{"since":"1970-01-01T00:00:00.000Z"}', { since: "1970-01-01T00:00:00.000Z" }],
    [[1, 2], '{"value":[1,2]}', { value: [1, 2] }],
    [0, '{"value":0}', { value: 0 }],
    [null, '{"value":null}', { value: null }],
    [undefined, "Done.", { text: "Done." }],
  ])("serves the answer %j", async (answer, text, result) => {
    expect(await invoke({ ...base, run: () => answer })).toEqual({ status: "success", text, result });
  });

  test("masks credentials before render sees them", async () => {
    const run = () => ({ url: "postgres://app:s3cr3tPassw0rd@db/app" });
    const { text } = await invoke({ ...base, run, render: ({ url }) => `at ${url}` });
    expect(text).toMatch(/^at postgres:\/\/app:.+@db\/app$/);
    expect(text).not.toContain("s3cr3t");
  });

  test("shows a change's arguments, and does not run it unasked", async () => {
    const ran = [];
    const tool = {
      ...base,
      access: "change",
      input: z.object({ n: z.int() }),
      run: (args) => ran.push(args),
    };
    expect((await invoke(tool, { n: "3" })).request).toMatchObject({
      title: "Run mine",
      preview: '{\n  "n": 3\n}',
    });
    expect(ran).toEqual([]);
  });

  test("runs at the yes with its arguments as its schema makes them", async () => {
    const user = testUser();
    const input = z.object({ before: z.string().transform((day) => new Date(day)) });
    const run = ({ before }) => `Dropped ${before.getUTCFullYear()}.`;
    const tools = [defineTool({ ...base, access: "change", input, run })];
    const hostlamp = embed({ tools, config: { stateDir: join(user.home, ".local/state/hostlamp") } });
    const call = { tool: "mine", args: { before: "2020-05-01" } };
    await user.run("approve", (await hostlamp.invoke(call)).request.id, "--yes");
    expect(await hostlamp.invoke(call)).toMatchObject({ text: "Dropped 2020." });
  });

  test("shows a plan in its own words", async () => {
    const plan = () => ({ title: "Empty the cache", preview: "3 entries go", apply: () => "Emptied." });
    const { request } = await invoke({ ...base, access: "change", run: undefined, plan });
    expect(request).toMatchObject({ title: "Empty the cache", preview: "3 entries go", previewKind: "text" });
  });

  test.each([
    [{ name: undefined }, "needs a name"],
    [{ description: undefined }, "needs a description"],
    [{ access: undefined }, "access must be"],
    [{ access: "write" }, "access must be"],
    [{ run: undefined }, "either run"],
    [{ run: undefined, plan() {} }, "either run"],
    [{ access: "change", plan() {} }, "either run"],
    [{ input: { word: z.string() } }, "input must be a z.object"],
    [{ input: z.object({ when: z.date() }) }, "input: Date"],
    [{ output: z.object({ size: z.bigint() }) }, "output: BigInt"],
  ])("names the flaw in tool %#", (flaw, message) => {
    expect(() => defineTool({ ...base, ...flaw })).toThrow(message);
  });
});

describe("tool_modules, outside any node_modules", () => {
  const userWith = (source, env = {}) =>
    testUser({
      env,
      homeFiles: {
        ".config/hostlamp/config.toml": 'tool_modules = ["tools.js"]',
        ".config/hostlamp/tools.js": source,
      },
    });

  test("gives the example's tools the command line, MCP, the approval and the audit", async () => {
    const spool = scratch({ a: "", b: "" });
    const user = userWith(readFileSync("examples/own-tools.js"), { SPOOL: spool });
    expect((await user.run("call", "list_jobs", "--limit", "1")).stdout).toBe('{"total":2,"jobs":["a"]}\n');

    const questions = [];
    const { call, client } = await connectClient(user.stdio(), {
      onQuestion: (text) => questions.push(text) && YES,
    });
    const listed = (await client.listTools()).tools.find(({ name }) => name === "drop_job");
    expect(listed.inputSchema.properties.job.description).toBe("a name from list_jobs");
    expect((await call("drop_job", { job: "a" })).text).toBe("Dropped a.");
    expect(questions).toEqual([expect.stringContaining('"job": "a"')]);
    expect(existsSync(join(spool, "a"))).toBe(false);
    expect((await call("drop_job", { job: "c" })).text).toMatch(/^There is no such job/);
    expect((await user.run("audit")).stdout).toContain("drop_job");
  });

  test("takes a list, zod by its own name, and one tool exported twice", async () => {
    const user = userWith(`
      import { defineTool } from "hostlamp";
      import * as z from "zod";
      export const mine = defineTool({ name: "mine", description: "", access: "read", input: z.object({}), run: () => "ok" });
      export default [mine];`);
    expect(await user.run("call", "mine")).toEqual({ status: 0, stdout: "ok\n", stderr: "" });
  });

  test.each([
    ["export const answer = 42;", "exports no tool"],
    ['import "absent-package";', "absent-package"],
    ['import { defineTool } from "hostlamp"; defineTool({ name: "mine" });', "needs a description"],
  ])("names the file and the cause for: %s", async (source, cause) => {
    const { status, stderr } = await userWith(source).run("call", "read_uptime");
    expect(status).not.toBe(0);
    expect(stderr).toContain("tools.js");
    expect(stderr).toContain(cause);
  });
});
