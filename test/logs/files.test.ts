import { execFileSync } from "node:child_process";
import { linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createPrograms } from "../../src/core/programs.ts";
import { MASK } from "../../src/core/text.ts";
import { unpackerFor } from "../../src/logs/file/compression.ts";
import { rotationsAmong } from "../../src/logs/file/rotations.ts";
import { compileMatch } from "../../src/logs/match.ts";
import { testUser } from "../support/cli.ts";
import { testGateway } from "../support/gateway.ts";
import { lacksProgram } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { Dice } from "./corpus/dice.ts";
import { inZone, logOf } from "./support.ts";

inZone("Europe/Berlin");

const line = (text: string, time = "2026-06-05T10:00:00Z") => `${time} ${text}\n`;

describe("rotations", () => {
  test("a match that is only in a compressed rotation is found and counted", async () => {
    const query = logOf({
      "app.log": line("INFO fine"),
      "app.log.1.gz": gzipSync(line("ERROR tape snapped")),
    });
    expect(await query({ match: "tape" })).toMatchObject({ total: 1, rotations: 1 });
    expect((await query({ since: "2026-06-05" })).total).toBe(2);
  });

  test("are told from other logs, and put in order", () => {
    const numbered = ["app.log.1", "app.2.log", "app.log.3.gz", "app.log.10.gz"];
    const dated = ["app.log-20260604", "app.log-20260603.gz"];
    const others = [
      "app.log",
      "app.log.1.gz",
      "app-1.log",
      "app.log.swp",
      "app.error.log",
      "myapp.log.1",
      "app.logger",
    ];
    expect(rotationsAmong("app.log", [...others, ...dated, ...numbered].reverse())).toEqual([
      ...numbered,
      ...dated,
    ]);
    for (const name of [
      "app-2026-06-04.log.gz",
      "app.log.2026-06-04_13",
      "app.2026-06-04.0.log",
      "app-2026-06-04T10-00-00.000.log",
    ]) {
      expect(rotationsAmong("app.log", [name])).toEqual([name]);
    }
  });

  test("damage and foreign compression are named, and the rest is read", async () => {
    const cut = gzipSync(line("old").repeat(3)).subarray(0, -6);
    const { total, text } = await logOf({
      "app.log": line("new"),
      "app.log.1.gz": cut,
      "app.log.2.lz4": "lz4",
    })();
    expect(total).toBe(4);
    expect(text).toMatch(/app.log.2.lz4 is not read[\s\S]*app.log.1.gz: it is damaged/);
  });

  describe.skipIf(lacksProgram("xz", "zstd", "bzip2"))("packed by a program", () => {
    const pack = (program: string, input: string) => execFileSync(program, ["-c"], { input });

    test("are read, whatever their suffix", async () => {
      const { total, notes } = await logOf({
        "app.log": line("new"),
        "app.log.1.xz": pack("xz", line("a").repeat(20_000)),
        "app.log.2.zst": pack("zstd", line("b").repeat(300)),
        "app.log.3.bz2": pack("bzip2", line("c").repeat(20)),
        "app.log.4.gz": pack("xz", line("d")),
      })();
      expect([total, notes]).toEqual([20_322, []]);
    });

    test("count up to where they are cut off", async () => {
      const cut = pack("xz", line("old").repeat(3)).subarray(0, -6);
      const { total, text } = await logOf({ "app.log": line("new"), "app.log.1.xz": cut })();
      expect([total, text]).toEqual([4, expect.stringContaining("app.log.1.xz: it is damaged")]);
    });

    test("name the program that is missing", () => {
      const programs = { ...createPrograms({}), which: () => undefined };
      expect(() => unpackerFor("a.zst", pack("zstd", "a"), programs)).toThrow("needs zstd");
    });
  });

  test("a binary rotation costs only itself", async () => {
    const { total, text } = await logOf({ "app.log": line("new"), "app.log.1": "a\0\0\0".repeat(99) })();
    expect([total, /app.log.1 is not a text log/.test(text)]).toEqual([1, true]);
  });

  test("are read when the log itself is gone", async () => {
    expect((await logOf({ "app.log.1": line("old") })()).total).toBe(1);
  });
});

