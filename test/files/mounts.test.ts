import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { mountTable } from "../../src/confine/mounts.ts";
import { parseMounts } from "../../src/core/mountinfo.ts";
import { CLI, testUser } from "../support/cli.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { writeTree } from "../support/scratch.ts";

describe("the table of mounts", () => {
  const table = mountTable(
    parseMounts(
      [
        "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw",
        "2 1 8:1 /etc /mnt/my\\040etc rw - ext4 /dev/sda1 rw",
        "not a mount",
        "3 1 8:1 /srv/vault/key /run/key ro - ext4 /dev/sda1 rw",
        "4 1 0:50 / /net rw - nfs4 server:/ rw",
        "5 4 0:51 / /net/local rw - tmpfs tmpfs rw",
        "6 1 0:52 / /old/etc rw - nfs4 server:/ rw",
        "7 1 8:17 / /old rw - ext4 /dev/sdb1 rw",
      ].join("\n"),
    ),
  );

  it("gives a path's other names in both directions", () => {
    expect(table.aliasesOf("/etc/shadow")).toEqual(["/mnt/my etc/shadow"]);
    expect(table.aliasesOf("/mnt/my etc/shadow")).toEqual(["/etc/shadow"]);
    expect(table.aliasesOf("/etcetera")).toEqual([]);
    expect(table.exposuresOf("/srv/vault")).toEqual(["/run/key"]);
  });

  it("knows which paths are remote", () => {
    expect(["/net/a", "/net/local/a", "/network"].map(table.remoteOf)).toEqual([
      "/net",
      undefined,
      undefined,
    ]);
  });

  it.each(["virtiofs", "fuseblk", "fuse.sshfs", "autofs", "newfs"])(
    "takes %s for remote, unless it is the root",
    (type) => {
      const { remoteOf } = mountTable(
        parseMounts(`1 0 0:1 / / rw - ${type} a rw\n2 1 0:2 / /mnt rw - ${type} b rw`),
      );
      expect(["/mnt/a", "/etc"].map(remoteOf)).toEqual(["/mnt", undefined]);
    },
  );

  it("leaves out a mount that another has covered", () => {
    expect(table.remoteOf("/old/etc/hosts")).toBeUndefined();
  });

  it("decodes any mount point", () => {
    const encode = (path: string) =>
      path.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);
    fc.assert(
      fc.property(
        fc.string({ unit: fc.constantFrom("a", " ", "\\", "\n", "\r", "-", "0", "é", "\u00a0", "\u2028") }),
        (name) => {
          expect(parseMounts(`9 1 8:1 / /${encode(name)} rw - ext4 /dev/sda1 rw`).all).toMatchObject([
            { mountPoint: `/${name}`, type: "ext4" },
          ]);
        },
      ),
    );
  });
});

describe.skipIf(lacksRoot() || lacksProgram("unshare", "mount"))("a second mount", () => {
  it("of a secret or a protected file is closed too", async () => {
    const { cwd, home, env } = testUser({
      files: { "flag/flag.txt": "marker", "a/.keep": "", b: "", open: "marker" },
    });
    writeTree(home, { ".aws/credentials": "marker" });
    const script = `mount --bind ~/.aws a && mount --bind flag/flag.txt b
      "$@" call get_file_content --path a/credentials & "$@" call get_file_content --path b &
      "$@" call search_files --contains marker; wait`;
    const { stdout, stderr } = await promisify(execFile)(
      "unshare",
      ["-m", "sh", "-c", script, "sh", process.execPath, CLI],
      { cwd, env },
    );
    expect(stderr.match(/I cannot disclose/g)).toHaveLength(2);
    expect(stdout).toBe(`1 file found in ${cwd}.\n${cwd}/open\n  1: marker\n`);
  });

  it("in another namespace is not inside a root that has the same path", async () => {
    const { cwd, run } = testUser({ files: { "in/a": "inside", "out/a": "outside" } });
    const other = spawn(
      "unshare",
      ["-m", "sh", "-c", "mount --bind out in && echo mounted && exec sleep 30"],
      { cwd },
    );
    onTestFinished(() => void other.kill());
    await once(other.stdout, "data");
    const { stderr } = await run(
      "call",
      "--root",
      "in",
      "get_file_content",
      "--path",
      `/proc/${other.pid}/root${cwd}/in/a`,
    );
    expect(stderr).toContain("outside the allowed folders");
  });
});
