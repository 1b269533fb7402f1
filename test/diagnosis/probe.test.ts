import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as httpServer, type RequestListener } from "node:http";
import { createServer as httpsServer } from "node:https";
import { type AddressInfo, createServer, type Server } from "node:net";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { UserError } from "../../src/core/errors.ts";
import { formatTarget, parseTarget } from "../../src/core/probe-target.ts";
import { startReady } from "../host/support.ts";
import { testUser } from "../support/cli.ts";
import { testGateway } from "../support/gateway.ts";
import { lacksProgram } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** A web server that keeps all that it was sent. */
async function site(answer: RequestListener = (_, response) => response.end("private page")) {
  const seen: string[] = [];
  const server = httpServer((request, response) => {
    seen.push(`${request.method} ${request.url} ${request.rawHeaders.join(" ")}`);
    answer(request, response);
  });
  return { seen, port: await listen(server) };
}

const probe = (target: string) => testGateway().succeeds("probe", { target });

describe("targets", () => {
  test.each([
    [" 8080 ", "port 8080"],
    [":22", "port 22"],
    ["DB.Lan.:5432", "db.lan:5432"],
    ["web.lan:80", "web.lan:80"],
    ["::1", "[::1]"],
    ["HTTP://Web.lan:80/#top", "http://web.lan"],
    ["https://web.lan:80", "https://web.lan:80"],
    ["web.lan/a?b=1", "http://web.lan/a?b=1"],
    ["postgres://db.lan:5432/shop", "tcp://db.lan:5432"],
    ["http://0x7f.1:81", "http://127.0.0.1:81"],
  ])("%j is %s", (typed, meant) => expect(formatTarget(parseTarget(typed))).toBe(meant));

  test.each([
    "",
    "0",
    "70000",
    "a:0",
    "a b",
    "-x",
    "/run/a.sock",
    "file:///etc/passwd",
    "http://a/\r\nX: y",
    "redis://a",
  ])("%j is refused", (typed) => expect(() => parseTarget(typed)).toThrow(UserError));

  test("a login in a URL is neither sent nor repeated", () => {
    expect(() => parseTarget("http://ann:hunter2@web.lan")).toThrow(/^"web.lan" came with a login/);
  });

  test("any text is refused, or keeps its meaning and cannot break a request line", () => {
    const piece = fc.constantFrom(
      ..."http://|https://|a|.|:|80|8|/|\\|?|#|@|[|]|::1|%0a|\n| |é|-".split("|"),
    );
    fc.assert(
      fc.property(fc.string({ unit: piece, maxLength: 8 }), (typed) => {
        let target: ReturnType<typeof parseTarget>;
        try {
          target = parseTarget(typed);
        } catch (error) {
          return void expect(error).toBeInstanceOf(UserError);
        }
        expect(`${target.host}${target.path}`).toMatch(/^[!-~]+$/);
        expect(parseTarget(formatTarget(target))).toEqual(target);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe("on this host", () => {
  test("the built command gives the status, and no content", async () => {
    const { port } = await site((_, response) =>
      response.writeHead(502, "private reason").end("private page"),
    );
    const { stdout } = await testUser().run("call", "probe", JSON.stringify({ target: `localhost:${port}` }));
    expect(stdout).toContain("fails at the http step: GET / gives 502 Bad Gateway");
    expect(stdout).not.toContain("private");
  });

  test("a path is sent only after a yes", async () => {
    const { port, seen } = await site();
    const { asks, succeeds } = testGateway();
    const args = { target: `http://127.0.0.1:${port}/wipe?data=secret` };
    expect((await asks("probe", args)).title).toContain("/wipe?data=secret");
    expect(seen.join()).not.toMatch(/wipe|secret/);
    expect((await succeeds("probe", args)).result.answers).toBe(true);
    expect(seen.filter((request) => request.includes("/wipe?data=secret"))).toHaveLength(1);
  });

  test("a configured URL is free, and no other path of it is", async () => {
    const { port, seen } = await site();
    const url = `http://127.0.0.1:${port}/health`;
    const { call, asks } = testGateway({ config: { probes: [url] } });
    expect((await call("probe", { target: url })).status).toBe("success");
    for (const other of ["?secret", "/secret", "/../secret"]) await asks("probe", { target: url + other });
    expect(seen.join()).not.toContain("secret");
  });

  test("a malformed probes setting stops the start", async () => {
    const { status, stderr } = await testUser({ env: { HOSTLAMP_PROBES: "db:99999" } }).run(
      "call",
      "read_uptime",
    );
    expect([status === 0, stderr]).toEqual([false, expect.stringMatching(/HOSTLAMP_PROBES.*db:99999/)]);
  });

  test("a redirect is not followed, and its token is not shown", async () => {
    const other = await site();
    const location = `http://127.0.0.1:${other.port}/login?session=private`;
    const { port } = await site((_, response) => response.writeHead(302, { location }).end());
    const { text } = await probe(`http://127.0.0.1:${port}`);
    expect(text).toContain(`302 Found, to http://127.0.0.1:${other.port} (not followed)`);
    expect(other.seen).toEqual([]);
  });

  test("a greeting is not passed on, and nothing is sent to such a server", async () => {
    let received = "";
    const port = await listen(
      createServer((socket) =>
        socket
          .on("data", (data) => (received += data))
          .on("error", () => {})
          .write("private\n"),
      ),
    );
    const { text, result } = await probe(String(port));
    expect([result.answers, text.includes("private"), received]).toEqual([true, false, ""]);
  });

  test("another address of a port that is bound to one", async () => {
    const { port } = await site();
    expect((await probe(`127.0.0.9:${port}`)).text).toMatch(
      /nothing listens on 127.0.0.9:\d+; on that port, only .* 127.0.0.1:/,
    );
  });

  test("a suspended server is told from one that answers", async () => {
    const serve =
      "const s = net.createServer().listen(0, '127.0.0.1', () => console.log(String(s.address().port)))";
    const { pid, output } = await startReady(process.execPath, "-e", serve);
    process.kill(pid, "SIGSTOP");
    expect((await probe(`tcp://127.0.0.1:${output}`)).text).toMatch(
      /fails at the listener step.*does not accept.*suspended/,
    );
  });

  test.skipIf(lacksProgram("openssl")).each([
    ["90", true, /self-signed/],
    ["-1", false, /fails at the tls step: the served certificate for shop.lan expired/],
  ])("TLS is found on a bare port, with a certificate of %s days", async (days, answers, text) => {
    const cwd = scratch();
    const make = `openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop.lan -keyout key -out request
      openssl x509 -req -in request -key key -days ${days} -out cert`;
    execFileSync("sh", ["-ec", make], { cwd, stdio: "ignore" });
    const [key, cert] = ["key", "cert"].map((name) => readFileSync(`${cwd}/${name}`));
    const reply = await probe(
      String(await listen(httpsServer({ key, cert }, (_, response) => response.end()))),
    );
    expect([reply.result.answers, reply.text]).toEqual([answers, expect.stringMatching(text)]);
  });

  test("https to a plain server says so", async () => {
    const { port } = await site();
    expect((await probe(`https://127.0.0.1:${port}`)).text).toContain("does not speak TLS");
  });
});
