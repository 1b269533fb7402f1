import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { testGateway } from "../support/gateway.ts";
import { lacksSamples, samplePath } from "../support/samples.ts";
import { countsOf, inZone, logOf, timesOf } from "./support.ts";

inZone("Europe/Berlin");

// biome-ignore format: a table
const FORMS = {
  "ISO": "2026-06-05T10:00:00Z ERROR disk is gone",
  "ISO with an offset": "2026-06-05T15:30:00.000+05:30 ERROR disk is gone",
  "Python": "2026-06-05 12:00:00,000 - shop.db - ERROR - disk is gone",
  "Spring": "2026-06-05 12:00:00.000 ERROR 71 --- [main] o.e.Shop : disk is gone",
  "level first": "ERROR [main] 2026-06-05 12:00:00,000 disk is gone",
  "Tomcat": "05-Jun-2026 12:00:00.000 SEVERE [main] disk is gone",
  "java.util.logging": "Jun 05, 2026 12:00:00 PM SEVERE: disk is gone",
  "syslog": "Jun  5 12:00:00 anvil shop[71]: error: disk is gone",
  "syslog with a priority": "<11>Jun  5 12:00:00 anvil shop: disk is gone",
  "RFC 5424": "<11>1 2026-06-05T10:00:00Z anvil shop 71 - - disk is gone",
  "BusyBox": "Jun  5 12:00:00 anvil daemon.err shop: disk is gone",
  "nginx": "2026/06/05 12:00:00 [error] 71#71: disk is gone",
  "Apache": "[Fri Jun 05 12:00:00.000000 2026] [core:error] [pid 71] disk is gone",
  "access": '10.0.0.1 - ann [05/Jun/2026:03:00:00 -0700] "GET /a?b HTTP/1.1" 502 9 "-" "curl"',
  "PostgreSQL": "2026-06-05 03:00:00.000 PDT [71] ERROR:  disk is gone",
  "MySQL": "2026-06-05T10:00:00.000000Z 0 [ERROR] [MY-000001] [Server] disk is gone",
  "old MySQL": "260605 12:00:00 [ERROR] disk is gone",
  "MongoDB": '{"t":{"$date":"2026-06-05T10:00:00.000+00:00"},"s":"E","c":"STORAGE","msg":"disk is gone"}',
  "PHP-FPM": "[05-Jun-2026 10:00:00 UTC] ERROR: disk is gone",
  "glog": "E0605 12:00:00.000000 71 shop.cc:9] disk is gone",
  "PyTorch": "[E0605 12:00:00.000000 socket.cpp:9] disk is gone",
  "Oracle": "05-JUN-2026 12:00:00 ERROR disk is gone",
  "logcat": "06-05 12:00:00.000  71  72 E Shop: disk is gone",
  "pino": '{"level":50,"time":1780653600000,"msg":"disk is gone"}',
  "zap": '{"level":"error","ts":1780653600.0,"msg":"disk is gone"}',
  "Docker": '{"log":"ERROR disk is gone\\n","stream":"stderr","time":"2026-06-05T10:00:00.000000000Z"}',
  "logfmt": 'ts=2026-06-05T10:00:00Z level=error msg="disk is gone"',
  "epoch": "1780653600.000 ERROR disk is gone",
  "German": "05.06.2026 12:00:00 ERROR disk is gone",
  "colours": "\x1b[2m2026-06-05T10:00:00Z\x1b[0m \x1b[31mERROR\x1b[0m disk is gone",
};

test.each(Object.entries(FORMS))("the time and level of %s", async (_, line) => {
  const quiet = "2026-06-05T09:00:00Z INFO all is well\n";
  const expected = [{ time: "2026-06-05T10:00:00.000Z", level: "error" }];
  expect((await logOf(line)({ mode: "lines" })).lines).toMatchObject(expected);
  if (line.startsWith("ERROR") || line.startsWith("10.")) return;
  // Among other lines it has to survive skimming as well.
  const query = logOf(`${quiet.repeat(3)}${line}\n${quiet.repeat(3)}`);
  expect((await query({ mode: "lines", level: "error" })).lines).toMatchObject(expected);
});

