import { statSync } from "node:fs";
import type { Host } from "../host.ts";

/** The packages that asked for a reboot, as Debian and SUSE record it. Empty if one was asked for by no name. */
export function readRebootRequest(host: Host): string[] | undefined {
  if (["/run/reboot-required", "/run/reboot-needed"].every((path) => host.read(path) === undefined)) {
    return undefined;
  }
  return [...new Set(host.read("/run/reboot-required.pkgs")?.match(/\S+/g))];
}

/** Compares the numbers in two kernel releases, in turn. */
function isLater(release: string, than: string): boolean {
  const sortable = (text: string): string => text.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  return sortable(release) > sortable(than);
}

/**
 * A later kernel that was installed since boot, which is the only sign on Fedora and Arch.
 * One that was there at boot was passed over on purpose.
 */
export function readWaitingKernel(
  host: Host,
  bootMs: number,
): { running: string; installed: string } | undefined {
  const running = host.read("/proc/sys/kernel/osrelease")?.trim() ?? "";
  const arrivedSinceBoot = (path: string): boolean =>
    (statSync(host.locate(path), { throwIfNoEntry: false })?.ctimeMs ?? 0) > bootMs;
  const installed = (host.list("/lib/modules") ?? [])
    .filter(
      (release) => isLater(release, running) && arrivedSinceBoot(`/lib/modules/${release}/modules.builtin`),
    )
    .sort((a, b) => (isLater(a, b) ? -1 : 1))[0];
  return running && installed ? { running, installed } : undefined;
}
