import { sum, top } from "../../core/collections.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { isWithin } from "../../core/paths.ts";
import { bytes, count, GIB, MIB } from "../../core/units.ts";
import { distinctStores, type Filesystem, percentRoundedUp } from "../../host/filesystems.ts";
import { type Contents, mayName, measureBriefly } from "../../host/folder-contents.ts";
import { isImage } from "../../host/mounts.ts";
import { type DeletedFile, readWrittenFiles } from "../../host/processes/descriptors.ts";
import { type Pool, poolOf, readDatasets, readPools } from "../../host/zfs.ts";
import { type Check, call, type Fault, severityAt } from "../check.ts";
import { describeProcess } from "../evidence.ts";
import type { Look } from "../look.ts";

const WARNING_PERCENT = 90;
/** A large disk with this much left is in no danger, whatever the percentage. */
const AMPLE_BYTES = 100 * GIB;
/** Smaller ones are placeholders that sandboxes mount. */
const SMALLEST_BYTES = MIB;
const HELD_BYTES = GIB;
const HELD_SHARE = 0.1;
/** A file or folder with less of the used space is not its cause. */
const CULPRIT_SHARE = 0.05;

function isFull(usedPercent: number, availableBytes: number): boolean {
  return usedPercent >= WARNING_PERCENT && availableBytes < AMPLE_BYTES;
}

async function writable(look: Look): Promise<Filesystem[]> {
  const filesystems = (await look.filesystems()).filter(
    ({ type, isSuperblockReadOnly, space }) =>
      !isImage(type) && !isSuperblockReadOnly && (space?.totalBytes ?? 0) >= SMALLEST_BYTES,
  );
  return distinctStores(look.host, filesystems);
}

function describeHeld({ host }: Look, { path, allocatedBytes, holders }: DeletedFile): string {
  const holder = holders[0] ? describeProcess(host, holders[0]) : "a process";
  const others = holders.length > 1 ? ` and ${holders.length - 1} more` : "";
  return `${bytes(allocatedBytes)} in the deleted file ${path}, held open by ${holder}${others}`;
}

/** A disk too large for a brief walk is most often filled by a file that is still being written. */
async function culprits(look: Look, filesystem: Filesystem, usedBytes: number): Promise<string[]> {
  const { host, signal } = look;
  const leastBytes = usedBytes * CULPRIT_SHARE;
  const [contents, open] = await Promise.all([
    measureBriefly(filesystem, look),
    readWrittenFiles(host, filesystem, leastBytes, signal).catch(() => []),
  ]);
  const written = open.filter(({ path }) => mayName(path, look));
  const walked =
    contents?.largestFiles.filter(({ path }) => !written.some((file) => file.path === path)) ?? [];
  const files = top([...written, ...walked], (file) => (file.bytes >= leastBytes ? file.bytes : 0), 2);
  const isExplained = (folder: Contents["folders"][number]): boolean =>
    sum(files, (file) => (isWithin(file.path, folder.path) ? file.bytes : 0)) > folder.bytes / 2;
  const deepest = contents?.hotspots.filter(({ path }) => path !== contents.path) ?? [];
  const others =
    contents?.folders.filter(({ path }) => !deepest.some((deep) => isWithin(deep.path, path))) ?? [];
  const folders = [...deepest, ...others].filter(
    (folder) => folder.bytes >= leastBytes && !isExplained(folder),
  );
  const atLeast = contents?.isComplete ? "" : "at least ";
  const lines = [
    ...files.map((file) => {
      const writer = written.find(({ path }) => path === file.path)?.writer;
      const by = writer ? `, written by ${describeProcess(host, writer)}` : "";
      return { size: file.bytes, text: `${bytes(file.bytes)} in the file ${file.path}${by}` };
    }),
    ...folders.map(({ path, bytes: size, files }) => ({
      size,
      text: `${atLeast}${bytes(size)} in the folder ${path} (${count(files, "file")})`,
    })),
  ];
  const size = contents?.unexplainedBytes ?? 0;
  const text = `${bytes(size)} is in no file found: it may lie hidden under a mount point, in snapshots or in closed folders`;
  return top([...lines, { size, text }], (line) => line.size).map((line) => line.text);
}

