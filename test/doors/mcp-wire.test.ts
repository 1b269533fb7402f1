import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { testUser } from "../support/cli.ts";
import { YES } from "../support/mcp-clients.ts";
import { expectToEnd, pidIn, UNTIL_GO } from "../support/processes.ts";

const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": { name: "wire", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
};

/** A client written by hand, to send what no SDK would. Every line on stdout must parse. */
function wire(user, ...flags) {
  const { child, output } = user.start("mcp", ...flags);
  let lastId = 0;
  function send(params) {
    const id = ++lastId;
    child.stdin.write(
      `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { ...params, _meta: ENVELOPE } })}\n`,
    );
    return id;
  }
  async function call(params) {
    const id = send(params);
    const replies = () =>
      output.stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    return (
      await vi.waitUntil(() => replies().find((reply) => reply.id === id), { timeout: 20_000, interval: 10 })
    ).result;
  }
  return { child, output, send, call };
}

const command = (text) => ({ name: "execute_command", arguments: { command: text } });
const yesTo = ({ requestState }) => ({ requestState, inputResponses: { approval: YES } });

test("a yes counts only for the question that it answers, and once", async () => {
  const user = testUser();
  const { call } = wire(user);
  const [append, other] = [command("echo ran >> out"), command("touch other")];

  const unasked = await call({ ...append, ...yesTo({}) });
  const asked = await call({ ...append, ...yesTo({ requestState: "made-up" }) });
  const misapplied = await call({ ...other, ...yesTo(asked) });
  expect([unasked, asked, misapplied].map(({ resultType }) => resultType)).toEqual(
    Array(3).fill("input_required"),
  );
  expect(existsSync(join(user.cwd, "out"))).toBe(false);

  await call({ ...append, ...yesTo(asked) });
  expect((await call({ ...append, ...yesTo(asked) })).resultType).toBe("input_required");
  expect(readFileSync(join(user.cwd, "out"), "utf8")).toBe("ran\n");
  expect(existsSync(join(user.cwd, "other"))).toBe(false);
});

test("a form accepted without its yes runs nothing", async () => {
  const { call } = wire(testUser());
  for (const content of [{}, { approve: false }, { approve: "false" }]) {
    const { requestState } = await call(command("true"));
    const reply = await call({
      ...command("true"),
      requestState,
      inputResponses: { approval: { action: "accept", content } },
    });
    expect(reply.content[0].text).toMatch(/^Declined/);
  }
});

test("a command cannot eat the protocol's input, and a line of noise costs nothing", async () => {
  const { child, call } = wire(testUser());
  await call({ ...command("cat"), ...yesTo(await call(command("cat"))) });
  child.stdin.write("not json\n");
  expect((await call({ name: "read_uptime" })).content[0].text).toMatch(/^up /i);
});

test("deeply nested arguments are refused, and the next call is served", async () => {
  const { child, output, call } = wire(testUser());
  const params = { name: "get_file_content", arguments: { path: "NESTED" }, _meta: ENVELOPE };
  const message = JSON.stringify({ jsonrpc: "2.0", id: "deep", method: "tools/call", params });
  child.stdin.write(`${message.replace('"NESTED"', "[".repeat(200_000) + "]".repeat(200_000))}\n`);
  expect((await call({ name: "read_uptime" })).content[0].text).toMatch(/^up /i);
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toContain("expected string, received array");
});

test("an oversized message ends the server, with the reason", async () => {
  const { child, output, send } = wire(testUser());
  // The server stops reading before the end.
  child.stdin.on("error", () => undefined);
  send({ name: "write_file", arguments: { path: "big", content: "x".repeat(11 * 2 ** 20) } });
  const [status] = await once(child, "close");
  expect(status).toBeGreaterThan(0);
  expect(output.stderr).toMatch(/^.*message of over 10.0 MiB.*\n$/);
});

test.each(
  Object.entries({
    "closes its input": (child) => child.stdin.end(),
    "closes its output": (child, send) => {
      child.stdout.destroy();
      child.stderr.destroy();
      send({ name: "read_uptime" });
    },
    "sends SIGTERM": (child) => child.kill("SIGTERM"),
  }),
)("the server exits, and an approved command goes on, when the client %s", async (_, leave) => {
  const user = testUser();
  const { child, call, send } = wire(user);
  const sleeper = command(`echo $$ > pid; ${UNTIL_GO}; echo went on`);
  send({ ...sleeper, ...yesTo(await call(sleeper)) });
  const pid = await pidIn(join(user.cwd, "pid"));
  leave(child, send);
  await once(child, "exit");
  writeFileSync(join(user.cwd, "go"), "");
  await expectToEnd(pid);
  const [{ id }] = JSON.parse((await user.run("operations", "--json")).stdout);
  expect(await user.run("operations", id)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^went on\n.*: done/m),
  });
});
