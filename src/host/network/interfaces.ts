import { networkInterfaces } from "node:os";
import { unlessFailing } from "../../core/errors.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { counter, words } from "../fields.ts";
import { collect, type Host } from "../host.ts";
import { parseIpv4Route } from "./routes.ts";

const ARPHRD_ETHER = "1";

/** An interface's counters since it was created. */
export interface Traffic {
  readonly name: string;
  readonly receivedBytes: number;
  readonly sentBytes: number;
  readonly errors: number;
  readonly dropped: number;
}

export function parseTraffic(netDev: string): Traffic[] {
  return [...netDev.matchAll(/^ *([^\s:]+):(.*)$/gm)].map(([, name = "", columns = ""]) => {
    const values = words(columns);
    return {
      name,
      receivedBytes: counter(values[0]),
      sentBytes: counter(values[8]),
      errors: counter(values[2]) + counter(values[10]),
      dropped: counter(values[3]) + counter(values[11]),
    };
  });
}

export function readTraffic(host: Host): Traffic[] {
  return parseTraffic(host.read("/proc/net/dev") ?? "");
}

export interface NetworkInterface extends Traffic {
  readonly state: string;
  readonly mtu: number;
  readonly mac: string;
  /** With prefix lengths. Node shows none for an interface that is down. */
  readonly addresses: string[];
}

/** Needs a netlink socket, which a service's sandbox may forbid. */
function readAddresses(): ReturnType<typeof networkInterfaces> {
  return unlessFailing(networkInterfaces) ?? {};
}

/** Those with an address first, and among them the busiest. */
export async function readInterfaces(host: Host, signal?: AbortSignal): Promise<NetworkInterface[]> {
  const labelled = Object.entries(readAddresses());
  const describe = (traffic: Traffic): NetworkInterface => {
    const attribute = (name: string): string =>
      host.read(`/sys/class/net/${traffic.name}/${name}`)?.trim() ?? "";
    const addresses = labelled
      .filter(([label]) => label.split(":")[0] === traffic.name)
      .flatMap(([, assigned = []]) => assigned.map(({ cidr, address }) => cidr ?? address));
    // Loopback and tunnels report "unknown" while they work.
    const state = attribute("operstate") || "unknown";
    return {
      ...traffic,
      state: state === "unknown" && addresses.length > 0 ? "up" : state,
      mtu: counter(attribute("mtu")),
      mac: attribute("address"),
      addresses,
    };
  };
  const isAddressed = ({ addresses }: NetworkInterface): number =>
    Number(addresses.some((address) => !address.startsWith("fe80:")));
  const interfaces = await collect(readTraffic(host), describe, signal);
  return interfaces.sort((a, b) => isAddressed(b) - isAddressed(a) || b.receivedBytes - a.receivedBytes);
}

/** This host's addresses, each with its interface. */
export function readOwnAddresses(): Map<string, string> {
  return new Map(
    Object.entries(readAddresses()).flatMap(([label, assigned = []]) =>
      assigned.map(({ address }): [string, string] => [address, label.split(":")[0] ?? label]),
    ),
  );
}

/**
 * The interfaces by which traffic enters and leaves this host, or this container. Bridges, bonds, VLANs, tunnels
 * and the host's ends of veth pairs only pass on what one of these carries too.
 */
export function readOuterInterfaces(host: Host): Set<string> {
  const links = readTraffic(host)
    .filter(({ name }) => name !== "lo")
    .map(({ name }) => ({ name, entries: host.list(`/sys/class/net/${name}`) ?? [] }));
  // sysfs names each interface that one is stacked on `lower_NAME`, and gives a tunnel a type other than Ethernet.
  const lowest = links.filter(
    ({ entries }) => !entries.some((entry) => entry === "bridge" || entry.startsWith("lower_")),
  );
  const hardware = lowest.filter(({ entries }) => entries.includes("device"));
  const wired = lowest.filter(
    ({ name, entries }) =>
      !entries.includes("tun_flags") && host.read(`/sys/class/net/${name}/type`)?.trim() === ARPHRD_ETHER,
  );
  // Where a container's default route is on a plain veth, the ports of its bridges lead to containers within it.
  const unbridged = wired.filter(({ entries }) => !entries.includes("brport"));
  const routes = (host.read("/proc/net/route") ?? "").split("\n", HOST_LIMITS.rowsAtMost).map(parseIpv4Route);
  const usual = routes.find((route) => route?.destination === "default")?.interface;
  const uplinks = unbridged.some(({ name }) => name === usual) ? unbridged : wired;
  const outer = [hardware, uplinks].find(({ length }) => length > 0) ?? lowest;
  return new Set(outer.map(({ name }) => name));
}
