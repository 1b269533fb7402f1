import { tally } from "../../core/collections.ts";
import { UserError } from "../../core/errors.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { fitting, oneLine } from "../../core/text.ts";
import { KIB } from "../../core/units.ts";
import { shortPath } from "../fields.ts";
import type { HostCall } from "../host.ts";
import { endpoint } from "../network/addresses.ts";
import { isListener, readSockets, socketInode } from "../network/sockets.ts";
import { type Limit, readLimits, scanDescriptors } from "./descriptors.ts";
import { describeProcesses, type ListedProcess, type Ranking, type Sort } from "./ranking.ts";
import { sampleProcesses } from "./sampling.ts";
import { readAncestors, readProcess, readProcesses, whyProcessesAreHidden } from "./table.ts";

interface Some {
  readonly total: number;
  readonly shown: string[];
}

interface Open {
  readonly descriptors: number;
  readonly kinds: Record<string, number>;
  readonly listening: Some;
  readonly connections: number;
  readonly files: Some;
}

export interface ProcessDetail {
  readonly parents: { pid: number; name: string }[];
  readonly children: Some;
  readonly executable?: string | undefined;
  readonly folder?: string | undefined;
  readonly waitingIn?: string | undefined;
  readonly limits: Limit[];
  readonly open?: Open | undefined;
}

/** The limits that commonly stop a service. */
const TELLING_LIMITS = [
  "open files",
  "processes",
  "address space",
  "data size",
  "file size",
  "cpu time",
  "locked memory",
];

function some(items: readonly string[]): Some {
  return { total: items.length, shown: fitting(items.slice(0, 2 * HOST_LIMITS.sideListRows), KIB, oneLine) };
}

/** `socket:[12]` is a socket, `anon_inode:[eventfd]` an eventfd. */
function kindOf(target: string): string {
  return target.startsWith("/") ? "file" : (/^(?:anon_inode:\[?)?([\w-]+)/.exec(target)?.[1] ?? "other");
}

async function findOpen(pid: number, { host, signal }: HostCall): Promise<Open | undefined> {
  const { descriptors, counts } = await scanDescriptors(host, { signal, pids: [pid] });
  const targets = descriptors.map(({ target }) => target);
  // An account may be allowed to list descriptors, yet not to read where they lead.
  if (counts.get(pid) !== 0 && targets.length === 0) return undefined;
  const inodes = new Set(targets.flatMap((target) => socketInode(target) ?? []));
  const sockets =
    inodes.size > 0
      ? (await readSockets(host, { signal, pid })).filter(({ inode }) => inodes.has(inode))
      : [];
  const listening = sockets.filter(isListener);
  const isDeleted = (path: string): number => Number(path.endsWith(" (deleted)"));
  const files = tally(targets.filter((target) => target.startsWith("/"))).sort(
    ([a], [b]) => isDeleted(b) - isDeleted(a),
  );
  return {
    descriptors: targets.length,
    kinds: Object.fromEntries(tally(targets.map(kindOf)).slice(0, HOST_LIMITS.sideListRows)),
    listening: some(listening.map(({ protocol, address, port }) => `${protocol} ${endpoint(address, port)}`)),
    connections: sockets.length - listening.length,
    files: some(files.map(([path, times]) => shortPath(path) + (times > 1 ? ` (${times} times)` : ""))),
  };
}

export async function inspectProcess(
  pid: number,
  sort: Sort,
  context: HostCall,
): Promise<Ranking & { detail: ProcessDetail }> {
  const { host, signal } = context;
  const stat = readProcess(host, pid);
  if (!stat) {
    const advice = whyProcessesAreHidden(host) ?? "It may have ended.";
    throw new UserError(
      "not_found",
      `No process has pid ${pid}. ${advice} To find one by name, give match instead.`,
    );
  }
  const [sample, all, open] = await Promise.all([
    sort === "memory" ? undefined : sampleProcesses(host, { signal, withIo: true, pids: [pid] }),
    readProcesses(host, signal),
    findOpen(pid, context),
  ]);
  const listed: ListedProcess = sample?.processes[0] ?? stat;
  const link = (name: string): string | undefined => {
    const target = host.readLink(`/proc/${pid}/${name}`);
    return target && shortPath(target);
  };
  return {
    sort,
    total: all.length,
    processes: await describeProcesses([listed], HOST_LIMITS.fullCommandChars, context),
    detail: {
      parents: readAncestors(host, stat)
        .slice(0, 2 * HOST_LIMITS.sideListRows)
        .map((parent) => ({ pid: parent.pid, name: parent.name })),
      children: some(
        all
          .filter((child) => child.parentPid === pid)
          .map((child) => `${child.name} (${child.pid}${child.state === "Z" ? ", zombie" : ""})`),
      ),
      executable: link("exe"),
      folder: link("cwd"),
      waitingIn: listed.state === "D" ? host.read(`/proc/${pid}/wchan`)?.replace(/^0$/, "") : undefined,
      limits: readLimits(host, pid).filter(
        ({ name, soft }) => soft !== undefined && TELLING_LIMITS.includes(name),
      ),
      open,
    },
    notes: [],
  };
}
