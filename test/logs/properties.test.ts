import fc from "fast-check";
import { expect, test } from "vitest";
import { lineBlocks } from "../../src/logs/blocks.ts";
import { PRIORITY } from "../../src/logs/entry.ts";
import { LineReader } from "../../src/logs/file/line-reader.ts";
import { peel } from "../../src/logs/format/envelopes.ts";
import { learnHeader, stripHeader } from "../../src/logs/format/header.ts";
import { ENTRY_FIELDS } from "../../src/logs/format/journal-entry.ts";
import { readLine } from "../../src/logs/format/reading.ts";
import type { FormName } from "../../src/logs/format/stamp-forms.ts";
import { Stamps } from "../../src/logs/format/stamps.ts";
import { abridge } from "../../src/logs/format/traces.ts";
import { inZone, WRITTEN } from "./support.ts";

inZone("UTC");

const oneOf = (choices: string, separator = " ") => fc.constantFrom(...choices.split(separator));
const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((texts) => texts.join(""));

/** Letters stand for the parts of a time; `.f` is its milliseconds. */
const SPELLINGS: Record<FormName, string[]> = {
  iso: ["Y-m-dTH:M:S.fZ", "Y/m/d H:M:S,f", "[Y-m-d I:M:S p] x", "Y-m-d H:M:S +0000"],
  redis: ["7:Q d b Y H:M:S.f * x"],
  access: ["[d/b/Y:H:M:S +0000]", "d-b-Y H:M:S.f", "d-B-Y H:M:S"],
  ctime: ["[a b d H:M:S.f Y]"],
  syslog: ["b e H:M:S x", "b e, Y I:M:S p", "b e H:M:S Y x"],
  glog: ["Wmd H:M:S.f 7", "[WYmd H:M:S.f 7"],
  packedDate: ["Ymd H:M:S"],
  packed: ["YmdTHMS.f"],
  oldMysql: ["ymd H:M:S"],
  shortPacked: ["ymd HMS"],
  dotted: ["d.m.Y H:M:S"],
  monthFirst: ["m/d/Y I:M:S p"],
  dayFirst: ["d/m/Y H:M:S"],
  shortYearFirst: ["y/m/d H:M:S"],
  shortMonthFirst: ["m/d/y H:M:S"],
  shortDayFirst: ["d.m.y H:M:S"],
  logcat: ["m-d H:M:S.f 7 7 W x"],
  epoch: ["s.f x", "sf x", "sf000 x", "sf000000 x"],
  yearFirst: ["Y b d H:M:S"],
  tai64: ["t x"],
  localSyslog: ["l d H:M:S x"],
  localAccess: ["[d/l/Y:H:M:S +0000]"],
  clockOnly: ["H:M:S.f x"],
};

function spell(spelling: string, date: Date) {
  const [Y, m, d, H, M, S, f] = date.toISOString().split(/\D/);
  const [a, , b] = date.toUTCString().split(/,? /);
  const twelve = { I: Number(H) % 12 || 12, p: Number(H) < 12 ? "AM" : "PM" };
  const others = { y: Y.slice(2), e: d.replace(/^0/, " "), B: b.toUpperCase(), s: Math.floor(+date / 1000) };
  const l = date.toLocaleString(["fr", "de", "es", "it", "nl", "pl"][+date % 6], {
    month: "short",
    timeZone: "UTC",
  });
  const t = `@40000000${(others.s + 10).toString(16)}00000000`;
  const parts = { Y, m, d, H, M, S, f, a, b, ...twelve, ...others, l, t };
  return spelling.replace(/[a-z]/gi, (letter) => String(parts[letter as keyof typeof parts] ?? letter));
}

test.for(Object.entries(SPELLINGS))("any time written as %s is read back", ([form, spellings]) => {
  const date = fc.integer({ min: Date.UTC(2002, 0), max: Date.UTC(2060, 0) }).map((ms) => new Date(ms));
  fc.assert(
    fc.property(date, fc.constantFrom(...spellings), (date, spelling) => {
      const line = spell(spelling, date);
      const expected = +date - (spelling.includes("f") ? 0 : date.getMilliseconds());
      expect([line, new Stamps(form as FormName, +date).find(line)?.timeMs]).toEqual([line, expected]);
    }),
  );
});

const word = oneOf(
  `emerg alert crit CRT FATAL ftl panic Error ERR eror SEVERE warn WRN notice INFO debug segfault oops oom-kill
   failed exception TypeError: denied refused cannot fine sold`.replace(/\s+/g, " "),
);
const phrase = oneOf("out of memory|core dumped|timed out|unable to|could not|all well", "|");
const terse = fc.oneof(word, oneOf("E w F # I 03"), fc.nat(70).map(String), oneOf("404 503 400 900 40000"));
const key = oneOf(
  "level severity lvl levelname log.level @l s LogLevel status levelno severityNumber SeverityText",
);
const anyLine = fc.oneof(
  joined(
    oneOf("2026-06-05T10:00:00Z |Jun  5 10:00:00 a b: |<11>Jun  5 10:00:00 |", "|"),
    fc.oneof(word, phrase),
  ),
  joined(oneOf('|[|"|(', "|"), oneOf("I W E F"), fc.constant("0605 10:00:00.000000 7 a.cc:9] x")),
  joined(fc.constant("06-05 10:00:00.000 7 7 "), oneOf("I W E F"), oneOf(" a: x|/a: x", "|")),
  joined(fc.constant("05 Jun 2026 10:00:00.000 "), oneOf("# * - ."), fc.constant(" x")),
  joined(fc.constant('[05/Jun/2026:10:00:00 +0000] "GET /" '), oneOf("200 404 503"), fc.constant(" 9")),
  joined(
    fc.constant("2026-06-05T10:00:00Z "),
    oneOf("[E] x|(WW) x|E! x|W STORAGE [a] x|GET /a 503|502 GET /a|a_B/404 1 GET /a", "|"),
  ),
  joined(key, fc.constant("="), terse, fc.constant(" msg=x")),
  fc
    .tuple(key, terse, oneOf(":|: | :  ", "|"))
    .map(([name, value, colon]) => `{"request":"x","${name}"${colon}"${value}"}`),
);

