import { basename, dirname, join } from "node:path";
import { HOST_LIMITS } from "../core/limits/host.ts";
import type { Mount } from "../core/mountinfo.ts";
import { isWithin } from "../core/paths.ts";
import { MINUTE_MS } from "../core/units.ts";
import { counter, parseCounters, percent, words } from "./fields.ts";
import type { Host } from "./host.ts";
import { readMounts } from "./mounts.ts";

/** One line of /proc/PID/cgroup. Version 2 has no controllers. */
export interface Membership {
  readonly controllers: readonly string[];
  readonly path: string;
}

export interface CgroupMemory {
  readonly limitBytes: number;
  /** Without the file cache, which the kernel drops before it kills. */
  readonly usedBytes: number;
  readonly cacheBytes: number;
  readonly availableBytes: number;
  readonly usedPercent: number;
}

/** Our own group's folder, then those above it: any of them may hold the limit. */
interface Chain {
  readonly version: 1 | 2;
  readonly folders: readonly string[];
}

const MEMORY_FILES = {
  1: {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    events: "memory.oom_control",
    prefix: "total_",
  },
  2: { limit: "memory.max", usage: "memory.current", events: "memory.events", prefix: "" },
} as const;

export function parseMemberships(text: string): Membership[] {
  return [...text.matchAll(/^\d+:([^:\n]*):(\/.*)$/gm)].map(([, controllers, path = ""]) => ({
    controllers: controllers ? controllers.split(",") : [],
    path,
  }));
}

function findChain(controller: string, memberships: readonly Membership[], mounts: readonly Mount[]): Chain {
  const legacy = memberships.find(({ controllers }) => controllers.includes(controller));
  const path = (legacy ?? memberships.find(({ controllers }) => controllers.length === 0))?.path ?? "/";
  const version = legacy ? 1 : 2;
  const mount = mounts.find(({ type, superOptions }) =>
    legacy ? type === "cgroup" && superOptions.includes(controller) : type === "cgroup2",
  );
  if (!mount) return { version, folders: [] };
  // A container may have only its own group mounted, while the path still starts at the host's root.
  const below = isWithin(path, mount.root) ? join("/", path.slice(mount.root.length)) : "/";
  const folders: string[] = [];
  for (let group = below; group !== "/"; group = dirname(group)) folders.push(mount.mountPoint + group);
  return { version, folders: [...folders, mount.mountPoint] };
}

function readCgroupMounts(host: Host): Mount[] {
  return [...readMounts(host).visible.values()].filter(({ type }) => type.startsWith("cgroup"));
}

function findChains(host: Host, pid: number | "self" = "self"): Record<"memory" | "cpu", Chain> {
  const memberships = parseMemberships(host.read(`/proc/${pid}/cgroup`) ?? "");
  const mounts = host.remember(readCgroupMounts, HOST_LIMITS.reuseMs);
  return { memory: findChain("memory", memberships, mounts), cpu: findChain("cpu", memberships, mounts) };
}

interface Limit {
  readonly version: 1 | 2;
  readonly folder: string;
  readonly limitBytes: number;
}

function tightestLimit(host: Host, { version, folders }: Chain): Limit | undefined {
  const { limit } = MEMORY_FILES[version];
  return folders
    .map((folder) => ({ version, folder, limitBytes: counter(host.read(`${folder}/${limit}`)) }))
    .filter(({ limitBytes }) => limitBytes > 0)
    .sort((a, b) => a.limitBytes - b.limitBytes)[0];
}

function findOwnLimit(host: Host): Limit | undefined {
  return tightestLimit(host, host.remember(findChains, HOST_LIMITS.reuseMs).memory);
}

/** They show only in the host's own PID namespace. */
export function seesKernelThreads(host: Host): boolean {
  return host.read("/proc/2/stat")?.includes("(kthreadd)") ?? false;
}

/** A container's own group is the top of the tree that it sees. One that sees the kernel's threads watches the host. */
function findContainerLimit(host: Host): Limit | undefined {
  if (seesKernelThreads(host)) return undefined;
  const { version, folders } = findChains(host).memory;
  return tightestLimit(host, { version, folders: folders.slice(-1) });
}

/** The memory limit on hostlamp's own cgroup, if there is one below the host's memory. */
export function readCgroupMemory(host: Host, hostTotalBytes: number): CgroupMemory | undefined {
  return readUnderLimit(host, host.remember(findOwnLimit, HOST_LIMITS.reuseMs), hostTotalBytes);
}

/** The same for the whole container that hostlamp runs in. A limit on its own service is not that. */
export function readContainerMemory(host: Host, hostTotalBytes: number): CgroupMemory | undefined {
  return readUnderLimit(host, host.remember(findContainerLimit, MINUTE_MS), hostTotalBytes);
}

function readUnderLimit(
  host: Host,
  tightest: Limit | undefined,
  hostTotalBytes: number,
): CgroupMemory | undefined {
  // "No limit" is `max` in version 2 and nearly 2^63 in version 1.
  if (!tightest || tightest.limitBytes >= hostTotalBytes) return undefined;

  const { version, folder, limitBytes } = tightest;
  const files = MEMORY_FILES[version];
  const stat = parseCounters(host.read(`${folder}/memory.stat`) ?? "");
  const cacheBytes =
    (stat.get(`${files.prefix}inactive_file`) ?? 0) + (stat.get(`${files.prefix}active_file`) ?? 0);
  const usedBytes = Math.max(0, counter(host.read(`${folder}/${files.usage}`)) - cacheBytes);
  const availableBytes = Math.max(0, limitBytes - usedBytes);
  return { limitBytes, usedBytes, cacheBytes, availableBytes, usedPercent: percent(usedBytes, limitBytes) };
}

function oomKillsIn(host: Host, version: 1 | 2, folder: string): number | undefined {
  return parseCounters(host.read(`${folder}/${MEMORY_FILES[version].events}`) ?? "").get("oom_kill");
}

/** OOM kills under the top of the cgroup tree that is visible here. Inside a container, that is the container. */
export function readCgroupOomKills(host: Host): number | undefined {
  const { version, folders } = host.remember(findChains, HOST_LIMITS.reuseMs).memory;
  const kills = folders.flatMap((folder) => oomKillsIn(host, version, folder) ?? []);
  return kills.length > 0 ? Math.max(...kills) : undefined;
}

/** OOM kills in the unit that holds a process, since that unit started. */
export function readUnitOomKills(host: Host, pid: number, unit: string): number {
  const { version, folders } = findChains(host, pid).memory;
  const own = folders.find((folder) => basename(folder) === unit);
  return (own && oomKillsIn(host, version, own)) || 0;
}

/** The CPUs' worth of time that hostlamp's own cgroup may use, if it has a quota. */
export function readCpuQuota(host: Host): number | undefined {
  const { version, folders } = host.remember(findChains, HOST_LIMITS.reuseMs).cpu;
  const quotas = folders.flatMap((folder) => {
    const [quota, period] =
      version === 2
        ? words(host.read(`${folder}/cpu.max`) ?? "")
        : [host.read(`${folder}/cpu.cfs_quota_us`), host.read(`${folder}/cpu.cfs_period_us`)];
    return counter(quota) && counter(period) ? counter(quota) / counter(period) : [];
  });
  return quotas.length > 0 ? Math.min(...quotas) : undefined;
}
