import { HOST_LIMITS } from "../../core/limits/host.ts";
import { count } from "../../core/units.ts";
import { collect } from "../../host/host.ts";
import { endpoint } from "../../host/network/addresses.ts";
import { findListenersElsewhere, findOwners, type OwnedSocket } from "../../host/network/socket-owners.ts";
import { isListener, readSockets, type Socket } from "../../host/network/sockets.ts";
import { readProcess } from "../../host/processes/table.ts";
import type { ToolContext } from "../tool.ts";
import { connectionTable, type Entry, listenerTable, type NetworkReport } from "./network-report.ts";
import { describeProcesses } from "./process-rows.ts";
import { fittingRows, tally } from "./wording.ts";

export type Findings = Omit<NetworkReport, "view">;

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
function listenerRows(owned: readonly OwnedSocket[]): Entry<"listeners">[] {
  const rows = new Map<string, Entry<"listeners">>();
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

async function withCommands(
  rows: readonly Entry<"listeners">[],
  context: ToolContext,
): Promise<Entry<"listeners">[]> {
  const stats = rows
    .slice(0, HOST_LIMITS.rowsAtMost)
    .flatMap(({ pid }) => (pid && readProcess(context.host, pid)) || []);
  const processes = await describeProcesses(stats, HOST_LIMITS.commandChars, context);
  return rows.map((row) => ({ ...row, command: processes.find(({ pid }) => pid === row.pid)?.command }));
}

export async function viewListeners(context: ToolContext, port?: number): Promise<Findings> {
  const { host, signal } = context;
  const sockets = await readSockets(host, { signal, onlyListeners: port === undefined });
  const here = sockets.filter((socket) => isListener(socket) && (port === undefined || socket.port === port));
  const elsewhere =
    port !== undefined && here.length === 0 ? await findListenersElsewhere(host, port, signal) : [];
  const owned = await findOwners(host, [...here, ...elsewhere], signal);
  const rows = listenerRows(owned);
  const listeners = fittingRows(port === undefined ? rows : await withCommands(rows, context), listenerTable);

  const notes = ownerNotes(owned);
  if (elsewhere.length > 0)
    notes.push(
      "That is in a container or another network namespace. On the host's own addresses the port is free, unless it is forwarded.",
    );
  if (listeners.some(({ pid, process }) => pid === 1 && process === "systemd"))
    notes.push("systemd holds a port for a socket unit until its service starts.");
  if (listeners.length < rows.length && port === undefined) notes.push("Give port to see any other.");
  return {
    port,
    total: rows.length,
    listeners,
    states: port === undefined ? undefined : countStates(connectionsOn(sockets, port)),
    notes,
  };
}

export async function viewConnections({ host, signal }: ToolContext, port?: number): Promise<Findings> {
  const sockets = await readSockets(host, { signal });
  const served = new Set(sockets.filter(isListener).map((socket) => `${socket.protocol} ${socket.port}`));
  const matching = connectionsOn(sockets, port);
  const owned = await findOwners(host, matching, signal);

  const groups = new Map<string, Entry<"connections">>();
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

  const connections = fittingRows(
    [...groups.values()].sort((a, b) => b.count - a.count),
    connectionTable,
  );
  const notes = ownerNotes(owned);
  if (connections.length < groups.size)
    notes.push(
      `The largest ${connections.length} of ${groups.size} groups are shown. Give port to narrow them.`,
    );
  return { port, total: matching.length, states: countStates(matching), connections, notes };
}
