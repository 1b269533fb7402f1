import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { CALL_LIMITS } from "../../src/core/limits/calls.ts";
import { MIB } from "../../src/core/units.ts";
import { type TestUser, testUser } from "../support/cli.ts";
import { connectClient } from "../support/mcp-clients.ts";
import { lacks, lacksProgram, lacksRoot } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";

async function connect(launch: ReturnType<TestUser["stdio"]>) {
  const { transport, call: callTool } = await connectClient(launch, { sdk: "v2 on the older revision" });
  async function call(name: string, args: Record<string, unknown>) {
    const { text } = await callTool(name, args, { timeout: 120_000 });
    expect(Buffer.byteLength(text)).toBeLessThan(CALL_LIMITS.pageBytes + 200);
    return text;
  }
  const peakMib = () =>
    Number.parseInt(
      execFileSync("awk", ["/VmHWM/ { print $2 }", `/proc/${transport.pid}/status`], { encoding: "utf8" }),
      10,
    ) / 1024;
  return { call, peakMib };
}

describe("in bounded memory", () => {
  it("a line of 1 GB is paged, skipped and searched", async () => {
    const user = testUser();
    const path = join(user.cwd, "long");
    const block = Buffer.alloc(16 * MIB, "x");
    for (let blocks = 0; blocks < 64; blocks++) appendFileSync(path, block);
    appendFileSync(path, "needle\nsecond\n");
    const { call, peakMib } = await connect(user.stdio());
    expect(await call("get_file_content", { path })).toMatch(/x\n\[.*Next: byte=32768\]$/);
    expect(await call("get_file_content", { path, offset: 2 })).toMatch(/^second\n/);
    expect(await call("search_files", { contains: "needle" })).toMatch(
      /^1 file found in \S+\n.*\n {2}1: …x+needle$/,
    );
    expect(peakMib()).toBeLessThan(300);
  });

  it("a gzip bomb gives its first page, and a refusal of its last", async () => {
    const member = gzipSync(Buffer.alloc(64 * MIB, "bomb\n"));
    const user = testUser({ files: { "bomb.gz": Buffer.concat(Array(1000).fill(member)) } });
    const { call, peakMib } = await connect(user.stdio());
    expect(await call("get_file_content", { path: "bomb.gz" })).toMatch(/^bomb\n.*Next: offset=/s);
    expect(await call("get_file_content", { path: "bomb.gz", tail: 1 })).toMatch(
      /unpacks to more than|not reached in time/,
    );
    expect(peakMib()).toBeLessThan(300);
  });

  it("a million entries in one folder are counted and paged", async () => {
    const user = testUser();
    const path = join(user.cwd, "many");
    mkdirSync(path);
    // Links are far cheaper to make than files, but an inode takes only so many.
    for (let index = 0; index < 1_000_000; index++) {
      if (index % 1000 === 0) writeFileSync(`${path}/${index}`, "hay");
      else linkSync(`${path}/${index - (index % 1000)}`, `${path}/${index}`);
    }
    const { call, peakMib } = await connect(user.stdio());
    expect(await call("list_directory", { path, offset: 999_990 })).toMatch(
      /: 1,000,000 entries(\n-rw.*){10}$/,
    );
    expect(await call("search_files", { directory: path })).toMatch(/^1,000,000 files found/);
    expect(await call("search_files", { directory: path, contains: "hay", limit: 3 })).toMatch(
      /^More than 200,000 files found in \S+\n\S+\/0\n.*\n\S+\/1\n.*\n\S+\/10\n/,
    );
    expect(await call("disk_usage", { path, depth: 1 })).toMatch(
      /^Total in \S+: [\d.]+ MiB allocated, 1,000(,000)? files/m,
    );
    expect(peakMib()).toBeLessThan(300);
  });
});

describe.skipIf(lacksRoot() || lacksProgram("unshare", "mount") || lacks("FUSE", existsSync("/dev/fuse")))(
  "a mount that never answers",
  () => {
    /** fuseblk, which ntfs-3g and exfat-fuse use, needs a block device. */
    function loopDevice() {
      const image = join(scratch({ image: new Uint8Array(MIB) }), "image");
      const device = execFileSync("losetup", ["--find", "--show", image], { encoding: "utf8" }).trim();
      onTestFinished(() => void execFileSync("losetup", ["--detach", device]));
      return device;
    }

    const types = lacks("loop devices", existsSync("/dev/loop-control")) ? ["fuse"] : ["fuse", "fuseblk"];
    it.each(types)("of type %s is refused by name, and holds up nothing else", async (type) => {
      const user = testUser({ files: { "dead/.keep": "", alive: "text" } });
      // Nobody reads the descriptor, so every request to this filesystem waits forever.
      const script = `exec 7<>/dev/fuse && ln -s "$PWD/dead/a" ~/link &&
      mount -i -t ${type} -o fd=7,rootmode=40000,user_id=0,group_id=0 ${type === "fuse" ? "silent" : loopDevice()} dead && exec "$@"`;
      const { command, args, ...rest } = user.stdio();
      const { call } = await connect({
        ...rest,
        command: "unshare",
        args: ["-m", "sh", "-c", script, "sh", command, ...args],
      });

      const stuck = Array.from({ length: 10 }, (_, index) =>
        call("get_file_content", { path: index % 2 ? "dead/a" : "~/link" }),
      );
      expect(await call("get_file_content", { path: "alive" })).toBe("text");
      for (const text of await Promise.all(stuck)) expect(text).toContain("does not answer");
      expect(await call("list_directory", { path: "dead" })).toContain("does not answer");
      for (const tool of ["execute_command", "run_readonly_command"])
        expect(await call(tool, { command: "ls", cwd: "dead/a" })).toContain("does not answer");
      expect(await call("verify_file_content", { path: "~/link", guess: "" })).toContain("does not answer");
      expect(await call("write_file", { path: "dead/a", content: "" })).toContain("does not answer");
      expect(await call("query_logs", { source: "dead/a.log" })).toContain("does not answer");
      expect(await call("disk_usage", { path: "~/link" })).toContain("unresponsive");
      expect(await call("run_readonly_command", { command: "cat alive; echo dead/a" })).toContain(
        "textdead/a",
      );
      symlinkSync("dead/a", join(user.cwd, "site.key"));
      expect(await call("run_readonly_command", { command: "cat alive" })).toContain("text");
      unlinkSync(join(user.cwd, "site.key"));
      expect(await call("list_directory", {})).toContain("dead/ (a mount that does not answer)");
      expect(await call("search_files", { contains: "text" })).toMatch(
        /^1 file found.*do not answer: \S+dead$/s,
      );
    });
  },
);
