import { lstatSync } from "node:fs";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { collect, type Host } from "./host.ts";

export interface FileChange {
  readonly path: string;
  readonly timeMs: number;
  /** False for a link, and for a file whose content is dated before the time asked for. */
  readonly isEdit: boolean;
}

export interface EtcChanges {
  readonly changes: FileChange[];
  readonly closedFolders: number;
  readonly isComplete: boolean;
}

/** Rewritten as a matter of routine, or a mere copy of the file beside it. */
const ROUTINE =
  /^\/etc\/(ld\.so\.cache|mtab|adjtime|\.pwd\.lock|\.updated|(passwd|g?shadow|group|sub[ug]id)-|\.git)$/;

/** Files and links below /etc that changed since then. Only names and times are read, and no link is followed. */
export async function readEtcChanges(
  host: Host,
  sinceMs: number,
  mayEnter: (folder: string) => boolean,
  signal: AbortSignal,
): Promise<EtcChanges> {
  const paths = ["/etc"];
  let closedFolders = 0;

  function examine(path: string): FileChange | undefined {
    const stats = lstatSync(host.locate(path), { throwIfNoEntry: false });
    if (!stats?.isDirectory()) {
      if (!stats || stats.ctimeMs < sinceMs) return undefined;
      return { path, timeMs: stats.ctimeMs, isEdit: stats.isFile() && stats.mtimeMs >= sinceMs };
    }
    // Without the right to search it, a folder's names can be listed but not examined.
    const names = mayEnter(path) ? host.list(`${path}/.`) : undefined;
    if (!names) closedFolders++;
    for (const name of names ?? []) {
      const child = `${path}/${name}`;
      if (paths.length < DIAGNOSIS_LIMITS.etcEntries && !ROUTINE.test(child)) paths.push(child);
    }
    return undefined;
  }

  const changes = await collect(paths, examine, signal);
  return { changes, closedFolders, isComplete: paths.length < DIAGNOSIS_LIMITS.etcEntries };
}
