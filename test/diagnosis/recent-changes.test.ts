import { symlinkSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { localTime, MINUTE_MS } from "../../src/core/units.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch } from "../support/scratch.ts";
import { machine } from "./machine.ts";

test("lists hostlamp's own changes with the ids that undo them", async () => {
  const { succeeds } = machine();
  const { changeId, path } = (await succeeds("write_file", { path: "a.txt", content: "1" })).result;
  expect((await succeeds("recent_changes")).text).toContain(`${path} created, id ${changeId}`);
  await succeeds("undo_change", { id: changeId });
  expect((await succeeds("recent_changes")).text).toContain(`created, since undone, id ${changeId}`);
});

test("one edit under /etc is not lost among the files of an upgrade", async () => {
  const unpacked = Array.from({ length: 300 }, (_, index) => `etc/fonts/${index}.conf`);
  const { root, succeeds } = machine({
    "etc/ssh/sshd_config": "",
    "etc/ld.so.cache": "",
    ...Object.fromEntries(unpacked.map((name) => [name, ""])),
  });
  for (const name of unpacked) utimesSync(`${root}/${name}`, 1000, 1000);
  symlinkSync("/", `${root}/etc/loop`);
  const { text, result } = await succeeds("recent_changes", { since: "10m" });
  expect(result.totals.etc).toBe(302);
  expect(text).toMatch(/Files under \/etc, \d+ of 302:\n.* \/etc\/ssh\/sshd_config\n/);
  expect(Buffer.byteLength(text)).toBeLessThan(4096);
});

test("names nothing under /etc when that is outside the roots", async () => {
  const { text } = await machine({ "etc/hosts": "" }, {}, { root: [scratch()] }).succeeds("recent_changes");
  expect(text).not.toContain("/etc/hosts");
  expect(text).toContain("Could not see: /etc");
});

test("says so when nothing has changed, and what it could not see", async () => {
  const { text } = await machine({ "etc/.pwd.lock": "" }).succeeds("recent_changes", { since: "1h" });
  expect(text).toMatch(/^No changes since .*\nCould not see: service restarts.*systemd is not running here$/);
});

test.for(["2999-01-01", "soonish"])("refuses %j", async (since) => {
  expect((await testGateway().fails("recent_changes", { since })).code).toBe("invalid_input");
});

test("a time of day that has not come yet means yesterday's", async () => {
  const since = localTime(Date.now() + 10 * MINUTE_MS).slice(11, 16);
  const { result } = await machine().succeeds("recent_changes", { since });
  expect(localTime(result.since)).toContain(since);
  expect(Date.parse(result.since)).toBeLessThan(Date.now());
});
