/** Where the walk looks, and where it does not. */
import { dirname, resolve } from "node:path";
import type { Config } from "../../config/config.ts";
import { readAccountFile } from "../../core/accounts.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { expandHome } from "../../core/paths.ts";
import type { MountTable } from "../mounts.ts";

/** Searched to any depth, as are the homes, the starting folder and each folder that holds a Compose file. */
export const SERVICE_FOLDERS = [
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

export function isHome(path: string): boolean {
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

/** Whether the walk stays out of a folder. A remote one could stall it, and does not report changes. */
export function isPassedOver(folder: string, table: MountTable): boolean {
  return SOFTWARE.test(folder) || table.remoteOf(folder) !== undefined || isKernelView(folder, table);
}

/** The nearest folder at or above this one that the walk stays out of. */
export function passedOverAt(folder: string, table: MountTable): string | undefined {
  if (folder === "/") return undefined;
  return isPassedOver(folder, table) ? folder : passedOverAt(dirname(folder), table);
}

const WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s<>=,:"'\\])+/g;
const ONLY_LISTS = /^\s*(?:ls|df|du|stat|find|findmnt|tree)\s/;
const MAY_DESCEND = /(?:grep|diff|cp|zip)\b[^|;&]*\s-(?:\w*r|-recursive)|\b(?:rg|find|tar)\s|\*\//i;
const PASSES_NAMES_ON = /xargs|-exec|\$\(|`|\bread\b/;

/**
 * The paths that a shell line seems about to read; for a glob, its folder. They only tell the walk where to look
 * first and closest, so a wrong guess opens nothing that would otherwise be closed.
 */
export function pathsNamedIn(command: string, cwd: string, home: string): string[] {
  const paths = new Set<string>();
  let folder = cwd;
  for (const part of command.split(/[|;&()`\n]/)) {
    if (ONLY_LISTS.test(part) && !PASSES_NAMES_ON.test(command)) continue;
    const words = (part.match(WORD) ?? []).map((word) => word.replace(/["']|\\(.)/g, "$1"));
    // A quoted word may be a whole command, and a quote that the split has cut hides no path.
    for (const word of [...words, ...part.split(/[\s<>="']+/)]) {
      const fixed = word.replace(/^\$\{?HOME\b\}?/, "~").replace(/[^/]*[*?[{$].*/, "");
      if (fixed || /^[*?]/.test(word)) paths.add(resolve(folder, expandHome(fixed, home)));
    }
    if (words[0] === "cd" && words[1]) folder = resolve(folder, expandHome(words[1], home));
  }
  // A lone slash is more often a separator than the start of a search of the whole host.
  if (!MAY_DESCEND.test(command)) paths.delete("/");
  return [...paths].slice(0, FILE_LIMITS.namedPaths);
}
