import { once } from "node:events";
import { rows } from "../fields.ts";
import { collect, type Host } from "../host.ts";
import { addressFromWords, formatAddress, hex } from "./addresses.ts";

export interface Route {
  readonly family: "ipv4" | "ipv6";
  /** `default`, or a network such as `10.0.0.0/8`. */
  readonly destination: string;
  readonly gateway?: string | undefined;
  readonly interface: string;
  readonly metric: number;
}

const DISCARD_PORT = 9;
const ATF_COMPLETE = 0x2;
const RTF_GATEWAY = 0x2;
const RTF_REJECT = 0x200;
const RTF_LOCAL_OR_ANYCAST = 0x8010_0000;

const IPV4_LINE = /^(\S+)\t([0-9A-F]{8})\t([0-9A-F]{8})\t([0-9A-F]{4})\t\d+\t\d+\t(-?\d+)\t([0-9A-F]{8})/;
const IPV6_LINE =
  /^([0-9a-f]{32}) ([0-9a-f]{2}) \w{32} \w\w ([0-9a-f]{32}) ([0-9a-f]{8}) \w{8} \w{8} ([0-9a-f]{8}) +(\S+)/;

function network(address: string, prefixLength: number): string {
  return prefixLength === 0 ? "default" : `${address}/${prefixLength}`;
}

/** One line of /proc/net/route. */
export function parseIpv4Route(line: string): Route | undefined {
  const [, name, destination = "", gateway = "", flags, metric, mask] = IPV4_LINE.exec(line) ?? [];
  if (!name) return undefined;
  return {
    family: "ipv4",
    destination: network(addressFromWords(destination), hex(mask).toString(2).replaceAll("0", "").length),
    gateway: hex(flags) & RTF_GATEWAY ? addressFromWords(gateway) : undefined,
    interface: name === "*" ? "(unreachable)" : name,
    metric: Number(metric) >>> 0,
  };
}

/** One line of /proc/net/ipv6_route, unless it is one of those that the kernel keeps for itself. */
export function parseIpv6Route(line: string): Route | undefined {
  const [, destination, prefix, gateway = "", metric, flags, name = ""] = IPV6_LINE.exec(line) ?? [];
  if (
    !destination ||
    destination.startsWith("ff") ||
    metric === "ffffffff" ||
    hex(flags) & RTF_LOCAL_OR_ANYCAST
  )
    return undefined;
  const address = (digits: string): string => formatAddress(Buffer.from(digits, "hex"));
  return {
    family: "ipv6",
    destination: network(address(destination), hex(prefix)),
    gateway: hex(flags) & RTF_GATEWAY ? address(gateway) : undefined,
    interface: hex(flags) & RTF_REJECT ? "(unreachable)" : name,
    metric: hex(metric),
  };
}

/** Default routes first. */
export async function readRoutes(host: Host, signal?: AbortSignal): Promise<Route[]> {
  const routes = [
    ...(await collect(await host.readLines("/proc/net/route"), parseIpv4Route, signal)),
    ...(await collect(await host.readLines("/proc/net/ipv6_route"), parseIpv6Route, signal)),
  ];
  return routes.sort((a, b) => Number(b.destination === "default") - Number(a.destination === "default"));
}

/** The address from which the kernel would send there, by all its tables. Connecting a UDP socket sends nothing. */
export async function sourceAddressFor(address: string): Promise<string | undefined> {
  const { createSocket } = await import("node:dgram");
  const socket = createSocket(address.includes(":") ? "udp6" : "udp4");
  try {
    socket.connect(DISCARD_PORT, address);
    await once(socket, "connect");
    return socket.address().address;
  } catch {
    return undefined;
  } finally {
    socket.close();
  }
}

/** Whether a neighbour answered when the kernel last asked for it. Nothing if it has not asked. */
export function answersArp(host: Host, address: string): boolean | undefined {
  const flags = rows(host.read("/proc/net/arp") ?? "").find(([known]) => known === address)?.[2];
  return flags === undefined ? undefined : (hex(flags) & ATF_COMPLETE) !== 0;
}
