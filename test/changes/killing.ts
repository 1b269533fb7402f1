import { spawn } from "node:child_process";
import { once } from "node:events";
import { watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import type { Config } from "../../src/config/config.ts";
import { createGateway } from "../../src/gateway/gateway.ts";
import { CLI } from "../support/cli.ts";
import type { Place } from "../support/program.ts";

/** Kills `hostlamp ARGS` this long after its first change in `watched`. The times given count from that change. */
export async function runUntilKilled({ cwd, env }: Place, args: string[], watched: string, delayMs: number) {
  const watcher = watch(watched);
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env, stdio: "ignore" });
  const exited = once(child, "exit");
  await Promise.race([once(watcher, "change"), exited]);
  const startedAt = performance.now();
  let lastAt = startedAt;
  watcher.on("change", () => (lastAt = performance.now()));
  // No timer is shorter than a millisecond.
  if (delayMs >= 1) await Promise.race([sleep(delayMs, undefined, { ref: false }), exited]);
  child.kill("SIGKILL");
  const [status] = await exited;
  watcher.close();
  return { status, lastChangeMs: lastAt - startedAt, exitMs: performance.now() - startedAt };
}

/** Starts hostlamp anew, which has to settle what the killed one left. */
export async function restart(config: Config): Promise<void> {
  const failures: unknown[] = [];
  await createGateway({ config, tools: [], onError: (error) => failures.push(error) }).close();
  expect(failures).toEqual([]);
}
