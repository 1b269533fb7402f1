import { uptime } from "node:os";
import type { Programs } from "../core/programs.ts";
import { SECOND_MS } from "../core/units.ts";
import type { LogEntry } from "./entry.ts";

/** Reads `dmesg -r`, whose lines are `<PRIORITY>[SECONDS SINCE BOOT] MESSAGE`. */
export function parseRingBuffer(text: string, bootMs: number): LogEntry[] {
  return [...text.matchAll(/^<(\d+)>(?:\[ *(\d+\.\d+)\])?(?:\[ *[TC]\d+\])? ?(.*)$/gm)].map(
    ([, priority, seconds, message = ""]) => ({
      timeMs: seconds === undefined ? undefined : Math.round(bootMs + Number(seconds) * SECOND_MS),
      priority: Number(priority) % 8,
      source: "kernel",
      message,
    }),
  );
}

/** The kernel's own buffer, which needs no systemd. `undefined` if this account may not read it. */
export async function readRingBuffer(
  programs: Programs,
  signal?: AbortSignal,
): Promise<LogEntry[] | undefined> {
  if (!programs.which("dmesg")) return undefined;
  const { exitCode, stdout } = await programs.run("dmesg", ["-r"], { signal });
  return exitCode === 0 ? parseRingBuffer(stdout, Date.now() - uptime() * SECOND_MS) : undefined;
}
