import { accessSync, constants } from "node:fs";
import type { Config } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import { entryAt, isSameFile, type Located } from "../entries.ts";
import { countLinks, createNameFinder } from "../hard-links.ts";
import type { Mounts } from "../mounts.ts";
import { isPrivateKey, pin, requireKind, using } from "../pin.ts";
import { runRipgrep, skipPaths } from "../ripgrep.ts";
import type { SecretScan } from "./scan.ts";

export interface SecretNamesOptions {
  readonly config: Config;
  readonly programs: Programs;
  readonly mounts: Mounts;
  readonly scan: (isOffLimits: (path: string) => boolean) => SecretScan;
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** Lists every name that leads to a secret. The kernel's rules know only names, so none may be missing. */
export function createSecretNames({
  config,
  programs,
  mounts,
  scan,
}: SecretNamesOptions): () => Promise<string[]> {
  const findNames = createNameFinder(config, programs, mounts);
  const searches = new Map<bigint, { nlink: bigint; names: string[] }>();
  let sweep: { keys: Promise<string[]>; startedAt: number } | undefined;

  async function scanLiveMounts(): Promise<SecretScan> {
    const { remoteOf } = mounts.table(0);
    const local = scan((path) => remoteOf(path) !== undefined);
    if (local.unvisited.length === 0) return local;
    const needed = [...new Set(local.unvisited.map(remoteOf))];
    const answers = await Promise.all(needed.map((mountPoint) => mounts.answers(mountPoint as string)));
    const alive = new Set([undefined, ...needed.filter((_, index) => answers[index])]);
    return scan((path) => !alive.has(remoteOf(path)));
  }

  function sweptKeys(): Promise<string[]> {
    if (!sweep || performance.now() - sweep.startedAt > FILE_LIMITS.keySweepMs) {
      sweep = { keys: sweepForKeys(config, programs, mounts), startedAt: performance.now() };
    }
    return sweep.keys;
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

  return async () => {
    const swept = await sweptKeys();
    const { paths, files, unvisited } = await scanLiveMounts();
    const keys = swept.flatMap((path) => {
      const stats = entryAt(path);
      return stats ? [{ path, stats }] : [];
    });
    const names = [
      ...paths,
      ...unvisited,
      ...keys.map(({ path }) => path),
      ...(await hardLinks([...files, ...keys])),
    ];
    return [...new Set([...names, ...names.flatMap(mounts.table().exposuresOf)])];
  };
}

const KEY_NAMES = "{*.pem,*.key,*.ppk,*.p8,*[-_]key,key,id_*,*_{rsa,ecdsa,ed25519}}";
const DEPTH = 4;

/** Finds private keys that the table does not name, where people usually keep them. */
export async function sweepForKeys(config: Config, programs: Programs, mounts: Mounts): Promise<string[]> {
  const { all, remote, remoteOf } = mounts.table();
  const skipped = [...remote, ...all.filter(({ type }) => type === "proc" || type === "sysfs")];
  const folders = ["/etc", config.cwd, config.home].map(mounts.locate).filter((folder) => !remoteOf(folder));
  const args = [
    ...["--files", `--max-depth=${DEPTH}`, `--glob=${KEY_NAMES}`, "--glob=!{node_modules,.git,.cache}"],
    ...skipPaths(
      "/",
      skipped.map(({ mountPoint }) => mountPoint),
    ),
    ...["--", ...new Set(folders)],
  ];
  const candidates: Buffer[] = [];
  await runRipgrep(
    programs,
    { args, cwd: "/", deadline: AbortSignal.timeout(FILE_LIMITS.keySweepRunMs) },
    (paths) => {
      for (const path of paths) candidates.push(Buffer.from(path, "latin1"));
    },
  );

  const keys: string[] = [];
  for (const path of candidates.slice(0, FILE_LIMITS.secretFolderEntries)) {
    try {
      const file = pin(path, false, ({ realPath, stats }) => requireKind(realPath, stats, "file"));
      if (await using(file, isPrivateKey)) keys.push(file.realPath);
    } catch {
      // What this account cannot read, its commands cannot read either.
    }
  }
  return keys;
}
