import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { packagePath } from "../../src/core/package.ts";
import { cgroupsOf, inCgroups, makeCgroups, removeCgroup } from "./container-cgroups.ts";
import { containerImage } from "./container-image.ts";
import { type Finished, finish, outputOf } from "./finished.ts";
import { lacksProgram, lacksRoot } from "./needs.ts";

const PACKAGE = "/opt/hostlamp";
const NODE = "/usr/local/bin/node";
const DEADLINE_MS = 90_000;

// Under cgroup v1, nspawn mounts the container's own groups read-only, and MemoryMax= would do nothing.
const FURNISH = `
  printf '#!/bin/sh\\nexec node ${PACKAGE}/dist/node/cli.js "$@"\\n' > /usr/local/bin/hostlamp
  chmod 755 /usr/local/bin/hostlamp
  for controller in /sys/fs/cgroup/memory /sys/fs/cgroup/pids; do
    [ ! -d $controller ] || mount -o remount,bind,rw $controller
  done
  systemctl daemon-reexec
`;

export interface As {
  /** Root unless given. The image has one ordinary account, `plain`. */
  user?: string;
}

/** A throwaway Debian with a real systemd, loopback only, and the built `hostlamp` on its PATH. */
export interface Container {
  /** How to start a program inside, for `spawn` or an MCP stdio transport: `commandLine(["hostlamp", "mcp"])`. */
  commandLine(argv: readonly string[], as?: As): { command: string; args: string[] };
  run(argv: readonly string[], as?: As): Promise<Finished>;
  /** Runs a shell script that must succeed, and gives its output. */
  sh(script: string, as?: As): Promise<string>;
  /** Repeats a shell test until it succeeds. */
  until(script: string): Promise<void>;
  /** The text of a tool call that must succeed. */
  call(tool: string, args?: object, as?: As): Promise<string>;
  /** Where this process reaches a path of the container. */
  pathOf(path: string): string;
  stop(): Promise<void>;
}

export function lacksContainers(): boolean {
  return lacksRoot() || lacksProgram("systemd-nspawn", "debootstrap");
}

async function eventually<T>(what: string, attempt: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + DEADLINE_MS; Date.now() < deadline; await sleep(100)) {
    const result = await attempt();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

function initOf(nspawnPid: number): number | undefined {
  try {
    const children = readFileSync(`/proc/${nspawnPid}/task/${nspawnPid}/children`, "utf8").trim().split(" ");
    return children
      .map(Number)
      .find((pid) => /init\.scope$/m.test(readFileSync(`/proc/${pid}/cgroup`, "utf8")));
  } catch {
    return undefined; // A short-lived helper of nspawn's has just ended.
  }
}

function attach(initPid: number, stop: () => Promise<void>): Container {
  const cgroups = cgroupsOf(initPid);
  const commandLine: Container["commandLine"] = (argv, { user = "root" } = {}) => {
    const home = user === "root" ? "/root" : `/home/${user}`;
    const [command, ...args] = inCgroups(cgroups, [
      ...["nsenter", `--target=${initPid}`, "--all"],
      ...["setpriv", `--reuid=${user}`, `--regid=${user}`, "--init-groups"],
      ...["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", `HOME=${home}`, "LANG=C.UTF-8", ...argv],
    ]);
    return { command, args };
  };
  const run: Container["run"] = (argv, as) => {
    const { command, args } = commandLine(argv, as);
    return finish(command, args, { timeout: DEADLINE_MS });
  };
  const output = async (argv: readonly string[], as?: As) => outputOf(argv.join(" "), await run(argv, as));
  return {
    commandLine,
    run,
    sh: (script, as) => output(["sh", "-ec", script], as),
    async until(script) {
      await eventually(script, async () => (await run(["sh", "-ec", script])).exitCode === 0);
    },
    call: (tool, args = {}, as) => output(["hostlamp", "call", tool, JSON.stringify(args)], as),
    pathOf: (path) => `/proc/${initPid}/root${path}`,
    stop,
  };
}

/**
 * Boots a container. `binds` maps a path inside to one of ours, read-only. Whatever is written inside is dropped.
 * `software` is the Debian packages to add to the usual image, or the folder of another image.
 */
export async function startContainer(
  binds: Record<string, string> = {},
  software: readonly string[] | string = [],
): Promise<Container> {
  const image = typeof software === "string" ? software : await containerImage(software);
  const name = `hostlamp-test-${randomBytes(4).toString("hex")}`;
  const cgroups = makeCgroups(name);
  const packageParts = ["dist", "node_modules", "package.json"].map((part) => [
    `${PACKAGE}/${part}`,
    packagePath(part),
  ]);
  const [command, ...args] = inCgroups(cgroups, [
    // Should this process be killed, the kernel ends the container.
    ...[
      "setpriv",
      "--pdeathsig=KILL",
      "systemd-nspawn",
      "--boot",
      `--directory=${image}`,
      `--machine=${name}`,
    ],
    ...["--volatile=overlay", "--register=no", "--keep-unit", "--private-network", "--link-journal=no"],
    ...["--console=passive", "--quiet"],
    "--system-call-filter=landlock_create_ruleset landlock_add_rule landlock_restrict_self",
    ...[[NODE, process.execPath], ...packageParts, ...Object.entries(binds)].map(
      ([inside, ours]) => `--bind-ro=${ours}:${inside}`,
    ),
  ]);
  const nspawn = spawn(command, args, { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(nspawn, "exit");
  const isRunning = () => nspawn.exitCode === null && nspawn.signalCode === null;
  let complaints = "";
  nspawn.stderr.on("data", (chunk) => {
    complaints += chunk;
  });

  let initPid: number | undefined;
  async function stop(): Promise<void> {
    if (isRunning()) process.kill(initPid ?? Number(nspawn.pid), "SIGKILL");
    await exited;
    for (const folder of cgroups.splice(0)) removeCgroup(folder);
  }

  try {
    initPid = await eventually("the container's systemd", () => {
      if (!isRunning()) throw new Error(`systemd-nspawn ended: ${complaints}`);
      return initOf(Number(nspawn.pid));
    });
    const container = attach(initPid, stop);
    await container.until("systemctl is-system-running | grep -qE 'running|degraded'");
    await container.sh(FURNISH);
    return container;
  } catch (error) {
    await stop();
    throw error;
  }
}
