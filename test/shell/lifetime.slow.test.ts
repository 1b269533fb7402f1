import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ACCOUNTS, giveTo, userAs } from "../support/plain-user.ts";
import { asPid, expectToEnd, isAlive, PATIENTLY, pidIn } from "../support/processes.ts";
import { scratch } from "../support/scratch.ts";

describe.each(ACCOUNTS)("as %s", (account) => {
  describe.each(["execute_command", "run_readonly_command"])("%s", (tool) => {
    async function shell() {
      const server = await userAs(account).connect();
      return { ...server, sh: (command: string, timeout = 60) => server.call(tool, { command, timeout }) };
    }

    it("reports the status, and has no input, terminal or pager", async () => {
      const { sh, client } = await shell();
      expect((await sh("exit 3")).text).toBe("Exit status 3, no output");
      expect((await sh("kill -9 0")).text).toBe("Exit status 137 (SIGKILL), no output");
      expect((await sh("cat; tty; echo $GIT_PAGER; echo oh >/dev/stderr")).result).toMatchObject({
        stdout: "not a tty\ncat\n",
        stderr: "oh\n",
      });
      expect((await sh("yes | head -1")).result).toMatchObject({ stdout: "y\n", stderr: "" });
      await client.ping();
    });

    it("ends every process at the timeout, SIGTERM first, and returns the output so far", async () => {
      const { sh } = await shell();
      const { result, text } = await sh(
        `trap 'echo term' TERM; timeout 100 sleep 100 & echo $!; (trap '' TERM; exec sleep 100) & echo $!; sleep 100 | cat`,
        2,
      );
      const [ownGroup, stubborn, last] = result.stdout.trim().split("\n");
      expect(text).toContain("Timed out after 2 s");
      expect(last).toBe("term");
      await Promise.all([expectToEnd(ownGroup), expectToEnd(stubborn)]);
    });

    it("keeps the head and tail of a flood", async () => {
      const { sh, client } = await shell();
      const { result, text } = await sh("printf start; head -c 600000000 /dev/zero | tr '\\0' x; printf end");
      expect(result.stdout).toMatch(/^startx+\n\[… [\d,]+ bytes left out …\]\nx+end$/);
      expect(result.totalBytes).toBe(600_000_008);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32 * 1024);
      await client.ping();
    });

    it("returns although a descendant holds the output, which lives on only if the command was approved", async () => {
      const { sh, client } = await shell();
      const { result, text } = await sh("sleep 100 & echo $!");
      expect(text).toMatch(/^Exit status 0\n.*background/);
      expect(isAlive(result.stdout)).toBe(tool === "execute_command");
      await client.close();
      if (tool === "execute_command") process.kill(asPid(result.stdout));
    });
  });

  it("returns although a descendant in a session of its own holds the output", async () => {
    const { call } = await userAs(account).connect();
    const { result, text } = await call("execute_command", { command: "setsid sleep 100 & echo $!" });
    onTestFinished(() => void process.kill(asPid(result.stdout)));
    expect(text).toContain("still running");
  });

  it.each(["its client goes", "it is killed"])(
    "ends a read-only command, and removes its scratch folder, when %s",
    async (how) => {
      const TMPDIR = giveTo(account, scratch());
      const { call, client, pid } = await userAs(account, { env: { TMPDIR } }).connect();
      // `timeout` makes a process group of its own.
      const command = "cd $TMPDIR; (umask 777; mkdir locked); timeout 60 sleep 60 & echo $! >pid; wait";
      call("run_readonly_command", { command }).catch(() => undefined);
      const child = await pidIn(
        join(TMPDIR, await vi.waitUntil(() => readdirSync(TMPDIR)[0], PATIENTLY), "pid"),
      );
      if (how === "it is killed") process.kill(pid, "SIGKILL");
      else await client.close();
      await Promise.all([expectToEnd(pid), expectToEnd(child)]);
      await vi.waitFor(() => expect(readdirSync(TMPDIR)).toEqual([]), PATIENTLY);
    },
  );

  it("leaves no launcher or scratch folder behind, after one call or a killed server", async () => {
    const TMPDIR = giveTo(account, scratch());
    const user = userAs(account, { env: { TMPDIR } });
    const command = "mkdir -p $TMPDIR/a/b; (umask 777; mkdir $TMPDIR/a/locked)";
    const oneShot = user.start("call", "run_readonly_command", "--command", command);
    expect(await once(oneShot, "close")).toEqual([0, null]);
    expect(readdirSync(TMPDIR)).toEqual([]);

    const { call, pid } = await user.connect();
    await call("run_readonly_command", { command: "true" });
    const children = () => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
    const launchers = await vi.waitUntil(() => readdirSync(TMPDIR).length > 0 && children(), PATIENTLY);
    await call("read_uptime");
    process.kill(pid, "SIGKILL");
    await Promise.all(launchers.split(" ").map(expectToEnd));
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});
