/** What a command may read. */
import { lstatSync } from "node:fs";
import { UserError } from "../../core/errors.ts";
import type { Boundary } from "../boundary.ts";
import type { Fence } from "../kernel/landlock.ts";
import type { View } from "../launcher/job.ts";
import type { Intent } from "../secrets/finder.ts";

const ATTEMPTS = 5;

async function sight(boundary: Boundary): Promise<Required<Fence> & { stamp: string }> {
  const paths = await boundary.traceProtected();
  const files = paths.map((path) => lstatSync(path, { bigint: true, throwIfNoEntry: false }));
  const inodes = files.map((file) => `${file?.dev}:${file?.ino}`);
  return { paths, inodes, stamp: [paths, inodes, files.map((file) => file?.ctimeNs)].join() };
}

/**
 * The protected files by name and by inode. An earlier command may still be swapping one with a decoy,
 * so the inodes count only if nothing was renamed around a second tracing of the names.
 */
export async function protectedFiles(boundary: Boundary): Promise<Required<Fence>> {
  let earlier = await sight(boundary);
  if (earlier.paths.length === 0) return { paths: [], inodes: [] };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const later = await sight(boundary);
    if (later.stamp === earlier.stamp) return { paths: later.paths, inodes: later.inodes };
    earlier = later;
  }
  throw new UserError(
    "conflict",
    "A protected file keeps changing, so it cannot be closed to a command. Try again.",
  );
}

/** The host, or its roots, less every secret and protected file. */
export async function readOnlyView(boundary: Boundary, abi: number, intent?: Intent): Promise<View> {
  const secrets = await boundary.secretPaths(intent);
  const { paths, inodes } = await protectedFiles(boundary);
  return { abi, roots: boundary.roots, closed: { paths: [...secrets, ...paths], inodes }, canaries: paths };
}
