import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MIB } from "../../src/core/units.ts";
import { testUser } from "../support/cli.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { ANSWER, followChat, giveModel, signIn } from "./chat.ts";
import { type CappedServer, cappedServer, ownerToken } from "./server.ts";

/** A user whose home, and so whose state folder, is a tmpfs of 4 MiB. */
async function onSmallDisk() {
  const user = testUser();
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=4m,nr_inodes=400,mode=700", "tmpfs", user.home]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", user.home]));
  await giveModel(user);
  const token = await ownerToken(user);
  const hog = join(user.home, "hog");
  return {
    user,
    hog,
    serve: () => cappedServer(user, token),
    useUpInodes: () =>
      expect(() => {
        for (let n = 0; n < 400; n++) appendFileSync(`${hog}${Math.random()}`, "");
      }).toThrow("ENOSPC"),
    fill: () => expect(() => appendFileSync(hog, Buffer.alloc(5 * MIB))).toThrow("ENOSPC"),
  };
}

async function expectReadsToAnswer(server: CappedServer) {
  // Enough of them to use up the last block of the audit file.
  for (let call = 0; call < 60; call++)
    expect((await server.send("/tools/get_disk_space", {})).json.data).toContain("4.0 MiB");
  for (const [tool, args] of Object.entries({
    host_overview: {},
    disk_usage: { path: "~", depth: 1 },
    list_directory: { path: "~" },
    search_files: { directory: "~", pattern: "hog" },
    recent_changes: {},
    run_readonly_command: { command: "ls ~" },
  })) {
    expect((await server.send(`/tools/${tool}`, args)).json).toMatchObject({ status: "success" });
  }
}

async function approveAndRun(server: CappedServer, command: string) {
  const asked = await server.send("/tools/execute_command", { command });
  expect(asked.json).toMatchObject({ status: "approval_required" });
  expect((await server.send(`/api/approvals/${asked.json.id}`, { decision: "approve" })).json).toMatchObject({
    status: "approved",
  });
  expect((await server.send("/tools/execute_command", { command })).json).toMatchObject({
    status: "success",
  });
}

describe.skipIf(lacksRoot() || lacksProgram("prlimit", "mount"))(
  "with the state folder on a full disk",
  () => {
    test.each(["while the server runs", "before it starts"])(
      "filled %s, tools read and a fix is approved, run and recorded",
      async (when) => {
        const { user, hog, serve, fill } = await onSmallDisk();
        if (when === "before it starts") fill();
        const server = await serve();
        if (when !== "before it starts") fill();

        await expectReadsToAnswer(server);
        await approveAndRun(server, `rm ${hog}`);
        expect(existsSync(hog)).toBe(false);
        expect((await user.run("audit", "--changes")).stdout).toMatch(/approved[\s\S]*started[\s\S]*success/);
      },
    );

    test("a deleted file's space is free, although a read-only command has seen the file", async () => {
      const { user, hog, serve, fill } = await onSmallDisk();
      const server = await serve();
      fill();
      await server.send("/tools/run_readonly_command", { command: "ls ~" });
      // The next command's sandbox is prepared in the background.
      await sleep(3000);
      rmSync(hog);
      await vi.waitFor(() => expect(statfsSync(user.home).bavail).toBeGreaterThan(500), { timeout: 5000 });
    });

    test("a fix is approved although the culprit goes on writing", async () => {
      const { hog, serve, fill } = await onSmallDisk();
      const server = await serve();
      const command = { command: `rm ${hog}` };
      fill();
      const { id } = (await server.send("/tools/execute_command", command)).json;
      fill();
      expect((await server.send(`/api/approvals/${id}`, { decision: "approve" })).json).toMatchObject({
        status: "approved",
      });
      fill();
      expect((await server.send("/tools/execute_command", command)).json).toMatchObject({
        status: "success",
      });
    });

    test("a server that has used its reserve is ready for the next time", async () => {
      const { hog, serve, fill } = await onSmallDisk();
      const server = await serve();
      for (let time = 0; time < 3; time++) {
        fill();
        await approveAndRun(server, `rm ${hog} # ${time}`);
        await approveAndRun(server, `true ${time}`);
      }
    });

    test.each(["fill", "useUpInodes"])(
      "after %s, no number of requests keeps the fix from being approved",
      async (exhaust) => {
        const disk = await onSmallDisk();
        const server = await disk.serve();
        const fix = { command: `rm ${disk.hog}*` };
        disk[exhaust]();
        const { id } = (await server.send("/tools/execute_command", fix)).json;
        for (let round = 0; round < 40; round++) {
          disk[exhaust]();
          await server.send("/tools/execute_command", { command: `true ${round} ${"x".repeat(9000)}` });
        }
        disk[exhaust]();
        expect((await server.send(`/api/approvals/${id}`, { decision: "approve" })).json).toMatchObject({
          status: "approved",
        });
        expect((await server.send("/tools/execute_command", fix)).json).toMatchObject({
          result: { exitCode: 0 },
        });
      },
    );

    test("once the reserve is gone too, nothing happens unrecorded and nothing earlier is lost", async () => {
      const { user, hog, serve, fill } = await onSmallDisk();
      let server = await serve();
      const session = await signIn(user, server);
      const { id: chat } = (await server.send("/ui/chats", { question: "Is it full?" }, session)).json;
      await followChat(server, session, chat);
      const command = { command: "echo ran >> ran" };
      const { id } = (await server.send("/tools/execute_command", command)).json;

      rmSync(join(user.home, ".local/state/hostlamp/spare"), { recursive: true });
      fill();
      const refused = await server.send(`/api/approvals/${id}`, { decision: "approve" });
      expect(refused.json).toMatchObject({ status: "error", message: expect.stringMatching(/full|space/) });
      expect((await server.send("/tools/execute_command", command)).json.status).not.toBe("success");
      await server.send(`/ui/chats/${chat}`, { question: "And now?" }, session);
      expect(await followChat(server, session, chat)).toContain("And now?");
      expect(existsSync(join(user.cwd, "ran"))).toBe(false);

      await server.kill();
      server = await serve();
      await expectReadsToAnswer(server);
      expect(await followChat(server, session, chat)).toContain(ANSWER);
      rmSync(hog);
      // The kernel lets go of the last command's rules, and so of the file, a moment after it ends.
      await vi.waitFor(() => expect(statfsSync(user.home).bavail).toBeGreaterThan(500), { timeout: 5000 });
      expect((await server.send(`/api/approvals/${id}`, { decision: "approve" })).text).toContain(
        `"approved"`,
      );
      expect((await server.send("/tools/execute_command", command)).status).toBe(200);
      expect(readFileSync(join(user.cwd, "ran"), "utf8")).toBe("ran\n");
      expect((await user.run("audit", "--changes", "--limit", "4")).stdout).toMatch(/approved[\s\S]*success/);
    });
  },
);
