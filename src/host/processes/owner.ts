import { oneLine } from "../../core/text.ts";
import { parseMemberships } from "../cgroup.ts";
import { counter, parseCounters } from "../fields.ts";
import type { Host } from "../host.ts";
import { userName } from "../users.ts";

/** What started a process and will restart it. */
export interface Supervisor {
  readonly unit?: string | undefined;
  /** A short id, or the name of an LXC container. */
  readonly container?: string | undefined;
}

export interface ProcessStatus {
  /** The effective one, as `ps` shows. */
  readonly uid: number;
  /** Exact, where the figure in `stat` may lag by some pages. */
  readonly residentBytes: number;
  readonly swapBytes: number;
}

export interface Owner extends Supervisor {
  readonly user: string;
}

/** Docker, Podman and Kubernetes name a group by its 64-digit id; conmon only watches a container. */
const CONTAINER = /(?<!conmon)[/-]([0-9a-f]{12})[0-9a-f]{52}\b|\/lxc(?:\.payload\.|\/)([^/\n]+)/;

export function parseSupervisor(cgroup: string): Supervisor {
  const [, id, name] = CONTAINER.exec(cgroup) ?? [];
  // Units within a container belong to its own systemd, not to the host's.
  if (id ?? name) return { container: id ?? name };
  const groups = parseMemberships(cgroup)
    .filter(({ controllers }) => controllers.length === 0 || controllers.includes("name=systemd"))
    .flatMap(({ path }) => path.split("/"));
  return { unit: groups.findLast((group) => /\.(service|scope|socket|mount)$/.test(group)) };
}

export function parseStatus(status: string): ProcessStatus | undefined {
  // Not `^`, which also follows a carriage return, and a process may have one in its name.
  const uid = /\nUid:\s+\d+\s+(\d+)/.exec(status)?.[1];
  if (uid === undefined) return undefined;
  const sizes = parseCounters(status);
  return { uid: counter(uid), residentBytes: sizes.get("VmRSS") ?? 0, swapBytes: sizes.get("VmSwap") ?? 0 };
}

export function readStatus(host: Host, pid: number): ProcessStatus | undefined {
  return parseStatus(host.read(`/proc/${pid}/status`) ?? "");
}

export function readOwner(host: Host, pid: number, status = readStatus(host, pid)): Owner {
  return {
    user: status ? userName(host, status.uid) : "?",
    ...parseSupervisor(host.read(`/proc/${pid}/cgroup`) ?? ""),
  };
}

export function supervisorName({ unit, container }: Supervisor): string | undefined {
  return container ? `container ${oneLine(container)}` : unit && oneLine(unit);
}
