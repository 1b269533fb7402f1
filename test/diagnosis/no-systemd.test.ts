import { expect, test } from "vitest";
import { missingGroups } from "../../src/diagnosis/sources.ts";
import { machine, WITH_SYSTEMD } from "./machine.ts";

const stat = (pid: number, name: string, parent: number) => ({
  [`proc/${pid}/stat`]: `${pid} (${name}) S ${parent} ${"0 ".repeat(17)}${pid} 0 0 0\n`,
  [`proc/${pid}/comm`]: `${name}\n`,
  [`proc/${pid}/cmdline`]: `${name}\0--serve\0`,
});

const PROCESSES = { ...stat(1, "tini", 0), ...stat(7, "nginx", 1), ...stat(8, "nginx", 7) };

test("process 1 and its children stand in for units", async () => {
  const { succeeds, fails } = machine(PROCESSES);
  expect((await succeeds("service_status")).text).toMatch(
    /^systemd is not running here \(process 1 is tini\).*\nRunning \(2\): tini \(pid 1\), nginx \(pid 7\)$/,
  );
  expect((await succeeds("service_status", { name: "nginx.service" })).text).toMatch(
    /nginx --serve\nmain pid 7\nsystemd is not running/,
  );
  expect((await fails("service_status", { name: "redis" })).message).toContain("systemd is not running here");
});

test("control_service says why it cannot work", async () => {
  const { message } = await machine(PROCESSES).fails("control_service", { name: "nginx", action: "restart" });
  expect(message).toContain("neither Docker nor Podman");
});

test("a closed journal is traced to its group", async () => {
  const groups = (programs: Record<string, string>) =>
    missingGroups(machine({}, programs).gateway.services.host);
  expect(await groups({})).toEqual([]);
  expect(
    await groups({ journalctl: "echo No journal files were opened due to insufficient permissions. >&2" }),
  ).toMatchObject([
    { group: "systemd-journal", fix: expect.stringContaining("usermod -aG systemd-journal") },
  ]);
});

test("a systemd that refuses to answer is not taken for one with no failures", async () => {
  const { succeeds } = machine(WITH_SYSTEMD, { systemctl: "echo Failed to connect to bus >&2; exit 1" });
  expect((await succeeds("service_status")).text).toBe(
    "Could not see units: systemctl failed: Failed to connect to bus",
  );
  expect((await succeeds("host_overview")).text).toMatch(/Could not check .*services.*: systemctl failed/);
});
