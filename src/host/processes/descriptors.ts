import { type BigIntStats, statSync } from "node:fs";
import { unlessFailing } from "../../core/errors.ts";
import { isRemote, type Mount, parseMounts } from "../../core/mountinfo.ts";
import { isWithin } from "../../core/paths.ts";
import { BLOCK_BYTES } from "../../core/units.ts";
import { parseCounters } from "../fields.ts";
import { collect, type Host } from "../host.ts";
import { readMounts } from "../mounts.ts";
import { listPids, readProcess } from "./table.ts";

export interface Descriptor {
  readonly pid: number;
  readonly fd: number;
  /** A path, or a form such as `socket:[1234]`. */
  readonly target: string;
}

export interface DescriptorScan {
  readonly descriptors: Descriptor[];
  /** How many descriptors each process that could be read has open. */
  readonly counts: ReadonlyMap<number, number>;
  /** Processes whose descriptors are closed to this account. */
  readonly unreadableProcesses: number;
}

export interface ScanOptions {
  readonly signal?: AbortSignal;
  /** All processes unless given. */
  readonly pids?: readonly number[];
  /** Which descriptors to return; all unless given. */
  readonly keep?: (target: string) => boolean;
}

/** Reads only the links, which never touches the files behind them. */
export async function scanDescriptors(
  host: Host,
  { signal, pids, keep }: ScanOptions = {},
): Promise<DescriptorScan> {
  const counts = new Map<number, number>();
  let unreadableProcesses = 0;

  function* openDescriptors(): Generator<{ pid: number; fd: string } | undefined> {
    for (const pid of pids ?? listPids(host)) {
      const fds = host.list(`/proc/${pid}/fd`);
      if (fds) counts.set(pid, fds.length);
      else if (host.read(`/proc/${pid}/statm`)?.match(/^[1-9]/)) unreadableProcesses++;
      for (const fd of fds ?? []) yield { pid, fd };
      // A turn for other calls, even among processes that have nothing to show.
      yield undefined;
    }
  }

  const descriptors = await collect(
    openDescriptors(),
    (open) => {
      const target = open && host.readLink(`/proc/${open.pid}/fd/${open.fd}`);
      return open && target && (keep?.(target) ?? true)
        ? { pid: open.pid, fd: Number(open.fd), target }
        : undefined;
    },
    signal,
  );
  return { descriptors, counts, unreadableProcesses };
}

/** Sandboxed helpers, such as sshd's, hold a handful under a limit that they lowered themselves. */
const FEWEST_OPEN_FILES = 16;

/** A bound that is absent is unlimited. */
export interface Limit {
  /** As the kernel words it, less "Max": `open files`, `processes`, `address space`. */
  readonly name: string;
  readonly soft?: number | undefined;
  readonly hard?: number | undefined;
  /** Such as `bytes`, `seconds` or `files`. */
  readonly unit: string;
}

export function parseLimits(text: string): Limit[] {
  const bound = (word?: string): number | undefined => (word === "unlimited" ? undefined : Number(word));
  return [...text.matchAll(/^Max ([a-z]+(?: [a-z]+)*?) +(\d+|unlimited) +(\d+|unlimited) *(\w*)/gm)].map(
    ([, name = "", soft, hard, unit = ""]) => ({ name, soft: bound(soft), hard: bound(hard), unit }),
  );
}

export function readLimits(host: Host, pid: number): Limit[] {
  return parseLimits(host.read(`/proc/${pid}/limits`) ?? "");
}

/** The limit on the descriptors of a process that has `open` of them, unless they are too few to be a leak. */
export function readOpenFileLimit(host: Host, pid: number, open: number): number | undefined {
  if (open < FEWEST_OPEN_FILES) return undefined;
  return readLimits(host, pid).find(({ name }) => name === "open files")?.soft;
}

export interface FileHandles {
  readonly open: number;
  readonly max: number;
}

/** Three numbers: handles allocated, free among those, and the most there may be. See proc_sys_fs(5). */
export function parseFileHandles(text: string): FileHandles | undefined {
  const [, allocated, free, max] = /^(\d+)\s+(\d+)\s+(\d+)/.exec(text) ?? [];
  return max ? { open: Number(allocated) - Number(free), max: Number(max) } : undefined;
}

export function readFileHandles(host: Host): FileHandles | undefined {
  return parseFileHandles(host.read("/proc/sys/fs/file-nr") ?? "");
}

export interface Holder {
  readonly pid: number;
  readonly name: string;
  readonly fd: number;
}

