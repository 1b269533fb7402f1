import { expect, test } from "vitest";
import { DAY_MS, GIB, HOUR_MS, MIB, MINUTE_MS, SECOND_MS } from "../../src/core/units.ts";
import { MESSAGE_IDS } from "../../src/diagnosis/services/unit-events.ts";
import { type Scene, simulate } from "../history/simulation.ts";
import { machine, prints } from "./machine.ts";

const START_MS = Date.UTC(2026, 2, 1);
const iso = (ageMs: number) => new Date(START_MS + ageMs).toISOString();

/** A host whose journal gives these messages of systemd about backup.service, whatever it is asked. */
function withJournal(...events: [ageMs: number, boot: string, what: "started" | "succeeded"][]) {
  const entries = events.toReversed().map(([ageMs, _BOOT_ID, what]) =>
    JSON.stringify({
      __REALTIME_TIMESTAMP: `${(START_MS + ageMs) * 1000}`,
      _PID: "1",
      _BOOT_ID,
      UNIT: "backup.service",
      MESSAGE: what,
      MESSAGE_ID: MESSAGE_IDS[what],
    }),
  );
  return machine({}, { journalctl: prints(entries.join("\n")) });
}

test("a job that a crash cut short is not joined to its next run", async () => {
  const { succeeds } = withJournal(
    [0, "a", "started"],
    [HOUR_MS, "b", "started"],
    [HOUR_MS + 20 * SECOND_MS, "b", "succeeded"],
  );
  const { text } = await succeeds("query_history", { since: iso(0), until: iso(DAY_MS) });
  expect(text).toContain("backup.service ran for 20s and ended");
});

test("in a long span, a job that ended near two episodes is told once with each", async () => {
  const { gateway, succeeds } = withJournal(
    [HOUR_MS, "a", "started"],
    [HOUR_MS + MINUTE_MS, "a", "succeeded"],
  );
  const scene: Scene = (ageMs) => ({
    uses: [
      ["init", "init.scope", 4, 10 * MIB, 0, 0],
      ["xz", "", ageMs === HOUR_MS ? 390 : 0, MIB, 0, 0],
      ["dd", "", 0, MIB, 0, ageMs === HOUR_MS + 2 * MINUTE_MS ? 400 * MIB : 0],
    ],
    disks: { "/": [GIB, 10 * GIB] },
  });
  simulate(gateway.config.stateDir, scene, START_MS)(START_MS + 2 * HOUR_MS);
  const { result } = await succeeds("query_history", { since: iso(0), until: iso(3 * DAY_MS) });
  const events = ["backup.service ran for 1m and ended"];
  expect(result.episodes).toMatchObject([{ events }, { events }]);
});
