import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { describe, expect, test, vi } from "vitest";
import { parseMounts } from "../../src/core/mountinfo.ts";
import { GIB } from "../../src/core/units.ts";
import { type Filesystem, figuresOf } from "../../src/host/filesystems.ts";
import { zfsPools } from "../../src/host/zfs.ts";
import { reportFilesystem, sharingNotes } from "../../src/tools/host/get-disk-space.ts";
import { testGateway } from "../support/gateway.ts";
import { fakeHost } from "./support.ts";

const ROOT = "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw";

/** The mount points exist in the fixture, so local ones get the figures of the scratch disk. */
function withMounts(mounts: string[], scripts?: Record<string, string>) {
  const mountinfo = `${[ROOT, ...mounts].join("\n")}\n`;
  const folders = parseMounts(mountinfo)
    .all.slice(0, 100)
    .map(({ mountPoint }) => [`${mountPoint}/.keep`, ""]);
  return fakeHost({ ...Object.fromEntries(folders), "proc/self/mountinfo": mountinfo }, scripts);
}

async function listed(...mounts: string[]) {
  const { result, text } = await withMounts(mounts).succeeds("get_disk_space");
  const filesystems: ReturnType<typeof reportFilesystem>[] = result.filesystems;
  return { text, filesystems, points: filesystems.map(({ mountPoint }) => mountPoint) };
}

describe("the mount table", () => {
  test("a line needs no tags, and a bad line costs only itself", async () => {
    const { points } = await listed("garbage", "49 1 8:9 / /cut rw", "50 1 8:2 / /d rw - ext4 /dev/sda2 rw");
    expect(points).toEqual(["/", "/d"]);
  });

  test("a blank in a mount point is decoded, and a newline cannot forge a row", async () => {
    const { points, text } = await listed(
      "2 1 8:2 / /Volumes/My\\040Disk rw - ext4 /dev/b rw",
      "3 1 8:3 / /a\\012b rw - ext4 /dev/c rw",
    );
    expect(points).toContain("/Volumes/My Disk");
    expect(text).toContain("/a\\nb");
  });

  test("a table of over a megabyte is read to its end, and the reply is bounded", async () => {
    const pods = Array.from(
      { length: 7000 },
      (_, n) => `${n + 10} 1 0:${n} / /pods/${"x".repeat(130)}${n} rw - tmpfs tmpfs rw`,
    );
    expect(pods.join("\n").length).toBeGreaterThan(1_200_000);
    const { text, result } = await withMounts([
      ...pods,
      "9999 1 8:2 / /last rw - ext4 /dev/sda2 rw",
    ]).succeeds("get_disk_space");
    expect(result.total).toBe(7002);
    expect(text).toContain("/last");
    expect(text).toContain("of 7002 filesystems");
    expect(text.length).toBeLessThan(4096);
  });

  test("btrfs subvolumes are one filesystem with both mount points", async () => {
    const { filesystems } = await listed(
      "2 1 0:30 /a /srv rw - btrfs /dev/sdb rw",
      "3 1 0:31 /home /home rw - btrfs /dev/sdb rw",
    );
    expect(filesystems).toMatchObject([
      { mountPoint: "/" },
      { mountPoint: "/srv", otherMountPoints: ["/home"] },
    ]);
  });

  test.each([1, 2])("a path mounted over itself has the top mount's options (parent %i)", async (parent) => {
    const { filesystems } = await listed(
      "2 1 8:2 / /d rw - ext4 /dev/sda2 rw",
      `3 ${parent} 8:2 / /d ro - ext4 /dev/sda2 rw`,
    );
    expect(filesystems.slice(1)).toMatchObject([
      { mountPoint: "/d", isReadOnly: true, otherMountPoints: [] },
    ]);
  });

  test("a mount hidden by one on a folder above it is left out", async () => {
    const { points } = await listed("2 1 8:2 / /a/b rw - ext4 /dev/b rw", "3 1 8:3 / /a rw - ext4 /dev/c rw");
    expect(points).toEqual(["/", "/a"]);
  });

  test("single-file binds fold into their device", async () => {
    const { filesystems } = await listed(
      "2 1 8:2 /c/hosts /etc/hosts rw - ext4 /dev/sda2 rw",
      "3 1 8:2 /c/hostname /etc/hostname rw - ext4 /dev/sda2 rw",
      "4 1 8:2 / /var/lib/data/disk rw - ext4 /dev/sda2 rw",
    );
    expect(filesystems.slice(1)).toMatchObject([
      { mountPoint: "/var/lib/data/disk", otherMountPoints: ["/etc/hosts", "/etc/hostname"] },
    ]);
  });

  test("kernel views, the masks over them and snaps are no disks", async () => {
    const { points } = await listed(
      "2 1 0:5 / /sys rw - sysfs sysfs rw",
      "4 1 0:6 / /proc/acpi ro - tmpfs tmpfs ro",
      "3 1 7:0 / /snap/core/1 ro - squashfs /dev/loop0 ro",
    );
    expect(points).toEqual(["/"]);
  });
});

