import { top } from "../core/collections.ts";
import { HISTORY_LIMITS } from "../core/limits/history.ts";
import { MIB } from "../core/units.ts";
import { distinctStores, type Filesystem, readFilesystems } from "../host/filesystems.ts";
import type { Host } from "../host/host.ts";
import { isImage, isInMemory } from "../host/mounts.ts";
import type { Disk } from "./point.ts";

/** What the system, logins and container engines mount for their own ends. */
const PLUMBING = /^\/(dev$|sys\/|run\/(?!media\/)|var\/lib\/(docker|containers|kubelet)\/.)/;

function canFill({ mountPoint, type, isSuperblockReadOnly, space }: Filesystem): boolean {
  const isPlumbing = (isInMemory(type) || type === "overlay") && PLUMBING.test(mountPoint);
  return !isImage(type) && !isSuperblockReadOnly && !isPlumbing && (space?.totalBytes ?? 0) >= MIB;
}

/** The filesystems whose growth is followed. */
export async function readDisks(host: Host): Promise<Disk[]> {
  const stores = distinctStores(host, (await readFilesystems(host)).filter(canFill));
  return top(stores, ({ space }) => space?.totalBytes ?? 0, HISTORY_LIMITS.disks).map(
    ({ mountPoint, space }) => [mountPoint, space?.usedBytes ?? 0, space?.availableBytes ?? 0],
  );
}
