import { type BigIntStats, read } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { Place } from "../confine/boundary.ts";
import { someNames } from "../confine/entries.ts";
import { using } from "../confine/pin.ts";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { HOST_LIMITS } from "../core/limits/host.ts";
import { patience } from "../core/patience.ts";
import { type Fstab, parseFstab } from "../files/formats/fstab.ts";
import type { Sources } from "./sources.ts";

// These paths come from logs, configuration and processes, so each goes through the boundary as a caller's would.
// What is closed, missing or on a dead mount gives nothing.

const readAt = promisify(read);

export interface Excerpt {
  readonly text: string;
  readonly stats: BigIntStats;
}

/** Whole lines from at most `maxBytes` of a text file: its start or, given `notBefore`, its end back to that offset. */
export async function readText(
  { files, host }: Sources,
  path: string,
  maxBytes: number,
  notBefore?: number,
): Promise<Excerpt | undefined> {
  try {
    return await using(await files.boundary.open(host.locate(path), "file"), async ({ fd, stats }) => {
      const size = Number(stats.size);
      // A file that is shorter than it was has been rotated or emptied.
      const floor = notBefore !== undefined && notBefore <= size ? notBefore : 0;
      const start = notBefore === undefined ? 0 : Math.max(floor, size - maxBytes);
      const buffer = Buffer.allocUnsafe(Math.min(maxBytes, size - start));
      const { bytesRead } = await readAt(fd, buffer, 0, buffer.length, start);
      const whole = buffer.toString("utf8", 0, bytesRead);
      const from = start > floor ? whole.indexOf("\n") + 1 || whole.length : 0;
      const to = start + bytesRead < size ? whole.lastIndexOf("\n") + 1 : undefined;
      // A log that was truncated under its writer begins with zeros.
      const text = whole.slice(from, to).replace(/^[\0\ufeff]+/, "");
      return text.includes("\0") ? undefined : { text, stats };
    });
  } catch {
    return undefined;
  }
}

export const FSTAB = "/etc/fstab";

export async function readFstab(sources: Sources): Promise<Fstab> {
  return parseFstab((await readText(sources, FSTAB, HOST_LIMITS.smallFileBytes))?.text ?? "");
}

/** Sorted. Nothing if the folder cannot be listed. */
export async function listFolder({ files, host }: Sources, folder: string): Promise<string[] | undefined> {
  const pinned = await files.boundary.open(host.locate(folder), "folder").catch(() => undefined);
  return (
    pinned && using(pinned, ({ pinnedPath }) => someNames(pinnedPath, DIAGNOSIS_LIMITS.folderEntries)?.sort())
  );
}

export async function namesInFolder(sources: Sources, folder: string): Promise<string[]> {
  return (await listFolder(sources, folder)) ?? [];
}

export async function pathsInFolders(sources: Sources, folders: readonly string[]): Promise<string[]> {
  const lists = folders.map(async (folder) =>
    (await namesInFolder(sources, folder)).map((name) => `${folder}/${name}`),
  );
  return (await Promise.all(lists)).flat();
}

/** Where a path leads, if tools may know of it: it is inside the roots, and not within a closed folder. */
export async function visiblePlace(
  { files: { boundary }, host }: Sources,
  path: string,
): Promise<Place | undefined> {
  const place = await boundary.locate(host.locate(path)).catch(() => undefined);
  if (!place) return undefined;
  const verdict = boundary.judge(place.realPath);
  const isVisible =
    verdict === "open" || (verdict !== "outside" && boundary.judge(dirname(place.realPath)) === "open");
  return isVisible ? place : undefined;
}

/** Of what the path leads to. */
export async function statOf(sources: Sources, path: string): Promise<BigIntStats | undefined> {
  return (await visiblePlace(sources, path))?.stats;
}

/** Whether nothing is there, as opposed to something that cannot be seen. */
export async function isAbsent(sources: Sources, path: string): Promise<boolean> {
  const place = await visiblePlace(sources, path);
  return place !== undefined && place.stats === undefined;
}

/** For a check to say that it saw nothing because it may not look, and not because all is well. */
export function whyClosed({ files, host }: Sources, path: string): string | undefined {
  const isOpen = files.boundary.judge(host.locate(path)) === "open";
  return isOpen ? undefined : "its files are protected, or outside the allowed folders";
}

/** What a source gives, or `fallback` if it fails or is slow. One hung source must not cost a check all its others. */
export function orElse<T>(
  source: Promise<T>,
  fallback: T,
  patienceMs: number = DIAGNOSIS_LIMITS.sourceMs,
): Promise<T> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, patience(patienceMs), fallback);
    source.then(resolve, () => resolve(fallback)).finally(() => clearTimeout(timer));
  });
}
