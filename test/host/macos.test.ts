import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { GIB } from "../../src/core/units.ts";
import { filesystemsFromMac, macFilesystemOf, memoryFromMac } from "../../src/host/macos.ts";
import { reportFilesystem, sharingNotes } from "../../src/tools/host/get-disk-space.ts";
import { standIns } from "../support/scratch.ts";

/** Runs systeminformation's own code for macOS, on scripts that print what a Mac's programs do. */
function askAsMac(query: "mem" | "fsSize", outputs: Record<string, string>) {
  const bin = standIns(outputs);
  const script = `Object.defineProperty(process, "platform", { value: "darwin" });
    Object.assign(require("os"), { totalmem: () => ${16 * GIB}, freemem: () => ${GIB} });
    require("systeminformation").${query}().then((data) => console.log(JSON.stringify(data)));`;
  return JSON.parse(
    execFileSync(process.execPath, ["-e", script], { env: { PATH: `${bin}:/usr/bin:/bin` } }).toString(),
  );
}

test("pages of 16 KiB are counted as such", () => {
  const data = askAsMac("mem", {
    sysctl: `case "$2" in vm.pagesize) echo 16384;; *) echo "total = 2048.00M  used = 1024.00M  free = 1024.00M  (encrypted)";; esac`,
    vm_stat: `printf '%s\\n' "Pages free: 65536." "Pages wired down: 65536." "Pages purgeable: 0." "Anonymous pages: 196608." "Pages occupied by compressor: 0."`,
  });
  expect(memoryFromMac(data)).toMatchObject({
    freeBytes: GIB,
    usedBytes: 4 * GIB,
    availableBytes: 12 * GIB,
    swapUsedBytes: GIB,
  });
});

test("APFS volumes are shown as their container, under the data volume", () => {
  const filesystems = filesystemsFromMac(
    askAsMac("fsSize", {
      diskutil: "",
      mount: `printf '%s\\n' "/dev/disk3s1s1 on / (apfs, sealed, local, read-only)" "/dev/disk3s5 on /System/Volumes/Data (apfs, local)" "/dev/disk4s1 on /Volumes/My Disk (exfat, local)"`,
      df: `printf '%s\\n' "Filesystem 1024-blocks Used Available Capacity Mounted on" "/dev/disk3s1s1 1000 20 100 17% /" "devfs 1 1 0 100% /dev" "/dev/disk3s5 1000 870 100 90% /System/Volumes/Data" "/dev/disk4s1 50 10 40 20% /Volumes/My Disk"`,
    }),
  );
  expect(filesystems).toMatchObject([
    {
      mountPoint: "/System/Volumes/Data",
      otherMountPoints: ["/"],
      isReadOnly: false,
      space: { usedBytes: 900 * 1024, usedPercent: 90 },
    },
    { mountPoint: "/Volumes/My Disk", space: { usedPercent: 20 } },
  ]);
  expect(sharingNotes(filesystems.map(reportFilesystem), [])).toContain("whole container");
  expect(macFilesystemOf(filesystems, "/Users/a")).toBe(filesystems[0]);
  expect(macFilesystemOf(filesystems, "/Volumes/My Disk/a")).toBe(filesystems[1]);
});