describe("figures", () => {
  test("percent full allows for root's reserve", () => {
    expect(figuresOf({ bsize: 1, blocks: 1000, bfree: 100, bavail: 50, files: 0, ffree: 0 })).toEqual({
      state: "ok",
      space: { totalBytes: 1000, usedBytes: 900, availableBytes: 50, reservedBytes: 50, usedPercent: 95 },
    });
  });

  test.each(["echo 4096 0 0 0 0 0", "echo 'stat: x: Permission denied' >&2"])(
    "a mount without a size is kept: %s",
    async (stat) => {
      const { result, text } = await withMounts(["2 1 0:40 / /f rw - fuse.x x rw"], { stat }).succeeds(
        "get_disk_space",
      );
      expect(result.filesystems[1]).toMatchObject({ mountPoint: "/f", state: "unknown" });
      expect(text).toContain("/f (size unknown");
    },
  );

  test("a ZFS parent is shown with its pool", () => {
    const dataset = (source: string, usedBytes: number) =>
      ({
        source,
        type: "zfs",
        mountPoint: `/${source}`,
        otherMountPoints: [],
        space: { usedBytes, availableBytes: GIB },
      }) as unknown as Filesystem;
    const datasets = [dataset("tank", 200 * 1024), dataset("tank/media", 20 * 1024 * GIB)];
    expect(sharingNotes(datasets.map(reportFilesystem), zfsPools(datasets))).toMatch(
      /per dataset.*\nPool tank: 20.0 TiB used/,
    );
  });

  test("disk_usage agrees with df, through a link too", async () => {
    const { succeeds, cwd } = testGateway();
    symlinkSync("/dev/shm", `${cwd}/link`);
    for (const path of [cwd, `${cwd}/link`]) {
      const [size, target] = execFileSync("df", ["-B1", "--output=size,target", path])
        .toString()
        .trim()
        .split(/\s+/)
        .slice(-2);
      const { filesystem } = (await succeeds("disk_usage", { path })).result;
      expect(filesystem).toMatchObject({ totalBytes: Number(size), mountPoint: target });
    }
  });

  test("a missing path and a loop of links are named as such", async () => {
    const { fails, cwd } = testGateway();
    symlinkSync("loop", `${cwd}/loop`);
    expect((await fails("disk_usage", { path: "nothing" })).message).toContain("does not exist");
    expect((await fails("disk_usage", { path: "loop" })).message).toContain("loop of symbolic links");
  });
});

test("dead mounts get one probe each, hold up nothing, and are seen to recover", async () => {
  const dead = Array.from(
    { length: 6 },
    (_, n) => `${n + 2} 1 0:${n + 40} / /dead${n} rw - nfs4 server:/${n} rw`,
  );
  const stat = `echo $$ >> "$0.log"
    case "$5" in *dead*) for i in $(seq 100); do [ -e "$0.alive" ] && break; sleep 0.3; done;; esac
    echo 1024 1000 100 50 10 5`;
  const { succeeds, bin } = withMounts([...dead, "20 2 8:2 / /dead0/local rw - ext4 /dev/sdb rw"], { stat });
  const states = async () =>
    (await succeeds("get_disk_space")).result.filesystems.map(({ state }: Filesystem) => state);

  for (let call = 0; call < 10; call++)
    expect(await states()).toEqual(["ok", ...Array(7).fill("unresponsive")]);
  await vi.waitFor(
    async () => expect((await readFile(`${bin}/stat.log`, "utf8")).trim().split("\n")).toHaveLength(7),
    10_000,
  );

  execFileSync("touch", [`${bin}/stat.alive`]);
  await vi.waitFor(async () => expect(await states()).toEqual(Array(8).fill("ok")), 20_000);
});
