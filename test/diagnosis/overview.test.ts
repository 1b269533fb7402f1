import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { DIAGNOSIS_LIMITS } from "../../src/core/limits/diagnosis.ts";
import { HOST_LIMITS } from "../../src/core/limits/host.ts";
import type { Check } from "../../src/diagnosis/check.ts";
import type { Finding } from "../../src/diagnosis/report.ts";
import { survey } from "../../src/diagnosis/survey.ts";
import { renderOverview, withinLimit } from "../../src/tools/overview/host-overview.ts";
import { statLine } from "../host/support.ts";
import { testUser } from "../support/cli.ts";
import { lacksSamples, samplePath } from "../support/samples.ts";
import type { Tree } from "../support/scratch.ts";
import { machine, prints, WITH_SYSTEMD } from "./machine.ts";

async function findings(tree: Tree, programs?: Record<string, string>): Promise<string[]> {
  const { result } = await machine(tree, programs).succeeds("host_overview");
  return result.findings.map(({ severity, title, evidence }: Finding) =>
    [`${severity}: ${title}`, ...evidence].join(" | "),
  );
}

const meminfo = (available: number, more = "") => ({
  "proc/meminfo": `MemTotal: 8000000 kB\nMemAvailable: ${available} kB\n${more}`,
});
const FULL_SWAP = "SwapTotal: 1000000 kB\nSwapFree: 1000 kB\n";
const stall = (avg10: number, avg60: number) =>
  ["some", "full"].map((kind) => `${kind} avg10=${avg10} avg60=${avg60} avg300=0 total=1\n`).join("");
const mounted = (line: string, more: Tree = {}) => ({
  "proc/self/mountinfo": `40 1 8:2 / /data ${line}\n`,
  "data/file": "",
  ...more,
});
const oomKill = (seconds: number, scope: string) =>
  prints(
    `<3>[${seconds}.000000] ${scope}: Killed process 7 (java) total-vm:9kB, anon-rss:2097152kB, file-rss:0kB`,
  );
const uptimeNow = () => Math.floor(Number.parseFloat(readFileSync("/proc/uptime", "utf8")));

function journal(entries: { minutesAgo: number; message: string; source: string }[]) {
  const lines = entries.map(({ minutesAgo, message, source }) =>
    JSON.stringify({
      __REALTIME_TIMESTAMP: `${(Date.now() - minutesAgo * 60_000) * 1000}`,
      PRIORITY: "3",
      SYSLOG_IDENTIFIER: source,
      MESSAGE: message,
    }),
  );
  return { journalctl: `case "$*" in *--priority=3*) ${prints(lines.join("\n"))}\nesac` };
}
const everyFewSeconds = (minutes: number) =>
  Array.from({ length: minutes * 4 }, (_, index) => ({
    minutesAgo: index / 4,
    source: "sshd",
    message: `error: connection ${index} closed`,
  }));

test.for<[string, Tree, Record<string, string>?]>([
  ["a plain host", {}],
  [
    "memory held by ZFS's cache",
    { ...meminfo(100_000), "proc/spl/kstat/zfs/arcstats": "size 4 6000000000\nc_min 4 200000000\n" },
  ],
  ["full swap beside plenty of memory", meminfo(6_000_000, FULL_SWAP)],
  ["a blip of I/O pressure", { "proc/pressure/io": stall(40, 2) }],
  ["a neighbour's pressure, seen from a container", { "proc/pressure/cpu": stall(99, 99), ".dockerenv": "" }],
  [
    "the credentials that a recent systemd mounts for a service",
    {
      "proc/self/mountinfo": "40 1 0:50 / /run/credentials/a.service rw - tmpfs none ro,size=1024k\n",
      "run/credentials/a.service/key": "",
    },
  ],
  ["a squashfs image", mounted("ro - squashfs /dev/loop0 ro")],
  [
    "read-only by fstab",
    mounted("ro - ext4 /dev/sda2 ro", { "etc/fstab": "UUID=1 /data/ ext4 noatime,ro 0 2\r\n" }),
  ],
  [
    "a read-only bind of a writable disk",
    mounted("ro - ext4 /dev/sda2 rw", { "etc/fstab": "UUID=1 /data ext4 defaults 0 2\n" }),
  ],
  ["a write-protected device", mounted("ro - ext4 /dev/sda2 ro", { "sys/dev/block/8:2/ro": "1\n" })],
  [
    "a RAID array that is being checked",
    {
      "proc/mdstat":
        "md0 : active raid1 sda[0] sdb[1]\n   9 blocks [2/2] [UU]\n   [=>..]  check =  5.7% (1/9) finish=0.2min\n",
    },
  ],
  ["an older kernel that was installed later", { "lib/modules/6.8.12-300.fc40.x86_64/modules.builtin": "" }],
  [
    "a clock that has had no time yet",
    { ...WITH_SYSTEMD, "proc/uptime": "40.00 1.00\n" },
    { timedatectl: "echo NTPSynchronized=no" },
  ],
  ["a steady trickle of errors", {}, journal(everyFewSeconds(60))],
  [
    "an empty floppy drive",
    {},
    journal([{ minutesAgo: 1, source: "kernel", message: "I/O error, dev fd0, sector 0" }]),
  ],
  [
    "an OOM kill from before this container started",
    { "proc/vmstat": "oom_kill 1\n", "proc/uptime": "1.00 1\n" },
    { dmesg: oomKill(1, "Out of memory") },
  ],
])("no alarm for %s", async ([, tree, programs]) => {
  expect(await findings(tree, programs)).toEqual([]);
});

