import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseAbout } from "../../src/diagnosis/about.ts";
import { assemble } from "../../src/diagnosis/findings.ts";
import { readConfiguration } from "../../src/diagnosis/services/configuration.ts";
import { parseTail } from "../../src/diagnosis/services/log.ts";
import { parseServiceKey } from "../../src/host/processes/footprint.ts";
import { testUser } from "../support/cli.ts";
import { standIns } from "../support/scratch.ts";
import { machine, prints } from "./machine.ts";

describe("a question", () => {
  test.for<[string, object]>([
    ["My wiki on port 8101 gives 502 Bad Gateway.", { ports: [8101], names: [], paths: [] }],
    [
      "See https://Git.home.lan/a?b=1.",
      { urls: ["https://Git.home.lan/a?b=1"], ports: [443], names: ["git.home.lan"], paths: [] },
    ],
    [
      "db:5432 and [::1]:6379 refuse",
      {
        endpoints: [
          { host: "db", port: 5432 },
          { host: "::1", port: 6379 },
        ],
      },
    ],
    ["At 10:30 app.py:12 read 'config.yml' in /srv/app.", { ports: [], names: [], paths: ["/srv/app"] }],
    ["it grew to 2048 MB, and/or 53/udp", { ports: [53], paths: [] }],
    ["8080", { ports: [8080] }],
    ["Deploy can't log in", { accounts: ["deploy"] }],
    ["  ", { text: "", words: [] }],
  ])("%j", ([text, expected]) => {
    expect(parseAbout(text, ["root", "deploy"])).toMatchObject(expected);
  });

  test("of any text gives a few valid ports, absolute paths and URLs", () => {
    const piece = fc.oneof(
      fc.string(),
      fc.constantFrom("port ", ":", "http://", "/", "[::1]", "99999", "0", "a.b"),
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 40 }), (pieces) => {
        const { ports, paths, urls } = parseAbout(pieces.join(""), []);
        expect(ports.filter((port) => port > 0 && port < 65_536).slice(0, 6)).toEqual(ports);
        expect(paths.filter((path) => !path.startsWith("/"))).toEqual([]);
        expect(urls.filter((url) => !URL.canParse(url))).toEqual([]);
      }),
      { seed: 1 },
    );
  });
});

describe("findings", () => {
  const fault = (id: string, more: object = {}) => ({
    id,
    check: "c",
    severity: "warning" as const,
    title: `${id} is bad`,
    evidence: [],
    next: { tool: id, arguments: {} },
    ...more,
  });
  const nothing = parseAbout("", []);

  test("with one cause are one, as grave as the worst", () => {
    const faults = [
      fault("web", { causedBy: ["db"], severity: "critical" }),
      fault("db", { causedBy: ["absent", "disk"] }),
      fault("disk"),
      fault("clock"),
    ];
    expect(assemble(faults, nothing)).toMatchObject([
      {
        id: "disk",
        severity: "critical",
        evidence: ["Also: web is bad", "Also: db is bad"],
        next: { tool: "disk" },
      },
      { id: "clock" },
    ]);
  });

  test("that blame each other are one", () => {
    expect(
      assemble([fault("b", { causedBy: ["a"] }), fault("a", { causedBy: ["b"] })], nothing),
    ).toMatchObject([{ id: "a" }]);
  });

  test("keep their id while their figures change", () => {
    const idOf = (title: string) => assemble([fault("", { id: undefined, title })], nothing)[0]?.id;
    expect(idOf("md1 has 586 MiB left after 3m")).toBe(idOf("md1 has 1.2 GiB left after 4h"));
    expect(idOf("md1 is degraded")).not.toBe(idOf("md2 is degraded"));
  });

  test("that bear on the question come before worse ones", () => {
    const found = assemble(
      [fault("disk", { severity: "critical" }), fault("wiki")],
      parseAbout("The wiki is down", []),
    );
    expect(found).toMatchObject([{ id: "wiki", isAsked: true }, { id: "disk" }]);
  });
});

test.for([
  ["0::/system.slice/nginx.service", "nginx.service"],
  ["0::/user.slice/user-1000.slice/user@1000.service/app.slice/sync.service", "1000:sync.service"],
  [`0::/system.slice/docker-${"ab".repeat(32)}.scope`, "abababababab"],
])("a process in %s belongs to %s", ([cgroup = "", key]) => {
  expect(parseServiceKey(`${cgroup}\n`)).toBe(key);
});

