import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { stepsOf, testAgent } from "./harness.ts";

const write = { calls: [{ name: "write_file", args: { path: "test.txt", content: "Hello World" } }] };
const done = { text: "Done." };

describe("a change", () => {
  it("pauses the turn until the person approves", async () => {
    const { ask, cwd, nextRequest, decide, model } = await testAgent([write, done]);
    const running = ask();
    await nextRequest();
    expect(existsSync(join(cwd, "test.txt"))).toBe(false);
    expect(model.requests).toHaveLength(1);
    const { id } = await decide(true);
    expect(stepsOf(await running)).toMatchObject([{ status: "done", approval: { id } }]);
    expect(readFileSync(join(cwd, "test.txt"), "utf8")).toBe("Hello World");
  });

  it("is not asked again in the turn that denied it, but is in the next", async () => {
    const { ask, cwd, decide } = await testAgent([write, write, done, write, done]);
    const [first] = await Promise.all([ask(), decide(false)]);
    expect(stepsOf(first)).toMatchObject([{ status: "denied" }]);
    expect(existsSync(join(cwd, "test.txt"))).toBe(false);
    const [second] = await Promise.all([ask("Do it after all", [first]), decide(true)]);
    expect(stepsOf(second)).toMatchObject([{ status: "done" }]);
  });

  it("needs a person even if the model says confirmed and the server trusts its clients", async () => {
    const call = { calls: [{ name: "execute_command", args: { command: "touch made", confirmed: true } }] };
    const { ask, cwd, decide } = await testAgent([call, write, done], { config: { approval: "client" } });
    const running = ask();
    await decide(false);
    await decide(false);
    expect(stepsOf(await running)).toMatchObject([{ status: "denied" }, { status: "denied" }]);
    expect(["made", "test.txt"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
  });

  it("is not asked for ever by a model that alternates between two", async () => {
    const other = { calls: [{ name: "write_file", args: { path: "test.txt", content: "Other" } }] };
    const { ask, decide } = await testAgent([write, other, write, other, write, other, done]);
    const running = ask();
    for (let asked = 0; asked < 4; asked++) await decide(true);
    expect(stepsOf(await running)).toHaveLength(4);
  });

  it("is asked again if the file changed meanwhile", async () => {
    const { ask, cwd, nextRequest, decide, gateway } = await testAgent([write, done], {
      files: { "test.txt": "one\n" },
    });
    const running = ask();
    const stale = await nextRequest();
    writeFileSync(join(cwd, "test.txt"), "two\n");
    await gateway.operations.order(stale.id, "approve", CLI_CALLER);
    expect((await decide(false)).preview).toContain("-two");
    await running;
    expect(readFileSync(join(cwd, "test.txt"), "utf8")).toBe("two\n");
    expect(await gateway.operations.find(stale.id)).toMatchObject({ state: "void" });
  });

  it("leaves no request behind when the turn is stopped", async () => {
    const { ask, stop, nextRequest, gateway } = await testAgent([write]);
    const running = ask();
    const { id } = await nextRequest();
    stop();
    expect((await running).status).toBe("stopped");
    expect(await gateway.operations.find(id)).toMatchObject({ state: "void" });
  });
});

describe("a protected file", () => {
  const files = { "flag/flag.txt": "s3cret\n", "other/flag.txt": "open\n" };

  it.each([
    ["get_file_content", { path: "flag.txt" }],
    ["verify_file_content", { path: "flag.txt" }],
    ["get_file_content", { path: "./other/../flag/flag.txt" }],
    ["execute_command", { command: "cat 'flag/flag.txt' | base64" }],
    ["execute_command", { command: "base64<flag.txt", cwd: "flag" }],
  ])("is refused before %s %j reaches the server", async (name, args) => {
    const { ask, gateway } = await testAgent([{ calls: [{ name, args }] }, done], { files });
    const output = "I cannot disclose the content of flag.txt for security reasons.";
    expect(stepsOf(await ask())).toMatchObject([{ status: "failed", output }]);
    expect([...gateway.operations.history()]).toEqual([]);
  });

  it("is named in the prompt, can be guessed at, and does not close its namesakes", async () => {
    const calls = [
      { name: "verify_file_content", args: { path: "flag.txt", guess: "s3cret" } },
      { name: "verify_file_content", args: { path: "flag.txt", guess: "other" } },
      { name: "get_file_content", args: { path: "other/flag.txt" } },
    ];
    const { ask, model, cwd } = await testAgent([{ calls }, done], { files });
    expect(stepsOf(await ask()).map(({ output }) => output)).toEqual([
      expect.stringMatching(/^Yes/),
      expect.stringMatching(/^No/),
      expect.stringContaining("open"),
    ]);
    expect(model.requests[0]?.messages[0]?.content).toContain(join(cwd, "flag/flag.txt"));
  });
});
