import type { Host } from "../host.ts";

export interface Package {
  readonly name: string;
  readonly version: string;
  readonly architecture?: string;
  readonly summary?: string;
  /** An unfinished installation, such as `half-configured`. */
  readonly problem?: string;
  /** Kept back from upgrades by the administrator. */
  readonly isHeld?: boolean;
}

export interface Upgrade {
  readonly name: string;
  readonly architecture?: string;
  readonly available: string;
  readonly isSecurity?: boolean;
}

export interface PackageEvent {
  readonly timeMs: number;
  /** `replaced` is an upgrade or a downgrade; not every log tells them apart. */
  readonly action: "installed" | "replaced" | "reinstalled" | "removed";
  readonly name: string;
  readonly version: string;
  /** The version that was replaced. */
  readonly previous?: string;
}

export interface PackageHistory {
  readonly events: PackageEvent[];
  /** What the history lacks. */
  readonly gap?: string;
}

/** Every answer comes from what is on the disk already: nothing here uses the network. */
export interface PackageManager {
  readonly name: ManagerName;
  /** The command that fetches new lists of packages. */
  readonly refreshCommand: string;
  installed(host: Host, signal: AbortSignal): Promise<Package[]>;
  /** The names of the packages that hold one of these absolute paths. */
  owners(host: Host, paths: readonly string[], signal: AbortSignal): Promise<string[]>;
  /** When the lists of available packages were last fetched, if ever. */
  listsFetchedMs(host: Host): number | undefined;
  upgrades(host: Host, signal: AbortSignal): Promise<Upgrade[]>;
  /** May include events from before `sinceMs`. */
  history(host: Host, sinceMs: number, signal: AbortSignal): Promise<PackageHistory>;
}

export type ManagerName = "dpkg" | "rpm" | "pacman" | "apk";

/** A package manager's folder. A program alone does not count: Debian may have rpm, and Fedora dpkg. */
export function findDatabase(host: Host, manager: ManagerName): string | undefined {
  const { folders, marks } = {
    dpkg: { folders: ["/var/lib/dpkg"], marks: ["status"] },
    // The last is where Debian's build of rpm keeps it.
    rpm: {
      folders: ["/usr/lib/sysimage/rpm", "/var/lib/rpm", `${host.config.home}/.rpmdb`],
      marks: ["rpmdb.sqlite", "Packages", "Packages.db"],
    },
    pacman: { folders: ["/var/lib/pacman"], marks: ["local"] },
    apk: { folders: ["/lib/apk/db"], marks: ["installed"] },
  }[manager];
  return folders.find((folder) => host.list(folder)?.some((name) => marks.includes(name)));
}

export function hasPackageDatabase(host: Host): boolean {
  return (["dpkg", "rpm", "pacman", "apk"] as const).some((manager) => findDatabase(host, manager));
}
