import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readAudit } from "../../src/access/audit-reader.ts";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { CALL_LIMITS } from "../../src/core/limits/calls.ts";
import { MASK } from "../../src/core/text.ts";
import { exampleTools } from "../support/example-tools.ts";
import { testGateway } from "../support/gateway.ts";

const OTHER = { name: "token:other", scopes: ["read", "change"] };

function setUp(config = {}) {
  const { world, tools } = exampleTools();
  const test = testGateway({ tools, config });
  const decide = (id, approve = true) => test.gateway.approvals.decide(id, approve, CLI_CALLER);
  return { ...test, world, decide };
}

test("nothing runs before a yes, whatever the model claims", async () => {
  const { call, world, gateway } = setUp();
  const replies = [await call("order", { text: "a" }), await call("order", { text: "a", confirmed: true })];
  expect(replies.map(({ status }) => status)).toEqual(["approval_required", "approval_required"]);
  expect(gateway.approvals.waiting()).toHaveLength(1);
  expect(replies[1].message).not.toContain("--yes");
  expect(world.applied).toEqual([]);
});

test("a yes works once, also under concurrent retries", async () => {
  const { call, asks, decide, world } = setUp();
  await decide((await asks("order", { text: "a" })).id);
  await Promise.all(
    Array.from({ length: 20 }, (_, n) => call("order", { text: "a", confirmed: true, toolCallId: n })),
  );
  expect(world.applied).toEqual(["a"]);
});

test("a yes is bound to the caller, the tool, the arguments and what the plan relied on", async () => {
  const { gateway, asks, call, decide, world } = setUp();
  await decide((await asks("note", { text: "a" })).id);
  await gateway.invoke({ tool: "note", args: { text: "a" }, caller: OTHER });
  await asks("order", { text: "a" });
  await asks("note", { text: "b" });
  await asks("note", { text: "a", secret: "unseen" });
  world.version = 2;
  await asks("note", { text: "a" });
  expect(world.applied).toEqual([]);
  world.version = 1;
  expect((await call("note", { text: "a" })).status).toBe("success");
});

test("a yes lapses after ten minutes", async () => {
  const { asks, decide } = setUp();
  const { id } = await asks("note", { text: "a" });
  await decide(id);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 10 * 60_000 + 1 });
  onTestFinished(() => vi.useRealTimers());
  expect((await asks("note", { text: "a" })).id).not.toBe(id);
  await expect(decide(id)).rejects.toThrow(/lapsed/);
});

test("a no is reported once, and cannot be turned into a yes", async () => {
  const { asks, call, decide } = setUp();
  const { id } = await asks("note", { text: "a" });
  await decide(id, false);
  await expect(decide(id)).rejects.toThrow(/already denied/);
  expect(await call("note", { text: "a" })).toMatchObject({
    code: "forbidden",
    message: expect.stringMatching(/denied/),
  });
  expect((await asks("note", { text: "a" })).id).not.toBe(id);
});

test("deciding needs the approve scope", async () => {
  const { gateway, asks } = setUp();
  await expect(gateway.approvals.decide((await asks("note", { text: "a" })).id, true, OTHER)).rejects.toThrow(
    /"approve"/,
  );
});

test("one caller cannot bury the person in requests, nor block another", async () => {
  const { gateway, asks, call } = setUp();
  for (let n = 0; n < CALL_LIMITS.waitingApprovals; n++) await asks("note", { text: String(n) });
  expect((await call("note", { text: "more" })).code).toBe("rate_limited");
  expect((await gateway.invoke({ tool: "note", args: { text: "a" }, caller: OTHER })).status).toBe(
    "approval_required",
  );
});

test("a change that holds the mask is refused before anyone is asked", async () => {
  expect((await setUp().call("note", { text: `password=${MASK}` })).code).toBe("invalid_input");
});

describe("under --approval client", () => {
  test("confirmed runs only what the same caller asked for before", async () => {
    const { gateway, call, world } = setUp({ approval: "client" });
    expect((await call("order", { text: "a", confirmed: true })).message).toContain("confirmed: true");
    await call("order", { text: "a" });
    await gateway.invoke({ tool: "order", args: { text: "a", confirmed: true }, caller: OTHER });
    expect(world.applied).toEqual([]);
    await call("order", { text: "a", confirmed: true });
    await call("order", { text: "a", confirmed: true });
    expect(world.applied).toEqual(["a"]);
  });

  test("other tools run at once, unless the call asks for a person", async () => {
    const { gateway, call, world } = setUp({ approval: "client" });
    await call("note", { text: "a" });
    await gateway.invoke({ tool: "note", args: { text: "b" }, caller: OTHER, requireHuman: true });
    expect(world.applied).toEqual(["a"]);
  });
});

describe("pre_approved", () => {
  const rule = { token: "other", tool: "order", arguments: { text: "a" } };

  test("lets one token make one exact call, and is audited", async () => {
    const { gateway, asks, world } = setUp({ preApproved: [rule] });
    const calls = [
      ["order", { text: "a" }],
      ["order", { text: "a " }],
      ["order", { text: "a", secret: "x" }],
      ["note", { text: "a" }],
    ];
    for (const [tool, args] of calls) await gateway.invoke({ tool, args, caller: OTHER });
    await asks("order", { text: "a" });
    expect(world.applied).toEqual(["a"]);
    expect(await readAudit(gateway.audit, { outcome: "started" }, 9)).toMatchObject([
      { caller: "token:other", approval: "pre-approved" },
    ]);
  });

  test("does not outrank --read-only or the token's scopes", async () => {
    const call = { tool: "order", args: { text: "a" } };
    expect(
      (await setUp({ preApproved: [rule], readOnly: true }).gateway.invoke({ ...call, caller: OTHER })).code,
    ).toBe("forbidden");
    expect(
      (
        await setUp({ preApproved: [rule] }).gateway.invoke({
          ...call,
          caller: { ...OTHER, scopes: ["read"] },
        })
      ).code,
    ).toBe("forbidden");
  });

  test("a slip in it stops the start", () => {
    expect(() => setUp({ preApproved: [{ ...rule, tool: "ordre" }] })).toThrow(/Did you mean order/);
    expect(() => setUp({ preApproved: [{ ...rule, arguments: { text: "a", colour: 1 } }] })).toThrow(
      /no parameter colour/,
    );
  });
});
