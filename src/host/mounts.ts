import { dirname } from "node:path";
import { isRemote, type Mount, type MountInfo, mountAt, parseMounts } from "../core/mountinfo.ts";
import { words } from "./fields.ts";
import type { Host } from "./host.ts";

function lastParsed(): { text?: string; table?: MountInfo } {
  return {};
}

/** Read anew each time, and parsed again only when it has changed. */
export function readMounts(host: Host): MountInfo {
  const text = host.read("/proc/self/mountinfo") ?? "";
  const last = host.remember(lastParsed);
  if (!last.table || last.text !== text) {
    last.text = text;
    last.table = parseMounts(text);
  }
  return last.table;
}

/** Views of the kernel, which store nothing. */
const PSEUDO: ReadonlySet<string> = new Set(
  words(`autofs binder binfmt_misc bpf cgroup cgroup2 configfs cpuset debugfs devpts efivarfs fusectl hugetlbfs
    mqueue nfsd nsfs proc pstore ramfs resctrl rpc_pipefs securityfs selinuxfs sysfs tracefs
    fuse.gvfsd-fuse fuse.lxcfs fuse.portal`),
);

const IN_MEMORY: ReadonlySet<string> = new Set(["tmpfs", "devtmpfs", "rootfs"]);

/** Read-only by nature, and always full. */
const IMAGES: ReadonlySet<string> = new Set(
  words("cramfs erofs iso9660 squashfs udf fuse.snapfuse fuse.squashfuse"),
);

export function isPseudo(type: string): boolean {
  return PSEUDO.has(type);
}

export function isInMemory(type: string): boolean {
  return IN_MEMORY.has(type);
}

export function isImage(type: string): boolean {
  return IMAGES.has(type);
}

/** Also true of a local mount whose path leads through a remote one. */
export function mayHang({ visible }: MountInfo, mount: Mount): boolean {
  let step: Mount | undefined = mount;
  while (step && !isRemote(step.type)) {
    step = step.mountPoint === "/" ? undefined : mountAt(visible, dirname(step.mountPoint));
  }
  return step !== undefined;
}
