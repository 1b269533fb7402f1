import { isRemote } from "../../core/mountinfo.ts";
import { isWithin } from "../../core/paths.ts";
import { type FstabEntry, parseFstab } from "../../files/formats/fstab.ts";
import { isImage, isInMemory } from "../../host/filesystem-types.ts";
import type { Filesystem } from "../../host/filesystems.ts";
import { readMounts } from "../../host/mounts.ts";
import { askKernel, type Check, call, type Observation } from "../check.ts";
import type { Look } from "../look.ts";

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

function judgeReadOnly(look: Look, filesystem: Filesystem, fstab: readonly FstabEntry[]): Observation[] {
  const { mountPoint, otherMountPoints, source, type } = filesystem;
  const declared = fstab.findLast((entry) => [mountPoint, ...otherMountPoints].includes(entry.mountPoint));
  if (declared?.options.includes("ro")) return [];
  const found: Suspicion | undefined = declared
    ? { severity: "critical", reason: "/etc/fstab has it writable" }
    : suspicion(look, filesystem);
  if (!found) return [];
  return [
    {
      severity: found.severity,
      title: `${mountPoint} is read-only`,
      evidence: [`${source} (${type}); ${found.reason}`],
      next: isInMemory(type) || look.isContainer ? call("disk_usage", { path: mountPoint }) : askKernel(look),
    },
  ];
}

/** A mount that is read-only for this process alone, as in a sandbox or a bind mount, is no fault. */
export const readOnlyFilesystems: Check = {
  name: "read-only filesystems",
  async run(look) {
    const fstab = parseFstab(look.host.read("/etc/fstab") ?? "").entries;
    return (await look.filesystems())
      .filter(({ type, isSuperblockReadOnly }) => isSuperblockReadOnly && !isImage(type))
      .flatMap((filesystem) => judgeReadOnly(look, filesystem, fstab));
  },
};

export const deadMounts: Check = {
  name: "dead mounts",
  run: async (look) =>
    (await look.filesystems())
      .filter(({ state }) => state === "unresponsive")
      .map(({ mountPoint, source, type, reason }) => ({
        severity: "critical",
        title: `${mountPoint} does not respond`,
        evidence: [`${source} (${type})${reason ? `: ${reason}` : ""}`],
        // NFS reports a silent server as a notice.
        next: askKernel(look, "notice"),
      })),
};
