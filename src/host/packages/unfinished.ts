// What a package manager has left to do: a reboot, a half-made installation, a lock.

import { existsSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { groupBy } from "../../core/collections.ts";
import { fileStamp } from "../../core/file-stamp.ts";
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

export interface DpkgState {
  /** Why dpkg cannot read its status file, if it cannot. */
  readonly damage: string | undefined;
  readonly unfinished: { name: string; state: string; missing: string[] }[];
  readonly held: string[];
  readonly wasInterrupted: boolean;
  /** The files in cron's folders that packages brought. */
  readonly cronFiles: ReadonlySet<string>;
}

const DPKG_STATUS = "/var/lib/dpkg/status";
/** A trigger that is pending runs with the next installation, and stops nothing. */
const SETTLED = /^(installed|config-files|not-installed|triggers-\w+)$/;

/** Paragraphs of `Field: value`; see deb822(5). */
export function parseDpkgStatus(text: string): Omit<DpkgState, "wasInterrupted"> {
  const field = (paragraph: string, name: string): string | undefined =>
    new RegExp(`^${name}: (.*)`, "m").exec(paragraph)?.[1];
  const namesIn = (list = ""): string[] => list.match(/(?<=^|[,|] ?)[a-z\d][\w+.-]*/g) ?? [];
  const packages = text.split(/\n\n+/).flatMap((paragraph) => {
    const [wanted, flag, state = ""] = field(paragraph, "Status")?.split(" ") ?? [];
    return paragraph.trim()
      ? { paragraph, name: field(paragraph, "Package") ?? "", wanted, flag, state }
      : [];
  });
  const broken = packages.filter(
    ({ state, flag }) => state && (!SETTLED.test(state) || flag === "reinstreq"),
  );
  const present = (broken.length > 0 ? packages : []).filter(
    ({ state }) => !/^(config-files|not-installed)$/.test(state),
  );
  const provided = new Set(
    present.flatMap(({ name, paragraph }) => [name, ...namesIn(field(paragraph, "Provides"))]),
  );

  const stray = /^(?![ \t]|$|[\w-]+:)/m.exec(text);
  const lineOf = (offset: number): number => text.slice(0, offset).split("\n").length;
  const isCut = packages.some(({ name, state }) => !name || !state) || (text !== "" && !text.endsWith("\n"));
  return {
    damage: stray
      ? `${DPKG_STATUS} line ${lineOf(stray.index)} is no field`
      : isCut
        ? `${DPKG_STATUS} holds an entry that is cut short`
        : undefined,
    unfinished: broken.map(({ name, state, paragraph }) => ({
      name,
      state,
      missing: (field(paragraph, "Depends")?.split(", ") ?? []).filter(
        (choice) => !namesIn(choice).some((one) => provided.has(one)),
      ),
    })),
    held: packages.filter(({ wanted }) => wanted === "hold").map(({ name }) => name),
    cronFiles: new Set(text.match(/(?<=^ )\/etc\/cron\S+/gm)),
  };
}

function lastStatus(): { stamp?: string; parsed?: Promise<ReturnType<typeof parseDpkgStatus>> } {
  return {};
}

/** Nothing on a host without dpkg. The file has megabytes, so it is parsed again only when it has changed. */
export async function readDpkgState(host: Host): Promise<DpkgState | undefined> {
  const stats = statSync(host.locate(DPKG_STATUS), { throwIfNoEntry: false });
  const isLost = !stats?.size && (host.list("/var/lib/dpkg/info")?.length ?? 0) > 1;
  if (!stats && !isLost) return undefined;
  const last = host.remember(lastStatus);
  const stamp = fileStamp(host.locate(DPKG_STATUS));
  if (!last.parsed || last.stamp !== stamp) {
    last.stamp = stamp;
    last.parsed = readFile(host.locate(DPKG_STATUS), "latin1")
      .catch(() => "")
      .then(parseDpkgStatus);
  }
  const parsed = await last.parsed;
  return {
    ...parsed,
    damage: isLost ? `${DPKG_STATUS} is missing or empty` : parsed.damage,
    wasInterrupted: host.list("/var/lib/dpkg/updates")?.some((name) => /^\d+$/.test(name)) ?? false,
  };
}

const LOCKS = [
  "/var/lib/dpkg/lock-frontend",
  "/var/lib/dpkg/lock",
  "/var/lib/apt/lists/lock",
  "/var/cache/apt/archives/lock",
  "/var/lib/rpm/.rpm.lock",
  "/usr/lib/sysimage/rpm/.rpm.lock",
  "/lib/apk/db/lock",
];

/** A package manager takes its lock early, and a database with locks of its own has thousands. */
const LOCK_DESCRIPTORS = 64;

/** `1: POSIX ADVISORY WRITE 812 08:01:1234 0 EOF`; see proc_locks(5). */
export function readLockHolder(host: Host): { path: string; pid: number } | undefined {
  const held = [...(host.read("/proc/locks") ?? "").matchAll(/^\d+: \w+ +\w+ +WRITE (\d+) \w+:\w+:(\d+)/gm)];

  for (const [pid, locks] of groupBy(held, ([, holder]) => Number(holder))) {
    // On overlays the inode there is not always the one that stat gives, so the process is asked where it can be.
    const fds = host.list(`/proc/${pid}/fd`)?.slice(0, LOCK_DESCRIPTORS);
    const targets = fds?.map((fd) => host.readLink(`/proc/${pid}/fd/${fd}`));
    const hasInode = (path: string): boolean =>
      existsSync(path) && locks.some(([, , inode]) => inode === String(statSync(path, { bigint: true }).ino));
    const path = LOCKS.find((one) => targets?.includes(host.locate(one)) ?? hasInode(host.locate(one)));
    if (path) return { path, pid };
  }
  return undefined;
}
