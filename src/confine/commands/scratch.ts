import { chmodSync, type Dir, lstatSync, mkdtempSync, opendirSync, rmdirSync, statfsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { errnoOf } from "../../core/errors.ts";
import { COMMAND_LIMITS } from "../../core/limits/commands.ts";
import type { Environment } from "../../core/programs.ts";
import { BLOCK_BYTES, MIB } from "../../core/units.ts";
import type { Scratch } from "../launcher/job.ts";

/** With less room than this, the next place is tried. */
const USEFUL_BYTES = 8 * MIB;

/** A private folder in the first place that has room. With every disk full, a command runs without one. */
export function makeScratch(env: Environment): Scratch | undefined {
  for (const place of [env.TMPDIR || "/tmp", "/dev/shm", "/var/tmp"]) {
    try {
      const { bavail, bsize } = statfsSync(place);
      const maxBytes = Math.min(COMMAND_LIMITS.sandboxScratchBytes, Math.floor((bavail * bsize) / 2));
      if (maxBytes >= USEFUL_BYTES) return { path: mkdtempSync(join(place, "hostlamp-scratch-")), maxBytes };
    } catch {
      // Missing, read-only or out of inodes.
    }
  }
  return undefined;
}

/** Stops counting just past the limit on files. A folder that cannot be measured counts as past it. */
export function measureScratch(top: string): { bytes: number; files: number } {
  const usage = { bytes: 0, files: 0 };
  const folders = [top];
  const hasRoom = (): boolean => usage.files <= COMMAND_LIMITS.sandboxScratchFiles;
  for (const folder of folders) {
    let entries: Dir | undefined;
    try {
      entries = opendirSync(folder);
      for (let entry = entries.readSync(); entry && hasRoom(); entry = entries.readSync()) {
        const path = join(folder, entry.name);
        usage.files++;
        usage.bytes += (lstatSync(path, { throwIfNoEntry: false })?.blocks ?? 0) * BLOCK_BYTES;
        if (entry.isDirectory()) folders.push(path);
      }
    } catch (error) {
      if (errnoOf(error) !== "ENOENT") usage.files = Number.POSITIVE_INFINITY;
    } finally {
      entries?.closeSync();
    }
  }
  return usage;
}

/** A command can make a folder that its owner may not enter. */
async function unlock(folder: string): Promise<void> {
  if (!lstatSync(folder).isDirectory()) return;
  chmodSync(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
  }
}

export async function removeScratch({ path }: Scratch): Promise<void> {
  try {
    rmdirSync(path);
  } catch {
    // What cannot be removed is left to the system's cleaning of temporary files.
    await unlock(path).catch(() => undefined);
    await rm(path, { recursive: true, force: true }).catch(() => undefined);
  }
}
