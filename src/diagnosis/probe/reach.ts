// What a probe may do unasked. A name, a path or an outside address can carry data off the host, so the caller
// may only choose among what the host's own files and the `probes` setting already hold.
import { isIP } from "node:net";
import { hostname } from "node:os";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { parseTarget, type Target } from "../../core/probe-target.ts";
import { isLoopback } from "../../core/url.ts";
import { isWildcard } from "../../host/network/addresses.ts";
import { readOwnAddresses } from "../../host/network/interfaces.ts";
import { type HostsEntry, parseHosts, readResolvers } from "../../host/network/resolvers.ts";
import { type Route, readRoutes } from "../../host/network/routes.ts";
import { readText, whyClosed } from "../host-files.ts";
import type { Sources } from "../sources.ts";

export const DNS_PORT = 53;

export interface Surroundings {
  readonly hosts: HostsEntry[];
  /** Each address with its interface. */
  readonly own: ReadonlyMap<string, string>;
  /** The DNS servers that programs ask. */
  readonly resolvers: string[];
  /** Those that a local cache asks in turn. */
  readonly upstream: string[];
  readonly routes: Route[];
  readonly configured: Target[];
}

/** Nothing if /etc/hosts is closed to tools. */
export async function readHosts(sources: Sources): Promise<HostsEntry[] | undefined> {
  if (whyClosed(sources, "/etc/hosts")) return undefined;
  return parseHosts((await readText(sources, "/etc/hosts", HOST_LIMITS.smallFileBytes))?.text ?? "");
}

export async function readSurroundings(sources: Sources): Promise<Surroundings> {
  const { host, signal } = sources;
  const { servers, upstream } = readResolvers(host);
  return {
    hosts: (await readHosts(sources)) ?? [],
    own: readOwnAddresses(),
    // With none named, the C library asks this host.
    resolvers: servers.length > 0 ? servers : ["127.0.0.1"],
    upstream,
    routes: await readRoutes(host, signal),
    configured: host.config.probes.map(parseTarget),
  };
}

export function isOwnAddress(address: string, own: Surroundings["own"] = readOwnAddresses()): boolean {
  return isLoopback(address) || isWildcard(address) || own.has(address);
}

export function isResolver({ resolvers, upstream }: Surroundings, address: string): boolean {
  return resolvers.includes(address) || upstream.includes(address);
}

/** Whether a name or address may be looked up, and be sent as the Host and in TLS's greeting. */
export function isKnown({ hosts, own, configured }: Surroundings, host: string): boolean {
  if (configured.some((target) => target.host === host)) return true;
  if (isIP(host)) return own.has(host);
  return (
    ["localhost", hostname().toLowerCase()].includes(host) || hosts.some(({ names }) => names.includes(host))
  );
}

export function isConfigured({ configured }: Surroundings, { host, port }: Target): boolean {
  return configured.some((target) => target.host === host && target.port === port);
}

/** Judged for the address that will be dialled, after the name was resolved. */
export function mayConnect(around: Surroundings, target: Target, address: string): boolean {
  if (isConfigured(around, target)) return true;
  const { port } = target;
  // In some clouds the resolver's address is also that of the metadata service.
  if (isResolver(around, address) && (port === undefined || port === DNS_PORT)) return true;
  return around.routes.some(({ destination, gateway }) => destination === "default" && gateway === address);
}

/** Even a listener of this host may be a proxy, or act on a GET. */
export function maySendPath({ configured }: Surroundings, { host, port, scheme, path }: Target): boolean {
  return configured.some(
    (target) =>
      target.host === host && target.port === port && target.scheme === scheme && target.path === path,
  );
}
