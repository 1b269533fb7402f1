import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readAudit } from "../../src/access/audit-reader.ts";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { CALL_LIMITS } from "../../src/core/limits/calls.ts";
import { MASK } from "../../src/core/text.ts";
import { exampleTools } from "../support/example-tools.ts";
import { testGateway } from "../support/gateway.ts";

const OTHER = { name: "token:other", scopes: ["read", "change"] };
const CLIENT = { ...OTHER, name: "stdio:other" };

function setUp(config = {}) {
  const { world, tools } = exampleTools();
  const test = testGateway({ tools, config });
  const decide = (id, approve = true) =>
    test.gateway.operations.order(id, approve ? "approve" : "deny", CLI_CALLER);
  return { ...test, world, decide };
}

test("nothing runs before a yes, whatever the model claims", async () => {
  const { call, world, gateway } = setUp();
  const replies = [await call("order", { text: "a" }), await call("order", { text: "a", confirmed: true })];
  expect(replies.map(({ status }) => status)).toEqual(["approval_required", "approval_required"]);
  expect(await gateway.operations.waiting()).toHaveLength(1);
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

test("a yes runs the one request, and no other call gets its result", async () => {
  const { gateway, asks, call, decide, world } = setUp();
  await gateway.operations.wait((await decide((await asks("note", { text: "a" })).id)).id);
  expect(world.applied).toEqual(["a"]);
  expect((await gateway.invoke({ tool: "note", args: { text: "a" }, caller: CLIENT })).status).toBe(
    "approval_required",
  );
  await asks("order", { text: "a" });
  await asks("note", { text: "b" });
  await asks("note", { text: "a", secret: "unseen" });
  expect((await call("note", { text: "a" })).text).toBe("added n1");
  await asks("note", { text: "a" });
  expect(world.applied).toEqual(["a"]);
});

test("a yes to a plan that has changed runs nothing, also once it has changed back", async () => {
  const { gateway, asks, decide, world } = setUp();
  const { id } = await asks("note", { text: "a" });
  world.version = 2;
  await decide(id);
  expect(await gateway.operations.wait(id)).toMatchObject({ state: "void" });
  world.version = 1;
  expect(await decide(id)).toMatchObject({ state: "void" });
  expect((await asks("note", { text: "a" })).id).not.toBe(id);
  expect(world.applied).toEqual([]);
});

function minutesPass(minutes) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + minutes * 60_000 + 1 });
  onTestFinished(() => vi.useRealTimers());
}

test("a request lapses after ten minutes, and then does not count against its caller", async () => {
  const { asks, decide, world } = setUp();
  const ids = [];
  for (let n = 0; n < CALL_LIMITS.waitingApprovals; n++)
    ids.push((await asks("note", { text: String(n) })).id);
  minutesPass(10);
  expect(ids).not.toContain((await asks("note", { text: "0" })).id);
  expect(await decide(ids[1])).toMatchObject({ state: "lapsed" });
  expect(world.applied).toEqual([]);
});

test("a request that nobody looks at again lapses too, and its arguments leave the disk", async () => {
  const { gateway, asks } = setUp();
  const { id } = await asks("note", { text: "a" });
  minutesPass(11);
  await vi.waitFor(() => expect(gateway.state.list("operations/parts")).toEqual([`${id}.shown`]), 10_000);
});

test("a result that nobody fetched does not answer the same call much later", async () => {
  const { gateway, asks, decide } = setUp();
  const { id } = await decide((await asks("note", { text: "a" })).id);
  await gateway.operations.wait(id);
  minutesPass(10);
  expect((await asks("note", { text: "a" })).id).not.toBe(id);
});

test("a no that comes after the yes says so, and takes nothing back", async () => {
  const { asks, decide } = setUp();
  const { id } = await decide((await asks("note", { text: "a" })).id);
  await expect(decide(id, false)).rejects.toThrow(/already approved by cli/);
});

test("two of a person's own interfaces that ask for the same get a request each", async () => {
  const { gateway } = setUp();
  const ask = () => gateway.invoke({ tool: "note", args: { text: "a" }, caller: CLIENT, requireHuman: true });
  expect((await ask()).request.id).not.toBe((await ask()).request.id);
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
  await expect(
    gateway.operations.order((await asks("note", { text: "a" })).id, "approve", OTHER),
  ).rejects.toThrow(/"approve"/);
});

test("one caller cannot bury the person in requests, nor block another", async () => {
  const { gateway, asks, call } = setUp();
  for (let n = 0; n < CALL_LIMITS.waitingApprovals; n++) await asks("note", { text: String(n) });
  expect((await call("note", { text: "more" })).code).toBe("rate_limited");
  expect((await gateway.invoke({ tool: "note", args: { text: "a" }, caller: CLIENT })).status).toBe(
    "approval_required",
  );
});

test("a change that holds the mask is refused before anyone is asked", async () => {
  expect((await setUp().call("note", { text: `password=${MASK}` })).code).toBe("invalid_input");
});

test("a result that is fetched late says when it is from", async () => {
  const { gateway, asks, call, decide } = setUp();
  await gateway.operations.wait((await decide((await asks("note", { text: "a" })).id)).id);
  minutesPass(5);
  expect((await call("note", { text: "a" })).text).toMatch(/^added n1\n.*ended so at.*To run it again/);
});

test("a request is void once its token is revoked", async () => {
  const { gateway, decide, world } = setUp();
  await gateway.tokens.create({ name: "other", scopes: OTHER.scopes });
  const { request } = await gateway.invoke({ tool: "note", args: { text: "a" }, caller: OTHER });
  await gateway.tokens.revoke("other");
  expect(await decide(request.id)).toMatchObject({
    state: "void",
    failure: "token:other is no longer valid",
  });
  expect(world.applied).toEqual([]);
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
