import * as z from "zod";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { lines, oneLine, shorten, someOf, table } from "../../core/text.ts";
import { bytes } from "../../core/units.ts";
import { shortPath } from "../../host/fields.ts";
import { type Filesystem, percentRoundedUp, readFilesystems } from "../../host/filesystems.ts";
import { isImage, isInMemory } from "../../host/mounts.ts";
import { type Pool, readPools } from "../../host/zfs.ts";
import { defineTool } from "../tool.ts";
import { fittingRows, type Row } from "./wording.ts";

export const filesystemSchema = z.object({
  mountPoint: z.string(),
  otherMountPoints: z.array(z.string()),
  totalMountPoints: z.number(),
  source: z.string(),
  type: z.string(),
  isReadOnly: z.boolean(),
  state: z.enum(["ok", "unresponsive", "unknown"]),
  reason: z.string().optional(),
  totalBytes: z.number().optional(),
  usedBytes: z.number().optional(),
  availableBytes: z.number().optional(),
  reservedBytes: z.number().optional(),
  usedPercent: z.number().optional(),
  inodes: z.object({ total: z.number(), used: z.number(), usedPercent: z.number() }).optional(),
});

export type ReportedFilesystem = z.output<typeof filesystemSchema>;

export const poolSchema = z.object({
  name: z.string(),
  datasets: z.number(),
  isWhole: z.boolean(),
  usedBytes: z.number(),
  availableBytes: z.number(),
});

const SOURCE_CHARS = 48;

export function reportFilesystem(filesystem: Filesystem): ReportedFilesystem {
  const { mountPoint, otherMountPoints, source, type, isReadOnly, state, reason, space, inodes } = filesystem;
  return {
    mountPoint: shortPath(mountPoint),
    otherMountPoints: otherMountPoints.slice(0, HOST_LIMITS.otherMountPoints).map(shortPath),
    totalMountPoints: otherMountPoints.length + 1,
    source: shortPath(source),
    type,
    isReadOnly,
    state,
    reason,
    ...space,
    inodes,
  };
}

export function placeOf(filesystem: ReportedFilesystem): string {
  const { mountPoint, otherMountPoints, totalMountPoints, isReadOnly, state, reason } = filesystem;
  const remarks = [
    state !== "ok" && `${state === "unknown" ? "size unknown" : state}: ${reason}`,
    isReadOnly && "read-only",
    totalMountPoints > 1 && `also ${someOf(otherMountPoints, totalMountPoints - 1)}`,
  ].filter(Boolean);
  return oneLine(remarks.length > 0 ? `${mountPoint} (${remarks.join("; ")})` : mountPoint);
}

function row(filesystem: ReportedFilesystem): Row {
  const { source, type, totalBytes, usedBytes, availableBytes, usedPercent, inodes } = filesystem;
  return [
    oneLine(shorten(source, SOURCE_CHARS)),
    oneLine(type),
    ...[totalBytes, usedBytes, availableBytes].map((size) => (size === undefined ? "-" : bytes(size))),
    ...[usedPercent, inodes?.usedPercent].map((share) => (share === undefined ? "-" : `${share}%`)),
    placeOf(filesystem),
  ];
}

function filesystemTable(filesystems: readonly ReportedFilesystem[]): string {
  return table([
    ["Filesystem", "Type", "Size", "Used", "Available", "Use%", "Inodes", "Mounted on"],
    ...filesystems.map(row),
  ]);
}

/** What the figures mean on filesystems that share their space. */
export function sharingNotes(filesystems: readonly ReportedFilesystem[], pools: readonly Pool[]): string {
  return lines(
    pools.length > 0 && "ZFS figures are per dataset, without its children and snapshots.",
    ...pools.map(({ name, datasets, usedBytes, availableBytes, isWhole }) => {
      const scope = isWhole
        ? `(${percentRoundedUp(usedBytes, availableBytes)}%), volumes and snapshots included`
        : `by ${datasets} mounted datasets`;
      return `Pool ${oneLine(name)}: ${bytes(usedBytes)} used ${scope}, ${bytes(availableBytes)} available.`;
    }),
    filesystems.some(({ type }) => type === "apfs") &&
      "APFS figures are for the whole container, which its volumes share.",
  );
}

const output = z.object({
  total: z.number(),
  filesystems: z.array(filesystemSchema),
  zfsPools: z.array(poolSchema),
});

export type DiskSpace = z.output<typeof output>;

const NEARLY_FULL_PERCENT = 90;

function fullness({ space, inodes, type }: Filesystem): number {
  return isImage(type) ? 0 : Math.max(space?.usedPercent ?? 0, inodes?.usedPercent ?? 0);
}

/** A long list is cut from its end, so that is where the least telling go. */
function importance(filesystem: Filesystem): number {
  const { mountPoint, type, state } = filesystem;
  if (mountPoint === "/") return 4;
  // Each container's overlay repeats the figures of the disk below it.
  if (type === "overlay") return 0;
  if (state === "unresponsive" || fullness(filesystem) >= NEARLY_FULL_PERCENT) return 3;
  return isInMemory(type) || isImage(type) ? 1 : 2;
}

function fullestNote(filesystems: readonly ReportedFilesystem[]): string | undefined {
  const full = filesystems.find(
    ({ type, usedPercent = 0 }) => !isImage(type) && usedPercent >= NEARLY_FULL_PERCENT,
  );
  const next = JSON.stringify({ path: full?.mountPoint, depth: 1 });
  return (
    full &&
    oneLine(`${full.mountPoint} is ${full.usedPercent}% full. To see what fills it: disk_usage ${next}`)
  );
}

export const getDiskSpace = defineTool({
  name: "get_disk_space",
  description: "Size, used and free space and inodes of every disk, like df.",
  access: "read",
  masksItself: true,
  input: z.object({}),
  output,
  async run(_, context) {
    const { host } = context;
    const all =
      host.platform === "linux"
        ? await readFilesystems(host)
        : await (await import("../../host/macos.ts")).readMacFilesystems(host);
    all.sort((a, b) => importance(b) - importance(a) || fullness(b) - fullness(a));
    return {
      total: all.length,
      filesystems: fittingRows(all.map(reportFilesystem), filesystemTable),
      zfsPools: (await readPools(context, all)).slice(0, HOST_LIMITS.sideListRows),
    };
  },
  render: ({ total, filesystems, zfsPools }) =>
    lines(
      filesystemTable(filesystems),
      total > filesystems.length &&
        `${filesystems.length} of ${total} filesystems, the fullest first. disk_usage shows the one that holds any path.`,
      sharingNotes(filesystems, zfsPools),
      fullestNote(filesystems),
    ),
});
