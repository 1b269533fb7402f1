// What lies between a client and an address: the route, the firewall and the listener. Nothing here is sent.
import { isIP } from "node:net";
import { someOf } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import { isLoopback } from "../../core/url.ts";
import { canonicalAddress, endpoint, isWildcard } from "../../host/network/addresses.ts";
import { type Fate, fateOf, type Packet } from "../../host/network/firewall/rules.ts";
import { answersArp, sourceAddressFor } from "../../host/network/routes.ts";
import { findListenersElsewhere, findOwners, type OwnedSocket } from "../../host/network/socket-owners.ts";
import { readSockets, type Socket } from "../../host/network/sockets.ts";
import { supervisorName } from "../../host/processes/owner.ts";
import { readProcess } from "../../host/processes/table.ts";
import { isOwnAddress } from "./reach.ts";
import { type Attempt, failed, ok, type Step, warning } from "./step.ts";

const NEIGHBOURS_SHOWN = 3;
const RULES_SHOWN = 2;

const STALLED: Record<string, string> = {
  T: "suspended by a stop signal",
  D: "stuck waiting for a disk or a mount",
};

export async function judgeRoute(
  { host, around }: Pick<Attempt, "host" | "around">,
  address: string,
): Promise<Step> {
  const source = await sourceAddressFor(address);
  const family = isIP(address) === 4 ? "ipv4" : "ipv6";
  const usual = around.routes.find((route) => route.destination === "default" && route.family === family);
  if (!source) {
    return failed(
      "route",
      `there is no route to ${address}${usual ? "" : ": this host has no default route"}`,
    );
  }
  const detail = `the route to ${address} leaves from ${source} by ${around.own.get(source) ?? "an interface with no carrier"}`;
  const silent = [address, usual?.gateway].find((hop) => hop && answersArp(host, hop) === false);
  if (!silent) return ok("route", detail);
  return warning(
    "route",
    `${detail}, but ${silent === address ? "" : "the gateway "}${silent} does not answer ARP`,
  );
}

function stepOf({ action, rule, exceptions }: Fate, what: string, stopped: typeof failed): Step {
  const verb = { accept: "accepts", drop: "drops", reject: "rejects", forward: "forwards" }[action];
  const unless = someOf(exceptions.slice(-RULES_SHOWN), exceptions.length);
  const detail = `the firewall ${verb} ${what}: ${rule}`;
  if (action === "forward") return { ...ok("firewall", detail), trait: "forwards" };
  return stopped("firewall", unless ? `${detail}; except by ${unless}` : detail);
}

/** For a listener that is not on loopback, also what happens to a connection from another machine. */
export async function judgeFirewall(
  { around, readings, client }: Attempt,
  address: string,
  port: number,
  listener?: Socket,
): Promise<Step> {
  const { tables, gap } = await readings.firewall();
  const isOwn = isOwnAddress(address, around.own);
  const source = isOwn ? address : await sourceAddressFor(address);
  const packet: Packet = {
    family: isIP(address) === 4 ? "ipv4" : "ipv6",
    protocol: listener?.protocol ?? "tcp",
    port,
    source,
    destination: address,
    destinationType: isOwn ? "local" : "unicast",
    inInterface: "lo",
    outInterface: isOwn ? "lo" : around.own.get(source ?? ""),
  };
  const fromHere = fateOf(tables, isOwn ? ["output", "input"] : ["output"], packet);
  if (fromHere.action !== "accept")
    return stepOf(fromHere, `connections to ${endpoint(address, port)}`, failed);

  // A client at another address of this host is judged like one elsewhere.
  if (listener && (!isLoopback(listener.address) || (client && isLoopback(client)))) {
    const outward = [...around.own].find(([own]) => !isLoopback(own))?.[1];
    const usual = around.routes.find(({ destination }) => destination === "default")?.interface ?? outward;
    const source = client && isIP(client) === isIP(address) ? client : undefined;
    const fromOutside = fateOf(tables, ["prerouting", "input"], {
      ...packet,
      source,
      destination: isWildcard(listener.address) ? undefined : listener.address,
      inInterface: around.own.get(listener.address) ?? usual ?? "",
    });
    const { action, bans } = fromOutside;
    if (action !== "accept")
      return stepOf(fromOutside, `port ${port} from ${source ?? "other machines"}`, warning);
    const banned = someOf(bans.slice(0, RULES_SHOWN), bans.length);
    if (banned)
      return {
        ...warning("firewall", `the firewall blocks port ${port} for some sources: ${banned}`),
        trait: "bans",
      };
  }
  return ok("firewall", gap ? `not seen: ${gap}` : `no rule stops port ${port}`);
}

