import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { readAudit } from "../../src/access/audit-reader.ts";
import { outdatedPlan } from "../../src/core/errors.ts";
import { MASK } from "../../src/core/text.ts";
import { defineTool } from "../../src/tools/tool.ts";
import { exampleTools } from "../support/example-tools.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch } from "../support/scratch.ts";

const custom = (parts) =>
  defineTool({
    name: "custom",
    description: "",
    access: "read",
    input: z.object({}),
    output: z.object({}),
    run: () => ({}),
    render: () => "",
    ...parts,
  });
const names = async (gateway, caller) => (await gateway.registry.list(caller)).map(({ tool }) => tool.name);

test("the audit has the request, the decision, the start and the end, in that order", async () => {
  const { gateway, succeeds } = testGateway({ tools: exampleTools().tools });
  await succeeds("note", { text: "token=abc", secret: "the guess" });
  const entries = (await readAudit(gateway.audit, { changes: true }, 9)).reverse();
  expect(entries.map(({ outcome }) => outcome)).toEqual([
    "approval_required",
    "approved",
    "started",
    "success",
  ]);
  expect(entries[3]).toMatchObject({
    caller: "cli",
    tool: "note",
    change: "n1",
    approval: entries[0].approval,
    arguments: { text: `token=${MASK}`, secret: "[not recorded]" },
    durationMs: expect.any(Number),
  });
});

test("a change is on record by the time it runs", async () => {
  let seen = "";
  const apply = () => {
    seen = readFileSync(gateway.audit.files().at(-1), "utf8");
    return {};
  };
  const { gateway, succeeds } = testGateway({
    tools: [
      custom({ access: "change", plan: () => ({ title: "t", preview: "", previewKind: "text", apply }) }),
    ],
  });
  await succeeds("custom");
  expect(seen).toContain('"outcome":"started"');
});

test("arguments that were not understood stay out of the audit", async () => {
  const { gateway, fails } = testGateway({ tools: exampleTools().tools });
  await fails("note", { text: "a", secrte: "the guess" });
  expect(readFileSync(gateway.audit.files().at(-1), "utf8")).not.toContain("the guess");
});

test("a plan that went stale after the yes is asked for again", async () => {
  let version = 1;
  const apply = () => {
    version++;
    throw outdatedPlan("It changed.");
  };
  const { approved } = testGateway({
    tools: [
      custom({
        access: "change",
        plan: () => ({ title: "t", preview: `v${version}`, previewKind: "text", apply }),
      }),
    ],
  });
  expect(await approved("custom")).toMatchObject({ status: "approval_required", request: { preview: "v2" } });
});

test("credentials are masked in both the text and the data", async () => {
  const { text, result } = await testGateway({ tools: exampleTools().tools }).succeeds("echo", {
    paths: ["password=hunter2"],
  });
  expect(JSON.stringify([text, result])).not.toContain("hunter2");
});

test("declared paths arrive absolute, and inside the roots", async () => {
  const root = scratch();
  const tool = custom({
    input: z.object({ where: z.string() }),
    paths: ["where"],
    run: (args) => args,
    render: ({ where }) => where,
  });
  const { succeeds, fails } = testGateway({ tools: [tool], config: { cwd: root, root: [root] } });
  expect((await succeeds("custom", { where: "a" })).text).toBe(join(root, "a"));
  expect((await fails("custom", { where: `${root}-x` })).code).toBe("forbidden");
});

test("a tool's bug is an error for the caller and a report for the log", async () => {
  const { fails, bugs } = testGateway({ tools: [custom({ run: () => undefined.x })] });
  expect((await fails("custom")).code).toBe("internal");
  expect(bugs.pop()).toBeInstanceOf(TypeError);
});

test("any reply is bounded", async () => {
  const { text } = await testGateway({ tools: [custom({ render: () => "x".repeat(5e6) })] }).succeeds(
    "custom",
  );
  expect(text.length).toBeLessThan(300_000);
  expect(text).toContain("5000000 characters");
});

test("what the policy, the caller's token or the host rules out is neither listed nor run", async () => {
  const tools = [...exampleTools().tools, custom({ unavailable: () => "no kernel support" })];
  const open = testGateway({ tools });
  expect(await names(open.gateway)).toEqual(["echo", "note", "order"]);
  expect((await open.fails("custom")).message).toContain("no kernel support");

  for (const config of [{ readOnly: true }, { tools: ["echo"] }]) {
    const { gateway, fails } = testGateway({ tools, config });
    expect(await names(gateway)).toEqual(["echo"]);
    expect((await fails("note", { text: "a" })).code).toBe("forbidden");
    expect(await readAudit(gateway.audit, {}, 1)).toMatchObject([{ outcome: "refused" }]);
  }
  for (const caller of [
    { name: "a", scopes: ["read"] },
    { name: "b", scopes: ["read", "change"], tools: ["echo"] },
  ]) {
    expect(await names(open.gateway, caller)).toEqual(["echo"]);
    expect((await open.gateway.invoke({ tool: "note", args: { text: "a" }, caller })).code).toBe("forbidden");
  }
});

test("a misspelt tool names the nearest, in a call and in --tools", async () => {
  const { tools } = exampleTools();
  expect((await testGateway({ tools }).fails("ecko")).message).toContain("Did you mean echo?");
  expect(() => testGateway({ tools, config: { tools: ["ecko"] } })).toThrow("Did you mean echo?");
});
