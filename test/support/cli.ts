import { spawnSync } from "node:child_process";
import { onTestFinished } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { entryPath } from "../../src/core/package.ts";
import { createStore } from "../../src/operations/store.ts";
import { createState } from "../../src/state/state.ts";
import { runProgram, startProgram } from "./program.ts";
import { scratch, standIns, type Tree } from "./scratch.ts";

export const CLI = entryPath("cli");

/** A user of the built command, with a scratch HOME and starting folder. Its processes end with the test. */
export function testUser({
  files,
  homeFiles,
  env: extra,
}: {
  files?: Tree;
  homeFiles?: Tree;
  env?: Record<string, string>;
} = {}) {
  const cwd = scratch(files);
  const home = scratch(homeFiles);
  // An overview would otherwise ask this machine's own container engines, and Podman writes to its store when asked.
  const noContainers = standIns({ docker: "", podman: "" });
  const env: Record<string, string> = { PATH: `${noContainers}:${process.env.PATH}`, HOME: home, ...extra };

  // An approved command would outlive the test.
  onTestFinished(() => {
    for (const { id, state } of createStore(createState(resolveConfig({ env }).stateDir)).current()) {
      if (state === "running")
        spawnSync(process.execPath, [CLI, "operations", id, "--stop"], {
          env: { ...env, XDG_CONFIG_HOME: noContainers },
          timeout: 20_000,
        });
    }
  });

  const start = (...args: string[]) => startProgram([process.execPath, CLI, ...args], { cwd, env });
  const run = (...args: string[]) => runProgram([process.execPath, CLI, ...args], { cwd, env });

  /** Starts `hostlamp serve` on a free loopback port. */
  async function serve(...args: string[]) {
    const server = start("serve", "--port", "0", "--no-open", ...args);
    return { ...server, url: await server.printed(/listening on (\S+)\s/) };
  }

  /** The default token, or with arguments a new named one. */
  async function token(...create: string[]) {
    return (await run("token", ...(create.length > 0 ? ["create", ...create] : []))).stdout.trim();
  }

  /** The entries of the audit record, oldest first. */
  async function audit(...filters: string[]) {
    const { stdout } = await run("audit", "--json", ...filters);
    return stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  /** For an MCP client's stdio transport. */
  const stdio = (...args: string[]) => ({ command: process.execPath, args: [CLI, "mcp", ...args], cwd, env });

  /** What ssh is to run, for this user to be another host. */
  const remoteCommand = `cd ${cwd} && exec env HOME=${home} PATH=${noContainers}:$PATH ${process.execPath} ${CLI}`;

  return { cwd, home, env, remoteCommand, start, run, serve, token, audit, stdio };
}

export type TestUser = ReturnType<typeof testUser>;
