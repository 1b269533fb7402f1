import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import type { Overview } from "../../src/diagnosis/report.ts";
import { CLI, testUser } from "../support/cli.ts";
import { lacks, lacksProgram, lacksRoot } from "../support/needs.ts";

// The mounts end with the namespace, and a loop device that is detached while in use ends with its mount.
const SCRIPT = `
  mkdir stopped intended mirror; truncate -s 32M stopped.img intended.img; truncate -s 300M left.img right.img
  mkfs.ext4 -q stopped.img; mount -o loop,errors=remount-ro stopped.img stopped
  echo test > /sys/fs/ext4/$(basename $(findmnt -no SOURCE stopped))/trigger_fs_error
  mkfs.ext4 -q intended.img; mount -o loop,ro intended.img intended
  mkfs.btrfs -q -L mirror -d raid1 -m raid1 left.img right.img >&2; mount -o loop,degraded left.img mirror
  "$@" status --json`;

test.skipIf(
  lacksRoot() ||
    lacksProgram("mkfs.btrfs", "mkfs.ext4") ||
    lacks("btrfs in the kernel", readFileSync("/proc/filesystems", "utf8").includes("btrfs")),
)(
  "an ext4 that stopped on an error and a btrfs mirror with one disk are found, a read-only image is not",
  () => {
    const { cwd, env } = testUser();
    const { stdout, stderr } = spawnSync(
      "unshare",
      ["--mount", "sh", "-ec", SCRIPT, "sh", process.execPath, CLI],
      { cwd, env, encoding: "utf8" },
    );
    expect(stdout, stderr).not.toBe("");
    const titles = (JSON.parse(stdout) as Overview).findings.map(({ title }) => title);
    expect(titles).toContain("btrfs filesystem mirror is degraded: 1 device missing");
    expect(titles.filter((title) => title.includes(cwd))).toEqual([`${cwd}/stopped is read-only`]);
  },
);