describe("closed files", () => {
  test("stay closed as a log, as a rotation, and under another name", async () => {
    const cwd = scratch({ "app.log": line("open"), "app.log.1": line("hush") });
    symlinkSync("app.log.1", join(cwd, "app.log.2"));
    linkSync(join(cwd, "app.log.1"), join(cwd, "app.log.3"));
    const { succeeds, fails } = testGateway({ config: { cwd, protect: [join(cwd, "app.log.1")] } });
    const outcome = await succeeds("query_logs", { source: "app.log" });
    expect(JSON.stringify(outcome)).not.toContain("hush");
    expect(outcome.text).toContain("3 rotated files left out");
    expect((await fails("query_logs", { source: "app.log.1" })).message).toContain("cannot disclose");
  });

  test("roots hold for files, for rotations, and for the system's logs", async () => {
    const outside = join(scratch({ "other.log": line("hush") }), "other.log");
    const cwd = scratch({ "app.log": line("open") });
    symlinkSync(outside, join(cwd, "app.log.1"));
    const { succeeds, fails } = testGateway({ config: { cwd, root: [cwd] } });
    expect((await succeeds("query_logs", { source: "app.log" })).result.total).toBe(1);
    for (const source of [outside, "journal", "kernel", "shop.service"]) {
      expect((await fails("query_logs", { source })).code).toBe("forbidden");
    }
  });
});

describe("a window in a large file", () => {
  const START = Date.parse("2026-06-04T00:00:00Z");
  const STEP = 2000;
  const large = (times: number[]) =>
    times
      .map((ms, index) =>
        line(
          index % 7 ? `INFO sold item ${index}` : "ERROR lost\n\tat a.B.c(B.java:1)",
          new Date(ms).toISOString(),
        ),
      )
      .join("");

  async function expectExactCounts(times: number[]) {
    const query = logOf(large(times));
    for (const hour of [-1, 0, 3.3, 9, 16]) {
      const [since, until] = [START + hour * 3_600_000, START + (hour + 1) * 3_600_000];
      const window = { since: new Date(since).toISOString(), until: new Date(until).toISOString() };
      const inside = times.map((ms) => ms >= since && ms <= until);
      expect(await query(window)).toMatchObject({
        total: inside.filter(Boolean).length,
        notes: expect.not.arrayContaining([expect.stringMatching(/timestamp/)]),
      });
      expect((await query({ ...window, level: "error" })).total).toBe(
        inside.filter((is, index) => is && index % 7 === 0).length,
      );
    }
  }

  test("is counted exactly with lines five minutes out of order", async () => {
    const dice = new Dice(1);
    await expectExactCounts(
      Array.from(
        { length: 30_000 },
        (_, index) => START + index * STEP + dice.pick([-300_000, 0, 0, 300_000]),
      ),
    );
  });

  test("is counted exactly across large rotations, compressed or not", async () => {
    const day = (index: number) =>
      large(Array.from({ length: 24_000 }, (_, step) => START + (index * 24_000 + step) * 3600));
    const query = logOf({
      "app.log": day(1),
      "app.log.1.gz": gzipSync(day(0)),
      "app.log.2": day(-1),
      "app.log.3.gz": gzipSync(day(-2)),
    });
    expect(await query({ since: "2026-06-04T23:00Z", until: "2026-06-05T01:00Z" })).toMatchObject({
      total: 2001,
      rotations: 1,
    });
    expect((await query({ since: "2026-06-02T23:00Z", until: "2026-06-03T01:00Z" })).total).toBe(2001);
  });

  test("is counted exactly where two logs were joined", async () => {
    await expectExactCounts(
      Array.from({ length: 30_000 }, (_, index) => START + (index % 15_000) * STEP * 2),
    );
  });
});

describe("match", () => {
  test.each([
    ["TIMEOUT", "a timeout", "time out"],
    ["[error]", "x [ERROR] y", "error"],
    ["10.0.0.1", "from 10.0.0.1", "10a0b0c1"],
    ["oom|killed", "Killed it", "fine"],
    ["failed.*root", "Failed login for ROOT", "root failed"],
    ["status=5\\d\\d", "status=503", "status=200"],
    ["(read|write) errors?$", "Write error", "write error 5"],
    ["*refused*", "it refused", "fine"],
    ["c++ (", "in C++ (gcc)", "cc"],
  ])("%s", (match, hit, miss) => {
    expect([hit, miss].map(compileMatch(match).test)).toEqual([true, false]);
  });

  test("never counts a piece of a credential, even one that another line shows", async () => {
    const query = logOf(line("INFO request 77c9f3a0 done") + line("ERROR login with token=4be19f3a82d6c075"));
    expect((await query({ match: "9f3a", mode: "lines" })).lines).toMatchObject([{ level: "info" }]);
  });

  test("a pattern that would backtrack for ever ends", async () => {
    const query = logOf(line(`${"a".repeat(5000)}!`));
    for (const match of ["(a+)+$", `${"(a|a)".repeat(40)}$`, "a*a*a*a*a*a*a*a*$x"])
      expect((await query({ match })).total).toBe(0);
    expect(() => compileMatch("(a+)\\1")).toThrow(/back-references/);
  });

  test("finds whatever an ordinary regular expression finds", () => {
    const atom = fc.constantFrom(
      ..."a b ab A . \\d \\. [ab] [^a|] (a|b) (?:ab) a* b+ a? (ab)* a{0,2} | ^ $".split(" "),
    );
    fc.assert(
      fc.property(fc.array(atom), fc.stringMatching(/^[abB1.]{0,8}$/), (atoms, text) => {
        const source = `${atoms.join("")}.*`;
        return !new RegExp(source, "i").test(text) || compileMatch(source).test(text);
      }),
      { numRuns: 1000 },
    );
  });
});

