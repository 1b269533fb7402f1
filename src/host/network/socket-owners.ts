import { collect, type Host } from "../host.ts";
import { scanDescriptors } from "../processes/descriptors.ts";
import { type Owner, readOwner } from "../processes/owner.ts";
import { listPids, readProcess } from "../processes/table.ts";
import { userName } from "../users.ts";
import { readSockets, type Socket, socketInode } from "./sockets.ts";

/** Without root, another account's socket shows only its user. */
export interface SocketOwner extends Owner {
  readonly pid?: number | undefined;
  readonly process?: string | undefined;
}

export interface OwnedSocket {
  readonly socket: Socket;
  readonly owner: SocketOwner;
}

/** Of the processes that share a socket, the master rather than a worker, and the service rather than init. */
function principal(host: Host, holders: readonly number[]): number | undefined {
  const services = holders.filter((pid) => pid !== 1 || readProcess(host, pid)?.name !== "systemd");
  if (services.length < 2) return services[0] ?? holders[0];
  return services.find((pid) => !services.includes(readProcess(host, pid)?.parentPid ?? 0)) ?? services[0];
}

export async function findOwners(
  host: Host,
  sockets: readonly Socket[],
  signal?: AbortSignal,
): Promise<OwnedSocket[]> {
  if (sockets.length === 0) return [];
  const holders = new Map<number | undefined, number[]>(sockets.map(({ inode }) => [inode, []]));
  const { descriptors } = await scanDescriptors(host, {
    signal,
    keep: (target) => holders.has(socketInode(target)),
  });
  for (const { pid, target } of descriptors) holders.get(socketInode(target))?.push(pid);

  const owners = new Map<number, SocketOwner>();
  const ownerOf = ({ inode, uid }: Socket): SocketOwner => {
    const pid = principal(host, holders.get(inode) ?? []);
    if (pid === undefined) return { user: inode === 0 ? "-" : userName(host, uid) };
    const owner = owners.get(pid) ?? { pid, process: readProcess(host, pid)?.name, ...readOwner(host, pid) };
    owners.set(pid, owner);
    return owner;
  };
  return collect(sockets, (socket) => ({ socket, owner: ownerOf(socket) }), signal);
}

/** Listeners on a port in other network namespaces, which is where containers have theirs. */
export async function findListenersElsewhere(
  host: Host,
  port: number,
  signal?: AbortSignal,
): Promise<Socket[]> {
  const members = new Map(
    await collect(listPids(host), (pid) => [host.readLink(`/proc/${pid}/ns/net`), pid] as const, signal),
  );
  members.delete(undefined);
  members.delete(host.readLink("/proc/self/ns/net"));
  const listeners: Socket[] = [];
  for (const pid of members.values()) {
    const sockets = await readSockets(host, { signal, pid, onlyListeners: true });
    listeners.push(...sockets.filter((socket) => socket.port === port));
  }
  return listeners;
}
