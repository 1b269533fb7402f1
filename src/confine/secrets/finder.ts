/** File tools judge each file as they open it. The kernel's rules for a command need every secret's name beforehand. */
import { accessSync, constants } from "node:fs";
import { dirname, relative } from "node:path";
import type { Config } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { isWithin } from "../../core/paths.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import { createPace } from "../../core/turns.ts";
import { createFolderWatch } from "../discovery/folder-watch.ts";
import { openMemo } from "../discovery/memo.ts";
import { pathsNamedIn } from "../discovery/named-paths.ts";
import { isKernelView, usualPlaces } from "../discovery/places.ts";
import { createWalk, type Kind, pathOf, statsAt } from "../discovery/walk.ts";
import { entryAt, isSameFile, type Located, onDisk, realLocation, someMembers } from "../entries.ts";
import { countLinks, createNameFinder } from "../hard-links.ts";
import { tryLibc } from "../kernel/libc.ts";
import { isCredentialFile } from "../masking/file-kinds.ts";
import type { MountTracker } from "../mounts.ts";
import { isPrivateKey, pin, requireKind } from "../pin.ts";
import type { SecretScan } from "./scan.ts";
import type { Secrets } from "./secrets.ts";

/** A command that is about to run. */
export interface Intent {
  readonly command: string;
  readonly cwd: string;
}

export interface FinderOptions {
  readonly config: Config;
  readonly roots: readonly string[];
  readonly programs: Programs;
  readonly mounts: MountTracker;
  readonly secrets: Secrets;
}

export interface Finder {
  secretPaths(intent?: Intent): Promise<string[]>;
  credentialFiles(): Promise<string[]>;
  close(): void;
}

/** The real paths that a command names, the folders among them, and the secrets at or near them. */
type Examined = Readonly<Record<"paths" | "folders" | "closed", string[]>>;

// Opening every file of a host would take minutes, so the walk opens those whose name or folder suggests a key.
const KEY_HINT =
  /key|priv|secret|cert|ssl|tls|pki|ssh|vpn|rsa|ecdsa|ed25519|(?:^|\/)id_|\.(?:pem|crt|ppk|p8|asc)\b/i;
const CODE_OR_MEDIA =
  /\.(?:[cm]?[jt]sx?|py|rb|go|rs|php|java|class|[ch](?:pp)?|s?o|html?|css|md|png|jpe?g|svg|gz)$/i;
/** A key's hard links are searched for this far below /etc, the home and the starting folder. Backups have many. */
const LINKED_KEY_DEPTH = 4;
const NO_KEY = "no key";

const CREDENTIAL_FILE: Kind = {
  fits: ({ name, folder, isFolder }) => !isFolder && isCredentialFile(name, folder),
};

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** Nothing if it cannot be read. What this account cannot read, its commands cannot read either. */
function holdsKey(path: string): boolean | undefined {
  try {
    const file = pin(path, false, ({ stats }) => requireKind(path, stats, "file"));
    try {
      return isPrivateKey(file);
    } finally {
      file.close();
    }
  } catch {
    return undefined;
  }
}

function located(path: string): Located[] {
  const stats = entryAt(onDisk(path));
  return stats?.isFile() || stats?.isDirectory() ? [{ path, stats }] : [];
}

/**
 * Closing one file takes a rule for each other entry of every folder above it, which is too slow where one of
 * them is crowded. Such a folder is closed whole, unless the command has business there.
 */
function orCrowdedFolder(path: string, business: readonly string[]): string {
  for (let folder = dirname(path); folder !== "/"; folder = dirname(folder)) {
    if (business.some((place) => isWithin(place, folder))) break;
    if ((entryAt(onDisk(folder))?.size ?? 0n) > FILE_LIMITS.crowdedFolderBytes)
      return orCrowdedFolder(folder, business);
  }
  return path;
}

