import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { entryPath } from "../src/core/package.ts";
import { freePort } from "../test/support/free-port.ts";
import { openWire } from "../test/support/wire.ts";
import type { Bench } from "./bench.ts";
import type { Launch } from "./servers.ts";

export interface HttpServer {
  readonly url: string;
  readonly pid: number;
  readonly token?: string;
  stop(): Promise<unknown>;
}

/** How to start `hostlamp ARGS` in some place, with more variables. */
export type Hostlamp = (args: string[], env?: Record<string, string>) => Launch;

export function launchHere(bench: Bench, [command = "", ...args]: string[], env = {}): Launch {
  return { command, args, env: { ...bench.env, ...env } };
}

export function hostlampHere(bench: Bench): Hostlamp {
  return (args, env) => launchHere(bench, [process.execPath, entryPath("cli"), ...args], env);
}

/** Starts a server on a free loopback port, and waits until it listens. */
export async function serveHttp(bench: Bench, launchOn: (port: string) => Launch): Promise<HttpServer> {
  const port = await freePort();
  const { command, args, env } = launchOn(String(port));
  const child = spawn(command, args, { cwd: bench.folder, env, stdio: ["ignore", "ignore", "pipe"] });
  // Its output closes only when the server itself has ended, also behind a wrapper.
  child.stderr.on("data", (text) => process.stderr.write(text));
  const closed = once(child, "close");
  const stop = async (): Promise<unknown> => child.kill() && closed;
  bench.onEnd(stop);
  const url = `http://127.0.0.1:${port}`;
  for (let attempt = 0; attempt < 12_000 && child.exitCode === null; attempt++) {
    const wire = await openWire(url).catch(() => sleep(10));
    wire?.close();
    if (wire) return { url, pid: Number(child.pid), stop };
  }
  throw new Error(`This server did not start: ${command} ${args.join(" ")}`);
}

export async function serveHostlamp(
  bench: Bench,
  hostlamp = hostlampHere(bench),
  ...flags: string[]
): Promise<HttpServer> {
  const token = randomBytes(24).toString("hex");
  const launchOn = (port: string): Launch =>
    hostlamp(["serve", "--no-ui", "--port", port, ...flags], { HOSTLAMP_TOKEN: token });
  return { ...(await serveHttp(bench, launchOn)), token };
}
