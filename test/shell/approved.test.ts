import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Plan, Run } from "../../src/core/plan.ts";
import type { CommandResult } from "../../src/shell/command.ts";
import { executeCommand } from "../../src/tools/commands/execute-command.ts";
import type { ChangeTool } from "../../src/tools/tool.ts";
import { testGateway } from "../support/gateway.ts";
import { userAs } from "../support/plain-user.ts";
import { asPid, isAlive, PATIENTLY, pidIn } from "../support/processes.ts";

const tool = executeCommand as ChangeTool;
const FLAG = { "flag/flag.txt": "the-content" };

function setUp(options?: Parameters<typeof testGateway>[0]) {
  const { gateway, cwd } = testGateway(options);
  async function plan(args: object) {
    const caller = new AbortController();
    const context = { ...gateway.services, signal: caller.signal, progress() {} };
    const made = (await tool.plan(tool.input.parse(args), context)) as unknown as Plan<CommandResult>;
    // The caller is long gone by the time of the yes.
    caller.abort();
    const stop = new AbortController();
    const seen = { output: "" };
    const apply = async (run: Partial<Run> = {}) =>
      made.apply({
        id: "test",
        shown: true,
        unconfined: false,
        signal: stop.signal,
        output: (chunk) => {
          seen.output += Buffer.from(chunk).toString();
        },
        awaitKeep: async () => true,
        ...run,
      });
    return { ...made, apply, stop, seen };
  }
  return { plan, cwd };
}

const failure = (result: CommandResult) => tool.failure?.({ ...result });

function endLater(pid: number | string) {
  onTestFinished(() => void (isAlive(pid) && process.kill(asPid(pid), "SIGKILL")));
  return pid;
}

it("lasts, and has a timeout only if one is given and shown", async () => {
  const { plan, cwd } = setUp();
  expect(await plan({ command: "true" })).toMatchObject({
    title: `Run a command in ${cwd}`,
    isLasting: true,
  });
  expect((await plan({ command: "true", timeout: 14_400 })).title).toContain("a timeout of 14400 s");
});

it("streams both outputs as they come, and counts a status as a failure", async () => {
  const { plan, cwd } = setUp();
  const { apply, seen } = await plan({
    command: "echo out; echo err >&2; for i in {1..300}; do [ -e go ] && exit 3; sleep 0.05; done",
  });
  const running = apply();
  await vi.waitUntil(() => seen.output.length === 8, PATIENTLY);
  writeFileSync(join(cwd, "go"), "");
  expect(await running).toMatchObject({ exitCode: 3, stdout: "out\n", stderr: "err\n" });
  expect(failure(await running)).toBe("exit status 3");
  expect(failure(await (await plan({ command: "true" })).apply())).toBeUndefined();
});

describe.each([
  ["unconfined", {}],
  ["confined", FLAG],
])("%s", (_, files) => {
  // An orphan in a session of its own that ignores SIGTERM, and has neither the environment nor the output.
  const command = `(trap '' TERM; setsid env -i sleep 100 >/dev/null 2>&1 & echo $!); setsid sleep 100 & echo $!; trap 'exit 0' TERM; wait`;

  it.each(["stopped", "timed out"])(
    "ends every process when %s, but no earlier command's daemon",
    async (how) => {
      const { plan } = setUp({ files });
      const earlier = await (await plan({ command: "setsid sleep 100 >/dev/null 2>&1 & echo $!" })).apply();
      endLater(earlier.stdout);
      const { apply, stop, seen } = await plan({ command, timeout: how === "stopped" ? undefined : 3 });
      const running = apply();
      await vi.waitUntil(() => /^\d+\n\d+\n/.test(seen.output), PATIENTLY);
      const pids = seen.output.trim().split("\n").map(endLater);
      if (how === "stopped") stop.abort();
      const result = await running;
      expect(pids.map(isAlive)).toEqual([false, false]);
      expect(result.notes).toEqual([expect.stringContaining("the command and its children were ended")]);
      expect(failure(result)).toBe(how);
      expect(isAlive(earlier.stdout)).toBe(true);
    },
  );
});

it("leaves no zombie for a command to mistake for a running daemon", async () => {
  const command =
    "pid=$(sleep 0.1 >/dev/null & echo $!); for i in {1..200}; do kill -0 $pid || exit 0; sleep 0.05; done; exit 1";
  expect((await (await setUp().plan({ command })).apply()).exitCode).toBe(0);
});

it("lets a daemon go on printing after hostlamp has exited", async () => {
  const { cwd, connect } = userAs("plain");
  const { call, client } = await connect();
  const daemon =
    "for i in {1..300}; do [ -e go ] && break; sleep 0.05; done; seq 100000 && seq 3 >&2 && echo $BASHPID >alive";
  expect((await call("execute_command", { command: `(${daemon}) &` })).text).toContain("still running");
  await client.close();
  writeFileSync(join(cwd, "go"), "");
  expect(await pidIn(join(cwd, "alive"))).toBeGreaterThan(0);
});

describe("the confinement", () => {
  const command = "cat flag/flag.txt";

  it("is on the plan only while a file is protected, and voids a plan made without it", async () => {
    const { plan, cwd } = setUp();
    const before = await plan({ command });
    expect(before.confinement).toBeUndefined();
    mkdirSync(join(cwd, "flag"));
    writeFileSync(join(cwd, "flag/flag.txt"), "the-content");
    const after = await plan({ command });
    expect(after.confinement).toMatch(/^It is kept from \S+flag.txt .*backup.*package upgrades/);
    expect(after.fingerprint).not.toBe(before.fingerprint);
    expect((await before.apply({ unconfined: true })).stderr).toContain("Permission denied");
  });

  it("is lifted by the person for one run", async () => {
    const { apply } = await setUp({ files: FLAG }).plan({ command });
    expect(await apply({ unconfined: true })).toMatchObject({ stdout: "the-content", notes: [] });
    expect(await apply()).toMatchObject({ stdout: "", exitCode: 1 });
  });

  it("is lifted by no argument", async () => {
    const { call } = await userAs("plain", { files: FLAG }).connect();
    const { text } = await call("execute_command", {
      command,
      unconfined: true,
      confinement: "",
      confirmed: true,
    });
    expect(text).toContain("Permission denied");
  });
});