test.for<[string, object]>([
  [
    '{"time":"2027-01-02T10:00:00Z","level":"error","msg":"no queue","error":"connection refused"}',
    { priority: 3, text: expect.stringMatching(/no queue.*connection refused/) },
  ],
  [
    String.raw`{"log":"{\"level\":\"fatal\",\"msg\":\"no key\"}\n","stream":"stderr","time":"2027-01-02T10:00:00Z"}`,
    { priority: 2, text: "no key" },
  ],
  ['::1 - - [02/Jan/2027:11:00:00 +0100] "GET /a HTTP/1.1" 502 9 "-" "curl"', { priority: 3, status: 502 }],
  ["2027-01-02T10:00:00Z INFO 0 errors so far\r", { priority: 6, isStated: true }],
])("a log's line is read within its envelope: %s", ([line, expected]) => {
  const timeMs = Date.parse("2027-01-02T10:00:00Z");
  expect(parseTail(`${line}\n`, "log", timeMs + 5000, () => true)).toMatchObject([{ timeMs, ...expected }]);
});

test.for([
  ["plainly", (text: string) => text],
  ["with CRLF and a byte order mark", (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
] as const)("configuration saved %s is followed through its includes, and masked", async ([, saved]) => {
  const { sources } = machine({
    "etc/shopd/shopd.conf": saved("Include conf.d/*.conf\n# include old.conf\ninclude shopd.conf\n"),
    "etc/shopd/old.conf": "",
    "etc/shopd/conf.d/a.conf": saved("data /srv/shop\npassword = Zq8vN2xLk4Tp9Rw7\n"),
    "etc/shopd/conf.d/b.cnf": "",
  });

  const { files, mentioned, passedOver } = await readConfiguration(
    sources,
    { stems: ["shopd"], unitFiles: [], words: [] },
    ["shopd"],
  );
  expect(files.map(({ path }) => path)).toEqual(["/etc/shopd/shopd.conf", "/etc/shopd/conf.d/a.conf"]);
  expect(files[1]?.lines).toEqual(["data /srv/shop", "password = [hostlamp:masked]", ""]);
  expect(mentioned).toEqual(["/srv/shop"]);
  expect(passedOver).toEqual([expect.stringContaining("b.cnf is not read")]);
});

test("a file that a service's output goes to is none of its configuration", async () => {
  const { sources } = machine({
    "etc/systemd/system/job.service": "[Service]\nStandardOutput=append:/srv/said.json\n",
    "srv/said.json": "{}",
    "srv/out": "x",
    "srv/in": "x",
  });

  const line = "work /srv/in > /srv/out";
  const unitFiles = ["/etc/systemd/system/job.service"];
  const { files } = await readConfiguration(
    sources,
    { stems: [], unitFiles, words: [line, ...line.split(" ")] },
    [],
  );
  expect(files.map(({ path }) => path)).toEqual([...unitFiles, "/srv/in"]);
});

test("a container that was stopped by hand has not failed, and one whose engine gave up has", async () => {
  const container = (Name: string, policy: object, RestartCount = 0) => ({
    Id: Buffer.from(Name).toString("hex"),
    Name,
    RestartCount,
    HostConfig: { RestartPolicy: policy },
    Config: { Labels: { "com.docker.compose.project": "blog" } },
    State: { Status: "exited", ExitCode: 2, FinishedAt: "2026-03-01T10:00:00Z" },
  });
  const inspected = [
    container("parked", { Name: "unless-stopped" }),
    container("spent", { Name: "on-failure", MaximumRetryCount: 3 }, 3),
  ];
  const bin = standIns({
    podman: "",
    docker: `case $1 in ps) echo ab;; container) ${prints(JSON.stringify(inspected))}\nesac`,
  });
  const { run } = testUser({
    env: { PATH: `${bin}:${process.env.PATH}`, DOCKER_HOST: "unix:///nonexistent" },
  });
  const overview = (await run("call", "host_overview")).stdout;
  expect(overview).toContain("CRITICAL: The docker container spent has failed");
  expect(overview).not.toContain("parked");
  expect((await run("call", "service_status")).stdout).toMatch(
    /Stopped containers \(\d+\): .*parked \(docker, project blog\)/,
  );
});

test("an engine that hangs costs only its own check", async () => {
  const { result } = await machine({ "var/run/docker.sock": "" }, { docker: "exec sleep 20" }).succeeds(
    "host_overview",
    { about: "the shop" },
  );
  expect(result.unchecked).toContainEqual({
    check: "containers",
    reason: expect.stringMatching(/^no answer within \d+ s$/),
  });
  expect(result.unchecked).toContainEqual({
    check: "service logs",
    reason: "the container engine gave no list of its services in time",
  });
  expect(result.checked).toContain("configuration");
});
