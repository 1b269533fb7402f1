import { fstatSync } from "node:fs";
import { isSameInode } from "../../confine/entries.ts";
import { AT_FDCWD } from "../../confine/kernel/syscalls.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { type Findings, type Job, type Report, type Root, rank, type Tally, type Task } from "./protocol.ts";
import type { Syscalls } from "./syscalls.ts";

/** Offsets in `struct linux_dirent64`. */
const RECORD_LENGTH = 16;
const NAME = 19;
const DOT = 0x2e;
/** On a cold disk each entry may cost a seek, so a slice can end within a folder. */
const ENTRIES_PER_CHECK = 32;

function isDotOrDotDot(entries: Buffer, at: number): boolean {
  return entries[at] === DOT && (entries[at + 1] === 0 || (entries[at + 1] === DOT && entries[at + 2] === 0));
}

/** How much one scan does before it reports. */
export interface Slice {
  readonly entries: number;
  readonly ms: number;
  /** Without it, a folder that takes many reads to list is handed back whole. */
  readonly listsLargeFolders: boolean;
}

/** Works through a job's folders, depth first, for one slice. What is left goes back in the last report. */
export function scan(
  syscalls: Syscalls,
  { root, mounts, tasks }: Job,
  slice: Slice,
  send: (report: Report) => void,
): void {
  const { entries, status } = syscalls;
  const findings: Findings = { tallies: [], largest: [], unreadable: [], notEntered: [] };
  const holdsMounts = new Set([...mounts.keys()].map((path) => path.slice(0, path.lastIndexOf("/"))));
  const nameAt = (offset: number): string => entries.toString("latin1", offset, entries.indexOf(0, offset));
  let smallestRanked = 0;
  let entriesSeen = 0;
  const endMs = performance.now() + slice.ms;
  const mayGoOn = (): boolean => entriesSeen < slice.entries && performance.now() < endMs;

  /** A task for a stretch of the listing in hand. */
  const partOf = ({ path, device }: Task, start: number, end: number): Task => ({
    path,
    device,
    ownBytes: 0,
    entries: new Uint8Array(entries.subarray(start, end)),
  });

  function noteFailure(path: string): void {
    if (!syscalls.wasMissing() && findings.unreadable.at(-1) !== path) findings.unreadable.push(path);
  }

  function addFile(tally: Tally, nameOffset: number, device: number): void {
    const bytes = status.bytes();
    if (status.isLinked()) {
      tally.linked ??= [];
      tally.linked.push({ key: status.key(device), name: nameAt(nameOffset), bytes });
      return;
    }
    tally.bytes += bytes;
    tally.files++;
    if (bytes <= smallestRanked) return;
    rank(findings.largest, { path: `${tally.path}/${nameAt(nameOffset)}`, bytes }, HOST_LIMITS.sideListRows);
    smallestRanked = findings.largest[HOST_LIMITS.sideListRows - 1]?.bytes ?? 0;
  }

  function addFolder(path: string, parentDevice: number): void {
    const device = status.device();
    if (device === parentDevice || mounts.get(path)) tasks.push({ path, device, ownBytes: status.bytes() });
    else findings.notEntered.push(path);
  }

  function addEntries(fd: number, length: number, task: Task, tally: Tally): void {
    const { path, device } = task;
    const mayMeetMount = holdsMounts.has(path);
    for (let record = 0; record < length; record += entries.readUInt16LE(record + RECORD_LENGTH)) {
      const name = record + NAME;
      if (++entriesSeen % ENTRIES_PER_CHECK === 0 && !mayGoOn())
        return void tasks.push(partOf(task, record, length));
      if (isDotOrDotDot(entries, name)) continue;
      // Known by name, since even a stat of a dead mount can hang.
      if (mayMeetMount && mounts.get(`${path}/${nameAt(name)}`) === false) {
        findings.notEntered.push(`${path}/${nameAt(name)}`);
      } else if (!syscalls.stat(fd, name)) noteFailure(path);
      else if (status.isFolder()) addFolder(`${path}/${nameAt(name)}`, device);
      else addFile(tally, name, device);
    }
  }

  function addListing(fd: number, task: Task, tally: Tally): void {
    // A nearly full buffer means a large folder, which idle workers can help with.
    const isFull = (length: number): boolean => length >= entries.length * 0.9;
    let length = syscalls.list(fd);
    if (isFull(length) && !slice.listsLargeFolders) {
      tasks.push({ ...task, ownBytes: 0, isLarge: true });
      // The slice ends here, or it would take the same task again.
      entriesSeen = slice.entries;
      return;
    }
    for (; length > 0; length = syscalls.list(fd)) {
      if (isFull(length)) send({ tasks: [partOf(task, 0, length)] });
      else addEntries(fd, length, task, tally);
    }
    if (length < 0) noteFailure(task.path);
  }

  const chain = openChain(syscalls, root);
  try {
    for (let task = tasks.pop(); task; task = mayGoOn() ? tasks.pop() : undefined) {
      const tally: Tally = { path: task.path, bytes: task.ownBytes, files: 0 };
      findings.tallies.push(tally);
      const fd = chain.descend(task.path);
      if (fd === "gone") continue;
      if (fd === "unreadable") findings.unreadable.push(task.path);
      else if (task.entries) {
        entries.set(task.entries);
        addEntries(fd, task.entries.length, task, tally);
      } else addListing(fd, task, tally);
    }
  } finally {
    chain.close();
  }
  send({ tasks, findings });
}

/** The open folders from the measured one down to the one in hand. Each is opened from its parent, never through a link. */
interface FolderChain {
  /** A descriptor that stays open until the next call. */
  descend(path: string): number | "gone" | "unreadable";
  close(): void;
}

function openChain(syscalls: Syscalls, root: Root): FolderChain {
  const chain: { name: string; fd: number }[] = [];
  const closeFrom = (level: number): void => {
    for (const { fd } of chain.splice(level)) syscalls.close(fd);
  };
  return {
    descend(path) {
      const names = path.split("/");
      if (names.length > FILE_LIMITS.sizeNesting) return "unreadable";
      let shared = 0;
      while (shared < names.length && chain[shared]?.name === names[shared]) shared++;
      closeFrom(shared);
      for (const name of names.slice(shared)) {
        const parent = chain.at(-1);
        const fd = parent
          ? syscalls.openFolder(parent.fd, name)
          : syscalls.openFolder(AT_FDCWD, root.realPath);
        if (fd < 0) return parent && syscalls.wasMissing() ? "gone" : "unreadable";
        chain.push({ name, fd });
        if (!parent && !isSameInode(root, fstatSync(fd, { bigint: true }))) {
          closeFrom(0);
          return "unreadable";
        }
      }
      return chain.at(-1)?.fd ?? "unreadable";
    },
    close: () => closeFrom(0),
  };
}
