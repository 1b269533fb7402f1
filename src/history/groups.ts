// The counters that cgroup version 2 keeps for each service and container; see the kernel's cgroup-v2.rst.
import { once } from "../core/once.ts";
import { counter } from "../host/fields.ts";
import type { Host } from "../host/host.ts";
import { readMounts } from "../host/mounts.ts";
import type { Use } from "./point.ts";

export interface Group {
  readonly owner: string;
  /** Below the root of the tree. */
  readonly path: string;
}

export interface Member {
  readonly group: Group;
  /** The process is another account's, so only its group tells of its traffic. */
  readonly isIoClosed: boolean;
}

interface Counters {
  readonly cpuMicroseconds: number;
  readonly io?: { read: number; written: number } | undefined;
}

/** The group whose name holds `name`, from the text of /proc/PID/cgroup. */
export function groupOf(memberships: string, owner: string, name: string): Group | undefined {
  const parts = /^0::(\/.*)$/m.exec(memberships)?.[1]?.split("/") ?? [];
  const depth = parts.findLastIndex((part) => part.includes(name));
  // A user's manager holds that user's units, which are counted on their own.
  if (depth < 0 || name.startsWith("user@") || parts.includes("..")) return undefined;
  return { owner, path: parts.slice(0, depth + 1).join("/") };
}

/** A device and the one that it lies on both count the same traffic, so the busiest stands for all. */
function parseGroupIo(text: string): { read: number; written: number } {
  const most = (pattern: RegExp): number =>
    Math.max(0, ...[...text.matchAll(pattern)].map(([, amount]) => counter(amount)));
  return { read: most(/ rbytes=(\d+)/g), written: most(/ wbytes=(\d+)/g) };
}

/** Gives each group's whole use since the last call, but no memory. */
export function createGroupMeter(host: Host): (members: readonly Member[], seconds: number) => Use[] {
  const root = once(() => [...readMounts(host).visible.values()].find(({ type }) => type === "cgroup2"));
  let before = new Map<string, Counters>();

  function read(folder: string, withIo: boolean): Counters {
    const cpu = /^usage_usec (\d+)/.exec(host.readShort(`${folder}/cpu.stat`) ?? "");
    const io = withIo ? host.readShort(`${folder}/io.stat`) : undefined;
    return { cpuMicroseconds: counter(cpu?.[1]), io: io === undefined ? undefined : parseGroupIo(io) };
  }

  return (members, seconds) => {
    const mountPoint = root()?.mountPoint;
    if (mountPoint === undefined) return [];
    const owners = new Map(members.map(({ group }) => [group.path, group.owner]));
    const closed = new Set(members.filter(({ isIoClosed }) => isIoClosed).map(({ group }) => group.path));
    const now = new Map([...owners.keys()].map((path) => [path, read(mountPoint + path, closed.has(path))]));
    const rate = (after = 0, earlier = after): number => Math.max(0, after - earlier) / seconds;
    const uses = [...now].map(([path, { cpuMicroseconds, io }]): Use => {
      const earlier = before.get(path);
      return [
        "",
        owners.get(path) ?? "",
        rate(cpuMicroseconds, earlier?.cpuMicroseconds) / 1e4,
        0,
        rate(io?.read, earlier?.io?.read),
        rate(io?.written, earlier?.io?.written),
      ];
    });
    before = now;
    return uses;
  };
}
