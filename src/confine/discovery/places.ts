/** Where the walk looks, and where it does not. */
import { dirname } from "node:path";
import type { Config } from "../../config/config.ts";
import { readAccountFile } from "../../core/accounts.ts";
import type { MountTable } from "../mounts.ts";

/** Searched to any depth, as are the homes, the starting folder and each folder that holds a Compose file. */
const SERVICE_FOLDERS = [
  ...["/etc", "/usr/local/etc", "/srv", "/opt", "/var/www", "/var/backups", "/var/lib/docker/volumes"],
  ...["/home", "/Users"],
];

export const COMPOSE_FILE = /^(?:docker-)?compose(?:\..+)?\.ya?ml$/;

/** Installed software, caches and containers' images: most of a host's files, and its packages' test keys. */
const SOFTWARE = new RegExp(
  [
    "^/(?:proc|sys|dev|snap|nix|System|Library|Applications|var/cache)$",
    "^(?:/usr|/usr/local)?/(?:s?bin|lib(?:32|64|exec)?|include|share|src)$",
    "/(?:node_modules|site-packages|dist-packages|__pycache__|go/pkg|\\.cargo/registry|\\.local/share/pnpm)$",
    "/\\.(?:git|cache|npm|nvm|pyenv|rbenv|rustup|sdkman|gradle/caches|m2/repository)$",
    "/(?:docker/(?:overlay2|btrfs|zfs|vfs|image|rootfs)|lib/(?:containerd|flatpak|snapd)|containers/storage/overlay)$",
  ].join("|"),
);

const HOLDS_NO_DATA = /^(?:proc|sysfs|devtmpfs|devpts|cgroup2?|tracefs|debugfs|squashfs)$/;

// System accounts have these for a home. They are large, and nobody keeps anything there.
const NOT_A_HOME = /^\/(?:(?:usr\/)?s?bin|dev|proc)?$/;

function isHome(path: string): boolean {
  return path.startsWith("/") && !NOT_A_HOME.test(path);
}

export function accountHomes(): string[] {
  return readAccountFile("passwd")
    .map((fields) => fields[5] ?? "")
    .filter(isHome);
}

export function usualPlaces({ home, cwd }: Config): string[] {
  return [...SERVICE_FOLDERS, ...[cwd, home, ...accountHomes()].filter(isHome)];
}

export function isKernelView(path: string, { mountOf }: MountTable): boolean {
  return HOLDS_NO_DATA.test(mountOf(path)?.type ?? "");
}

export const isSoftware = (folder: string): boolean => SOFTWARE.test(folder);

/** A remote mount could stall the walk, and does not report changes. */
export function isOnBarredMount(folder: string, table: MountTable): boolean {
  return table.remoteOf(folder) !== undefined || isKernelView(folder, table);
}

/** Whether the walk stays out of this folder, or of one above it. */
export function isPassedOver(folder: string, table: MountTable): boolean {
  if (folder === "/") return false;
  return isSoftware(folder) || isOnBarredMount(folder, table) || isPassedOver(dirname(folder), table);
}