describe("times", () => {
  test("a stamp with no year is not in the future", async () => {
    const times = await timesOf("Dec 31 23:59:00 a b: c\nJan  1 01:00:00 a b: c", new Date("2026-01-02"));
    expect(times).toEqual(["2025-12-31T22:59:00.000Z", "2026-01-01T00:00:00.000Z"]);
  });

  test("a small step back is not a new year", async () => {
    const times = await timesOf(
      "Mar  1 01:00:00 a b: c\nFeb 28 23:00:00 a b: c",
      new Date("2026-02-28T22:00Z"),
    );
    expect(times).toEqual(["2026-02-28T22:00:00.000Z", "2026-03-01T00:00:00.000Z"]);
  });

  test("a time in nanoseconds keeps its millisecond", async () => {
    expect(await timesOf("2489324283620000000 a")).toEqual(["2048-11-18T14:58:03.620Z"]);
  });

  test("offsets count", async () => {
    const times = await timesOf("2026-06-05T10:00:00Z a\n2026-06-05T12:00:01+02:00 b");
    expect(times).toEqual(["2026-06-05T10:00:00.000Z", "2026-06-05T10:00:01.000Z"]);
  });

  test("a zone's name counts without a fraction", async () => {
    expect(await timesOf("2027-01-02 10:00:00 UTC a")).toEqual(["2027-01-02T10:00:00.000Z"]);
  });

  test("times with no date count back from the file's last change", async () => {
    expect(await timesOf("23:00:00 a\n02:00:00 b")).toEqual([
      "2026-06-04T21:00:00.000Z",
      "2026-06-05T00:00:00.000Z",
    ]);
  });

  test("an ambiguous date is announced, and a later line can settle it", async () => {
    expect((await logOf("05/06/2026 12:00:00 a")()).text).toContain(
      "ambiguous, and were read as day/month/year",
    );
    const settled = await logOf("05/06/2026 12:00:00 a\n05/13/2026 12:00:00 a")();
    expect([settled.notes, settled.groups[0].first]).toEqual([[], "2026-05-06T10:00:00.000Z"]);
  });

  test("unreadable timestamps are announced, and do not give zero", async () => {
    const { total, text } = await logOf("day 3 tick 1 ERROR a\nday 3 tick 2 ERROR b")({ since: "1h" });
    expect(total).toBe(2);
    expect(text).toContain("timestamps could not be read");
  });

  test("an empty window says when the log ends", async () => {
    expect((await logOf("2020-01-01 10:00:00 a")({ since: "1h" })).text).toContain(
      "last entry is from 2020-01-01 10:00:00",
    );
  });
});

test("a stated level beats the words of a message, and otherwise they decide", async () => {
  const stated = await logOf("2026-06-05 10:00:00 INFO retry after ERROR 5 failed")({ level: "warning" });
  expect(stated.total).toBe(0);
  const lines = ["backup failed", "done with 0 errors", "wrote error.log", "booted with panic=1", "all fine"];
  const guessed = await logOf(lines.map((text) => `Jun  5 10:00:00 anvil shop[1]: ${text}`).join("\n"))({
    level: "errors",
  });
  expect(countsOf(guessed)).toEqual({ "backup failed": 1 });
  expect(guessed.text).toContain("judged by words");
});

test("an empty level is none, and not the worst", async () => {
  const query = logOf('{"time":1780653600,"level":"","msg":"fine"}\nts=2026-06-05T10:00:00Z level= msg=fine');
  expect((await query({ mode: "lines" })).lines).toMatchObject([{ level: "info" }, { level: "info" }]);
});

test("one line of JSON in a large text log is found by its level", async () => {
  const quiet = (times: number) => "2026-06-05T09:00:00Z INFO all is well\n".repeat(times);
  expect((await logOf(`${quiet(1000)}${FORMS.pino}\n${quiet(29_000)}`)({ level: "error" })).total).toBe(1);
});

test("a saved journal may hold lists of any depth", async () => {
  const line = `{"__REALTIME_TIMESTAMP":"1780653600123456","MESSAGE":${"[".repeat(30_000)}${"]".repeat(30_000)}}`;
  expect((await logOf(line)()).total).toBe(1);
});

test("a launch that systemd logs is put down to the program, not to the host", async () => {
  const lines = ["systemd[1]: Started shop.service.", "(shop)[7]: shop.service: Failed at step EXEC"];
  const { groups } = await logOf(lines.map((text) => `Jun  5 10:00:00 anvil ${text}`).join("\n"))({
    level: "error",
  });
  expect(groups).toMatchObject([{ sources: ["shop"] }]);
});

