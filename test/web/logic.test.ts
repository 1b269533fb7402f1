import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { AuditEntry } from "../../src/core/audit-entry.ts";
import { auditFilterOf, paramsOf, queryIn } from "../../web/activity/query.ts";
import { rowsOf } from "../../web/activity/record.ts";
import { samplesOf, withReading } from "../../web/health/samples.ts";
import { RANGES, spanIn, ticksOf } from "../../web/history/ranges.ts";
import { formatArguments, formatBytes, visible } from "../../web/lib/format.ts";
import { diffRuns } from "../../web/operations/diff.ts";
import { readOn } from "../../web/operations/output.ts";
import { argumentsFrom, fieldsOf, nextPageOf } from "../../web/tools/arguments.ts";

describe("a diff", () => {
  it("loses no line", () => {
    const line = fc.tuple(fc.constantFrom("", "+", "-", "--- ", "+++ ", "@@", " "), fc.string());
    fc.assert(
      fc.property(fc.array(line, { minLength: 1 }), (pieces) => {
        const lines = pieces.map((piece) => piece.join(""));
        expect(diffRuns(`${lines.join("\n")}\n`).flatMap((run) => run.lines)).toEqual(lines);
      }),
    );
  });

  it("does not let a changed line pass for a header", () => {
    const runs = diffRuns("--- a\n+++ a\n@@ -1 +1 @@\n--- comment\n+++ more\n");
    expect(runs.map(({ kind }) => kind)).toEqual(["header", "hunk", "removed", "added"]);
  });
});

describe("the time axis", () => {
  it("has a few ticks, in order and inside the range, wherever that ends", () => {
    const spans = [
      fc.constantFrom(...Object.values(RANGES)),
      fc.integer({ min: 1.7e12, max: 1.9e12 }),
      fc.integer({ min: 3, max: 14 }),
    ] as const;
    const holds = fc.property(...spans, (lengthMs, untilMs, most) => {
      const times = ticksOf(untilMs - lengthMs, untilMs, most).map(({ timeMs }) => timeMs);
      expect(times.length).toBeGreaterThan(0);
      expect(times.length).toBeLessThanOrEqual(most + 1);
      const bounded = [untilMs - lengthMs, ...times, untilMs];
      expect([...new Set(bounded)].sort((a, b) => a - b)).toEqual(bounded);
    });
    fc.assert(holds, { seed: 1 });
  });

  it("reads a typed address, and leaves out what makes no sense", () => {
    expect(spanIn({ range: " 7D", until: "2027-01-04T10:00Z" })).toEqual({
      range: "7d",
      untilMs: Date.UTC(2027, 0, 4, 10),
    });
    expect(spanIn({ range: "toString", until: "soon" })).toEqual({ range: "1h" });
  });
});

describe("samples", () => {
  const reading = (seconds: number, total: number) => ({
    timeMs: seconds * 1000,
    cpuBusyTicks: seconds * 50,
    cpuTotalTicks: seconds * 200,
    memoryUsedBytes: 1,
    memoryTotalBytes: 2,
    diskReadBytes: total,
    diskWrittenBytes: 0,
    networkReceivedBytes: 0,
    networkSentBytes: 0,
  });

  it("are rates, with a gap where a total fell or the page paused", () => {
    const samples = samplesOf([reading(0, 0), reading(2, 600), reading(3, 10), reading(90, 900)]);
    expect(samples.map(({ diskRead }) => diskRead)).toEqual([300, null, null]);
    expect(samples.map(({ cpuPercent }) => cpuPercent)).toEqual([25, 25, null]);
  });

  it("stay recent and in order", () => {
    const kept = withReading([reading(0, 0), reading(900, 0), reading(2000, 0)], reading(1000, 0));
    expect(kept.map(({ timeMs }) => timeMs / 1000)).toEqual([900, 1000]);
  });
});

describe("rows of activity", () => {
  const entry = (fields: Partial<AuditEntry>): AuditEntry => ({
    time: "",
    caller: "user",
    tool: "host_overview",
    outcome: "success",
    ...fields,
  });

  it("fold only the page's own successful health reads", () => {
    const entries = [
      entry({}),
      entry({ tool: "get_disk_space" }),
      entry({ caller: "agent" }),
      entry({ outcome: "error" }),
    ];
    expect(rowsOf(entries, "user").map((row) => row.length)).toEqual([2, 1, 1]);
  });
});

