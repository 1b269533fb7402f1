import { dirname } from "node:path";
import type { Config } from "../../config/config.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { isWithin } from "../../core/paths.ts";
import { type FileIdentity, isSameFile, mayBeLinkedSince } from "../entries.ts";
import type { Mounts } from "../mounts.ts";
import { ownSecrets, type SecretScan, scanSecrets } from "./scan.ts";
import { compileSecrets } from "./table.ts";

/** Tells a secret by its path or its inode. One that is told by its content is left to `isPrivateKey`. */
export interface Secrets {
  /** Whether the table names the path. It touches no file. */
  isInTable(path: string): boolean;
  hasPath(realPath: string): boolean;
  hasFile(identity: FileIdentity): boolean;
  knownPaths(): readonly string[];
  scan(isOffLimits: (path: string) => boolean): SecretScan;
}

interface Known {
  readonly scannedAtMs: number;
  readonly paths: readonly string[];
  /** What the patterns do not show: hostlamp's own files, and the places that links lead to. */
  readonly otherPaths: readonly string[];
  readonly byInode: ReadonlyMap<bigint, FileIdentity[]>;
}

export function createSecrets(config: Config, mounts: Mounts): Secrets {
  const patterns = compileSecrets();
  const configHome = mounts.locate(dirname(config.configDir));
  const scan = (isOffLimits: (path: string) => boolean): SecretScan =>
    scanSecrets(
      config,
      patterns,
      mounts.table().all.map(({ mountPoint }) => mountPoint),
      isOffLimits,
    );
  let known: Known | undefined;

  function rescan(): Known {
    const scannedAtMs = Date.now();
    const { remoteOf } = mounts.table();
    const { paths, files } = scan((path) => remoteOf(path) !== undefined);
    const byInode = new Map<bigint, FileIdentity[]>();
    for (const { stats } of files) byInode.set(stats.ino, [...(byInode.get(stats.ino) ?? []), stats]);
    const otherPaths = [
      ...ownSecrets(config).map(mounts.locate),
      ...paths.filter((path) => !patterns.matches(path)),
    ];
    known = { scannedAtMs, paths, otherPaths, byInode };
    return known;
  }

  function recent(): Known {
    return known && Math.abs(Date.now() - known.scannedAtMs) < FILE_LIMITS.secretScanMs ? known : rescan();
  }

  return {
    isInTable: patterns.matches,
    hasPath: (path) =>
      patterns.matches(path) ||
      (isWithin(path, configHome) && patterns.matches(`/.config${path.slice(configHome.length)}`)) ||
      recent().otherPaths.some((secret) => isWithin(path, secret)),
    hasFile(identity) {
      const { byInode } = known && mayBeLinkedSince(identity, known.scannedAtMs) ? rescan() : recent();
      return byInode.get(identity.ino)?.some((secret) => isSameFile(secret, identity)) ?? false;
    },
    knownPaths: () => recent().paths,
    scan,
  };
}
