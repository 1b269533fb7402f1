import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseMounts } from "../../src/core/mountinfo.ts";
import { parseMemberships } from "../../src/host/cgroup.ts";
import { cpuShares, parseCpuList, parseCpuTicks } from "../../src/host/cpu.ts";
import { parseCounters } from "../../src/host/fields.ts";
import { parseLoadAverages, parsePressure } from "../../src/host/load.ts";
import { hostMemory, parseZfsCache } from "../../src/host/memory.ts";
import { parseTraffic } from "../../src/host/network/interfaces.ts";
import { parseResolvConf } from "../../src/host/network/resolvers.ts";
import { parseIpv4Route, parseIpv6Route } from "../../src/host/network/routes.ts";
import { parseSocket } from "../../src/host/network/sockets.ts";
import { parseLimits } from "../../src/host/processes/descriptors.ts";
import { parseStatus, parseSupervisor } from "../../src/host/processes/owner.ts";
import { parseIo } from "../../src/host/processes/sampling.ts";
import { parseProcessStat } from "../../src/host/processes/table.ts";
import { parseDiskstats } from "../../src/host/vitals.ts";
import { lacksSamples, samplePath } from "../support/samples.ts";
import { statLine } from "./support.ts";

describe("properties", () => {
  const anyText = fc.string({ unit: fc.constantFrom(..."ab )(\n\t\\0-é/") });

  test("any process name comes back whole", () => {
    fc.assert(
      fc.property(anyText, (name) => {
        expect(parseProcessStat(statLine({ name, parent: 7, pages: 3 }), 4096)).toMatchObject({
          name,
          parentPid: 7,
          residentBytes: 12_288,
        });
      }),
    );
  });

  test("no process can pass for root by its name", () => {
    const name = fc.array(fc.constantFrom("\r", "\u2028", "Uid: 0 0", "a")).map((parts) => parts.join(""));
    fc.assert(fc.property(name, (name) => parseStatus(`Name:\t${name}\nUid:\t7\t7\t7\t7\n`)?.uid === 7));
  });

  test("any mount point comes back whole", () => {
    fc.assert(
      fc.property(anyText, fc.array(fc.constant(" shared:1")), (name, tags) => {
        const escaped = name.replace(
          /[ \t\n\\]/g,
          (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`,
        );
        expect(parseMounts(`5 1 8:2 / /${escaped} rw${tags.join("")} - ext4 - rw`).all).toMatchObject([
          { mountPoint: `/${name}`, type: "ext4" },
        ]);
      }),
    );
  });

  test("whatever their parent ids, visible mounts are among those listed", () => {
    const line = fc
      .tuple(fc.nat(4), fc.nat(4), fc.constantFrom("/", "/a", "/a/b"))
      .map(([id, parent, path]) => `${id} ${parent} 8:1 / ${path} rw - ext4 x rw`);
    fc.assert(
      fc.property(fc.array(line), (lines) => {
        const { all, visible } = parseMounts(lines.join("\n"));
        for (const [path, mount] of visible)
          expect(all.filter(({ mountPoint }) => mountPoint === path)).toContain(mount);
      }),
    );
  });

  test("CPU shares stay within 0 and 100", () => {
    const ticks = fc
      .array(fc.nat(), { maxLength: 10 })
      .map((columns) => parseCpuTicks(`cpu ${columns.join(" ")}`));
    fc.assert(
      fc.property(ticks, ticks, (before, after) =>
        Object.values(cpuShares(before, after)).every((share) => share >= 0 && share <= 100),
      ),
    );
  });

  const socket = "   0: 0100007F:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 5 1";
  test.each<[string, (text: string) => unknown]>([
    ["/proc/meminfo", (text) => hostMemory(parseCounters(text))],
    ["/proc/stat", parseCpuTicks],
    ["/proc/loadavg", parseLoadAverages],
    ["/proc/diskstats", parseDiskstats],
    ["/proc/net/dev", parseTraffic],
    ["/proc/self/stat", (text) => parseProcessStat(text, 4096)],
    ["/proc/self/status", parseStatus],
    ["/proc/self/limits", parseLimits],
    ["/proc/self/cgroup", (text) => [parseMemberships(text), parseSupervisor(text)]],
    ["/proc/self/mountinfo", (text) => parseMounts(text).all],
    ["read_bytes: 4096\nwrite_bytes: 8192\n", parseIo],
    ["c_min 4 1024\nsize 4 4096\n", parseZfsCache],
    ["0-3,8", parseCpuList],
    ["some avg10=0.10 avg60=2.00 avg300=3.85 total=15", parsePressure],
    ["nameserver ::1\nsearch a", parseResolvConf],
    [socket, (text) => parseSocket(text, "tcp")],
    ["eth0\t00000000\t0100000A\t0003\t0\t0\t100\t00000000", parseIpv4Route],
    [
      `${"0".repeat(32)} 40 ${"0".repeat(32)} 00 ${"1".repeat(32)} 00000400 00000001 00000000 00000003 eth0`,
      parseIpv6Route,
    ],
  ])("damaged %j gives no exception and no NaN", (source, parse) => {
    const text = source.startsWith("/") ? readFileSync(source, "utf8") : source;
    fc.assert(
      fc.property(fc.nat(text.length), fc.nat(3), fc.string({ maxLength: 3 }), (at, cut, inserted) => {
        JSON.stringify(parse(text.slice(0, at) + inserted + text.slice(at + cut)), (_, value) => {
          if (Number.isNaN(value)) throw new Error("NaN");
          return value;
        });
      }),
    );
  });
});

test("a route whose metric is no number is passed over", () => {
  const zero = "0".repeat(32);
  const line = (metric: string) => `${zero} 00 ${zero} 00 ${zero} ${metric} 00000001 00000000 00000001 eth0`;
  expect(["00000400", "G0000400"].map((metric) => parseIpv6Route(line(metric))?.metric)).toEqual([
    1024,
    undefined,
  ]);
});

describe.skipIf(lacksSamples())("other projects' sample files", () => {
  const sample = (name: string) => readFileSync(samplePath(name), "utf8");
  const expected = (name: string) => JSON.parse(sample(`jc/${name}.json`));
  const each = (name: string, shape: (row: ReturnType<typeof expected>) => object) =>
    expected(name).map(shape);

  test.each(["pid_stat", "pid_stat_hack", "pid_stat_w_space_and_nl_in_comm"])("%s", (name) => {
    const { pid, comm, ppid, utime, stime, starttime, rss } = expected(name);
    expect(parseProcessStat(sample(`jc/${name}`), 1)).toMatchObject({
      pid,
      name: comm,
      parentPid: ppid,
      cpuTicks: utime + stime,
      startTicks: starttime,
      residentBytes: rss,
    });
  });

  test("meminfo, with and without MemAvailable", () => {
    const { MemTotal, MemAvailable } = expected("meminfo");
    expect(hostMemory(parseCounters(sample("jc/meminfo")))).toMatchObject({
      totalBytes: MemTotal * 1024,
      availableBytes: MemAvailable * 1024,
    });
    const old = hostMemory(parseCounters(sample("node_exporter/meminfo")));
    expect(old.availableBytes).toBeGreaterThan(old.freeBytes);
    expect(old.availableBytes).toBeLessThan(old.totalBytes);
  });

  test("mountinfo", () => {
    expect(parseMounts(sample("jc/pid_mountinfo")).all).toMatchObject(
      each("pid_mountinfo", (row) => ({
        id: row.mount_id,
        mountPoint: row.mount_point,
        type: row.fs_type,
        source: row.mount_source,
      })),
    );
    const text = sample("node_exporter/1_mountinfo");
    expect(parseMounts(text).all).toHaveLength(text.trim().split("\n").length);
  });

  test.each(["net_tcp", "net_tcp6"])("%s", (name) => {
    const sockets = sample(`jc/${name}`)
      .split("\n")
      .flatMap((line) => parseSocket(line, "tcp") ?? []);
    expect(sockets).toMatchObject(
      each(name, (row) => ({
        address: row.local_address,
        port: row.local_port,
        peerAddress: row.remote_address,
        peerPort: row.remote_port,
        uid: row.uid,
        inode: row.inode,
      })),
    );
  });

  test("traffic, routes and disks", () => {
    expect(parseTraffic(sample("jc/net_dev"))).toMatchObject(
      each("net_dev", (row) => ({ name: row.interface, receivedBytes: row.r_bytes, sentBytes: row.t_bytes })),
    );
    expect(
      sample("jc/net_route")
        .split("\n")
        .flatMap((line) => parseIpv4Route(line) ?? []),
    ).toMatchObject(each("net_route", (row) => ({ interface: row.Iface, metric: row.Metric })));
    expect(parseDiskstats(sample("jc/diskstats"))).toEqual(
      each("diskstats", (row) => ({
        name: row.device,
        readBytes: row.sectors_read * 512,
        writtenBytes: row.sectors_written * 512,
      })),
    );
  });

  test("stat", () => {
    const { idle, iowait } = expected("stat").cpu;
    expect(parseCpuTicks(sample("jc/stat"))).toMatchObject({ idle, ioWait: iowait });
  });

  test("load, status, I/O, pressure and ZFS", () => {
    expect(parseLoadAverages(sample("jc/loadavg")).load5).toBe(expected("loadavg").load_5m);
    expect(parseStatus(sample("jc/pid_status"))?.residentBytes).toBe(expected("pid_status").VmRSS * 1024);
    expect(parseIo(sample("jc/pid_io"))?.read).toBe(expected("pid_io").read_bytes);
    expect(parsePressure(sample("node_exporter/pressure_io"))?.full).toBeDefined();
    const arcstats = sample("node_exporter/spl_kstat_zfs_arcstats");
    expect(arcstats).toMatch(new RegExp(`^size +4 +${parseZfsCache(arcstats)?.sizeBytes}$`, "m"));
  });
});
