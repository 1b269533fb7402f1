import type { Config } from "../../config/config.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import type { Programs } from "../../core/programs.ts";
import type { Mounts } from "../mounts.ts";
import { pin, requireKind, using } from "../pin.ts";
import { isPrivateKey } from "../private-key.ts";
import { runRipgrep } from "../ripgrep.ts";
import { skipPaths } from "../ripgrep-arguments.ts";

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