function describeListener({ socket, owner }: OwnedSocket): string {
  const facts = [`pid ${owner.pid}`, supervisorName(owner)].filter(Boolean).join(", ");
  const who = owner.pid === undefined ? `a process of ${owner.user}` : `${owner.process} (${facts})`;
  return `${who} listens on ${socket.protocol === "udp" ? "UDP " : ""}${endpoint(socket.address, socket.port)}`;
}

/** The socket that would take a connection to that address. TCP comes before UDP. */
export function listenerAt(listeners: readonly Socket[], address: string, port: number): Socket | undefined {
  // A socket on `::` takes IPv4 too, unless its program turned that off.
  const candidates = isIP(address) === 4 ? [address, "0.0.0.0", "::"] : [address, "::"];
  const onPort = listeners.filter((socket) => socket.port === port);
  const fitting = candidates.flatMap((bound) =>
    onPort.filter((socket) => canonicalAddress(socket.address) === bound),
  );
  return fitting.find(({ protocol }) => protocol === "tcp") ?? fitting[0];
}

/** Says who listens on that port at another address, in a container, or failing that on the nearest ports. */
export async function explainNoListener(
  { host, signal, readings }: Attempt,
  place: string,
  port: number,
): Promise<Step> {
  async function explained(
    lead: string,
    others: readonly Socket[],
    ownersOf = readings.ownersOf,
  ): Promise<Step> {
    const owned = await ownersOf(others.slice(0, NEIGHBOURS_SHOWN));
    const hint = owned.length > 0 ? `; ${lead} ${owned.map(describeListener).join("; ")}` : "";
    return failed("listener", `nothing listens on ${place}${hint}`);
  }
  const listeners = await readings.listeners();
  const samePort = listeners.filter((socket) => socket.port === port);
  if (samePort.length > 0) return explained("on that port, only", samePort);
  const contained = await findListenersElsewhere(host, port, signal);
  if (contained.length > 0)
    return explained("unpublished, in a container's own network,", contained, (some) =>
      findOwners(host, some, signal),
    );
  const nearest = listeners
    .filter(({ protocol }) => protocol === "tcp")
    .sort((a, b) => Math.abs(a.port - port) - Math.abs(b.port - port))
    .filter((socket, index, all) => socket.port !== all[index - 1]?.port);
  return explained("nearest:", nearest);
}

export function describeFound(owned: OwnedSocket): Step {
  const detail = describeListener(owned);
  return isLoopback(owned.socket.address)
    ? { ...ok("listener", `${detail}, which other machines cannot reach`), trait: "local" }
    : ok("listener", detail);
}

/** The kernel completes connections for a program that is hung, and they then wait in its queue. */
export async function judgeQueue({ host, signal }: Attempt, owned: OwnedSocket): Promise<Step | undefined> {
  const listeners = await readSockets(host, { signal, onlyListeners: true });
  const now = listeners.find(({ inode }) => inode === owned.socket.inode);
  if (now?.protocol !== "tcp" || now.queued === 0) return undefined;
  const why = STALLED[readProcess(host, owned.owner.pid ?? 0)?.state ?? ""] ?? "hung or overloaded";
  const waiting = `${count(now.queued, "connection waits", "connections wait")} in its queue`;
  return failed("listener", `${describeListener(owned)} but does not accept: ${waiting}, so it is ${why}`);
}