export function createFinder({ config, roots, programs, mounts, secrets }: FinderOptions): Finder {
  const findNames = createNameFinder(config, programs, mounts);
  const searches = new Map<bigint, { nlink: bigint; names: string[] }>();

  const memo = openMemo(config, "walk");

  function isKey(path: string): boolean {
    const stats = mounts.table().remoteOf(path) ? undefined : statsAt(path);
    // Not through a link, which could lead into a dead mount.
    if (!stats?.isFile() || memo.recall(path, stats) === NO_KEY) return false;
    const verdict = holdsKey(path);
    if (verdict === false) memo.note(path, stats, NO_KEY);
    return verdict === true;
  }

  const secret: Kind = {
    fits(entry) {
      const path = pathOf(entry);
      if (secrets.isInTable(path)) return true;
      if (entry.isFolder || CODE_OR_MEDIA.test(entry.name)) return false;
      return KEY_HINT.test(path.slice(entry.folder.lastIndexOf("/")));
    },
    confirm: (path) => secrets.isInTable(path) || isKey(path),
  };
  const walk = createWalk({
    tops: roots.length > 0 ? roots : ["/"],
    places: [...roots, ...usualPlaces(config).map(mounts.locate)],
    kinds: [secret, CREDENTIAL_FILE],
    mounts,
    watch: createFolderWatch(tryLibc()),
    memo,
  });

  /** The table at its own places, which unlike the walk follows links and enters remote mounts that answer. */
  async function scanLiveMounts(): Promise<SecretScan> {
    const { remoteOf } = mounts.table(0);
    const local = secrets.scan((path) => remoteOf(path) !== undefined);
    if (local.unvisited.length === 0) return local;
    const needed = [...new Set(local.unvisited.map(remoteOf))];
    const answers = await Promise.all(needed.map((mountPoint) => mounts.answers(mountPoint as string)));
    const alive = new Set([undefined, ...needed.filter((_, index) => answers[index])]);
    return secrets.scan((path) => !alive.has(remoteOf(path)));
  }

  /** Judges what a command names as the file tools would, wherever it is: each file, and each folder's nearest entries. */
  async function examine({ command, cwd }: Intent): Promise<Examined> {
    const table = mounts.table();
    const pace = createPace();
    const examined: Examined = { paths: [cwd], folders: [], closed: [] };
    const { paths, folders, closed } = examined;
    for (const path of pathsNamedIn(command, cwd, config.home)) {
      const [named] = (await mounts.canReach(path)) ? located(realLocation(path)) : [];
      if (!named || isKernelView(named.path, table)) continue;
      paths.push(named.path);
      if (secrets.isInTable(path)) closed.push(named.path);
      const isOffLimits = (member: string): boolean =>
        table.remoteOf(member) !== table.remoteOf(named.path) || isKernelView(member, table);
      const isNewFolder = named.stats.isDirectory() && !folders.includes(named.path);
      if (isNewFolder) folders.push(named.path);
      const members = isNewFolder ? someMembers(named.path, FILE_LIMITS.namedEntries, isOffLimits) : [];
      for (const entry of [named, ...members]) {
        if (secrets.isInTable(entry.path) || (entry.stats.isFile() && holdsKey(entry.path)))
          closed.push(entry.path);
        await pace();
      }
    }
    return examined;
  }

  async function hardLinks(files: readonly Located[]): Promise<string[]> {
    const linked = files.filter(({ path, stats }) => stats.isFile() && stats.nlink > 1n && isReadable(path));
    const unknown = linked.filter(({ stats }) => {
      const known = searches.get(stats.ino);
      if (known)
        return known.nlink !== stats.nlink || !known.names.every((name) => isSameFile(stats, entryAt(name)));
      const names = linked.filter((other) => isSameFile(stats, other.stats)).map(({ path }) => path);
      return countLinks(names, mounts) < stats.nlink;
    });
    const sought = unknown.map(({ path, stats }) => ({ identity: stats, near: path }));
    const { names, isComplete } = sought.length
      ? await findNames(sought, FILE_LIMITS.traceMs)
      : { names: [], isComplete: true };
    unknown.forEach(({ path, stats }, index) => {
      const found = names[index] ?? [];
      if (!isComplete && countLinks(found, mounts) < stats.nlink) {
        throw new UserError(
          "forbidden",
          `The secret file ${oneLine(path)} has a hard link that hostlamp cannot find, so commands could read it. Remove the link, or replace the file with a copy of itself.`,
        );
      }
      searches.set(stats.ino, { nlink: stats.nlink, names: found });
    });
    return linked.flatMap(({ stats }) => searches.get(stats.ino)?.names ?? []);
  }

  function isKeyInUse({ path }: Located): boolean {
    const isNear = (folder: string): boolean =>
      isWithin(path, folder) && relative(folder, path).split("/").length <= LINKED_KEY_DEPTH;
    return !secrets.isInTable(path) && ["/etc", config.cwd, config.home].some(isNear);
  }

  async function secretPaths(intent?: Intent): Promise<string[]> {
    if (intent) walk.include(intent.cwd);
    const named = intent ? await examine(intent) : { paths: [], folders: [], closed: [] };
    const walked = (await walk.find(secret, named.folders))
      .flatMap(located)
      .filter(({ path }) => secrets.isInTable(path) || holdsKey(path));
    const { paths, files, unvisited } = await scanLiveMounts();
    const names = [
      ...paths,
      ...unvisited,
      ...walked.map(({ path }) =>
        named.folders.some((folder) => isWithin(path, folder)) ? path : orCrowdedFolder(path, named.paths),
      ),
      ...named.closed,
      ...(await hardLinks([...files, ...walked.filter(isKeyInUse)])),
    ];
    return [...new Set([...names, ...names.flatMap(mounts.table().exposuresOf)])];
  }

  return { secretPaths, credentialFiles: () => walk.find(CREDENTIAL_FILE), close: walk.close };
}
