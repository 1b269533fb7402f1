import { counter } from "../../host/fields.ts";
import { readProcess } from "../../host/processes/table.ts";
import { describeProcess } from "../evidence.ts";
import { readText, statOf } from "../host-files.ts";
import { describeOwnership } from "../rights.ts";
import type { Lead, Trail } from "./lead.ts";

export const LOCK_FILE = /\.(pid|lock|lck)$|\/lock$/i;

interface Lock {
  readonly pid: number;
  readonly inode: bigint;
  readonly isWaiting: boolean;
}

/** `1: -> FLOCK  ADVISORY  WRITE 812 08:02:1311 0 EOF`, where the arrow marks a waiter; see proc_locks(5). */
export function parseLocks(text: string): Lock[] {
  return [...text.matchAll(/^\d+: +(-> +)?\w+ +\w+ +\w+ +(\d+) \w+:\w+:(\d+) /gm)].map(
    ([, arrow, pid, inode = "0"]) => ({ pid: counter(pid), inode: BigInt(inode), isWaiting: Boolean(arrow) }),
  );
}

/** Who else holds a lock on the file or, for a lock or pid file, whether the process that it names still lives. */
export async function followLocked({ sources, service }: Trail, path: string): Promise<Lead | undefined> {
  const { host } = sources;
  const stats = await statOf(sources, path);
  if (!stats) return undefined;
  const lock = parseLocks(host.read("/proc/locks") ?? "").find(
    ({ inode, pid, isWaiting }) => inode === stats.ino && !isWaiting && !service.pids.includes(pid),
  );
  const holder = lock && readProcess(host, lock.pid);
  if (holder) return { fact: `${path} is locked by ${describeProcess(host, holder)}`, holds: true };
  if (!LOCK_FILE.test(path)) return undefined;
  const pid = /^\s*(\d+)\s*$/m.exec((await readText(sources, path, 256))?.text ?? "")?.[1];
  const named = pid && readProcess(host, Number(pid));
  if (named) return { fact: `${path} names ${describeProcess(host, named)}, which is running` };
  return {
    fact: `No process holds ${path}${pid ? `, and the pid in it is gone` : ""}, so it looks stale. ${describeOwnership("It", stats)}`,
    holds: service.pids.length === 0 || undefined,
  };
}

/** The locks that a service's processes are waiting for now, which no log tells of. */
export async function awaitedLocks(trail: Trail): Promise<Lead[]> {
  const { sources, service } = trail;
  const awaited = parseLocks(sources.host.read("/proc/locks") ?? "").filter(
    ({ pid, isWaiting }) => isWaiting && service.pids.includes(pid),
  );
  const leads = awaited.flatMap(({ pid, inode }) =>
    (sources.host.list(`/proc/${pid}/fd`) ?? []).map(async (fd) => {
      const path = sources.host.readLink(`/proc/${pid}/fd/${fd}`) ?? "";
      const lead =
        path.startsWith("/") && (await statOf(sources, path))?.ino === inode
          ? await followLocked(trail, path)
          : undefined;
      return lead?.holds ? { ...lead, fact: `${service.name} is waiting for a lock: ${lead.fact}` } : [];
    }),
  );
  return (await Promise.all(leads)).flat();
}
