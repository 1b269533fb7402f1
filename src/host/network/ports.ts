import { tally } from "../../core/collections.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { count } from "../../core/units.ts";
import { collect, type HostCall } from "../host.ts";
import { describeProcesses } from "../processes/ranking.ts";
import { readProcess } from "../processes/table.ts";
import { endpoint } from "./addresses.ts";
import { findListenersElsewhere, findOwners, type OwnedSocket, type SocketOwner } from "./socket-owners.ts";
import { isListener, type Protocol, readSockets, type Socket } from "./sockets.ts";

export interface Listener extends SocketOwner {
  readonly protocol: Protocol;
  readonly address: string;
  readonly port: number;
  unaccepted: number;
  readonly command?: string | undefined;
}

/** Connections that differ only in the client's port. */
export interface ConnectionGroup extends SocketOwner {
  readonly protocol: Protocol;
  readonly state: string;
  readonly direction: "in" | "out";
  readonly from: string;
  readonly to: string;
  count: number;
}

interface Listing<Row> {
  readonly rows: Row[];
  /** Connections by state. */
  readonly states: Record<string, number> | undefined;
  readonly notes: string[];
}

function connectionsOn(sockets: readonly Socket[], port: number | undefined): Socket[] {
  return sockets.filter(
    (socket) =>
      !isListener(socket) && (port === undefined || socket.port === port || socket.peerPort === port),
  );
}

function countStates(connections: readonly Socket[]): Record<string, number> {
  return Object.fromEntries(tally(connections.map(({ state }) => state)));
}

function ownerNotes(owned: readonly OwnedSocket[]): string[] {
  const unowned = owned.filter(({ socket, owner }) => socket.inode !== 0 && owner.pid === undefined).length;
  if (unowned === 0) return [];
  const cause =
    process.geteuid?.() === 0
      ? "the kernel, or a process outside this container, holds them"
      : "other accounts' processes show only to root";
  return [`No process found for ${count(unowned, "socket")}: ${cause}.`];
}

/** Workers that each bind the same port (SO_REUSEPORT) make one row. */
function listenerRows(owned: readonly OwnedSocket[]): Listener[] {
  const rows = new Map<string, Listener>();
  for (const { socket, owner } of owned) {
    const { protocol, address, port, queued } = socket;
    const key = [protocol, address, port, owner.user, owner.process, owner.unit, owner.container].join(" ");
    const row = rows.get(key) ?? { protocol, address, port, ...owner, unaccepted: 0 };
    row.unaccepted += protocol === "tcp" ? queued : 0;
    rows.set(key, row);
  }
  return [...rows.values()].sort(
    (a, b) => Number(a.protocol === "udp") - Number(b.protocol === "udp") || a.port - b.port,
  );
}

async function withCommands(rows: readonly Listener[], context: HostCall): Promise<Listener[]> {
  const stats = rows
    .slice(0, HOST_LIMITS.rowsAtMost)
    .flatMap(({ pid }) => (pid && readProcess(context.host, pid)) || []);
  const processes = await describeProcesses(stats, HOST_LIMITS.commandChars, context);
  return rows.map((row) => ({ ...row, command: processes.find(({ pid }) => pid === row.pid)?.command }));
}

export async function listListeners(context: HostCall, port?: number): Promise<Listing<Listener>> {
  const { host, signal } = context;
  const sockets = await readSockets(host, { signal, onlyListeners: port === undefined });
  const here = sockets.filter((socket) => isListener(socket) && (port === undefined || socket.port === port));
  const elsewhere =
    port !== undefined && here.length === 0 ? await findListenersElsewhere(host, port, signal) : [];
  const owned = await findOwners(host, [...here, ...elsewhere], signal);
  const rows = listenerRows(owned);

  const notes = ownerNotes(owned);
  if (elsewhere.length > 0)
    notes.push(
      "That is in a container or another network namespace. On the host's own addresses the port is free, unless it is forwarded.",
    );
  if (rows.some(({ pid, process }) => pid === 1 && process === "systemd"))
    notes.push("systemd holds a port for a socket unit until its service starts.");
  return {
    rows: port === undefined ? rows : await withCommands(rows, context),
    states: port === undefined ? undefined : countStates(connectionsOn(sockets, port)),
    notes,
  };
}

export async function listConnections(
  { host, signal }: HostCall,
  port?: number,
): Promise<Listing<ConnectionGroup>> {
  const sockets = await readSockets(host, { signal });
  const served = new Set(sockets.filter(isListener).map((socket) => `${socket.protocol} ${socket.port}`));
  const matching = connectionsOn(sockets, port);
  const owned = await findOwners(host, matching, signal);

  const groups = new Map<string, ConnectionGroup>();
  function group({ socket, owner }: OwnedSocket): undefined {
    const { protocol, state, address, peerAddress } = socket;
    const way = served.has(`${protocol} ${socket.port}`)
      ? ({ direction: "in", from: peerAddress, to: endpoint(address, socket.port) } as const)
      : ({ direction: "out", from: address, to: endpoint(peerAddress, socket.peerPort) } as const);
    const key = [protocol, state, way.direction, way.from, way.to, owner.pid, owner.user].join(" ");
    const row = groups.get(key) ?? { protocol, state, ...way, ...owner, count: 0 };
    row.count++;
    groups.set(key, row);
  }
  await collect(owned, group, signal);

  const rows = [...groups.values()].sort((a, b) => b.count - a.count);
  return { rows, states: countStates(matching), notes: ownerNotes(owned) };
}
