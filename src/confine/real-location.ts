import { type BigIntStats, lstatSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";

// The kernel's MAXSYMLINKS.
const MAX_LINKS = 40;

/** The entry itself, not what it links to. Nothing if it is absent or out of this account's reach. */
export function entryAt(path: string | Buffer): BigIntStats | undefined {
  try {
    return lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Like `entryAt`, for what the entry leads to. */
export function targetAt(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** What a link says. Nothing if it cannot be read, as with the links of another user's process. */
export function linkBytes(path: string | Buffer): Buffer | undefined {
  try {
    return readlinkSync(path, "buffer");
  } catch {
    return undefined;
  }
}

/**
 * Where an absolute path leads, or would lead if it existed: unlike `realpath`, it follows dangling links.
 * Nothing at or below a path for which `isOffLimits` holds is touched.
 */
export function realLocation(path: string, isOffLimits?: (path: string) => boolean): string {
  const ahead = path.split("/").reverse();
  let real = "/";
  let links = 0;
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    const next = join(real, name);
    const isLink = links < MAX_LINKS && !isOffLimits?.(next) && entryAt(next)?.isSymbolicLink();
    const target = isLink ? linkBytes(next)?.toString() : undefined;
    if (target === undefined) {
      real = next;
    } else {
      links++;
      ahead.push(...target.split("/").reverse());
      if (target.startsWith("/")) real = "/";
    }
  }
  return real;
}
