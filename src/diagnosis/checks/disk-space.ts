import { sum } from "../../core/collections.ts";
import { bytes, count, GIB, MIB } from "../../core/units.ts";
import { isImage } from "../../host/filesystem-types.ts";
import type { Filesystem } from "../../host/filesystems.ts";
import type { DeletedFile } from "../../host/processes/descriptors.ts";
import { type Check, call, type Observation } from "../check.ts";
import { describeProcess } from "../evidence.ts";
import type { Look } from "../look.ts";

const WARNING_PERCENT = 90;
const CRITICAL_PERCENT = 98;
/** A large disk with this much left is in no danger, whatever the percentage. */
const AMPLE_BYTES = 100 * GIB;
/** Smaller ones are placeholders that sandboxes mount. */
const SMALLEST_BYTES = MIB;
const HELD_BYTES = GIB;
const HELD_SHARE = 0.1;

async function writable(look: Look): Promise<Filesystem[]> {
  return (await look.filesystems()).filter(
    ({ type, isSuperblockReadOnly, space }) =>
      !isImage(type) && !isSuperblockReadOnly && (space?.totalBytes ?? 0) >= SMALLEST_BYTES,
  );
}

function describeHeld({ host }: Look, { path, allocatedBytes, holders }: DeletedFile): string {
  const holder = holders[0] ? describeProcess(host, holders[0]) : "a process";
  const others = holders.length > 1 ? ` and ${holders.length - 1} more` : "";
  return `${bytes(allocatedBytes)} in the deleted file ${path}, held open by ${holder}${others}`;
}

function judgeSpace(look: Look, filesystem: Filesystem, deleted: readonly DeletedFile[]): Observation[] {
  const { mountPoint, device, type, space } = filesystem;
  if (!space) return [];
  const { usedPercent, availableBytes, totalBytes } = space;
  const held = deleted.filter((file) => file.device === device);
  const heldBytes = sum(held, (file) => file.allocatedBytes);
  const isFull = usedPercent >= WARNING_PERCENT && availableBytes < AMPLE_BYTES;
  if (!isFull && heldBytes < Math.min(HELD_BYTES, totalBytes * HELD_SHARE)) return [];

  const worthNaming = held.filter((file) => file.allocatedBytes >= Math.min(100 * MIB, totalBytes / 100));
  return [
    {
      severity: isFull && usedPercent >= CRITICAL_PERCENT ? "critical" : "warning",
      title: isFull
        ? `${mountPoint} is ${usedPercent}% full`
        : `Deleted files that are still open hold ${bytes(heldBytes)} on ${mountPoint}`,
      evidence: [
        `${bytes(availableBytes)} available of ${bytes(totalBytes)} (${type})`,
        ...worthNaming.slice(0, 2).map((file) => describeHeld(look, file)),
      ],
      next: call("disk_usage", { path: mountPoint, depth: 1 }),
    },
  ];
}

export const diskSpace: Check = {
  name: "disk space",
  async run(look) {
    // A full disk is reported even if the descriptors cannot be read; their own check says so.
    const [filesystems, open] = await Promise.all([
      writable(look),
      look.descriptors().catch(() => undefined),
    ]);
    return filesystems.flatMap((filesystem) => judgeSpace(look, filesystem, open?.files ?? []));
  },
};

export const inodes: Check = {
  name: "inodes",
  run: async (look) =>
    (await writable(look)).flatMap(({ mountPoint, inodes, space }): Observation[] =>
      inodes && space && inodes.usedPercent >= WARNING_PERCENT
        ? [
            {
              severity: inodes.usedPercent >= CRITICAL_PERCENT ? "critical" : "warning",
              title: `${mountPoint} has used ${inodes.usedPercent}% of its inodes: too many files`,
              evidence: [
                `room for ${count(inodes.total - inodes.used, "more file")} of ${inodes.total}, with ${bytes(space.availableBytes)} available`,
              ],
              next: call("disk_usage", { path: mountPoint, depth: 1 }),
            },
          ]
        : [],
    ),
};
