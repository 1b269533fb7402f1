import * as z from "zod";
import { sum } from "../../core/collections.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { lines, oneLine, someOf, table } from "../../core/text.ts";
import { bytes, count } from "../../core/units.ts";
import { endpoint } from "../../host/network/addresses.ts";
import { readInterfaces } from "../../host/network/interfaces.ts";
import { readResolvers } from "../../host/network/resolvers.ts";
import { readRoutes } from "../../host/network/routes.ts";
import { supervisorName } from "../../host/processes/owner.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { fittingRows, needsLinux } from "./wording.ts";

const viewSchema = z.enum(["listeners", "connections", "interfaces", "routes", "resolvers"]);

const owned = z.object({
  protocol: z.enum(["tcp", "udp"]),
  user: z.string(),
  pid: z.number().optional(),
  process: z.string().optional(),
  unit: z.string().optional(),
  container: z.string().optional(),
});

const strings = z.array(z.string());

const networkSchema = z.object({
  view: viewSchema,
  port: z.number().optional(),
  /** How many the view has, shown or not. */
  total: z.number(),
  listeners: z
    .array(
      owned.extend({
        address: z.string(),
        port: z.number(),
        unaccepted: z.number(),
        command: z.string().optional(),
      }),
    )
    .optional(),
  /** Connections by state. */
  states: z.record(z.string(), z.number()).optional(),
  /** Alike but for the client's port. */
  connections: z
    .array(
      owned.extend({
        count: z.number(),
        state: z.string(),
        from: z.string(),
        to: z.string(),
        direction: z.enum(["in", "out"]),
      }),
    )
    .optional(),
  interfaces: z
    .array(
      z.object({
        name: z.string(),
        state: z.string(),
        mtu: z.number(),
        mac: z.string(),
        addresses: strings,
        totalAddresses: z.number(),
        receivedBytes: z.number(),
        sentBytes: z.number(),
        errors: z.number(),
        dropped: z.number(),
      }),
    )
    .optional(),
  routes: z
    .array(
      z.object({
        family: z.string(),
        destination: z.string(),
        gateway: z.string().optional(),
        interface: z.string(),
        metric: z.number(),
      }),
    )
    .optional(),
  resolvers: z.object({ servers: strings, upstream: strings, search: strings, options: strings }).optional(),
  notes: strings,
});

type View = z.output<typeof viewSchema>;
type NetworkReport = z.output<typeof networkSchema>;
type Entry<Name extends "listeners" | "connections" | "interfaces" | "routes"> = NonNullable<
  NetworkReport[Name]
>[number];

function ownerCells(owner: z.output<typeof owned>): string[] {
  const { user, pid, process } = owner;
  const supervisor = supervisorName(owner);
  return [
    oneLine(user),
    pid === undefined ? "-" : `${oneLine(process ?? "?")} (pid ${pid}${supervisor ? `, ${supervisor}` : ""})`,
  ];
}

function listenerTable(listeners: readonly Entry<"listeners">[]): string {
  const row = (listener: Entry<"listeners">): string[] => {
    const { protocol, address, port, unaccepted, command } = listener;
    const [user = "", process] = ownerCells(listener);
    const backlog = unaccepted > 0 ? `, ${count(unaccepted, "connection")} not yet accepted` : "";
    return [
      protocol,
      endpoint(address, port),
      user,
      `${process}${backlog}${command ? `: ${oneLine(command)}` : ""}`,
    ];
  };
  return table([["Proto", "Address", "User", "Process"], ...listeners.map(row)]);
}

function connectionTable(connections: readonly Entry<"connections">[]): string {
  return table([
    ["Count", "Proto", "State", "Way", "From", "To", "User", "Process"],
    ...connections.map((row) => [
      row.count,
      row.protocol,
      row.state,
      row.direction,
      row.from,
      row.to,
      ...ownerCells(row),
    ]),
  ]);
}

function interfaceTable(interfaces: readonly Entry<"interfaces">[]): string {
  return table([
    ["Name", "State", "MTU", "MAC", "Received", "Sent", "Errors", "Dropped", "Addresses"],
    ...interfaces.map((row) => [
      oneLine(row.name),
      row.state,
      row.mtu,
      row.mac,
      bytes(row.receivedBytes),
      bytes(row.sentBytes),
      row.errors,
      row.dropped,
      someOf(row.addresses, row.totalAddresses),
    ]),
  ]);
}

function routeTable(routes: readonly Entry<"routes">[]): string {
  return table([
    ["Family", "Destination", "Gateway", "Interface", "Metric"],
    ...routes.map((row) => [
      row.family,
      row.destination,
      row.gateway ?? "-",
      oneLine(row.interface),
      row.metric,
    ]),
  ]);
}

