import { basename } from "node:path";
import { isRemote } from "../../core/mountinfo.ts";
import { isWithin } from "../../core/paths.ts";
import { localTime } from "../../core/units.ts";
import { type FstabEntry, parseFstab } from "../../files/formats/fstab.ts";
import type { Filesystem } from "../../host/filesystems.ts";
import { isImage, isInMemory, readMounts } from "../../host/mounts.ts";
import { PRIORITY } from "../../logs/entry.ts";
import { readRingBuffer } from "../../logs/kernel.ts";
import { askKernel, type Check, call, type Observation } from "../check.ts";
import type { Look } from "../look.ts";
import { areLogsClosed } from "../sources.ts";

/** Where systemd and container engines keep read-only mounts of their own. */
const SYSTEM_FOLDERS = ["/proc", "/sys", "/dev", "/run"];

type Suspicion = { severity: "warning" | "critical"; reason: string };

/** Why a read-only filesystem that /etc/fstab does not mention seems not meant to be so. */
function suspicion({ host }: Look, { type, device, mountPoint, inodes }: Filesystem): Suspicion | undefined {
  const isWriteProtected = host.read(`/sys/dev/block/${device}/ro`)?.trim() === "1";
  if (type === "overlay" || isRemote(type) || isWriteProtected) return undefined;
  // After disk errors the kernel stops the filesystem, but leaves its mounts marked as writable.
  if (!isInMemory(type) && readMounts(host).visible.get(mountPoint)?.options.includes("rw")) {
    return {
      severity: "critical",
      reason: "it was mounted writable, so the kernel probably stopped it after an error",
    };
  }
  const isIntended =
    SYSTEM_FOLDERS.some((folder) => isWithin(mountPoint, folder)) ||
    // An empty tmpfs only hides what lies beneath it.
    (isInMemory(type) && (inodes?.used ?? 0) <= 1) ||
    (mountPoint === "/" && /(^| )ro( |$)/m.test(host.read("/proc/cmdline") ?? ""));
  return isIntended ? undefined : { severity: "warning", reason: "/etc/fstab does not ask for that" };
}

/** The kernel's last error about a device. It calls /dev/mapper/NAME by its own name, such as `dm-0`. */
async function kernelComplaint(look: Look, { device, source }: Filesystem): Promise<string[]> {
  const name = basename(look.host.readLink(`/sys/dev/block/${device}`) ?? source);
  const entries = areLogsClosed(look) ? [] : await readRingBuffer(look.programs, look.signal).catch(() => []);
  const about = (entries ?? []).filter(
    ({ priority, message }) => priority <= PRIORITY.error && message.split(/[^\w-]+/).includes(name),
  );
  const cause = about.findLast(({ message }) => !/read-?only/i.test(message)) ?? about.at(-1);
  return cause ? [`${localTime(cause.timeMs ?? look.nowMs)} ${cause.message}`] : [];
}

async function judgeReadOnly(
  look: Look,
  filesystem: Filesystem,
  fstab: readonly FstabEntry[],
): Promise<Observation[]> {
  const { mountPoint, otherMountPoints, source, type } = filesystem;
  const declared = fstab.findLast((entry) => [mountPoint, ...otherMountPoints].includes(entry.mountPoint));
  // ZFS is read-only by a property, or as a snapshot. After errors it suspends the pool, which the RAID check sees.
  if (declared?.options.includes("ro") || type === "zfs") return [];
  const found: Suspicion | undefined = declared
    ? { severity: "critical", reason: "/etc/fstab has it writable" }
    : suspicion(look, filesystem);
  if (!found) return [];
  return [
    {
      id: `read-only:${mountPoint}`,
      severity: found.severity,
      title: `${mountPoint} is read-only`,
      evidence: [
        `${source} (${type}); ${found.reason}`,
        ...(isInMemory(type) ? [] : await kernelComplaint(look, filesystem)),
      ],
      next: isInMemory(type) || look.isContainer ? call("disk_usage", { path: mountPoint }) : askKernel(look),
    },
  ];
}

/** A mount that is read-only for this process alone, as in a sandbox or a bind mount, is no fault. */
export const readOnlyFilesystems: Check = {
  name: "read-only filesystems",
  async run(look) {
    const fstab = parseFstab(look.host.read("/etc/fstab") ?? "").entries;
    const readOnly = (await look.filesystems()).filter(
      ({ type, isSuperblockReadOnly }) => isSuperblockReadOnly && !isImage(type),
    );
    return (await Promise.all(readOnly.map((filesystem) => judgeReadOnly(look, filesystem, fstab)))).flat();
  },
};

export const deadMounts: Check = {
  name: "dead mounts",
  run: async (look) =>
    (await look.filesystems())
      .filter(({ state }) => state === "unresponsive")
      .map(({ mountPoint, source, type, reason }) => ({
        id: `dead-mount:${mountPoint}`,
        severity: "critical",
        title: `${mountPoint} does not respond`,
        evidence: [`${source} (${type})${reason ? `: ${reason}` : ""}`],
        // NFS reports a silent server as a notice.
        next: askKernel(look, "notice"),
      })),
};