it("sends a required text though it is empty, and leaves a blank option to its default", () => {
  const fields = fieldsOf({
    type: "object",
    required: ["content"],
    properties: {
      content: { type: "string" },
      limit: { type: "integer" },
      append: { type: "boolean" },
      confirmed: { type: "boolean" },
    },
  });
  const form = new FormData();
  form.set("content", "");
  form.set("limit", "");
  expect(argumentsFrom("write_file", fields, form)).toEqual({ content: "", append: false });
});

it("formats sizes, down to a fraction of a byte a second", () => {
  const sizes = [0, 0.4, 1536, 2 ** 20 - 1, 2 ** 30];
  expect(sizes.map(formatBytes)).toEqual(["0 B", "0 B", "1.5 KiB", "1.0 MiB", "1.0 GiB"]);
});

it("spells out controls and direction marks, but no line end", () => {
  expect(visible("a\r\nb\tc\rd\u202e")).toBe("a\nb\tc\\rd\\u{202e}");
});

it("quotes an argument whose blanks or line ends would not be seen", () => {
  expect(["a b", "a ", "a\nb", "a\u00a0b"].map((path) => formatArguments({ path }))).toEqual([
    "a b",
    '"a "',
    '"a\\nb"',
    '"a\u00a0b"',
  ]);
});

it("takes the next page from a result's last line alone", () => {
  const fields = fieldsOf({ properties: { offset: {}, byte: {}, tail: {} } });
  expect(nextPageOf("a\n[1-2 of 9 shown. Next: offset=2; a larger limit…]", fields)).toEqual({
    offset: "2",
    byte: "",
    tail: "",
  });
  expect(nextPageOf("Next: offset=2\n[End of file.]", fields)).toBeUndefined();
  expect(nextPageOf("[Next: command=reboot]", fields)).toBeUndefined();
});

describe("Activity's address", () => {
  it("keeps any search", () => {
    fc.assert(
      fc.property(fc.string({ unit: "grapheme" }), (search) => {
        const query = {
          ...queryIn(new URLSearchParams("kind=failed&to=2027-01-04&before=2027-01-03T10:00:00.000Z")),
          search,
        };
        expect(queryIn(new URLSearchParams(String(paramsOf(query))))).toEqual(query);
      }),
      { seed: 1 },
    );
  });

  it("takes in the whole of its last day, and leaves out what makes no sense", () => {
    const filter = (address) => auditFilterOf(queryIn(new URLSearchParams(address)));
    expect(filter("from=2027-01-31&to=2027-01-31")).toMatchObject({
      since: new Date(2027, 0, 31).toISOString(),
      before: new Date(2027, 1, 1).toISOString(),
    });
    expect(filter("kind=constructor&from=2027-13-01&to=soon&before=x")).toEqual(filter(""));
  });
});

describe("an operation's output", () => {
  const pagesOf = (printed, pageBytes) => async (asked) => {
    const offset = asked < 0 ? Math.max(0, printed.length + asked) : asked;
    const text = printed.slice(offset, offset + pageBytes);
    return { text, offset, nextOffset: offset + text.length, totalBytes: printed.length };
  };

  it("is followed to its end, however it arrives, and only the end is kept", async () => {
    const size = fc.integer({ min: 1, max: 20 });
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.string(), { minLength: 1 }),
        size,
        size,
        async (chunks, pageBytes, keptBytes) => {
          let [printed, read] = ["", undefined];
          for (const chunk of chunks) {
            printed += chunk;
            read = await readOn(pagesOf(printed, pageBytes), read, keptBytes);
          }
          expect(read).toEqual({
            text: printed.slice(-keptBytes),
            nextOffset: printed.length,
            isCut: printed.length > keptBytes,
          });
        },
      ),
      { seed: 1 },
    );
  });

  it("says where the server has dropped some", async () => {
    const pages = pagesOf("startXXXXXXXend", 5);
    expect((await readOn((offset) => pages(offset === 5 ? 12 : offset))).text).toBe(
      "start\n[7 B of output was not kept]\nend",
    );
  });
});
