import { uptime } from "node:os";
import { HOST_LIMITS } from "../core/limits/host.ts";
import { SECOND_MS } from "../core/units.ts";
import { TICKS_PER_SECOND } from "./cpu.ts";
import { counter, words } from "./fields.ts";
import { type Host, outputOf } from "./host.ts";
import { readContainerKind } from "./identity.ts";
import { readProcess } from "./processes/table.ts";

export interface Uptime {
  readonly seconds: number;
  /** ISO 8601, to the second. */
  readonly bootedAt: string;
}

export function readUptime(host: Host): Uptime {
  const text = host.read("/proc/uptime");
  const seconds = text === undefined ? uptime() : counter(words(text)[0]);
  const bootSeconds = Math.round(Date.now() / SECOND_MS - seconds);
  return { seconds, bootedAt: new Date(bootSeconds * SECOND_MS).toISOString() };
}

/** When the host booted or, in a container, when the container started. */
export function readStartMs(host: Host): number {
  const { seconds } = readUptime(host);
  const initSeconds = readContainerKind(host)
    ? (readProcess(host, 1)?.startTicks ?? 0) / TICKS_PER_SECOND
    : 0;
  // Under lxcfs the uptime is the container's already, and shorter than process 1's start since boot.
  return Date.now() - (initSeconds <= seconds ? seconds - initSeconds : seconds) * SECOND_MS;
}

export interface Clock {
  /** The kernel's own flag, which any time daemon may set. */
  readonly isSynchronised: boolean;
  /** Whether a time service that systemd knows of is on. */
  readonly hasTimeService: boolean;
}

function parseClock(text: string): Clock {
  return { isSynchronised: /^NTPSynchronized=yes$/m.test(text), hasTimeService: /^NTP=yes$/m.test(text) };
}

const lastClock = (): { clock?: Clock } => ({});

/** Each asking starts systemd-timedated, which the journal notes. So a good answer is kept: it takes hours to go bad. */
export async function readClock(host: Host, signal: AbortSignal): Promise<Clock> {
  const last = host.remember(lastClock, HOST_LIMITS.clockReuseMs);
  if (!last.clock?.isSynchronised)
    last.clock = parseClock(await outputOf(host, ["timedatectl", "show"], { signal }));
  return last.clock;
}
