import type { Config } from "../../config/config.ts";
import { ownPaths } from "../../config/config.ts";
import { isWithin } from "../../core/paths.ts";
import { isSameInode } from "../boundary.ts";
import type { Mounts } from "../mounts.ts";
import { entryAt } from "../real-location.ts";

/** Whether a write here could change what the next hostlamp process allows. */
export function isOwnConfiguration(realPath: string, config: Config, mounts: Mounts): boolean {
  const { aliasesOf, remoteOf } = mounts.table();
  const named = [...ownPaths(config), config.stateDir, process.execPath];
  const own = [...named, ...named.map(mounts.locate)];
  const names = [realPath, ...aliasesOf(realPath)];
  const file = entryAt(realPath);
  const isLinkTo = (path: string): boolean =>
    file !== undefined && remoteOf(path) === remoteOf(realPath) && isSameInode(file, entryAt(path));
  return own.some((path) => names.some((name) => isWithin(name, path)) || isLinkTo(path));
}
