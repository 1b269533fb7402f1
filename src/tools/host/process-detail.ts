import { UserError } from "../../core/errors.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { fitting, oneLine } from "../../core/text.ts";
import { KIB } from "../../core/units.ts";
import { endpoint } from "../../host/network/addresses.ts";
import { isListener, readSockets, socketInode } from "../../host/network/sockets.ts";
import { readLimits, scanDescriptors } from "../../host/processes/descriptors.ts";
import { sampleProcesses } from "../../host/processes/sampling.ts";
import {
  readAncestors,
  readProcess,
  readProcesses,
  whyProcessesAreHidden,
} from "../../host/processes/table.ts";
import type { ToolContext } from "../tool.ts";
import { describeProcesses, type ListedProcess } from "./process-rows.ts";
import type { ProcessDetail, ProcessesReport, Sort } from "./processes-report.ts";
import { shortPath, tally } from "./wording.ts";

/** The others are seldom what stops a service, and are seldom set. */
const TELLING_LIMITS = [
  "open files",
  "processes",
  "address space",
  "data size",
  "file size",
  "cpu time",
  "locked memory",
];

function some(items: readonly string[]): { total: number; shown: string[] } {
  return { total: items.length, shown: fitting(items.slice(0, 2 * HOST_LIMITS.sideListRows), KIB, oneLine) };
}

/** `socket:[12]` is a socket, `anon_inode:[eventfd]` an eventfd. */
function kindOf(target: string): string {
  return target.startsWith("/") ? "file" : (/^(?:anon_inode:\[?)?([\w-]+)/.exec(target)?.[1] ?? "other");
}

async function findOpen(pid: number, { host, signal }: ToolContext): Promise<ProcessDetail["open"]> {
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
  context: ToolContext,
): Promise<ProcessesReport> {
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