function prioritiesIn(text: string, priority: number, hasRecords: boolean) {
  const found: number[] = [];
  const collector = { add: (entry: { priority: number }) => found.push(entry.priority) };
  const layout = {
    writtenMs: +WRITTEN,
    hasTimes: true,
    hasEnvelopes: true,
    isHeaderStamped: true,
    header: [],
  };
  const reader = new LineReader(
    { ...layout, form: "iso", hasRecords },
    { priority, mode: "lines", limit: 1 },
    collector as never,
  );
  reader.read(text);
  reader.finish();
  return found;
}

test("skimming finds every line that reading finds, whatever the sample held", () => {
  const quiet = "2026-06-05T09:00:00Z INFO fine\n".repeat(3);
  const envelope = fc.constantFrom(
    (line: string) => line,
    (line: string) => `web-1  | ${line}`,
    (line: string) => `Jun  5 10:00:00 anvil shop[7]: ${line}`,
    (line: string) => `2026-06-05T10:00:00Z stdout F ${line}`,
    (line: string) => JSON.stringify({ log: `${line}\n`, stream: "stdout", time: "2026-06-05T10:00:00Z" }),
  );
  const level = fc.constantFrom(PRIORITY.error, PRIORITY.warning);
  fc.assert(
    fc.property(anyLine, envelope, level, fc.boolean(), (line, wrap, priority, hasRecords) => {
      const text = `${quiet}${wrap(line)}\n${quiet}`;
      const all = prioritiesIn(text, PRIORITY.debug, hasRecords);
      expect(prioritiesIn(text, priority, hasRecords)).toEqual(all.filter((found) => found <= priority));
    }),
    { numRuns: 2000 },
  );
});

test("a line of JSON gives a sound entry, whatever its fields hold", () => {
  const name = fc.constantFrom(...ENTRY_FIELDS, ..."time t level s status request msg name".split(" "));
  const odd = fc.constantFrom({ toString: 0 }, [1, { toString: 0 }], { $date: {} }, "", "1e999", 1e300);
  const journal = fc.constantFrom({}, { __REALTIME_TIMESTAMP: "1780653600123456" });
  fc.assert(
    fc.property(fc.dictionary(name, fc.oneof(odd, fc.jsonValue())), journal, (fields, more) => {
      const line = peel(JSON.stringify({ ...fields, ...more }), new Stamps(undefined, +WRITTEN));
      const { message = line.text, priority } = readLine(line);
      expect(message).toBeTypeOf("string");
      expect([0, 1, 2, 3, 4, 5, 6, 7]).toContain(priority);
      expect(+new Date(line.timeMs ?? 0)).not.toBeNaN();
    }),
    { numRuns: 500 },
  );
});

test("whatever header is learnt, a message is the end of its line, and never empty", () => {
  const piece = oneOf("INFO|[a]|[|]|a[7]:|-|7|(b)|<c>|sold|:|\t|;", "|");
  const line = fc.array(piece, { minLength: 1 }).map((pieces) => pieces.join(" "));
  fc.assert(
    fc.property(line, fc.array(line, { minLength: 1 }), fc.boolean(), (head, rests, isStamped) => {
      const lines = rests.map((rest) => `${head} ${rest}`);
      const header = learnHeader(lines, isStamped);
      return [...lines, ...rests].every((text) => {
        const { message } = stripHeader(header, text);
        return message !== "" && text.endsWith(message);
      });
    }),
  );
});

test("lines come out the same wherever their bytes are cut", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."aé😀\n"), size: "medium" });
  await fc.assert(
    fc.asyncProperty(text, fc.integer({ min: 1, max: 9 }), async (text, step) => {
      const bytes = Buffer.from(text);
      const chunks = Array.from({ length: Math.ceil(bytes.length / step) }, (_, index) =>
        bytes.subarray(index * step, (index + 1) * step),
      );
      let read = "";
      for await (const block of lineBlocks(chunks)) read += block;
      expect(read).toBe(text.replace(/(?<=[^\n])$/, "\n"));
    }),
  );
});

test("an abridged entry keeps within its length", () => {
  const entry = fc.array(oneOf("lost|\tat a.B.c(B.java:1)|Caused by: a long and winding reason|", "|"));
  fc.assert(
    fc.property(entry, fc.integer({ min: 12, max: 99 }), (lines, most) => {
      expect(abridge(lines.join("\n"), most).length).toBeLessThanOrEqual(most);
    }),
  );
});
