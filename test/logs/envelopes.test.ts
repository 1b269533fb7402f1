import { describe, expect, test } from "vitest";
import { createCollector } from "../../src/logs/collector.ts";
import { LEVELS, PRIORITY } from "../../src/logs/entry.ts";
import { LineReader } from "../../src/logs/file/line-reader.ts";
import { learnLayout } from "../../src/logs/format/layout.ts";
import type { Question } from "../../src/logs/question.ts";
import { inZone, WRITTEN } from "./support.ts";

inZone("UTC");

const pace = () => undefined;
const T = "2026-06-05T10:00:00.000000001Z";

async function ask(lines: string[], asked: Partial<Question> = {}) {
  const question = { priority: PRIORITY.debug, mode: "lines", limit: 500, ...asked } as const;
  const collector = createCollector(question, pace);
  const reader = new LineReader(await learnLayout(lines, +WRITTEN, pace), question, collector);
  reader.read(`${lines.join("\n")}\n`);
  reader.finish();
  return collector.finish();
}

const docker = (text: string, end = "\n") => JSON.stringify({ log: text + end, stream: "stderr", time: T });
const syslog = (text: string, tag = "shop[7]") =>
  `Jun  5 10:00:00 anvil ${tag}: ${text.replaceAll("\t", "#011")}`;
const ENVELOPES: Record<string, (text: string) => string> = {
  nothing: (text) => text,
  docker: (text) => docker(text),
  containerd: (text) => `${T} stdout F ${text}`,
  compose: (text) => `web-1  | ${text}`,
  "compose with times": (text) => `web-1  | ${T} ${text}`,
  syslog: (text) => syslog(text),
  "RFC 5424": (text) => `<14>1 2026-06-05T10:00:00Z anvil shop 7 - [meta n="1"] ${text}`,
  journal: (MESSAGE) =>
    JSON.stringify({ __REALTIME_TIMESTAMP: "1780653600000000", PRIORITY: "6", _PID: "7", MESSAGE }),
  multilog: (text) => `@400000006a229e2a00000000 ${text}`,
  "docker in syslog": (text) => syslog(docker(text)),
};

// biome-ignore format: a table
const LEVELLED = [
  ["error", '10.0.0.1 - - [05/Jun/2026:10:00:00 +0000] "GET /a HTTP/1.1" 502 9 "-" "[info]"'],
  ["info", '10.0.0.1 - - [05/Jun/2026:10:00:00 +0000] "GET /error HTTP/1.1" 200 503 "-" "ERROR"'],
  ["error", '[2026-06-05T10:00:00.000Z] "POST /a HTTP/2" 503 UF 0 91 2 - "-" "curl"'],
  ["error", 'INFO:     10.0.0.1:4000 - "GET /a HTTP/1.1" 500 Internal Server Error'],
  ["error", '[GIN] 2026/06/05 - 10:00:00 | 500 |  1.2ms |  10.0.0.1 | GET      "/a"'],
  ["error", "GET /a 503 1.204 ms - 200"],
  ["info", "GET /failed 200 1.204 ms - 503"],
  ["info", "2026-06-05 10:00:00 INFO GET /a took 500 ms"],
  ["error", "1780653600.000    204 10.0.0.1 TCP_MISS/503 404 GET http://a.test/ - HIER_NONE/- text/html"],
  ["info", '10.0.0.1:4000 [05/Jun/2026:10:00:00.000] in out/a 0/0/1/500/501 200 503 - - ---- 1/1/0/0/0 0/0 "GET / HTTP/1.1"'],
  ["error", "[pid: 7|app: 0|req: 1/1] 10.0.0.1 () {34 vars in 404 bytes} [Fri Jun  5 10:00:00 2026] GET /a => generated 200 bytes in 3 msecs (HTTP/1.1 500) 2 headers"],
  ["error", "2026-06-05 10:00:00 10.0.0.2 GET /a - 443 - 10.0.0.1 curl/8 - 500 0 0 12"],
  ["error", 'at=info method=GET path="/a" host=a.test status=503 bytes=0'],
  ["error", "time:2026-06-05T10:00:00Z\thost:10.0.0.1\treq:GET /a HTTP/1.1\tstatus:502"],
  ["error", '{"level":30,"time":1780653600000,"req":{"method":"GET","url":"/a"},"res":{"statusCode":500},"msg":"request completed"}'],
  ["warning", '{"level":"info","ts":1780653600.1,"msg":"handled request","request":{"method":"GET","uri":"/a"},"status":404}'],
  ["info", '{"level":"info","msg":"sold","status":500}'],
  ["error", '{"@timestamp":"2026-06-05T10:00:00Z","log":{"level":"error"},"message":"gone"}'],
  ["warning", '{"message":"slow","level":300,"channel":"app","datetime":"2026-06-05T10:00:00+00:00"}'],
  ["error", '{"msg":"gone","levelno":40,"created":1780653600.1}'],
  ["error", '{"body":"gone","severityNumber":17}'],
  ["error", '{"version":"1.1","short_message":"gone","level":3,"timestamp":1780653600}'],
  ["info", '{"@t":"2026-06-05T10:00:00Z","@mt":"retry after error"}'],
  ["error", '{"time":"2026-06-05T10:00:00Z","message":"[error] gone"}'],
  ["info", "[2026-06-05 10:00:00] production.INFO: ERROR count is 0, none failed"],
  ["info", "2026/06/05 10:00:00 [I] retry after ERROR"],
  ["error", "2026-06-05T10:00:00Z E! [agent] gone"],
  ["error", "[E 260605 10:00:00 web:1] gone"],
  ["error", "E0605 10:00:00.000000 7 a.go:9] gone"],
  ["warning", "1:M 05 Jun 2026 10:00:00.000 # gone"],
  ["critical", "FATA[0000] gone"],
  ["error", "fail: Shop.Till[0]"],
  ["warning", "[05-Jun-2026 10:00:00 UTC] PHP Warning:  fopen failed"],
  ["critical", "[05-Jun-2026 10:00:00 UTC] PHP Fatal error:  gone"],
  ["warning", "imap(ann)<7><x>: Warning: sync failed"],
];

