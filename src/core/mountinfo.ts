import { dirname } from "node:path";
import { isWithin } from "./paths.ts";

/** One line of mountinfo; see proc_pid_mountinfo(5). */
export interface Mount {
  readonly id: number;
  readonly parentId: number;
  /** `major:minor`, shared by every mount of one filesystem. */
  readonly device: string;
  /** The folder or file within the filesystem that is mounted. */
  readonly root: string;
  readonly mountPoint: string;
  readonly options: readonly string[];
  readonly type: string;
  readonly source: string;
  readonly superOptions: readonly string[];
}

export interface MountInfo {
  readonly all: readonly Mount[];
  /** The mounts that no other covers, by mount point, parents first. */
  readonly visible: ReadonlyMap<string, Mount>;
}

/** mountinfo and fstab write a blank as `\040`. */
export function decodeOctal(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}

function parseMount(line: string): Mount | undefined {
  const fields = line.split(" ");
  // Any number of optional tags may stand before the lone dash.
  const dash = fields.indexOf("-", 6);
  const [id, parentId, device = "", root = "", mountPoint = "", options = ""] = fields;
  const [type, source = "", superOptions = ""] = fields.slice(dash + 1);
  if (dash < 0 || !type || !mountPoint.startsWith("/") || !/^\d+ \d+ /.test(line)) return undefined;
  return {
    id: Number(id),
    parentId: Number(parentId),
    device,
    root: decodeOctal(root),
    mountPoint: decodeOctal(mountPoint),
    options: options.split(","),
    type,
    source: decodeOctal(source),
    superOptions: superOptions.split(","),
  };
}

/** The visible mount that holds an absolute path which has no links in it. */
export function mountAt(visible: MountInfo["visible"], path: string): Mount | undefined {
  for (let folder = path; ; folder = dirname(folder)) {
    const mount = visible.get(folder);
    if (mount || folder === dirname(folder)) return mount;
  }
}

/** The order of lines does not tell which mount covers which; parent ids do. */
function findVisible(all: readonly Mount[]): Map<string, Mount> {
  const byId = new Map(all.map((mount) => [mount.id, mount]));
  const visible = new Map<string, Mount>();
  const onParent = new Map<Mount, Mount>();
  const starts = all.filter((mount) => {
    const parent = byId.get(mount.parentId);
    if (parent === mount || parent?.mountPoint !== mount.mountPoint) return true;
    onParent.set(parent, mount);
    return false;
  });
  for (const start of starts.sort((a, b) => a.mountPoint.length - b.mountPoint.length)) {
    const { mountPoint } = start;
    const parent = byId.get(start.parentId);
    const isNested = parent && parent !== start && isWithin(mountPoint, parent.mountPoint);
    if (isNested && mountAt(visible, dirname(mountPoint)) !== parent) continue;
    let top = start;
    for (let above = onParent.get(top); above; above = onParent.get(top)) top = above;
    visible.set(mountPoint, top);
  }
  return visible;
}

export function parseMounts(mountinfo: string): MountInfo {
  const all = mountinfo.split("\n").flatMap((line) => parseMount(line) ?? []);
  return { all, visible: findVisible(all) };
}

/** Filesystems that the kernel serves by itself, from a disk, from memory or from its own state. */
const LOCAL_TYPES: ReadonlySet<string> = new Set(
  `bcachefs btrfs cramfs erofs exfat ext2 ext3 ext4 f2fs hfsplus iso9660 jffs2 jfs msdos nilfs2 ntfs ntfs3 overlay
    reiserfs squashfs ubifs udf vfat xfs zfs
    devtmpfs hugetlbfs ramfs rootfs tmpfs
    binder binfmt_misc bpf cgroup cgroup2 configfs cpuset debugfs devpts efivarfs fusectl mqueue nfsd nsfs proc
    pstore resctrl rpc_pipefs securityfs selinuxfs sysfs tracefs`.split(/\s+/),
);

/** Whether a call on such a filesystem may wait for a server or a daemon. Any type that is not known here may. */
export function isRemote(type: string): boolean {
  return !LOCAL_TYPES.has(type);
}
