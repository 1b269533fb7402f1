import { type Mount, type MountInfo, mountAt } from "../core/mountinfo.ts";
import { isWithin } from "../core/paths.ts";
import type { Pinned } from "../files/files.ts";
import { type Walk, type WalkOptions, walk } from "../files/sizes/walk.ts";
import { createWorkers, type Workers } from "../files/sizes/workers.ts";
import type { Host } from "./host.ts";
import { mayHang, readMounts } from "./mounts.ts";

/**
 * Which mounts below a folder belong to its measure: only btrfs subvolumes of the same disk, such as
 * Fedora's /home, and of those only the ones whose files the walk does not reach by another way.
 */
function mountsBelow({ visible }: MountInfo, realPath: string): Map<string, boolean> {
  const home = mountAt(visible, realPath);
  const subvolume = (mount: Mount): string | undefined =>
    mount.superOptions.find((option) => option.startsWith("subvol="));
  const counted = new Set(home ? [subvolume(home)] : []);
  const plan = new Map<string, boolean>();
  for (const [mountPoint, mount] of visible) {
    if (mountPoint === realPath || !isWithin(mountPoint, realPath)) continue;
    const enters = mount.type === "btrfs" && mount.source === home?.source && !counted.has(subvolume(mount));
    if (enters) counted.add(subvolume(mount));
    plan.set(mountPoint, enters);
  }
  return plan;
}

function sharedWorkers(host: Host): Workers {
  const workers = createWorkers();
  host.closed.addEventListener("abort", workers.close);
  return workers;
}

export async function measureFolder(
  host: Host,
  folder: Pinned,
  options: Pick<WalkOptions, "signal" | "progress" | "timeoutMs">,
): Promise<Walk> {
  const table = readMounts(host);
  const mount = mountAt(table.visible, folder.realPath);
  const isRisky = folder.isRemote || (mount !== undefined && mayHang(table, mount));
  // Shared workers must not be lost to a mount that dies during the walk.
  const ownWorkers = isRisky ? createWorkers() : undefined;
  const workers = ownWorkers ?? host.remember(sharedWorkers);
  const signal = AbortSignal.any([options.signal, host.closed]);
  try {
    const mounts = mountsBelow(table, folder.realPath);
    return await walk(folder, { ...options, signal, workers, mounts, mayHang: isRisky });
  } finally {
    ownWorkers?.close();
  }
}
