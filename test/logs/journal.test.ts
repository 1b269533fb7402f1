import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { journalEntry } from "../../src/logs/format/journal-entry.ts";
import { parseRingBuffer } from "../../src/logs/kernel.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch, standIns } from "../support/scratch.ts";

const STAMP = { __REALTIME_TIMESTAMP: "1780653600123456" };

test("a message with colours arrives as bytes", () => {
  expect(journalEntry({ ...STAMP, MESSAGE: [27, 91, 109, 111, 107] })).toMatchObject({
    message: "ok",
    timeMs: 1780653600123,
  });
});

test("null and repeated fields are tolerated", () => {
  expect(journalEntry({ ...STAMP, MESSAGE: null, PRIORITY: ["3", "6"] })).toMatchObject({
    message: "(no text)",
    priority: 3,
  });
});

test("the kernel's buffer gives times since boot, and priorities without the facility", () => {
  expect(parseRingBuffer("<3>[   12.500000] disk is gone\n<30>[13.0][  T1] hello\n", 1000)).toMatchObject([
    { timeMs: 13_500, priority: 3, message: "disk is gone" },
    { timeMs: 14_000, priority: 6, message: "hello" },
  ]);
});

test("the kernel log is read where there is no journal", async () => {
  const bin = standIns({
    journalctl: "echo 'No journal files were found.' >&2",
    dmesg: "printf '<6>[1.0] booted\\n<3>[2.0] disk is gone\\n'",
  });
  const { succeeds, fails } = testGateway({ config: { env: { PATH: bin, HOME: scratch() } } });
  const { result } = await succeeds("query_logs", { source: "kernel", level: "error" });
  expect(result).toMatchObject({ total: 1, groups: [{ pattern: "disk is gone" }] });
  expect((await fails("query_logs", { source: "shop.service" })).message).toContain("keeps no journal");
});

test("a journal that was closed is asked again, and one that is open only once", async () => {
  const bin = standIns({
    journalctl: `case "$1" in --lines=0) echo >> "$0.asked";; esac
      [ -e "$0.open" ] || { echo 'No journal files were opened due to insufficient permissions.' >&2; exit 1; }
      echo '{"__REALTIME_TIMESTAMP":"1000000","MESSAGE":"sold"}'`,
  });
  const { succeeds, fails } = testGateway({ config: { env: { PATH: bin, HOME: scratch() } } });
  const args = { source: "shop.service" };
  expect((await fails("query_logs", args)).code).toBe("forbidden");
  writeFileSync(join(bin, "journalctl.open"), "");
  for (const _ of [1, 2, 3]) expect((await succeeds("query_logs", args)).result.total).toBe(1);
  expect(readFileSync(join(bin, "journalctl.asked"), "utf8")).toBe("\n\n");
});