test.for<[RegExp, Tree, Record<string, string>?]>([
  [/^warning: Memory is nearly used up: 586 MiB/, meminfo(600_000)],
  [/^critical: Memory is nearly used up/, meminfo(100_000)],
  [/^warning: Swap is 99.9% full/, meminfo(1_500_000, FULL_SWAP)],
  [/^warning: High CPU pressure.* 90% of the last 10 s/, { "proc/pressure/cpu": stall(90, 60) }],
  [/^warning: High I\/O pressure/, { "proc/pressure/io": stall(40, 30) }],
  [/^critical: High memory pressure/, { "proc/pressure/memory": stall(50, 30) }],
  [
    /^warning: The load is 20 on 4 CPUs/,
    { "proc/pressure/cpu": "", "proc/loadavg": "20.00 15.00 3.00 1/1 1\n" },
  ],
  [/^critical: \/data is read-only.*after an error/, mounted("rw - ext4 /dev/sda2 ro,errors=remount-ro")],
  [/^critical: \/data is read-only.*after an error/, mounted("rw - ext4 /dev/sda2 rw,emergency_ro")],
  [
    /^critical: \/data is read-only.*fstab has it writable/,
    mounted("ro - btrfs /dev/sda2 ro", { "etc/fstab": "UUID=1\t/data\tbtrfs\terrors=remount-ro\n" }),
  ],
  [
    /^warning: \/data is read-only/,
    mounted("ro - xfs /dev/sda2 ro", { "etc/fstab": "# UUID=1 /data xfs ro\n" }),
  ],
  [
    /^critical: RAID array md1 is degraded: 1 of 2 disks work \| failed: sdb1$/,
    { "proc/mdstat": "md1 : active raid1 sdb1[1](F) sda1[0]\n      9 blocks [2/1] [U_]\n" },
  ],
  [
    /^critical: btrfs filesystem pool is degraded: 1 device missing/,
    {
      "sys/fs/btrfs/ab/label": "pool\n",
      "sys/fs/btrfs/ab/devinfo/1/missing": "0\n",
      "sys/fs/btrfs/ab/devinfo/2/missing": "1\n",
    },
  ],
  [/^critical: ZFS pool tank is DEGRADED/, { "proc/spl/kstat/zfs/tank/state": "DEGRADED\n" }],
  [/^warning: The host has 9,000 open files/, { "proc/sys/fs/file-nr": "9000\t0\t10000\n" }],
  [
    /^warning: A reboot is pending.* 6\.10\.3-200.* is installed/,
    { "lib/modules/6.10.3-200.fc40.x86_64/modules.builtin": "" },
  ],
  [
    /^warning: The clock is not synchronised \| No time service/,
    WITH_SYSTEMD,
    { timedatectl: "echo NTP=no; echo NTPSynchronized=no" },
  ],
  [
    /^critical: Out of memory.*java, using 2.0 GiB, as the whole host ran out/,
    { "proc/vmstat": "oom_kill 1\n" },
    { dmesg: oomKill(uptimeNow(), "Out of memory") },
  ],
  [
    /^warning: The kernel killed 2 processes/,
    { "proc/vmstat": "oom_kill 2\n", "proc/uptime": "600.00 1\n" },
    { dmesg: "exit 1", journalctl: "echo insufficient permissions >&2" },
  ],
  [
    /^warning: A burst of errors from sshd: 32 in .* 32 like: error: connection/,
    {},
    journal(everyFewSeconds(8)),
  ],
  [
    /^critical: The kernel logged 1 disk.*dev sda/,
    {},
    journal([{ minutesAgo: 30, source: "kernel", message: "I/O error, dev sda, sector 8" }]),
  ],
])("finds %s", async ([expected, tree, programs]) => {
  expect(await findings(tree, programs)).toEqual([expect.stringMatching(expected)]);
});