/** A file with no name left, whose space comes back only when every holder closes it. */
export interface DeletedFile {
  readonly path: string;
  /** Equal to its `Filesystem`'s `device`. */
  readonly device: string;
  readonly allocatedBytes: number;
  /** One for each process. */
  readonly holders: Holder[];
}

export interface DeletedFiles extends Omit<DescriptorScan, "descriptors"> {
  /** Largest first. */
  readonly files: DeletedFile[];
}

const SUFFIX = " (deleted)";

function statHeld(host: Host, { pid, fd }: Descriptor): BigIntStats | undefined {
  return unlessFailing(() => statSync(host.locate(`/proc/${pid}/fd/${fd}`), { bigint: true }));
}

/** The last octal digit of the flags is the access mode; see proc_pid_fdinfo(5). */
export function isOpenForWriting(host: Host, pid: number, fd: number): boolean {
  return /^flags:\s*\d*[12]$/m.test(host.read(`/proc/${pid}/fdinfo/${fd}`) ?? "");
}

/** Finds a descriptor's mount by id, also where its process has a mount table of its own. */
function mountFinder(host: Host): (descriptor: Descriptor) => Mount | undefined {
  const mounts = new Map(readMounts(host).all.map((mount) => [mount.id, mount]));
  const asked = new Set<number>();
  return ({ pid, fd }) => {
    const id = parseCounters(host.read(`/proc/${pid}/fdinfo/${fd}`) ?? "").get("mnt_id") ?? -1;
    if (!mounts.has(id) && !asked.has(pid)) {
      asked.add(pid);
      for (const mount of parseMounts(host.read(`/proc/${pid}/mountinfo`) ?? "").all)
        mounts.set(mount.id, mount);
    }
    return mounts.get(id);
  };
}

/** Deleted files on local filesystems. The same pass counts each process's descriptors. */
export async function readDeletedFiles(host: Host, signal?: AbortSignal): Promise<DeletedFiles> {
  const keep = (target: string): boolean => target.endsWith(SUFFIX) && !target.startsWith("/memfd:");
  const { descriptors, ...scan } = await scanDescriptors(host, { signal, keep });
  if (descriptors.length === 0) return { ...scan, files: [] };
  const mountOf = mountFinder(host);
  const files = new Map<string, DeletedFile>();

  function add(descriptor: Descriptor): undefined {
    const { pid, fd, target } = descriptor;
    const mount = mountOf(descriptor);
    const stats = mount && !isRemote(mount.type) ? statHeld(host, descriptor) : undefined;
    // A file may have another link, or simply be named "x (deleted)".
    if (!mount || !stats?.isFile() || stats.nlink > 0n) return;
    const key = `${stats.dev}:${stats.ino}`;
    const file = files.get(key) ?? {
      path: target.slice(0, -SUFFIX.length),
      device: mount.device,
      allocatedBytes: Number(stats.blocks) * BLOCK_BYTES,
      holders: [],
    };
    files.set(key, file);
    if (file.holders.at(-1)?.pid !== pid)
      file.holders.push({ pid, name: readProcess(host, pid)?.name ?? "?", fd });
  }

  await collect(descriptors, add, signal);
  return { ...scan, files: [...files.values()].sort((a, b) => b.allocatedBytes - a.allocatedBytes) };
}

export interface WrittenFile {
  readonly path: string;
  /** Allocated. */
  readonly bytes: number;
  readonly writer: Holder;
}

/** The large files of one local filesystem that a process has open for writing. */
export async function readWrittenFiles(
  host: Host,
  { mountPoint, device, type }: Pick<Mount, "mountPoint" | "device" | "type">,
  leastBytes: number,
  signal: AbortSignal,
): Promise<WrittenFile[]> {
  if (isRemote(type)) return [];
  const keep = (target: string): boolean => isWithin(target, mountPoint) && !target.endsWith(SUFFIX);
  const { descriptors } = await scanDescriptors(host, { signal, keep });
  const mountOf = mountFinder(host);
  const files = new Map<string, WrittenFile>();

  function add(descriptor: Descriptor): undefined {
    const { pid, fd, target: path } = descriptor;
    if (files.has(path) || !isOpenForWriting(host, pid, fd) || mountOf(descriptor)?.device !== device) return;
    const bytes = Number(statHeld(host, descriptor)?.blocks ?? 0) * BLOCK_BYTES;
    if (bytes >= leastBytes)
      files.set(path, { path, bytes, writer: { pid, fd, name: readProcess(host, pid)?.name ?? "?" } });
  }

  await collect(descriptors, add, signal);
  return [...files.values()];
}
