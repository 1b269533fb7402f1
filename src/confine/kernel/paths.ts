import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { unlessFailing } from "../../core/errors.ts";
import { isWithin } from "../../core/paths.ts";

/** Every folder above any of the paths, `/` included. */
export function ancestorsOf(paths: readonly string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
  }
  return [...folders];
}

/** The paths that lie within no other, sorted. */
export function outermost(paths: readonly string[]): string[] {
  const kept: string[] = [];
  for (const path of paths.toSorted()) if (!kept.some((above) => isWithin(path, above))) kept.push(path);
  return kept;
}

/** The real paths of those that can be reached. */
export function realPaths(paths: readonly string[]): string[] {
  return paths.flatMap((path) => unlessFailing(() => realpathSync.native(path)) ?? []);
}