describe("entries of several lines", () => {
  const JAVA = `2026-06-05 10:00:00 ERROR order lost
java.lang.IllegalStateException: no order
${"\tat org.example.Shop.sell(Shop.java:10)\n".repeat(400)}Caused by: java.io.IOException: tape snapped
\t... 3 more
`;
  const PYTHON = `Traceback (most recent call last):
  File "shop.py", line 3, in sell
    pay()
KeyError: 'card'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "shop.py", line 5, in sell
shop.Declined: no card
`;
  const FINE = "2026-06-05 10:00:01 INFO fine\n";

  test("a trace stays with its entry, is searched, and keeps its cause when cut", async () => {
    const query = logOf(`${FINE}${JAVA}${FINE}2026-06-05 10:00:02 ERROR sale lost\n${PYTHON}${FINE}`);
    expect(countsOf(await query())).toEqual({ fine: 3, "order lost": 1, "sale lost": 1 });
    const { total, text } = await query({ match: "tape snapped" });
    expect(total).toBe(1);
    expect(text).toMatch(/order lost[\s\S]*Caused by: java.io.IOException: tape snapped/);
    expect((await query({ level: "error", mode: "lines" })).text).toContain("shop.Declined: no card");
  });

  test("a crash after a quiet line is an error of its own", async () => {
    const { total, text } = await logOf(FINE + PYTHON)({ level: "error" });
    expect([total, text.includes("no card")]).toEqual([1, true]);
    const node = `${FINE}TypeError: no card\n    at pay (/srv/shop.js:3:1)\n`;
    expect(countsOf(await logOf(node)({ level: "error" }))).toEqual({ "TypeError: no card": 1 });
  });

  test("an exception of any name, with a message of two lines, stays with its entry", async () => {
    const trace =
      "org.example.Shop$Closed: no sale\ntry tomorrow\n\tat org.example.Shop.sell(Shop.java:10)\n";
    expect(countsOf(await logOf(FINE + trace + FINE)())).toEqual({ fine: 2 });
  });

  test("lines with an unknown header are never folded into an entry", async () => {
    const strange = Array.from({ length: 50 }, (_, index) => `@q${index}|node7|sold ${index} items\n`).join(
      "",
    );
    expect((await logOf(FINE.repeat(60) + strange)()).total).toBe(110);
    expect((await logOf(strange.replaceAll("@", "  "))()).total).toBe(50);
  });

  test("line ends, a byte order mark, blank lines, a title and a hole change nothing", async () => {
    const clean = `${FINE}${JAVA}${FINE}`;
    const { groups } = await logOf(clean)();
    const saved = [
      clean.replaceAll("\n", "\r\n"),
      `\ufeff${clean}`,
      clean.replaceAll("\n", "\n\n"),
      `Shop log\n${clean}`,
      "\0".repeat(200_000) + clean,
    ];
    for (const variant of saved) expect((await logOf(variant)()).groups).toEqual(groups);
  });
});

test("any mix of fragments is answered, and filters agree with the unfiltered answer", async () => {
  const fragment = fc.constantFrom(
    ...Object.values(FORMS).flatMap((line) => [`${line}\n`, line.slice(0, 24)]),
    ...[
      "\n",
      "2026-06-05T09:00:00Z INFO fine\n",
      "\tat a.B.c(B.java:1)\n",
      "  gone\n",
      "{",
      "[",
      '"',
      "\xff",
      '{"time":1e999}\n',
      '{"level":-4,"msg":{}}\n',
    ],
  );
  const { cwd, succeeds } = testGateway();
  const query = async (args: object) =>
    (await succeeds("query_logs", { source: "./app.log", ...args })).result;
  await fc.assert(
    fc.asyncProperty(fc.array(fragment, { maxLength: 40, size: "max" }), async (fragments) => {
      writeFileSync(join(cwd, "app.log"), fragments.join(""));
      const { lines } = await query({ mode: "lines", limit: 100 });
      const errors = lines.filter(({ level }: { level: string }) =>
        /^(emergency|alert|critical|error)$/.test(level),
      );
      expect((await query({ level: "error" })).total).toBe(errors.length);
      expect((await query({ match: "GONE" })).total).toBe(
        lines.filter(({ text }: { text: string }) => text.includes("gone")).length,
      );
    }),
    { numRuns: 40 },
  );
});

describe.skipIf(lacksSamples())("other projects' samples", () => {
  test.each([
    ["access_log.0", 3, 1],
    ["bunyan.0", 10, 0],
    ["caddy_log.1", 4, 0],
    ["crlf.0", 2, 1],
    ["docker_compose_with_ts.0", 22, 3],
    ["dst.0", 10, 0],
    ["epoch.0", 2, 0],
    ["glog.0", 7, 3],
    ["invalid_utf8.0", 1, 0],
    ["java.0", 20, 0],
    ["journald.json", 2, 1],
    ["logfmt.0", 5, 3],
    ["multiline.0", 2, 1],
    ["mysql_error.0", 4, 1],
    ["postgres.0", 20, 1],
    ["rollover.0", 6, 0],
    ["syslog.0", 4, 2],
    ["syslog_with_header.0", 4, 2],
    ["syslog_with_mixed_times.0", 13, 1],
    ["with_zones.0", 3, 0],
  ])("%s", async (name, entries, troubles) => {
    const { succeeds } = testGateway();
    const total = async (level: string) =>
      (
        await succeeds("query_logs", {
          source: samplePath(`lnav/logfile_${name}`),
          since: "2000-01-01",
          level,
        })
      ).result.total;
    expect([await total("debug"), await total("warning")]).toEqual([entries, troubles]);
  });
});
