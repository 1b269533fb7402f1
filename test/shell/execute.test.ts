import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { COMMAND_LIMITS } from "../../src/core/limits/commands.ts";
import { testGateway } from "../support/gateway.ts";
import { expectToEnd, PATIENTLY } from "../support/processes.ts";
import { scratch } from "../support/scratch.ts";

describe("the approval", () => {
  it("shows the whole command, its folder and its timeout, and nothing runs before it", async () => {
    const { asks, cwd } = testGateway();
    const command = `touch made${" ".repeat(500)}; echo the end`;
    const request = await asks("execute_command", { command, timeout: "90", confirmed: true });
    expect(request.title).toBe(`Run a command in ${cwd}, with a timeout of 90 s`);
    expect(request).toMatchObject({
      previewKind: "command",
      preview: expect.stringContaining("echo the end"),
    });
    expect(existsSync(join(cwd, "made"))).toBe(false);
  });
});

describe.each(["execute_command", "run_readonly_command"])("%s", (tool) => {
  it.each([
    [{ command: ["ls", "-l"] }, "command"],
    [{ command: " \n" }, "empty"],
    [{ command: "a\0b" }, "NUL"],
    [{ command: "x".repeat(200_000) }, "longer than"],
    [{ command: "ls", timeout: tool === "execute_command" ? 1e9 : 3601 }, "timeout"],
    [{ command: "ls", timeout: 0 }, "timeout"],
    [{ command: "ls", cwd: "absent" }, "does not exist"],
    [{ command: "ls", cwd: "file" }, "is a file"],
  ])("refuses bad input at once (%#)", async (args, cause) => {
    const outcome = await testGateway({ files: { file: "" } }).call(tool, args);
    expect(outcome).toMatchObject({ status: "error", message: expect.stringContaining(cause) });
  });

  it("lets no cwd lead out of the roots, and starts inside them", async () => {
    const [root, other] = [scratch(), scratch()];
    symlinkSync(other, join(root, "link"));
    const { call, succeeds } = testGateway({ config: { root: [root] } });
    for (const cwd of [other, join(root, "link"), `${root}/..`]) {
      expect(await call(tool, { command: "pwd", cwd })).toMatchObject({ code: "forbidden" });
    }
    expect((await succeeds(tool, { command: "pwd" })).text).toBe(`Exit status 0\n${root}`);
  });

  it("puts neither the folder's name nor a leading dash into the shell's own line", async () => {
    const { succeeds, cwd } = testGateway({ files: { "$(echo x); '/file": "" } });
    const { result } = await succeeds(tool, { command: "-x 2>/dev/null; pwd", cwd: "$(echo x); '" });
    expect(result.stdout).toBe(`${cwd}/$(echo x); '\n`);
  });

  it("keeps hostlamp's token and the model keys out of the environment", async () => {
    const keys = { HOSTLAMP_TOKEN: "k1", OPENAI_API_KEY: "k2", ANTHROPIC_API_KEY: "k3" };
    const { succeeds } = testGateway({ config: { env: { HOME: scratch(), MINE: "kept", ...keys } } });
    const { result } = await succeeds(tool, {
      command: "echo $HOSTLAMP_TOKEN$OPENAI_API_KEY$ANTHROPIC_API_KEY$MINE",
    });
    expect(result.stdout).toBe(tool === "execute_command" ? "kept\n" : "\n");
  });

  it("returns the output so far when cancelled, and ends the children", async () => {
    const cancel = new AbortController();
    const { gateway } = testGateway();
    const { shell } = gateway.services;
    const command = { command: "sleep 100 & echo $!; wait", timeoutSeconds: 60 };
    const options = {
      signal: cancel.signal,
      progress: (text: string) => / 0 B/.test(text) || cancel.abort(),
    };
    const result = await (tool === "execute_command"
      ? (await shell.prepare(command)).run(options)
      : shell.runReadOnly(command, options));
    expect(result).toMatchObject({ stopped: "cancelled", stdout: expect.stringMatching(/^\d+\n$/) });
    await expectToEnd(result.stdout);
  });
});

it("ends a running command at the person's Stop", async () => {
  const { gateway, approved, cwd } = testGateway();
  const outcome = approved("execute_command", { command: "touch started; sleep 100" });
  await vi.waitUntil(() => existsSync(join(cwd, "started")), PATIENTLY);
  const [{ id }] = await gateway.operations.current();
  await gateway.operations.order(id, "stop", { name: "person", scopes: ["approve"] });
  expect(await outcome).toMatchObject({ result: { signal: "SIGTERM" } });
});

it("does not list the read-only tool without Landlock, and says why", async () => {
  const { gateway, call } = testGateway({ config: { landlockAbi: 0 } });
  expect((await gateway.registry.list()).map(({ tool }) => tool.name)).not.toContain("run_readonly_command");
  expect(await call("run_readonly_command", { command: "ls" })).toMatchObject({ code: "unavailable" });
  const { shell } = gateway.services;
  await expect(shell.runReadOnly({ command: "ls", timeoutSeconds: 5 })).rejects.toThrow("no sandbox");
  expect((await shell.diagnose()).sandbox).toMatchObject({ works: false, fix: expect.any(String) });
});

it("tells doctor what is in force", async () => {
  const { gateway } = testGateway({ files: { "flag/flag.txt": "x" }, config: { protection: "landlock" } });
  expect(await gateway.services.shell.diagnose()).toMatchObject({
    sandbox: { works: true },
    protection: { works: true, detail: expect.stringContaining("are closed to commands by Landlock alone") },
  });
});

it("drops a read-only command that is cancelled while it waits its turn", async () => {
  const { gateway } = testGateway();
  const [ending, leaving] = [new AbortController(), new AbortController()];
  const reports: number[] = Array(COMMAND_LIMITS.sandboxesAtOnce).fill(0);
  const run = (command: string, { signal }: AbortController, onProgress?: () => void) =>
    gateway.invoke({
      tool: "run_readonly_command",
      args: { command, timeout: 120 },
      caller: CLI_CALLER,
      signal,
      onProgress,
    });
  const running = reports.map((_, index) => run("sleep 120", ending, () => reports[index]++));
  const allHaveReported = (times: number) => vi.waitUntil(() => Math.min(...reports) >= times, PATIENTLY);
  await allHaveReported(1);
  const waiting = run("true", leaving);
  await allHaveReported(Math.max(...reports) + 1);
  leaving.abort();
  expect(await waiting).toMatchObject({ code: "cancelled" });
  ending.abort();
  await Promise.all(running);
});