/** Each is one error, whose cause holds "lid stuck". */
const RECORDS = {
  java: "2026-06-05 10:00:00 ERROR lost\njava.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\nCaused by: a.b.Jam: lid stuck\n\t... 3 more",
  python: 'Traceback (most recent call last):\n  File "a.py", line 1, in b\n    lift()\nshop.Jam: lid stuck',
  "logged python":
    'ERROR:root:lost\nTraceback (most recent call last):\n  File "a.py", line 1, in b\n    lift()\nOSError: lid stuck',
  node: "TypeError: lost\n    at pay (/srv/a.js:3:1) {\n  cause: 'lid stuck'\n}",
  go: "panic: lost\n\ngoroutine 1 [running]:\nmain.lift(0x1)\n\t/srv/lid stuck.go:3 +0x1d",
  dotnet:
    "fail: Shop.Till[0]\n      System.Exception: lid stuck\n         at Shop.Till.Open() in /a.cs:line 3",
  prose: "2026-06-05 10:00:00 ERROR lost:\nthe query was\nselect 'lid stuck' where t > '2019-01-01 10:00:00'",
  postgres: "2026-06-05 10:00:00 UTC [7] ERROR:  lost\n2026-06-05 10:00:00 UTC [7] DETAIL:  lid stuck",
  "java.util.logging": "Jun 05, 2026 10:00:00 AM shop.Till open\nSEVERE: lid stuck",
  wsgi: [
    "Traceback (most recent call last):",
    '  File "a.py", line 1, in b',
    "    lift()",
    "OSError: lid stuck",
  ]
    .map((text) => `[Fri Jun 05 10:00:00.000000 2026] [wsgi:error] [pid 7] ${text}`)
    .join("\n"),
};
const QUIET = Array<string>(5).fill("2026-06-05 10:00:00 INFO fine");

