// A dataset's statfs counts only its own files, so the space of children, snapshots and volumes must come from
// zfs(8). Not from zpool(8), whose free space includes parity and reserves; see zpoolprops(7).
import { groupBy, sum } from "../core/collections.ts";
import { HOST_LIMITS } from "../core/limits/host.ts";
import { counter, rowsOf } from "./fields.ts";
import type { Filesystem } from "./filesystems.ts";
import { type HostCall, outputOf } from "./host.ts";

export interface Pool {
  readonly name: string;
  /** How many are mounted. */
  readonly datasets: number;
  readonly usedBytes: number;
  readonly availableBytes: number;
  /** False where `zfs` gave no answer, and the figures add up only the mounted datasets. */
  readonly isWhole: boolean;
}

/** The sizes leave out its children. See zfsprops(7). */
export interface Dataset {
  readonly name: string;
  readonly isVolume: boolean;
  readonly ownBytes: number;
  readonly snapshotBytes: number;
}

export function poolOf({ source }: Filesystem): string {
  return source.split(/[/@]/)[0] ?? source;
}

/** Without a host's own ZFS module there is nothing to ask, and `zfs` might try to load it. */
async function list({ host, signal }: HostCall, ...args: string[]): Promise<string[][]> {
  if (!host.list("/proc/spl/kstat/zfs") || !host.programs.which("zfs")) return [];
  const options = { signal, timeoutMs: HOST_LIMITS.mountAnswerMs };
  return rowsOf(await outputOf(host, ["zfs", "list", "-Hp", ...args], options).catch(() => ""), "\t");
}

/** What the mount table alone tells. */
export function zfsPools(filesystems: readonly Filesystem[]): Pool[] {
  const datasets = filesystems.filter(({ type, source }) => type === "zfs" && !source.includes("@"));
  return [...groupBy(datasets, poolOf)].map(([name, members]) => ({
    name,
    datasets: members.length,
    usedBytes: sum(members, ({ space }) => space?.usedBytes ?? 0),
    availableBytes: Math.max(...members.map(({ space }) => space?.availableBytes ?? 0)),
    isWhole: false,
  }));
}

/** Every pool, also one that holds only volumes. Its root dataset's figures cover all of it. */
export async function readPools(call: HostCall, filesystems: readonly Filesystem[]): Promise<Pool[]> {
  const pools = new Map(zfsPools(filesystems).map((pool) => [pool.name, pool]));
  for (const [name = "", used, available] of await list(call, "-d", "0", "-o", "name,used,available")) {
    const datasets = pools.get(name)?.datasets ?? 0;
    pools.set(name, {
      name,
      datasets,
      usedBytes: counter(used),
      availableBytes: counter(available),
      isWhole: true,
    });
  }
  return [...pools.values()];
}

export async function readDatasets(call: HostCall): Promise<Dataset[]> {
  const rows = await list(
    call,
    "-t",
    "filesystem,volume",
    "-o",
    "name,type,used,usedbychildren,usedbysnapshots",
  );
  return rows.map(([name = "", type, used, children, snapshots]) => ({
    name,
    isVolume: type === "volume",
    ownBytes: counter(used) - counter(children),
    snapshotBytes: counter(snapshots),
  }));
}