function renderResolvers({
  servers,
  upstream,
  search,
  options,
}: NonNullable<NetworkReport["resolvers"]>): string {
  const line = (title: string, values: string[]): string | false =>
    values.length > 0 && `${title}: ${oneLine(values.join(", "))}`;
  return lines(
    line("DNS servers in /etc/resolv.conf", servers) ||
      "/etc/resolv.conf names no DNS server, so lookups go to this host itself.",
    line("That local cache forwards to", upstream),
    line("Search domains", search),
    line("Options", options),
  );
}

function renderNetwork({
  port,
  total,
  listeners,
  states,
  connections,
  interfaces,
  routes,
  resolvers,
  notes,
}: NetworkReport): string {
  const where = port === undefined ? "" : ` on port ${port}`;
  const heading = (noun: string, shown: readonly unknown[]): string =>
    `${count(total, noun)}${where}${shown.length < total ? `, the first ${shown.length} shown` : ""}.`;
  const byState = Object.entries(states ?? {}).map(([state, amount]) => `${amount} ${state}`);
  return lines(
    listeners && (total === 0 ? `Nothing is listening${where}.` : heading("listener", listeners)),
    !!listeners?.length && listenerTable(listeners),
    states && `Connections${where}: ${byState.join(", ") || "none"}.`,
    !!connections?.length && connectionTable(connections),
    interfaces && lines(heading("interface", interfaces), interfaceTable(interfaces)),
    routes && lines(heading("route", routes), routes.length > 0 && routeTable(routes)),
    resolvers && renderResolvers(resolvers),
    ...notes,
  );
}

type Findings = Omit<NetworkReport, "view">;

async function viewListeners(context: ToolContext, port?: number): Promise<Findings> {
  const { listListeners } = await import("../../host/network/ports.ts");
  const { rows, states, notes } = await listListeners(context, port);
  const listeners = fittingRows(rows, listenerTable);
  if (listeners.length < rows.length && port === undefined) notes.push("Give port to see any other.");
  return { port, total: rows.length, listeners, states, notes };
}

async function viewConnections(context: ToolContext, port?: number): Promise<Findings> {
  const { listConnections } = await import("../../host/network/ports.ts");
  const { rows, states, notes } = await listConnections(context, port);
  const connections = fittingRows(rows, connectionTable);
  if (connections.length < rows.length) {
    notes.push(
      `The largest ${connections.length} of ${rows.length} groups are shown. Give port to narrow them.`,
    );
  }
  return { port, total: sum(rows, (row) => row.count), states, connections, notes };
}

async function viewInterfaces({ host, signal }: ToolContext): Promise<Findings> {
  const all = (await readInterfaces(host, signal)).map(({ addresses, ...rest }) => ({
    ...rest,
    addresses: addresses.slice(0, HOST_LIMITS.sideListRows),
    totalAddresses: addresses.length,
  }));
  const interfaces = fittingRows(all, interfaceTable);
  return {
    total: all.length,
    interfaces,
    notes: interfaces.length < all.length ? ["The command `ip address` lists all."] : [],
  };
}

async function viewRoutes({ host, signal }: ToolContext): Promise<Findings> {
  const all = await readRoutes(host, signal);
  const routes = fittingRows(all, routeTable);
  const notes = [];
  if (all[0]?.destination !== "default") notes.push("There is no default route in the main table.");
  if (routes.length < all.length) notes.push("The command `ip route` lists all.");
  return { total: all.length, routes, notes };
}

function viewResolvers({ host }: ToolContext): Findings {
  const resolvers = readResolvers(host);
  return { total: resolvers.servers.length, resolvers, notes: [] };
}

const VIEWS: Record<View, (context: ToolContext, port?: number) => Findings | Promise<Findings>> = {
  listeners: viewListeners,
  connections: viewConnections,
  interfaces: viewInterfaces,
  routes: viewRoutes,
  resolvers: viewResolvers,
};

export const networkStatus = defineTool({
  name: "network_status",
  description:
    "Open ports and the process behind each; give port for just one. Other views: connections, IP addresses, routes, DNS.",
  access: "read",
  masksItself: true,
  input: z.object({ view: viewSchema.default("listeners"), port: z.int().min(0).max(65_535).optional() }),
  output: networkSchema,
  unavailable: needsLinux,
  // Small models fill in 0 for a number that they mean to leave out.
  run: async ({ view, port }, context) => ({ view, ...(await VIEWS[view](context, port || undefined)) }),
  render: renderNetwork,
});
