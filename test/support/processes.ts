import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { expect, vi } from "vitest";

export const PATIENTLY = { timeout: 15_000, interval: 25 };

/** The pid that a command wrote to `file`, once it has. */
export function pidIn(file: string): Promise<number> {
  return vi.waitUntil(() => existsSync(file) && Number(readFileSync(file, "utf8")), PATIENTLY);
}

/** Anything else would pass for a process that has ended, and a signal to 0 would reach the tests themselves. */
export function asPid(printed: number | string) {
  if (!/^[1-9]\d*\n?$/.test(String(printed))) throw new Error(`Not a pid: ${JSON.stringify(printed)}`);
  return Number(printed);
}

export function isAlive(pid: number | string) {
  const stat = `/proc/${asPid(pid)}/stat`;
  try {
    return !/\) Z /.test(readFileSync(stat, "utf8"));
  } catch {
    return false;
  }
}

export function expectToEnd(pid: number | string) {
  return vi.waitFor(() => expect(isAlive(pid)).toBe(false), PATIENTLY);
}

export async function stop(child: ChildProcess) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill("SIGTERM");
  const timer = setTimeout(() => child.kill("SIGKILL"), 10_000);
  await once(child, "exit");
  clearTimeout(timer);
}

/** A shell line that waits, for at most a minute, until a file named `go` is in its folder. */
export const UNTIL_GO = "for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done";