describe.each(Object.entries(ENVELOPES))("within %s", (_, wrap) => {
  test("a line has its level, also when skimmed", async () => {
    for (const [level, text] of LEVELLED) {
      const { lines = [] } = await ask([wrap(text)]);
      expect
        .soft(
          lines.map(({ priority }) => LEVELS[priority]),
          text,
        )
        .toEqual([level]);
      const among = ['{"time":1780653600,"msg":"fine"}', text, '{"time":1780653600,"msg":"fine"}'];
      const { total } = await ask([...QUIET, ...among, ...QUIET].map(wrap), { priority: PRIORITY.warning });
      expect.soft(total, text).toBe(Number(level !== "info"));
    }
  });

  test("a record keeps its lines, whichever way it is found", async () => {
    for (const [name, record] of Object.entries(RECORDS)) {
      const log = [...QUIET, ...record.split("\n"), ...QUIET].map(wrap);
      const { lines } = await ask(log, { priority: PRIORITY.error });
      expect.soft(lines, name).toMatchObject([{ text: expect.stringContaining("lid stuck") }]);
      expect.soft((await ask(log, { match: "lid stuck" })).lines, name).toEqual(lines);
      expect.soft((await ask(log)).total, name).toBe(11);
    }
  });
});

test("another writer's lines do not part a trace, nor join it", async () => {
  const log = RECORDS.java.split("\n").flatMap((text) => [syslog(text), syslog("sold", "till[8]")]);
  const { lines = [] } = await ask(log);
  expect(lines.map(({ text }) => text.split("\n").length)).toEqual([5, 1, 1, 1, 1, 1]);
});

test("a program's separate messages stay apart, and a word does not overrule their filing", async () => {
  const log = [
    "<11>error: no key",
    "<14>Connection closed",
    "<14>gave up after ERROR 5",
    "<3>INFO: task blocked",
  ].map((text) => text.replace(/^(<\d+>)(.*)/, (_, code, rest) => code + syslog(rest)));
  expect((await ask(log)).lines?.map(({ priority }) => priority)).toEqual([3, 6, 6, 3]);
});

test("a record that the engine cut is whole again", async () => {
  const record = JSON.stringify({ pad: "x ".repeat(1500), level: 50, msg: "lid stuck" });
  const [first, second] = [record.slice(0, -8), record.slice(-8)];
  const quiet = QUIET.map((text) => docker(text));
  const logs = [
    [...quiet, docker(first, ""), docker(second), ...quiet],
    [`${T} stdout F a`, `${T} stdout P ${first}`, `${T} stderr F b`, `${T} stdout F ${second}`],
  ];
  for (const log of logs)
    expect((await ask(log, { priority: PRIORITY.error, match: "lid stuck" })).total).toBe(1);
});

test("a credential that straddles an engine's cut cannot be spelt out by matching", async () => {
  const log = [docker("ERROR login with password=Xk29", ""), docker("fjq7Lm failed")];
  expect((await ask(log, { match: "login" })).total).toBe(1);
  expect((await ask(log, { match: "fjq7" })).total).toBe(0);
});

test("tracebacks are grouped by their cause", async () => {
  const log = [RECORDS.python, ...QUIET, RECORDS.python.replace("shop.Jam: lid stuck", "KeyError: till")];
  const { groups = [] } = await ask(log.join("\n").split("\n"), {
    mode: "summary",
    priority: PRIORITY.error,
  });
  expect(groups.map(({ pattern }) => pattern).sort()).toEqual(["KeyError: till", "shop.Jam: lid stuck"]);
});

test("the header inside an envelope is no part of a pattern", async () => {
  const log = ["sold 1 lid", "sold 2 lid"].map((text) => docker(`2026-06-05 10:00:00 INFO [main] ${text}`));
  expect((await ask(log, { mode: "summary" })).groups).toMatchObject([{ pattern: "sold <*> lid", count: 2 }]);
});

test.each([
  "[05-Jun-2026 06:00:00 America/New_York] a",
  "2026-06-05 15:30:00 Asia/Kolkata a",
  "2026-06-05 18:00:00 GMT+8 a",
  "2026-06-05 12:00:00 (CEST) a",
  "[MESZ Jun  5 12:00:00] a",
  "Fri Jun  5 12:00:00 CEST 2026 a",
  "Fri Jun  5 12:00:00 2026 CEST a",
  "05 juin 2026 10:00:00 a",
])("the time of %s", async (line) => {
  expect((await ask([line])).lines).toMatchObject([{ timeMs: Date.UTC(2026, 5, 5, 10) }]);
});
