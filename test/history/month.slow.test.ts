import { expect, onTestFinished, test, vi } from "vitest";
import { DAY_MS, GIB, HOUR_MS, MIB, MINUTE_MS } from "../../src/core/units.ts";
import { createLook } from "../../src/diagnosis/look.ts";
import { growth } from "../../src/diagnosis/past/checks.ts";
import { recordingOf } from "../../src/history/history.ts";
import { testGateway } from "../support/gateway.ts";
import { beside, healthy, type Scene, sampleOf, simulate } from "./simulation.ts";

const START_MS = Date.UTC(2026, 2, 1);

/** Runs the check through a scene, and gives the hours at which each finding was there. */
async function findingsOf(scene: Scene, days: number, everyMs: number) {
  const { gateway } = testGateway();
  vi.useFakeTimers({ toFake: ["Date", "performance"], now: START_MS });
  onTestFinished(() => void vi.useRealTimers());
  const recordUntil = simulate(gateway.config.stateDir, scene, START_MS);
  const context = { ...gateway.services, signal: new AbortController().signal, progress: () => undefined };
  const hours: Record<string, number[]> = {};
  for (let ageMs = everyMs; ageMs <= days * DAY_MS; ageMs += everyMs) {
    // The steady clock runs slowly, so that the distant past is read anew only now and then.
    vi.advanceTimersByTime(everyMs / 24);
    vi.setSystemTime(START_MS + ageMs);
    recordUntil(Date.now(), 2 * MINUTE_MS);
    recordingOf(context.host).latest = sampleOf(scene(ageMs), Date.now() - 1, Date.now());
    for (const seen of await growth.run(createLook(context))) {
      const id = "id" in seen ? String(seen.id) : JSON.stringify(seen);
      hours[id] = [...(hours[id] ?? []), ageMs / HOUR_MS];
    }
  }
  return hours;
}

test("a month on a healthy host raises nothing", { timeout: 300_000 }, async () => {
  expect(await findingsOf(healthy, 31, 14 * MINUTE_MS)).toEqual({});
});

test("on that host, a leak and a filling disk are found in time, stay found, and clear", {
  timeout: 300_000,
}, async () => {
  const scene = beside((ageMs) => {
    const hours = (ageMs / HOUR_MS) % 96;
    const logs = 2 * GIB * ((hours % 6) / 6);
    return {
      uses: [["indexer", "indexer.service", 1, (50 + 18 * hours) * MIB, 0, 0]],
      disks: { "/srv": [40 * GIB + hours * 0.5 * GIB + logs, 100 * GIB] },
    };
  });
  const hours = await findingsOf(scene, 4.5, HOUR_MS);
  expect(Object.keys(hours).sort()).toEqual(["filling:/srv", "leak:indexer (indexer.service)"]);
  for (const [id, found] of Object.entries(hours)) {
    const [first = 0, last = 0] = [found[0], found.at(-1)];
    expect(first, id).toBeLessThan(48);
    expect(found.length, `${id} came and went: ${found}`).toBe(last - first + 1);
    expect(last, id).toBeGreaterThanOrEqual(95);
    expect(last, id).toBeLessThanOrEqual(96);
  }
});
