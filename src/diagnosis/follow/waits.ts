// What the processes of something that hangs are doing. A hang writes no log, but shows in their titles and in the kernel.
import { groupBy } from "../../core/collections.ts";
import { duration } from "../../core/units.ts";
import { findOwners } from "../../host/network/socket-owners.ts";
import { ageSeconds, type ProcessStat, readCommands, readProcesses } from "../../host/processes/table.ts";
import { readUptime } from "../../host/time.ts";
import type { MappedSources } from "../services/map.ts";
import { parseLocks } from "./locks.ts";

/** By the kernel function in which a process sleeps. */
const WAITS: readonly [RegExp, string][] = [
  [/wait_for_partner|fifo_open/, "waits for another program to open a named pipe"],
  [/pipe_write/, "waits for its output to be read"],
  [/lock_inode_wait|flock|setlk/, "waits for a file lock"],
  [/tty_read/, "waits for an answer on a terminal"],
  [/inet_wait_for_connect|inet_stream_connect/, "waits for a connection to be answered"],
  [/^(rpc|nfs|fuse|cifs|request_wait_answer)/, "waits for a network or FUSE filesystem"],
];
/** What a worker puts in its own title. */
const HELD_UP = /\b(waiting|in transaction|blocked)\b(?! for conn)/;
/** The client in such a title: `10.0.0.5(41234)`. */
const CLIENT_PORT = /[\d:]\((\d{4,5})\)/;
const MOST_SHOWN = 4;

export interface Activity {
  readonly pid: number;
  readonly fact: string;
  /** It waits for something that may never come, or says that it is held up. */
  readonly isHeldUp: boolean;
}

async function clientOf(sources: MappedSources, title: string): Promise<string | undefined> {
  const port = Number(CLIENT_PORT.exec(title)?.[1]);
  const ends = port ? (await sources.sockets()).filter((socket) => socket.port === port) : [];
  const [end] = await findOwners(sources.host, ends, sources.signal);
  return end?.owner.pid
    ? `for ${end.owner.process} (pid ${end.owner.pid}) of ${end.owner.unit ?? end.owner.user}`
    : undefined;
}

/** The last descendants of a process, or the process itself if it has none. Those that are held up come first. */
export async function activitiesOf(sources: MappedSources, pid: number): Promise<Activity[]> {
  const { host, signal } = sources;
  const all = await readProcesses(host, signal);
  const children = groupBy(all, ({ parentPid }) => parentPid);
  const leavesOf = (one: ProcessStat): ProcessStat[] => children.get(one.pid)?.flatMap(leavesOf) ?? [one];
  const leaves = all.filter((one) => one.pid === pid).flatMap(leavesOf);
  const commands = await readCommands(host, leaves, signal);
  const { seconds } = readUptime(host);
  const locks = parseLocks(host.read("/proc/locks") ?? "");
  // Idle workers queue on a lock that one of their own holds.
  const takesTurns = ({ pid, name }: ProcessStat): boolean => {
    const awaited = locks.find((lock) => lock.isWaiting && lock.pid === pid);
    const holder = locks.find(({ isWaiting, inode }) => !isWaiting && inode === awaited?.inode);
    return leaves.some((other) => other.pid === holder?.pid && other.name === name);
  };
  const judged = leaves.map((leaf) => {
    const title = commands.get(leaf.pid) ?? leaf.name;
    const channel = host.readShort(`/proc/${leaf.pid}/wchan`) ?? "";
    const wait = takesTurns(leaf)
      ? undefined
      : leaf.state === "T"
        ? "is suspended"
        : WAITS.find(([pattern]) => pattern.test(channel))?.[1];
    return { leaf, title, wait, isHeldUp: wait !== undefined || HELD_UP.test(title) };
  });
  const shown = judged.sort((a, b) => Number(b.isHeldUp) - Number(a.isHeldUp)).slice(0, MOST_SHOWN);
  return Promise.all(
    shown.map(async ({ leaf, title, wait, isHeldUp }) => {
      const facts = [
        `pid ${leaf.pid}`,
        `${duration(ageSeconds(leaf, seconds))} old`,
        await clientOf(sources, title),
        wait,
      ];
      return { pid: leaf.pid, fact: `${facts.filter(Boolean).join(", ")}: ${title}`, isHeldUp };
    }),
  );
}
