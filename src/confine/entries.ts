import { type BigIntStats, opendirSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "./real-location.ts";

export interface Located {
  readonly path: string;
  readonly stats: BigIntStats;
}

/** Up to `max` names in a folder, however many it has. Nothing if it cannot be read. */
export function someNames(folder: string, max: number): string[] | undefined {
  const names: string[] = [];
  try {
    const dir = opendirSync(folder, { bufferSize: 256 });
    try {
      for (let entry = dir.readSync(); entry && names.length < max; entry = dir.readSync())
        names.push(entry.name);
    } finally {
      dir.closeSync();
    }
    return names;
  } catch {
    return undefined;
  }
}

/** Up to `max` of the files and folders below a folder, nearest first. Links are not followed. */
export function someMembers(folder: string, max: number, isOffLimits: (path: string) => boolean): Located[] {
  const members: Located[] = [];
  const folders = [folder];
  for (const parent of folders) {
    if (members.length >= max) break;
    for (const name of someNames(parent, max - members.length) ?? []) {
      const path = join(parent, name);
      const stats = isOffLimits(path) ? undefined : entryAt(path);
      if (stats?.isDirectory()) folders.push(path);
      if (stats?.isDirectory() || stats?.isFile()) members.push({ path, stats });
    }
  }
  return members;
}
