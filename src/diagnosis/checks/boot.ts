// Whether /etc/fstab would let the host boot. systemd drops to emergency mode if a required local mount fails.

import { basename } from "node:path";
import { distance } from "fastest-levenshtein";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import type { Mount } from "../../core/mountinfo.ts";
import { isWithin } from "../../core/paths.ts";
import { devicePathOf, type FstabEntry, isOptional } from "../../files/formats/fstab.ts";
import { readMounts } from "../../host/mounts.ts";
import { type Check, call, type Fault } from "../check.ts";
import { FSTAB, isAbsent, readFstab, whyClosed } from "../host-files.ts";
import type { Look } from "../look.ts";

const ASKED = /\b((re)?boot\w*|fstab|mount\w*|emergency)\b/i;
/** Filesystems have options of their own, so only a slip in one of these can be told from a valid one. */
const COMMON_OPTIONS = ["defaults", "nofail", "noatime", "_netdev"];
const VALID_LOOKALIKES = ["nomtime", "notail", "atime", "noatime"];
/** Types that need no mention in /proc/filesystems, since mount or a module provides them when they are first used. */
const USUAL_TYPES =
  /^(auto|none|bind|swap|ext[234]|xfs|btrfs|bcachefs|f2fs|vfat|exfat|ntfs3?|iso9660|udf|squashfs|overlay|hfsplus|jfs|virtiofs|9p|vboxsf|ceph|zfs|efivarfs|binfmt_misc|fuse\b.*)$/;

async function whySourceIsMissing(
  look: Look,
  { source, options, type }: FstabEntry,
  mount: Mount | undefined,
): Promise<string | undefined> {
  const device = devicePathOf(source);
  if (!device) {
    const isFile =
      source.startsWith("/") && (type === "swap" || options.some((option) => /^(r?bind|loop)$/.test(option)));
    return isFile && (await isAbsent(look, source)) ? `${source} does not exist` : undefined;
  }
  // Without udev's links, as in a container, only what is not mounted either is known to be missing.
  if (mount && (look.isContainer || !look.host.list("/dev/disk"))) return undefined;
  if (look.host.readLink(device) !== undefined || !(await isAbsent(look, device))) return undefined;
  return `no disk has ${source}${mount ? `; what is mounted there now is ${mount.source}` : ""}`;
}

function whyTypeIsWrong(
  { host }: Look,
  { type, options }: FstabEntry,
  mount: Mount | undefined,
): string | undefined {
  const family = (name: string): string => name.replace(/^ext\d$/, "ext");
  const isBind = options.some((option) => /^r?bind$/.test(option));
  if (isBind || type.includes(",")) return undefined;
  const isOnDisk = (name: string): boolean => /^(ext\d|xfs|btrfs|vfat|f2fs)$/.test(name);
  if (mount && isOnDisk(type) && isOnDisk(mount.type) && family(type) !== family(mount.type)) {
    return `it gives the type ${type}, but the filesystem is ${mount.type}`;
  }
  if (mount || USUAL_TYPES.test(type) || host.programs.which(`mount.${type}`)) return undefined;
  if (/^(nfs4?|cifs|smb3)$/.test(type)) return `mount.${type} is not installed`;
  return host.read("/proc/filesystems")?.split(/\s+/).includes(type)
    ? undefined
    : `there is no filesystem type ${type} here`;
}

function whyOptionIsWrong({ options }: FstabEntry): string | undefined {
  for (const option of options.filter(
    (one) => one.length > 5 && ![...COMMON_OPTIONS, ...VALID_LOOKALIKES].includes(one),
  )) {
    const meant = COMMON_OPTIONS.find((common) => distance(option, common) <= 2);
    if (meant) return `mount knows no option "${option}": it may be a slip for ${meant}`;
  }
  return undefined;
}

async function judgeEntry(look: Look, entry: FstabEntry, isAsked: boolean): Promise<Fault[]> {
  const { host, files, about, isContainer } = look;
  const { line, mountPoint, source, type, options } = entry;
  // A container's image may keep the lines of the machine that it was made for.
  if (isContainer && (mountPoint === "/" || isWithin(mountPoint, "/boot") || type === "swap")) return [];
  const { visible } = readMounts(host);
  const place =
    visible.has(mountPoint) || type === "swap"
      ? undefined
      : await files.boundary.locate(host.locate(mountPoint)).catch(() => undefined);
  const mount = visible.get(place?.realPath ?? mountPoint) ?? visible.get(mountPoint);
  const isNamed =
    about.words.includes(basename(mountPoint).toLowerCase()) ||
    about.paths.some((path) => mountPoint !== "/" && isWithin(path, mountPoint));
  if (isOptional(entry) && !isNamed && (mount || options.includes("noauto") || !isAsked)) return [];

  const cause =
    (await whySourceIsMissing(look, entry, mount)) ??
    whyTypeIsWrong(look, entry, mount) ??
    whyOptionIsWrong(entry);
  const isUnmounted = !mount && type !== "swap" && mountPoint.startsWith("/");
  if (!cause && !isUnmounted) return [];
  const stopsBoot =
    cause !== undefined &&
    !isOptional(entry) &&
    type !== "swap" &&
    !options.includes("_netdev") &&
    !/^(nfs|cifs|smb|fuse)/.test(type);
  const subject = type === "swap" ? `the swap ${source}` : mountPoint;
  const title = stopsBoot
    ? `The next boot would stop in emergency mode: ${FSTAB} line ${line} cannot mount ${subject}`
    : `${subject} is in ${FSTAB} (line ${line}), but ${cause ? "cannot be" : "is not"} mounted`;
  const evidence = [
    cause ?? "what is written there lands on the disk beneath it",
    ...(stopsBoot ? ["the line has no nofail option"] : []),
  ];
  const next = call("get_file_content", { path: FSTAB });
  return [
    {
      id: `fstab:${type === "swap" ? source : mountPoint}`,
      severity: stopsBoot ? "critical" : "warning",
      title,
      evidence,
      next,
      isAsked: isAsked || isNamed,
    },
  ];
}

export const fstab: Check = {
  name: "fstab",
  async run(look) {
    const closed = whyClosed(look, FSTAB);
    if (closed) return [{ unseen: closed }];
    const { entries, problems } = await readFstab(look);
    const isAsked = ASKED.test(look.about.text);
    const judged = await Promise.all(
      entries.slice(0, HOST_LIMITS.rowsAtMost).map((entry) => judgeEntry(look, entry, isAsked)),
    );
    const malformed = problems.slice(0, HOST_LIMITS.culprits).map(
      ({ line, problem }): Fault => ({
        id: `fstab:line ${line}`,
        severity: "warning",
        title: `${FSTAB} line ${line} is malformed, so the next boot will not mount it`,
        evidence: [problem],
        next: call("get_file_content", { path: FSTAB }),
        isAsked,
      }),
    );
    return [...judged.flat(), ...malformed];
  },
};
