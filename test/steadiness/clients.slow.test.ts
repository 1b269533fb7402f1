import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { CALL_LIMITS } from "../../src/core/limits/calls.ts";
import { HTTP_LIMITS } from "../../src/core/limits/http.ts";
import { MIB } from "../../src/core/units.ts";
import { testUser } from "../support/cli.ts";
import { lacksProgram } from "../support/needs.ts";
import { expectToEnd, pidIn, UNTIL_GO } from "../support/processes.ts";
import { requestText } from "../support/wire.ts";
import { HTTP_DOORS } from "../support/wire-clients.ts";
import { cappedServer, confirmCommand, PATIENTLY, times } from "./server.ts";

async function start() {
  const user = testUser({ files: { "page.txt": `${"x".repeat(99)}\n`.repeat(300) } });
  const token = await user.token();
  const server = await cappedServer(user, token, "--no-ui", "--approval", "client");
  const { host, hostname, port } = new URL(server.url);

  async function rawSocket() {
    const socket = connect(Number(port), hostname).on("error", () => undefined);
    onTestFinished(() => void socket.destroy());
    await once(socket, "connect");
    return socket;
  }
  const post = (path: string, body: string, headers = {}) =>
    requestText("POST", path, { host, authorization: `Bearer ${token}`, ...headers }, body);
  async function expectHealth() {
    expect((await server.send("/tools/read_uptime", {})).status).toBe(200);
    expect(server.output.stderr).toBe("");
  }
  return { user, server, rawSocket, post, expectHealth };
}

describe.skipIf(lacksProgram("prlimit"))("the server", () => {
  test.each(HTTP_DOORS)(
    "sees to their end the approved commands of clients that vanish from %s",
    async (door) => {
      const { user, server, expectHealth } = await start();
      const clients = await Promise.all(times(5, () => server.connect(door)));
      const calls = clients.map((client, index) =>
        confirmCommand(client, { command: `echo $$ > ${index}.pid; ${UNTIL_GO}; touch ${index}.done` }).catch(
          () => "gone",
        ),
      );
      const pids = await Promise.all(times(5, (index) => pidIn(join(user.cwd, `${index}.pid`))));
      for (const client of clients) client.vanish();

      expect(await Promise.all(calls)).toEqual(times(5, () => "gone"));
      await expectHealth();
      writeFileSync(join(user.cwd, "go"), "");
      await Promise.all(pids.map(expectToEnd));
      expect(readdirSync(user.cwd).filter((name) => name.endsWith(".done"))).toHaveLength(5);
      await expectHealth();
    },
  );

  test("answers others while 600 clients stall or dribble, and then drops those", async () => {
    const { server, rawSocket, post, expectHealth } = await start();
    const idle = server.usage();
    const request = post("/execute", JSON.stringify({ tool: "read_uptime", padding: "x".repeat(1000) }));
    const sentAtOnce = [0, 20, request.length - 500];
    const sockets = await Promise.all(times(600, rawSocket));
    for (const [index, socket] of sockets.entries())
      socket.resume().write(request.slice(0, sentAtOnce[index % 3]));
    const dribbling = setInterval(() => {
      for (const socket of sockets.filter((_, index) => index % 6 > 3)) socket.write("x");
    }, 1000);
    onTestFinished(() => clearInterval(dribbling));

    await expectHealth();
    const open = () => sockets.filter((socket) => !socket.destroyed).length;
    await vi.waitFor(() => expect(open()).toBe(0), { timeout: 2 * HTTP_LIMITS.requestMs, interval: 250 });
    await vi.waitFor(() => expect(server.usage().descriptors).toBeLessThan(idle.descriptors + 10), PATIENTLY);
    await expectHealth();
  });

  test("holds little for a client that sends without ever reading", async () => {
    const { server, rawSocket, post, expectHealth } = await start();
    const socket = await rawSocket();
    // The replies would come to more than 1 GB.
    socket.write(post("/tools/get_file_content", '{"path":"page.txt"}').repeat(20_000));
    let logged = -1;
    await vi.waitUntil(
      () => {
        const before = logged;
        logged = server.output.stdout.length;
        return logged === before;
      },
      { timeout: 60_000, interval: 2000 },
    );

    await expectHealth();
    expect(server.usage().peakMib).toBeLessThan(400);
  });

  test.each(["declared", "chunked"])(
    "holds little for 200 large %s bodies that never end",
    async (framing) => {
      const { server, rawSocket, post, expectHealth } = await start();
      const head = post("/execute", "").replace(
        "content-length: 0",
        framing === "chunked" ? "transfer-encoding: chunked" : `content-length: ${CALL_LIMITS.bodyBytes}`,
      );
      const unfinished = Buffer.from(
        `${head}${CALL_LIMITS.bodyBytes.toString(16)}\r\n${"x".repeat(CALL_LIMITS.bodyBytes - 100)}`,
      );
      const sockets = await Promise.all(times(200, rawSocket));
      await Promise.all(
        sockets.map((socket) => new Promise((sent) => socket.resume().write(unfinished, sent))),
      );

      await expectHealth();
      expect(server.usage().peakMib).toBeLessThan(400);
      for (const socket of sockets) socket.destroy();
      const large = { tool: "read_uptime", padding: "x".repeat(3 * MIB) };
      await vi.waitFor(
        async () => expect((await server.send("/execute", large)).status).toBe(200),
        PATIENTLY,
      );
    },
  );

  test.each(["/execute", "/mcp"])("refuses oversized and deeply nested bodies at %s", async (path) => {
    const { server, rawSocket, post, expectHealth } = await start();
    for (const body of [
      "[".repeat(MIB) + "]".repeat(MIB),
      `${'{"a":'.repeat(500_000)}1${"}".repeat(500_000)}`,
    ])
      expect((await server.send(path, body)).json.message).toContain("levels deep");
    expect((await server.send(path, "[".repeat(MIB))).status).toBe(400);

    const declared = post(path, "", { "content-length": String(2 ** 40) });
    const chunked = post(path, "").replace("content-length: 0", "transfer-encoding: chunked");
    for (const request of [declared, chunked + `100000\r\n${"x".repeat(MIB)}\r\n`.repeat(5)]) {
      const socket = await rawSocket();
      socket.write(request);
      expect(String(await once(socket, "data"))).toMatch(/^HTTP\/1.1 413/);
    }
    await expectHealth();
  });
});
