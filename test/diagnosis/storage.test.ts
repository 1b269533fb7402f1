import { expect, test } from "vitest";
import { GIB } from "../../src/core/units.ts";
import type { Finding } from "../../src/diagnosis/report.ts";
import { readVitals } from "../../src/host/vitals.ts";
import { hostAt } from "../host/support.ts";
import { scratch, type Tree } from "../support/scratch.ts";
import { machine, prints } from "./machine.ts";

async function findings(tree: Tree, programs?: Record<string, string>): Promise<string[]> {
  const { result } = await machine(tree, programs).succeeds("host_overview");
  return result.findings.map(({ title, evidence }: Finding) => [title, ...evidence].join(" | "));
}

const ZFS = {
  "proc/spl/kstat/zfs/tank/state": "ONLINE\n",
  "proc/self/mountinfo": [
    "40 1 0:50 / /tank rw - zfs tank rw,xattr",
    "41 40 0:51 / /tank/copy ro - zfs tank/copy ro,xattr",
    "42 40 0:52 / /tank/.zfs/snapshot/monday ro - zfs tank@monday ro,xattr\n",
  ].join("\n"),
  "tank/copy/.keep": "",
  "tank/.zfs/snapshot/monday/.keep": "",
};

const zfs = (usedGib: number) => ({
  zfs: `case "$*" in
    *usedbysnapshots*) printf 'tank\\tfilesystem\\t${usedGib * GIB}\\t${(usedGib - 1) * GIB}\\t0\\ntank/vm-1\\tvolume\\t${(usedGib - 1) * GIB}\\t0\\t${40 * GIB}\\n';;
    *) printf 'tank\\t${usedGib * GIB}\\t${(100 - usedGib) * GIB}\\n';;
  esac`,
});

test("read-only ZFS datasets and snapshots are no fault", async () => {
  expect(await findings(ZFS, zfs(50))).toEqual([]);
});

test("a pool that volumes fill is judged by its own figures", async () => {
  expect(await findings(ZFS, zfs(97))).toEqual([
    expect.stringMatching(
      /^ZFS pool tank is 97% full.*96.0 GiB in the volume tank\/vm-1, 40.0 GiB of it in snapshots/,
    ),
  ]);
  expect((await machine(ZFS, zfs(97)).succeeds("get_disk_space")).text).toContain(
    "Pool tank: 97.0 GiB used (97%)",
  );
});

const ata = (name: string, value: number) => ({
  smart_status: { passed: true },
  ata_smart_attributes: { table: [{ name, when_failed: "", raw: { value } }] },
});

test.for<[object, RegExp | undefined]>([
  [ata("Raw_Read_Error_Rate", 123_456_789), undefined],
  [ata("Reallocated_Sector_Ct", 2), undefined],
  [{ smartctl: { messages: [{ string: "Device is in STANDBY mode, exit(2)" }] } }, undefined],
  [ata("Current_Pending_Sector", 8), /sda shows signs.*8 sectors that cannot be read/],
  [
    { smart_status: { passed: false }, nvme_smart_health_information_log: { critical_warning: 4 } },
    /is failing.*reliability/,
  ],
])("SMART %j", async ([report, finding]) => {
  const found = await findings(
    { "sys/block/sda/device/model": "WD40EFRX\n" },
    { smartctl: prints(JSON.stringify(report)) },
  );
  expect(found).toEqual(finding ? [expect.stringMatching(finding)] : []);
});

test.for<[string, number, number]>([
  ["coretemp", 85, 0],
  ["coretemp", 98, 1],
  ["nct6775", 127, 0],
])("%s at %i °C", async ([chip, celsius, total]) => {
  const files = { name: chip, temp1_input: `${celsius}000\n`, temp1_crit: "100000\n" };
  const tree = Object.fromEntries(
    Object.entries(files).map(([name, text]) => [`sys/class/hwmon/hwmon0/${name}`, text]),
  );
  expect(await findings(tree)).toHaveLength(total);
});

test.for([
  [100, 0],
  [990, 1],
] as const)("%i tracked connections of 1000", async ([used, total]) => {
  const table = "proc/sys/net/netfilter/nf_conntrack";
  expect(await findings({ [`${table}_count`]: `${used}\n`, [`${table}_max`]: "1000\n" })).toHaveLength(total);
});

/** Each interface, with the entries of its folder in sysfs. Every one has received 100 bytes. */
test.for<[string, Record<string, string>, number]>([
  [
    "a bridge and its ports",
    { eth0: "device brport", br0: "bridge lower_eth0", veth1: "brport", docker0: "bridge" },
    100,
  ],
  [
    "a VLAN on a bond",
    { eth0: "device", eth1: "device", bond0: "lower_eth0 lower_eth1", "bond0.7": "lower_bond0" },
    200,
  ],
  ["a tunnel", { wlan0: "device", tap0: "tun_flags" }, 100],
  ["a container that runs containers", { eth0: "", docker0: "bridge lower_veth1", veth1: "brport" }, 100],
])("traffic counts once through %s", ([, links, receivedBytes]) => {
  const entries = Object.entries(links).flatMap(([name, files]) =>
    `type ${files}`
      .trim()
      .split(" ")
      .map((file) => [`sys/class/net/${name}/${file}`, "1\n"]),
  );
  const root = scratch({
    ...Object.fromEntries(entries),
    "proc/net/route": "eth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n",
    "proc/meminfo": "MemTotal: 1000 kB\n",
    "proc/net/dev": Object.keys(links)
      .map((name) => `${name}:100 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n`)
      .join(""),
  });
  expect(readVitals(hostAt(root)).networkReceivedBytes).toBe(receivedBytes);
});