async function judgeSpace(
  look: Look,
  filesystem: Filesystem,
  deleted: readonly DeletedFile[],
): Promise<Fault[]> {
  const { mountPoint, device, type, space } = filesystem;
  if (!space) return [];
  const { usedPercent, usedBytes, availableBytes, totalBytes, reservedBytes } = space;
  const held = deleted.filter((file) => file.device === device);
  const heldBytes = sum(held, (file) => file.allocatedBytes);
  const full = isFull(usedPercent, availableBytes);
  if (!full && heldBytes < Math.min(HELD_BYTES, totalBytes * HELD_SHARE)) return [];

  const worthNaming = held.filter(
    ({ path, allocatedBytes }) =>
      allocatedBytes >= Math.min(100 * MIB, totalBytes / 100) && mayName(path, look),
  );
  const reserve =
    reservedBytes > totalBytes * HELD_SHARE ? `; ${bytes(reservedBytes)} is reserved for root` : "";
  return [
    {
      id: `disk:${mountPoint}`,
      severity: full ? severityAt(usedPercent) : "warning",
      title: full
        ? `${mountPoint} is ${usedPercent}% full`
        : `Deleted files that are still open hold ${bytes(heldBytes)} on ${mountPoint}`,
      evidence: [
        `${bytes(availableBytes)} available of ${bytes(totalBytes)} (${type})${reserve}`,
        ...worthNaming.slice(0, 2).map((file) => describeHeld(look, file)),
        ...(full ? await culprits(look, filesystem, usedBytes) : []),
      ],
      next: call("disk_usage", { path: mountPoint, depth: 1 }),
    },
  ];
}

/** One finding for the pool. Its datasets are given as effects, so that errors on any of them lead here. */
async function judgePool(look: Look, pool: Pool, members: readonly Filesystem[]): Promise<Fault[]> {
  const { name, usedBytes, availableBytes } = pool;
  const usedPercent = percentRoundedUp(usedBytes, availableBytes);
  const datasets = (await readDatasets(look)).filter((dataset) => dataset.name.split("/")[0] === name);
  const largest = top(datasets, ({ ownBytes }) => ownBytes);
  const fullest = top(members, ({ space }) => space?.usedBytes ?? 0, 1)[0];
  const fault: Fault = {
    id: `pool:${name}`,
    severity: severityAt(usedPercent),
    title: `ZFS pool ${name} is ${usedPercent}% full`,
    evidence: [
      `${bytes(availableBytes)} available of ${bytes(usedBytes + availableBytes)}`,
      ...largest.map(({ name, isVolume, ownBytes, snapshotBytes }) => {
        const snapshots =
          snapshotBytes > ownBytes * HELD_SHARE ? `, ${bytes(snapshotBytes)} of it in snapshots` : "";
        return `${bytes(ownBytes)} in the ${isVolume ? "volume" : "dataset"} ${name}${snapshots}`;
      }),
    ],
    next:
      fullest && !largest[0]?.isVolume
        ? call("disk_usage", { path: fullest.mountPoint, depth: 1 })
        : call("get_disk_space"),
  };
  return [
    fault,
    ...members.map(({ mountPoint }) => ({ ...fault, id: `disk:${mountPoint}`, causedBy: [`pool:${name}`] })),
  ];
}

export const diskSpace: Check = {
  name: "disk space",
  async run(look) {
    // A full disk is reported even if the descriptors cannot be read; their own check says so.
    const [filesystems, open, pools] = await Promise.all([
      writable(look),
      look.descriptors().catch(() => undefined),
      look.filesystems().then((all) => readPools(look, all)),
    ]);
    const full = pools.filter((pool) =>
      isFull(percentRoundedUp(pool.usedBytes, pool.availableBytes), pool.availableBytes),
    );
    const membersOf = (pool: Pool): Filesystem[] =>
      filesystems.filter((filesystem) => filesystem.type === "zfs" && poolOf(filesystem) === pool.name);
    const inFullPools = new Set(full.flatMap(membersOf));
    const faults = await Promise.all([
      ...full.map((pool) => judgePool(look, pool, membersOf(pool))),
      ...filesystems
        .filter((one) => !inFullPools.has(one))
        .map((one) => judgeSpace(look, one, open?.files ?? [])),
    ]);
    return faults.flat();
  },
};

async function judgeInodes(look: Look, filesystem: Filesystem): Promise<Fault[]> {
  const { mountPoint, type, inodes, space } = filesystem;
  // ZFS makes inodes as it needs them, and reports its free space as their number.
  if (!inodes || !space || inodes.usedPercent < WARNING_PERCENT || type === "zfs") return [];
  const contents = await measureBriefly(filesystem, look);
  const crowded = contents?.crowded.slice(0, HOST_LIMITS.culprits) ?? [];
  return [
    {
      id: `inodes:${mountPoint}`,
      severity: severityAt(inodes.usedPercent),
      title: `${mountPoint} has used ${inodes.usedPercent}% of its inodes: too many files`,
      evidence: [
        `room for ${count(inodes.total - inodes.used, "more file")} of ${inodes.total}, with ${bytes(space.availableBytes)} available`,
        ...crowded.map(
          ({ path, files }) => `${contents?.isComplete ? "" : "at least "}${count(files, "file")} in ${path}`,
        ),
      ],
      next: call("disk_usage", { path: mountPoint, depth: 1 }),
    },
  ];
}

export const inodes: Check = {
  name: "inodes",
  run: async (look) =>
    (await Promise.all((await writable(look)).map((one) => judgeInodes(look, one)))).flat(),
};
