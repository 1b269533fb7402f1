import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { parseMemberships } from "../cgroup.ts";
import { words } from "../fields.ts";
import { collect, type Host } from "../host.ts";
import { socketInode } from "../network/sockets.ts";
import { isOpenForWriting } from "./descriptors.ts";
import { parseSupervisor } from "./owner.ts";
import { listPids, readProcess } from "./table.ts";

/** The ids by which the kernel judges a process's access to files. */
export interface Credentials {
  readonly uid: number;
  readonly gids: readonly number[];
}

/** What the processes of one service hold, from /proc alone. */
export interface Footprint {
  /** One for each account. Root comes last, since workers that have dropped it do the work. */
  readonly credentials: Credentials[];
  /** The command line and working folder of the first process. */
  readonly argv: string[];
  readonly cwd?: string;
  readonly socketInodes: Set<number>;
  /** The files that it has open for writing. `isOutput` marks standard output and error. */
  readonly written: { readonly path: string; readonly isOutput: boolean }[];
  /** The inodes that it has asked the kernel to tell it about when they change. */
  readonly watchedInodes: Set<bigint>;
}

/** Whose a process is: a container's short id, `UID:NAME` for a unit of a user's manager, or a system unit's name. */
export function parseServiceKey(cgroup: string): string | undefined {
  const { container, unit } = parseSupervisor(cgroup);
  if (container || !unit) return container;
  const uid = parseMemberships(cgroup)
    .map(({ path }) => /\/user@(\d+)\.service\//.exec(path)?.[1])
    .find(Boolean);
  return uid ? `${uid}:${unit}` : unit;
}

export async function readPidsByService(
  host: Host,
  signal: AbortSignal,
): Promise<Map<string | undefined, number[]>> {
  // Thousands of processes have few cgroups.
  const keys = new Map<string, string | undefined>();
  const keyOf = (pid: number): string | undefined => {
    const cgroup = host.read(`/proc/${pid}/cgroup`) ?? "";
    if (!keys.has(cgroup)) keys.set(cgroup, parseServiceKey(cgroup));
    return keys.get(cgroup);
  };
  const keyed = await collect(listPids(host), (pid) => ({ pid, key: keyOf(pid) }), signal);
  return new Map(
    [...groupBy(keyed, ({ key }) => key)].map(([key, group]) => [key, group.map(({ pid }) => pid)]),
  );
}

/** The last of the four ids on each line is the one for files; see proc_pid_status(5). */
function parseCredentials(status: string): Credentials | undefined {
  const ids = (name: string): number[] =>
    words(new RegExp(`\\n${name}:(.*)`).exec(status)?.[1] ?? "").map(Number);
  const uid = ids("Uid").at(-1);
  return uid === undefined ? undefined : { uid, gids: [...ids("Gid").slice(-1), ...ids("Groups")] };
}

const NO_FILE = /^\/(dev|proc|sys|memfd:)/;

export function readFootprint(host: Host, allPids: readonly number[]): Footprint {
  const pids = allPids.slice(0, DIAGNOSIS_LIMITS.serviceProcesses);
  const credentials = new Map<number, Credentials>();
  const written = new Map<string, boolean>();
  const socketInodes = new Set<number>();
  const watchedInodes = new Set<bigint>();
  for (const pid of pids) {
    const ids = parseCredentials(host.read(`/proc/${pid}/status`) ?? "");
    if (ids) credentials.set(ids.uid, ids);
    const fds = (host.list(`/proc/${pid}/fd`) ?? []).map(Number).sort((a, b) => a - b);
    for (const fd of fds.slice(0, DIAGNOSIS_LIMITS.processDescriptors)) {
      const target = host.readLink(`/proc/${pid}/fd/${fd}`) ?? "";
      const inode = socketInode(target);
      if (inode) socketInodes.add(inode);
      else if (target === "anon_inode:inotify") {
        const info = host.read(`/proc/${pid}/fdinfo/${fd}`) ?? "";
        for (const [, hex] of info.matchAll(/^inotify .*? ino:([\da-f]+)/gm))
          watchedInodes.add(BigInt(`0x${hex}`));
      } else if (
        target.startsWith("/") &&
        !NO_FILE.test(target) &&
        !written.has(target) &&
        isOpenForWriting(host, pid, fd)
      ) {
        written.set(target, fd === 1 || fd === 2);
      }
    }
  }
  const [first] = pids;
  // Reading the command line of a process in uninterruptible wait can block for good.
  const isSafe = first !== undefined && readProcess(host, first)?.state !== "D";
  return {
    credentials: [...credentials.values()].sort((a, b) => Number(a.uid === 0) - Number(b.uid === 0)),
    argv: (isSafe && host.readShort(`/proc/${first}/cmdline`)?.split("\0").filter(Boolean)) || [],
    cwd: host.readLink(`/proc/${first}/cwd`),
    socketInodes,
    written: [...written].map(([path, isOutput]) => ({ path, isOutput })),
    watchedInodes,
  };
}

/** The named Unix sockets that listen, by inode. 00010000 is __SO_ACCEPTCON. The kernel keeps the name under which one was bound before a rename. */
export async function readUnixListeners(host: Host): Promise<Map<number, string>> {
  const lines = await host.readLines("/proc/net/unix");
  return new Map(
    lines.flatMap((line) => {
      const [, inode, path] = / 00010000 \w+ \w+ +(\d+) (\/.*)$/.exec(line) ?? [];
      return path ? [[Number(inode), path.replace(/\.\d+\.tmp$/, "")] as const] : [];
    }),
  );
}
