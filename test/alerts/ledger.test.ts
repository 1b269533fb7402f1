import { afterEach, expect, test, vi } from "vitest";
import type { Mute } from "../../src/core/alert.ts";
import { MINUTE_MS } from "../../src/core/units.ts";
import type { Finding } from "../../src/diagnosis/report.ts";
import { createLedger, type Sighting } from "../../src/watch/alerts/ledger.ts";
import { noRecords } from "../../src/watch/alerts/store.ts";
import { machine } from "../diagnosis/machine.ts";
import { meminfo } from "./support.ts";

afterEach(() => void vi.useRealTimers());

const finding = (id: string, more: Partial<Finding> = {}): Finding => ({
  id,
  severity: "warning",
  check: "services",
  title: id,
  evidence: [],
  next: { tool: "host_overview", arguments: {} },
  ...more,
});
const DOWN = finding("service:a");

/** Each round takes a minute of a false clock. */
function watching() {
  vi.useFakeTimers({ toFake: ["Date"] });
  const records = noRecords();
  const ledger = createLedger(records);
  const mutes: Mute[] = [];
  function rounds(howMany: number, findings: Finding[], more: Partial<Sighting> = {}) {
    return Array.from({ length: howMany }).flatMap(() => {
      vi.setSystemTime(Date.now() + MINUTE_MS);
      ledger.observe(undefined, { findings, unchecked: [], isPartial: false, ...more });
      return ledger.takeNews(mutes).map(({ event, severity, about }) => `${event} ${severity} ${about}`);
    });
  }
  return { records, mutes, rounds };
}

test("a finding is told once, once more if it turns critical, and once when it clears; a blip never", () => {
  const { rounds } = watching();
  expect([...rounds(1, [DOWN]), ...rounds(5, [])]).toEqual([]);
  expect(rounds(50, [DOWN])).toEqual(["raised warning service:a"]);
  const worse = [{ ...DOWN, severity: "critical" as const }];
  expect([...rounds(5, worse), ...rounds(5, [DOWN]), ...rounds(5, worse)]).toEqual([
    "raised critical service:a",
  ]);
  expect(rounds(50, [])).toEqual(["cleared critical service:a"]);
});

test("a finding does not clear while its check sees less than it did, or while it is folded into its cause", () => {
  const { rounds } = watching();
  const asEver = { check: "services", reason: "12 processes show only to root" };
  rounds(2, [DOWN], { unchecked: [asEver] });
  expect(
    rounds(9, [], { unchecked: [asEver, { check: "services", reason: "no answer within 3 s" }] }),
  ).toEqual([]);
  expect(rounds(9, [], { isPartial: true })).toEqual([]);
  const disk = finding("disk:/", { check: "disk space" });
  expect(rounds(9, [{ ...disk, covers: [DOWN.id] }])).toEqual(["raised warning disk:/"]);
  const unchecked = [{ ...asEver, reason: "14 processes show only to root" }];
  expect(rounds(2, [disk], { unchecked })).toEqual(["cleared warning service:a"]);
});

test.each([1, 3, 10, 45])(
  "a day of coming and going every %i minutes takes few messages, and ends in the truth",
  (span) => {
    const { rounds } = watching();
    const day = Array.from({ length: 720 / span }).flatMap(() => [
      ...rounds(span, [DOWN]),
      ...rounds(span, []),
    ]);
    const told = [...day, ...rounds(240, [])];
    expect(told.length).toBeLessThanOrEqual(8);
    expect([told[0], told.at(-1)]).toEqual(["raised warning service:a", "cleared warning service:a"]);
  },
);

test("a muted finding is recorded and not told, until its mute ends", () => {
  const { rounds, mutes, records } = watching();
  mutes.push({ finding: DOWN.id, mutedBy: "cli", mutedAt: "" });
  expect([...rounds(5, [DOWN]), ...rounds(5, []), ...rounds(5, [DOWN])]).toEqual([]);
  expect([records.open.length, records.past.length]).toEqual([1, 1]);
  mutes[0] = { ...(mutes[0] as Mute), host: "another" };
  expect(rounds(5, [DOWN])).toEqual(["raised warning service:a"]);
});

test("a month of a healthy host's backups, builds and spikes raises no alert, and a backup that never ends does", async () => {
  const stall = (percent: number) =>
    ["some", "full"].map((kind) => `${kind} avg10=${percent} avg60=${percent} avg300=0 total=0\n`).join("");
  const trees = {
    calm: {},
    busyDay: meminfo(1_200_000),
    backup: { "proc/pressure/io": stall(40) },
    build: { "proc/pressure/cpu": stall(90), "proc/pressure/memory": stall(8) },
    scrub: { "proc/pressure/io": stall(80) },
    spike: meminfo(200_000),
  };
  // The real checks judge each state once, and the month is then played from their verdicts.
  const verdicts: Record<string, Finding[]> = {};
  for (const [name, tree] of Object.entries(trees))
    verdicts[name] = (await machine(tree).succeeds("host_overview")).result.findings;
  expect(Object.keys(trees).filter((name) => verdicts[name]?.length)).toEqual([
    "backup",
    "build",
    "scrub",
    "spike",
  ]);

  function stateAt(day: number, minute: number) {
    if (minute >= 120 && minute < 165) return "backup";
    if (day % 7 === 0 && minute >= 300 && minute < 325) return "scrub";
    if (minute % 180 === 7) return "spike";
    if (day % 7 > 4 || minute < 540 || minute >= 1080) return "calm";
    return minute % 60 >= 40 ? "build" : "busyDay";
  }
  const { rounds, records } = watching();
  for (let day = 0; day < 30; day++)
    for (let minute = 0; minute < 1440; minute++) rounds(1, verdicts[stateAt(day, minute)] ?? []);
  expect(records).toEqual(noRecords());
  expect(rounds(90, verdicts.backup ?? [])).toEqual(["raised warning pressure:io"]);
});

test("a fix does not raise the burst of errors that its fault has left behind", () => {
  const { rounds } = watching();
  const burst = finding("burst:a");
  expect(rounds(5, [finding("log:a", { covers: [burst.id] })])).toEqual(["raised warning log:a"]);
  expect([...rounds(20, [burst]), ...rounds(5, [])]).toEqual(["cleared warning log:a"]);
  expect(rounds(2, [burst])).toEqual(["raised warning burst:a"]);
});
