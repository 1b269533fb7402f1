import { appendFileSync, cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { sum } from "../../src/core/collections.ts";
import { DAY_MS, GIB, HOUR_MS, MIB, MINUTE_MS } from "../../src/core/units.ts";
import { chartPoints } from "../../src/history/chart-points.ts";
import { findGaps } from "../../src/history/episodes.ts";
import { extendTracks, findGrowth } from "../../src/history/growth.ts";
import { spanMs } from "../../src/history/point.ts";
import { listSegments, parseSegment, readSpan, readTier, TIERS, type Tier } from "../../src/history/store.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch } from "../support/scratch.ts";
import { beside, type Scene, sampleOf, simulate } from "./simulation.ts";

const START_MS = Date.UTC(2026, 2, 1);
const [SAMPLES, FIVE_MINUTES, HOURS] = TIERS as [Tier, Tier, Tier];
const iso = (ageMs: number) => new Date(START_MS + ageMs).toISOString();
const all = (stateDir: string, tier: Tier) => readTier(stateDir, tier, 0, Number.MAX_SAFE_INTEGER);
const quiet: Scene = () => ({
  uses: [["init", "init.scope", 4, 10 * MIB, 0, 0]],
  disks: { "/": [GIB, 10 * GIB] },
});

test("the tiers together stay below 100 MB", () => {
  expect(sum(TIERS, ({ maxBytes }) => maxBytes)).toBeLessThan(95e6);
});

test("a history in format 2 opens whole", async () => {
  const { gateway, succeeds } = testGateway();
  cpSync(new URL("fixtures/format-2", import.meta.url), join(gateway.config.stateDir, "history"), {
    recursive: true,
  });
  const { result } = await succeeds("query_history", { since: iso(0), until: iso(HOUR_MS) });
  expect(result.recordedSeconds).toBe(620);
  expect(result.episodes).toMatchObject([
    {
      start: iso(70_000),
      rises: [{ figure: "cpu", peak: 97.5 }],
      culprits: [{ name: "ffmpeg (thumbnails.service)", use: "380% CPU" }],
    },
  ]);
});

test("a newer format is refused, and any damage loses only its line", () => {
  expect(() => parseSegment('{"format":3}\n', 0, 1)).toThrow(/format 3.*Upgrade/);
  const line = JSON.stringify(sampleOf(quiet(0), 1000, 2000));
  const damage = fc.oneof(
    fc.string(),
    fc.nat(line.length - 1).map((length) => line.slice(0, length)),
  );
  fc.assert(
    fc.property(damage, (text) => {
      expect(parseSegment(`{"format":2}\n${line}\n${text}\n${line}\n`, 0, 3000)).toHaveLength(2);
    }),
    { seed: 1 },
  );
});

test("a writer that was killed within a line is followed by one that loses no sum", () => {
  const stateDir = scratch();
  simulate(stateDir, quiet, START_MS)(START_MS + 38 * MINUTE_MS);
  appendFileSync(listSegments(stateDir, SAMPLES)[0]?.path ?? "", '{"start":1772325480000,"end":17723');
  simulate(stateDir, quiet, START_MS + 38 * MINUTE_MS)(START_MS + 70 * MINUTE_MS);
  expect(all(stateDir, SAMPLES)).toHaveLength(70);
  expect(all(stateDir, FIVE_MINUTES).map(spanMs)).toEqual(Array(13).fill(5 * MINUTE_MS));
  expect(all(stateDir, HOURS).map(spanMs)).toEqual([HOUR_MS]);
});

test("a gap is a gap in every tier and in a chart", () => {
  const stateDir = scratch();
  simulate(stateDir, quiet, START_MS)(START_MS + 22 * MINUTE_MS);
  simulate(stateDir, quiet, START_MS + 41 * MINUTE_MS)(START_MS + 3 * HOUR_MS);
  const gap = { start: START_MS + 22 * MINUTE_MS, end: START_MS + 41 * MINUTE_MS };
  for (const tier of [SAMPLES, FIVE_MINUTES, HOURS]) expect(findGaps(all(stateDir, tier))).toEqual([gap]);
  const chart = chartPoints(all(stateDir, HOURS), START_MS, 10 * MINUTE_MS, 6);
  expect(chart.map(({ figures }) => figures?.cpu?.mean)).toEqual([1, 1, 1, undefined, 1, 1]);
});

test("a clock that jumps years ahead and back erases nothing, and the sums go on", () => {
  const stateDir = scratch();
  simulate(stateDir, quiet, START_MS)(START_MS + HOUR_MS);
  simulate(stateDir, quiet, START_MS + 900 * DAY_MS)(START_MS + 900 * DAY_MS + 20 * MINUTE_MS);
  simulate(stateDir, quiet, START_MS + HOUR_MS)(START_MS + 2 * HOUR_MS);
  for (const budgetBytes of [MIB, 15_000]) {
    expect(sum(readSpan(stateDir, START_MS, START_MS + DAY_MS, budgetBytes), spanMs)).toBe(2 * HOUR_MS);
  }
});

test("old files go by count and by size", () => {
  const stateDir = scratch();
  const recordUntil = simulate(stateDir, quiet, START_MS);
  recordUntil(START_MS + 3 * DAY_MS, 10 * MINUTE_MS);
  expect(listSegments(stateDir, SAMPLES)).toHaveLength(49);
  writeFileSync(listSegments(stateDir, SAMPLES)[9]?.path ?? "", Buffer.alloc(SAMPLES.maxBytes));
  recordUntil(START_MS + 3 * DAY_MS + HOUR_MS, 10 * MINUTE_MS);
  expect(listSegments(stateDir, SAMPLES)).toHaveLength(40);
});

test("one sample's spike keeps its time and culprit after the fine tiers have dropped it", async () => {
  const { gateway, succeeds } = testGateway();
  const spikeMs = 5 * HOUR_MS + 7 * MINUTE_MS;
  const scene: Scene = (ageMs) =>
    ageMs === spikeMs ? { ...quiet(0), uses: [["__proto__", "odd.service", 390, MIB, 0, 0]] } : quiet(0);
  const recordUntil = simulate(gateway.config.stateDir, scene, START_MS);
  recordUntil(START_MS + 6 * HOUR_MS);
  recordUntil(START_MS + 16 * DAY_MS, HOUR_MS);
  const { text, result } = await succeeds("query_history", { since: iso(0), until: iso(16 * DAY_MS) });
  expect(result.episodes).toMatchObject([{ start: iso(spikeMs) }]);
  expect(text).toContain("briefly: CPU up to 98% (usually 1%). By __proto__ (odd.service) 390% CPU.");
  expect(result.recordedSeconds).toBe((16 * DAY_MS) / 1000);
});

test("nightly backups are one episode, and a leak is told beside a sawtooth that is not", async () => {
  const { gateway, succeeds } = testGateway();
  const scene = beside((ageMs) => ({
    uses: [["indexer", "indexer.service", 1, (50 + (ageMs / HOUR_MS) * 10) * MIB, 0, 0]],
  }));
  simulate(gateway.config.stateDir, scene, START_MS)(START_MS + 3 * DAY_MS, 5 * MINUTE_MS);
  const { text, result } = await succeeds("query_history", {
    since: iso(0),
    until: iso(3 * DAY_MS),
    about: "indexer",
  });
  expect(text.match(/By xz \(backup.service\).*/g)).toEqual([expect.stringContaining("2 others like it")]);
  expect(text).toMatch(/The memory of indexer \(indexer.service\) grows by 2[34]\d MiB\/day/);
  expect(result.growing.map(({ name }: { name: string }) => name)).not.toContain("/var/log");
  expect(Buffer.byteLength(text)).toBeLessThan(4096);
});

test("a job that begins and ends within coarse points is one episode, with no others like it", async () => {
  const { gateway, succeeds } = testGateway();
  const scene: Scene = (ageMs) => {
    const isRunning = ageMs >= 64 * MINUTE_MS && ageMs < 81 * MINUTE_MS;
    return isRunning ? { ...quiet(0), uses: [["xz", "backup.service", 200, MIB, 0, 0]] } : quiet(0);
  };
  const recordUntil = simulate(gateway.config.stateDir, scene, START_MS);
  recordUntil(START_MS + 3 * HOUR_MS);
  recordUntil(START_MS + 3 * DAY_MS, 30 * MINUTE_MS);
  const { result } = await succeeds("query_history", { since: iso(0), until: iso(3 * HOUR_MS) });
  expect(result.episodes).toMatchObject([{ culprits: [{ name: "xz (backup.service)" }], repeats: 0 }]);
});

test("a rise in memory is blamed on who took it, however small beside the largest", async () => {
  const { gateway, succeeds } = testGateway();
  const scene: Scene = (ageMs) => ({
    ...quiet(0),
    uses: [
      ["mysqld", "mysql.service", 1, 6.8 * GIB, 0, 0],
      ["report", "cron.service", 1, ageMs >= 40 * MINUTE_MS ? 0.8 * GIB : MIB, 0, 0],
    ],
  });
  simulate(gateway.config.stateDir, scene, START_MS)(START_MS + HOUR_MS);
  const { result } = await succeeds("query_history", { since: iso(0), until: iso(HOUR_MS) });
  expect(result.episodes).toMatchObject([{ culprits: [{ name: "report (cron.service)" }] }]);
});

test.for<[string, (share: number) => number, boolean]>([
  ["a line", (share) => share, true],
  ["stairs", (share) => Math.floor(share * 14) / 14, true],
  ["a line under a sawtooth", (share) => share + ((share * 20) % 1), true],
  ["one step", (share) => Number(share > 0.5), false],
  ["a line that has stopped", (share) => Math.min(share, 0.8), false],
  ["a curve that levels off", (share) => 1 - Math.exp(-4 * share), false],
  ["a sawtooth", (share) => (share * 20) % 1, false],
])("steady growth over most of a day: %s", ([, shape, isGrowth]) => {
  const points = Array.from({ length: 288 }, (_, index) =>
    sampleOf(
      { uses: [], disks: { "/": [GIB * (1 + shape(index / 288)), 10 * GIB] } },
      index * 3e5,
      (index + 1) * 3e5,
    ),
  );
  expect(findGrowth(extendTracks(new Map(), points), DAY_MS, (one) => one.spanMs > DAY_MS / 2)).toHaveLength(
    Number(isGrowth),
  );
});

test("with no history, the tool says how to start one, and a bad time is refused", async () => {
  const { succeeds, fails } = testGateway();
  expect((await succeeds("query_history")).text).toMatch(/Nothing records .* serve$/m);
  expect((await fails("query_history", { since: "2099-01-01" })).message).toContain("is in the future");
});
