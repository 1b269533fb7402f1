import { MINUTE_MS } from "../../core/units.ts";
import { readRebootRequest, readWaitingKernel } from "../../host/packages/unfinished.ts";
import { hasSystemd, noSystemd } from "../../host/systemd/systemctl.ts";
import { readClock, readStartMs } from "../../host/time.ts";
import { type Check, call } from "../check.ts";

/** The time that a daemon gets after boot to find its servers. */
const SETTLING_MS = 5 * MINUTE_MS;
const TIME_DAEMON = /^(systemd-timesyncd|chronyd?|ntpd?|ntpsec|openntpd|ntpd-rs)\.service$/;

export const clock: Check = {
  name: "clock",
  async run({ host, signal, nowMs, isContainer, units }) {
    if (!hasSystemd(host)) return [{ unseen: noSystemd(host) }];
    const daemon = async (): Promise<string | undefined> =>
      (await units()).find(({ name }) => TIME_DAEMON.test(name))?.name;
    // A container has no clock of its own to be wrong. Told so, small models blame the clock.
    if (isContainer && !(await daemon())) return undefined;
    const { isSynchronised, hasTimeService } = await readClock(host, signal);
    if (isSynchronised || (!isContainer && nowMs - readStartMs(host) < SETTLING_MS)) return [];
    const name = await daemon();
    return [
      {
        id: "clock:unsynchronised",
        severity: "warning",
        title: "The clock is not synchronised",
        evidence: [
          name || hasTimeService ? `${name ?? "The time service"} has not set it` : "No time service is on",
        ],
        next: call("service_status", name ? { name } : {}),
      },
    ];
  },
};

export const pendingReboot: Check = {
  name: "pending reboot",
  run({ host, isContainer }) {
    const packages = readRebootRequest(host);
    const kernel = isContainer ? undefined : readWaitingKernel(host, readStartMs(host));
    if (!packages && !kernel) return [];
    const evidence = [
      kernel && `kernel ${kernel.running} is running, and ${kernel.installed} is installed`,
      packages && `asked for by ${packages.join(", ") || "an upgrade"}`,
    ].filter((line) => line !== undefined);
    return [
      {
        id: "reboot:pending",
        severity: "warning",
        title: "A reboot is pending",
        evidence,
        next: call("recent_changes", { since: "7d" }),
      },
    ];
  },
};
