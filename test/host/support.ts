import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { createPrograms } from "../../src/core/programs.ts";
import { createHost } from "../../src/host/host.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch, standIns, type Tree } from "../support/scratch.ts";

/** The tools on a tree of fixtures, with shell scripts in place of some programs. */
export function fakeHost(tree: Tree, scripts: Record<string, string> = {}) {
  const bin = standIns(scripts);
  const hostRoot = scratch(tree);
  return { ...testGateway({ hostRoot, config: { env: { PATH: bin, HOME: scratch() } } }), hostRoot, bin };
}

export function hostAt(root: string, platform?: NodeJS.Platform) {
  const config = resolveConfig({ cwd: scratch(), env: { HOME: scratch() } });
  return createHost({ config, programs: createPrograms({}), root, platform });
}

/** Starts a program in a group of its own, which ends with the test, and waits for its first output. */
export async function startReady(program: string, ...args: string[]) {
  const child = spawn(program, args, {
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
    env: { PATH: process.env.PATH, CANARY: "from-the-environment" },
  });
  await once(child, "spawn");
  const pid = child.pid as number;
  onTestFinished(() => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-pid, "SIGKILL");
  });
  const [first] = await once(child.stdout, "data");
  return { child, pid, output: String(first).trim() };
}

export function statLine({
  pid = 1,
  name = "x",
  state = "S",
  parent = 0,
  ticks = 0,
  childTicks = 0,
  start = 1,
  pages = 1,
}) {
  return `${pid} (${name}) ${state} ${parent} 1 1 0 -1 0 0 0 0 0 ${ticks} 0 ${childTicks} 0 20 0 1 0 ${start} 999999 ${pages} 0\n`;
}
