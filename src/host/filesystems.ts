import { groupBy } from "../core/collections.ts";
import { isRemote, type Mount, type MountInfo } from "../core/mountinfo.ts";
import type { Host } from "./host.ts";
import { isImage, isPseudo, mayHang, readMounts } from "./mounts.ts";
import { type Answer, type Blocks, statLocal, statRemote } from "./statfs.ts";

export interface Space {
  readonly totalBytes: number;
  readonly usedBytes: number;
  readonly availableBytes: number;
  /** Free, but only root may use it. */
  readonly reservedBytes: number;
  /** As in `df`: used over used plus available, rounded up. */
  readonly usedPercent: number;
}

export interface Inodes {
  readonly total: number;
  readonly used: number;
  readonly usedPercent: number;
}

/** One filesystem, however often it is mounted. */
export interface Filesystem {
  readonly mountPoint: string;
  readonly otherMountPoints: string[];
  /** `major:minor`, as in the mount table. */
  readonly device: string;
  readonly source: string;
  readonly type: string;
  /** Whether writing fails at `mountPoint`, be it only for this process. */
  readonly isReadOnly: boolean;
  /** Whether it fails for everyone, as after `remount,ro` or a disk error. */
  readonly isSuperblockReadOnly: boolean;
  readonly state: Answer["state"];
  /** Why there are no figures. */
  readonly reason?: string | undefined;
  readonly space?: Space | undefined;
  /** Absent where their number is not fixed, as on btrfs. */
  readonly inodes?: Inodes | undefined;
}

export function percentRoundedUp(used: number, available: number): number {
  return used > 0 ? Math.ceil((used * 100) / (used + available)) : 0;
}

export function figuresOf({
  bsize,
  blocks,
  bfree,
  bavail,
  files,
  ffree,
}: Blocks): Pick<Filesystem, "state" | "reason" | "space" | "inodes"> {
  if (blocks === 0) return { state: "unknown", reason: "it reports no size" };
  const used = Math.max(0, blocks - bfree);
  const usedInodes = files - ffree;
  return {
    state: "ok",
    space: {
      totalBytes: blocks * bsize,
      usedBytes: used * bsize,
      availableBytes: bavail * bsize,
      reservedBytes: Math.max(0, bfree - bavail) * bsize,
      usedPercent: percentRoundedUp(used, bavail),
    },
    inodes:
      files > 0 && usedInodes >= 0
        ? { total: files, used: usedInodes, usedPercent: percentRoundedUp(usedInodes, ffree) }
        : undefined,
  };
}

/** Subvolumes of btrfs share their disk's space. Exports of one server may share a device number, yet not a quota. */
function capacityKey({ type, source, device }: Mount): string {
  if (type === "btrfs") return `btrfs ${source}`;
  return isRemote(type) ? `${device} ${source}` : device;
}

/** The mounts of each filesystem. A mount of the whole comes before binds of its parts, then the shortest path. */
function groupMounts(mounts: Iterable<Mount>): Mount[][] {
  const isPart = ({ mountPoint, root }: Mount): number => Number(mountPoint !== "/" && root !== "/");
  return [...groupBy(mounts, capacityKey).values()].map((group) =>
    group.sort((a, b) => isPart(a) - isPart(b)),
  );
}

async function measure(
  host: Host,
  table: MountInfo,
  mount: Mount,
  group: readonly Mount[],
): Promise<Filesystem> {
  const { mountPoint, device, source, type, options, superOptions } = mount;
  const answer = mayHang(table, mount) ? await statRemote(host, mount) : statLocal(host, mountPoint);
  // Since Linux 6.15, ext4 marks a stop after errors with `emergency_ro` and leaves `rw` standing.
  const isSuperblockReadOnly = superOptions.includes("ro") || superOptions.includes("emergency_ro");
  return {
    mountPoint,
    otherMountPoints: group.filter((other) => other !== mount).map((other) => other.mountPoint),
    device,
    source,
    type,
    isReadOnly: isSuperblockReadOnly || options.includes("ro"),
    isSuperblockReadOnly,
    ...(answer.state === "ok" ? figuresOf(answer.blocks) : answer),
  };
}

function isSnap({ type, mountPoint }: Mount): boolean {
  return isImage(type) && /^(\/var\/lib\/snapd)?\/snap\//.test(mountPoint);
}

/** Container engines hide parts of /proc and /sys under empty mounts. */
function isMask({ mountPoint }: Mount): boolean {
  return /^\/(proc|sys)\//.test(mountPoint);
}

/** Every filesystem that stores something, snap packages apart. A dead mount delays this once, and briefly. */
export function readFilesystems(
  host: Host,
  hasType = (type: string): boolean => !isPseudo(type),
): Promise<Filesystem[]> {
  const table = readMounts(host);
  const mounts = [...table.visible.values()].filter(
    (mount) => hasType(mount.type) && !isSnap(mount) && !isMask(mount),
  );
  return Promise.all(groupMounts(mounts).map((group) => measure(host, table, group[0] as Mount, group)));
}

/** The filesystem as seen at one of its mounts. */
export function readFilesystemAt(host: Host, table: MountInfo, mount: Mount): Promise<Filesystem> {
  const key = capacityKey(mount);
  return measure(
    host,
    table,
    mount,
    [...table.visible.values()].filter((other) => capacityKey(other) === key),
  );
}

/** Figures that were read a moment apart, from one busy disk, differ by less than this share of it. */
const SAME_FIGURES_SHARE = 0.002;

/**
 * Leaves out each overlay, FUSE view or network export that only repeats another filesystem's figures.
 * The mount table does not link them reliably: in a container, an overlay's `upperdir` is a path of the host.
 */
export function distinctStores(host: Host, filesystems: readonly Filesystem[]): Filesystem[] {
  const isView = ({ type }: Filesystem): boolean => type === "overlay" || isRemote(type);
  const { visible } = readMounts(host);
  // A container's `/` stands for its disk better than the /etc/hosts that is bound from the same one.
  const rank = (one: Filesystem): number =>
    one.mountPoint === "/" ? 0 : isView(one) || visible.get(one.mountPoint)?.root !== "/" ? 2 : 1;
  const kept: Filesystem[] = [];
  for (const one of filesystems.toSorted(
    (a, b) => rank(a) - rank(b) || Number(isView(a)) - Number(isView(b)),
  )) {
    const repeats = (other: Filesystem): boolean => {
      const [a, b] = [one.space, other.space];
      if (!a || !b || !(isView(one) || isView(other))) return false;
      const gap = Math.max(Math.abs(a.totalBytes - b.totalBytes), Math.abs(a.usedBytes - b.usedBytes));
      return gap <= a.totalBytes * SAME_FIGURES_SHARE;
    };
    if (!kept.some(repeats)) kept.push(one);
  }
  return kept;
}