test.skipIf(lacksSamples())("tells degraded RAID arrays from busy ones in a real mdstat", async () => {
  const found = await findings({ "proc/mdstat": readFileSync(samplePath("node_exporter/mdstat")) });
  expect(found.map((line) => /^(\w+): RAID array (\w+)/.exec(line)?.slice(1).join(" "))).toEqual([
    "critical md4",
    "critical md7",
    "warning md6",
    "warning md9",
    "warning md11",
  ]);
});

describe("a survey", () => {
  const finding = (severity: Finding["severity"], title: string) => ({
    severity,
    title,
    evidence: [],
    next: { tool: "x", arguments: {} },
  });
  const surveyOf = (checks: Check[], signal = new AbortController().signal) =>
    survey({ ...machine().sources, signal }, "", checks).then(withinLimit);

  test("outlasts a check that throws and one that hangs", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    const pending = surveyOf([
      { name: "broken", run: () => JSON.parse("{") },
      { name: "hung", run: () => new Promise(() => {}) },
      { name: "sound", run: () => [finding("warning", "found")] },
    ]);
    await vi.advanceTimersByTimeAsync(DIAGNOSIS_LIMITS.checkMs * HOST_LIMITS.mostPatience);
    vi.useRealTimers();
    expect(await pending).toMatchObject({
      status: "warning",
      unchecked: [
        { check: "broken" },
        { check: "hung", reason: expect.stringMatching(/^no answer within \d+ s$/) },
      ],
    });
  });

  test("can be cancelled", async () => {
    const controller = new AbortController();
    const pending = surveyOf([{ name: "hung", run: () => new Promise(() => {}) }], controller.signal);
    controller.abort(new Error("enough"));
    await expect(pending).rejects.toThrow("enough");
  });

  test("keeps the worst within 4 KB, on lines of their own, and counts the rest", async () => {
    const many = Array.from({ length: 500 }, (_, index) => ({
      ...finding("warning", "é ".repeat(1000)),
      id: `${index}`,
    }));
    const overview = await surveyOf([
      { name: "many", run: () => [...many, finding("critical", "x\nCRITICAL: \x1b[2J")] },
    ]);
    const text = renderOverview(overview);
    expect(overview).toMatchObject({ status: "critical", totalFindings: 501 });
    expect(text).toContain("\nCRITICAL: x\\nCRITICAL: \\x1b[2J\n");
    expect(text).toContain(`${501 - overview.findings.length} more`);
    expect(Buffer.byteLength(text)).toBeLessThan(4096);
  });
});

test("says what it cannot see without systemd", async () => {
  const { text } = await machine({ "proc/1/comm": "tini\n" }).succeeds("host_overview");
  expect(text).toMatch(/^No problems found by these checks, and some could not look\. That does not show/);
  expect(text).not.toMatch(/healthy|Checked:.*(SMART|probes|timers|earlier)/i);
  expect(text).toContain("Could not check services, clock: systemd is not running here (process 1 is tini)");
});

test("hostlamp status exits with 3 when it cannot run", async () => {
  const { status, stderr } = await testUser().run("status", "--tools", "read_uptime");
  expect(status).toBe(3);
  expect(stderr).toContain("host_overview");
});

test("on a starved host, a process that only queues is no runaway, and one that has long spun is", async () => {
  const queued = (pid: number, name: string, waits: number) => ({
    [`proc/${pid}/stat`]: statLine({ pid, name, state: "R", ticks: 3000 }),
    [`proc/${pid}/status`]: `voluntary_ctxt_switches:\t${waits}\n`,
  });
  expect(await findings({ ...queued(7, "shop", 90_000), ...queued(8, "miner", 4) })).toEqual([
    expect.stringContaining("miner (pid 8) is using CPU without pause"),
  ]);
});