describe("the reply", () => {
  const word = (index: number) => [...String(index)].map((digit) => "ghjklmnpqr"[Number(digit)]).join("");
  const varied = Array.from({ length: 3000 }, (_, index) =>
    line(`INFO ${word(index)}x ${word(index)}y`).repeat(2),
  ).join("");

  test("is bounded, keeps a rare error, and limit raises the typed result", async () => {
    const query = logOf(varied + line("ERROR tape snapped"));
    const usual = await query();
    expect(Buffer.byteLength(usual.text)).toBeLessThan(4096);
    expect(usual.text).toMatch(
      /6,001 entries in 3,001 patterns\n1x error .* tape snapped[\s\S]*Not shown: 2,981 patterns/,
    );
    const raised = await query({ limit: 100_000 });
    expect(raised.groups).toHaveLength(3001);
    expect(Buffer.byteLength(raised.text)).toBeLessThan(32 * 1024);
  });

  test("gives the newest lines across rotations", async () => {
    const query = logOf({ "app.log": line("c", "2026-06-05T12:00:00Z"), "app.log.1": line("a") + line("b") });
    const { text, total } = await query({ mode: "lines", limit: 2 });
    expect([total, text]).toEqual([3, expect.stringMatching(/Z b\n.*Z c\nThese are the newest 2/)]);
  });

  const second = (index: number) => new Date(Date.UTC(2026, 5, 5, 10, 0, index)).toISOString();
  const numbered = (stamp: (index: number) => string) =>
    Array.from(
      { length: 2000 },
      (_, index) => `${stamp(index)} INFO sold ${word(index)}x ${word(index)}y\n`,
    ).join("");

  test.each([
    ["lines with their own times", "lines", numbered(second)],
    ["lines that share times", "lines", numbered((index) => second(Math.floor(index / 7)))],
    ["lines of one instant", "lines", numbered(() => second(0))],
    ["lines with no time", "lines", numbered(() => "shop")],
    ["groups", "summary", numbered(second).replaceAll("sold ", "")],
  ])("following Next from a limit of 5000 gives all of 2,000 %s", async (_, mode, content) => {
    const user = testUser({ files: { "app.log": content } });
    const args: Record<string, unknown> = { source: "./app.log", mode, limit: 5000 };
    const seen = new Set<string>();
    for (let page = 0; page < 12; page++) {
      const { stdout } = await user.run("call", "query_logs", JSON.stringify(args));
      for (const [found] of stdout.matchAll(/\w+x \w+y/g)) seen.add(found);
      const [, name, value] = /Next: (\w+)=(\S+)\n$/.exec(stdout) ?? [];
      if (!name) break;
      args[name] = name === "offset" ? Number(value) : value;
    }
    expect(seen.size).toBe(2000);
  });

  test("hides a learned credential in a writer's name", async () => {
    const record = { time: 1780653600, level: "error", msg: "refused", target: "till Xk29fjq8Lm" };
    const query = logOf({ "app.log": JSON.stringify(record), ".env": "DB_PASSWORD=Xk29fjq8Lm\n" });
    expect((await query()).groups).toMatchObject([{ sources: [`till ${MASK}`] }]);
  });

  test("names what is wrong with a request", async () => {
    const { fails } = testGateway({ files: { "wtmp.log": "a\0\0\0".repeat(99) } });
    const message = async (args: object) => (await fails("query_logs", args)).message;
    expect(await message({ source: "./absent.log" })).toContain("does not exist");
    expect(await message({ source: "./" })).toContain("folder");
    expect(await message({ source: "wtmp.log" })).toContain("not a text log");
    expect(await message({ level: "loud" })).toContain("not a level");
  });
});
