import fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../../src/core/errors.ts";
import { parseMoment, parseWindow } from "../../src/core/moment.ts";
import { inZone } from "../logs/support.ts";

inZone("Europe/Berlin");

const NOW = Date.parse("2027-01-02T12:00:00Z");
const iso = (ms?: number) => new Date(ms ?? Number.NaN).toISOString().replace(/(:00)?\.000Z$/, "");

test.each([
  ["2027-01-02T12:00", ["now"]],
  [
    "2027-01-02T11:00",
    [
      "1h",
      "-1h",
      "1 hour ago",
      "an hour ago",
      "last hour",
      "the past 60 minutes",
      "PT1H",
      "now-1h",
      "One Hour",
      "noon",
    ],
  ],
  ["2027-01-02T11:30", ["30 min ago", "30m", "half an hour ago", "0.5h", "12:30", "12:30 pm"]],
  ["2027-01-02T10:30", ["1h30m", "1 hour and 30 minutes ago"]],
  [
    "2027-01-01T23:00",
    ["today", "midnight", "2027-01-02", "Jan 2", "2 January 2027", "saturday", "02.01.2027"],
  ],
  ["2026-12-31T23:00", ["yesterday", " Yesterday ", "friday", "last fri", "January 1st, 2027"]],
  ["2027-01-01T14:00", ["yesterday 15:00", "yesterday at 3pm", "3 pm yesterday", "2027/01/01 15:00:00"]],
  ["2026-12-31T22:59", ["Dec 31 23:59:00"]],
  [
    "2027-01-02T10:00",
    [
      "2027-01-02T10:00:00Z",
      "2027-01-02 10:00:00 UTC",
      "2027-01-02T12:00:00+02:00",
      "2027-01-02 02:00 PST",
      "2027-01-02T11:00",
      "02/Jan/2027:10:00:00 +0000",
      "Sat, 02 Jan 2027 10:00:00 GMT",
      "@1798884000",
      "1798884000000",
    ],
  ],
  ["2027-01-02T10:00:00.250Z", ["2027-01-02T10:00:00.250Z", "2027-01-02 11:00:00,25"]],
])("%s can be said in several ways", (expected, forms) => {
  for (const form of forms) expect([form, iso(parseMoment(form, NOW))]).toEqual([form, expected]);
});

test.each(["soon", "", "5", "2027-02-30", "2027-13-01", "25:00", "3 parsecs", "constructor"])(
  "%j is refused",
  (text) => {
    expect(() => parseMoment(text, NOW)).toThrow(/is not a time\. Use a form/);
  },
);

test("a date with slashes is called ambiguous", () => {
  expect(() => parseMoment("01/02/2027", NOW)).toThrow(/day or the month first/);
});

test.each([
  ["yesterday", "today", "2026-12-31T23:00", "2027-01-01T23:00"],
  ["yesterday", "yesterday", "2026-12-31T23:00", "2027-01-01T22:59:59.999Z"],
  ["23:00", "01:00", "2027-01-01T22:00", "2027-01-02T00:00"],
  ["yesterday 14:00", "15:00", "2027-01-01T13:00", "2027-01-01T14:00"],
])("from %s to %s", (since, until, from, to) => {
  const { sinceMs, untilMs } = parseWindow({ since, until }, NOW);
  expect([iso(sinceMs), iso(untilMs)]).toEqual([from, to]);
});

test("a window that ends before it starts is refused", () => {
  expect(() => parseWindow({ since: "1h", until: "2h" }, NOW)).toThrow(/is after until/);
});

test("any text gives a valid time or a clear error", () => {
  const piece = fc.constantFrom(
    ..."1 30 99999999999 h min ago last - : T Z 2027-01-02 jan pm +02:00 .".split(" "),
    " ",
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      try {
        return !Number.isNaN(new Date(parseMoment(pieces.join(""), NOW)).getTime());
      } catch (error) {
        return error instanceof UserError;
      }
    }),
    { numRuns: 3000 },
  );
});
