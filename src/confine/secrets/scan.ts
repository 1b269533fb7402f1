import { dirname, join } from "node:path";
import type { Config } from "../../config/config.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { packagePath } from "../../core/package.ts";
import { accountHomes } from "../discovery/places.ts";
import { entryAt, type Located, realLocation, someMembers, someNames } from "../entries.ts";
import { type PatternTree, PUBLIC_SSH_FILE, type SecretPatterns } from "./table.ts";

export interface SecretScan {
  /** Real paths of the secret files and folders. */
  readonly paths: string[];
  /** Those, and the nearest of what the folders hold. */
  readonly files: Located[];
  /** Places that could hold secrets but were off limits. */
  readonly unvisited: string[];
}

/** `npm start` reads the .env of the checkout, whichever way this process was started. */
export function ownSecrets(config: Config): string[] {
  return [
    config.stateDir,
    ...config.envFiles,
    packagePath(".env"),
    ...(config.tlsKey ? [config.tlsKey] : []),
  ];
}

/** Finds what the table of secrets names on this host now. */
export function scanSecrets(
  config: Config,
  patterns: SecretPatterns,
  mountPoints: readonly string[],
  isOffLimits: (path: string) => boolean,
): SecretScan {
  const scan: SecretScan = { paths: [], files: [], unvisited: [] };
  // What was deleted is closed by its path while it lies there, but it is no secret under its other or former names.
  const trash = join(realLocation(config.stateDir, isOffLimits), "changes/trash");
  const isPassedOver = (path: string): boolean => path === trash || isOffLimits(path);

  function add(secret: Located): void {
    if (scan.paths.includes(secret.path)) return;
    scan.paths.push(secret.path);
    scan.files.push(secret);
    if (secret.stats.isDirectory())
      scan.files.push(...someMembers(secret.path, FILE_LIMITS.secretMembers, isPassedOver));
  }

  function visit(path: string, tree?: PatternTree): void {
    if (isOffLimits(path)) return void scan.unvisited.push(path);
    const stats = entryAt(path);
    if (stats?.isSymbolicLink()) {
      const real = realLocation(path, isOffLimits);
      if (isOffLimits(real) || !entryAt(real)?.isSymbolicLink()) visit(real, tree);
    } else if (stats?.isDirectory() && tree?.names.size) {
      descend(path, tree);
    } else if (!tree?.names.size && (stats?.isFile() || stats?.isDirectory())) {
      add({ path, stats });
    }
  }

  function descend(folder: string, { names }: PatternTree): void {
    const hasWildcard = [...names.values()].some(({ wildcard }) => wildcard);
    const listed = hasWildcard ? someNames(folder, FILE_LIMITS.secretFolderEntries) : undefined;
    const isComplete = listed !== undefined && listed.length < FILE_LIMITS.secretFolderEntries;
    for (const [name, below] of names) {
      const { wildcard } = below;
      const present = listed?.filter((other) => (wildcard ? wildcard.test(other) : other === name)) ?? [];
      for (const found of isComplete ? present : new Set([...present, name.replaceAll("*", "")])) {
        const path = join(folder, found);
        if (found && !PUBLIC_SSH_FILE.test(path)) visit(path, below);
      }
    }
  }

  const real = (path: string): string => realLocation(path, isOffLimits);
  const inside = (folder: string): string[] => {
    const names = isOffLimits(real(folder)) ? [] : someNames(folder, FILE_LIMITS.secretFolderEntries);
    return (names ?? []).map((name) => join(folder, name));
  };
  // Another system's tree, as a container sees its host at /host. Deeper ones are containers' own, and too many.
  const trees = mountPoints.filter(
    (path) =>
      /^(\/[^/]+){1,2}$/.test(path) &&
      !isOffLimits(path) &&
      !isOffLimits(`${path}/etc`) &&
      entryAt(`${path}/etc/passwd`),
  );
  const treeHomes = trees.flatMap((tree) => [`${tree}/root`, ...inside(`${tree}/home`)]);
  const homes = [...accountHomes(), ...treeHomes, ...inside("/home"), ...inside("/Users")];

  for (const tree of ["/", ...trees]) visit(tree, patterns.system);
  // Clients keep a project's MCP settings in its folder, as they keep the user's in the home.
  for (const home of new Set([config.home, config.cwd, ...homes].map(real))) visit(home, patterns.home);
  visit(real(dirname(config.configDir)), patterns.home.names.get(".config"));
  for (const path of ownSecrets(config)) visit(real(path));
  return scan;
}
