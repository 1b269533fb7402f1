import { isIP } from "node:net";
import { errnoOf, messageOf } from "../../core/errors.ts";
import { rows, words } from "../fields.ts";
import type { Host, HostCall } from "../host.ts";
import { canonicalAddress } from "./addresses.ts";

export interface ResolverSettings {
  readonly servers: string[];
  readonly search: string[];
  readonly options: string[];
}

export interface Resolvers extends ResolverSettings {
  /** Where systemd-resolved or NetworkManager's local cache sends queries on to. */
  readonly upstream: string[];
}

const UPSTREAM_FILES = ["/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf"];

/** See resolv.conf(5). Of several `search` and `domain` lines, the last counts. */
export function parseResolvConf(text: string): ResolverSettings {
  const entries = rows(text.replace(/[#;].*/g, ""));
  const values = (...keys: string[]): string[][] =>
    entries.filter(([key = ""]) => keys.includes(key)).map((entry) => entry.slice(1));
  return {
    servers: values("nameserver").flatMap((addresses) => addresses.slice(0, 1)),
    search: values("search", "domain").at(-1) ?? [],
    options: values("options").flat(),
  };
}

export function readResolvers(host: Host): Resolvers {
  const read = (path: string): ResolverSettings => parseResolvConf(host.read(path) ?? "");
  const settings = read("/etc/resolv.conf");
  const isStub = settings.servers.some((server) => server.startsWith("127."));
  const upstream = isStub ? UPSTREAM_FILES.flatMap((path) => read(path).servers) : [];
  return {
    ...settings,
    upstream: [...new Set(upstream)].filter((server) => !settings.servers.includes(server)),
  };
}

export interface HostsEntry {
  readonly line: number;
  readonly address: string;
  /** In lower case. */
  readonly names: string[];
}

export function parseHosts(text: string): HostsEntry[] {
  return text.split("\n").flatMap((row, index) => {
    const [address = "", ...names] = words(row.replace(/#.*/s, "").toLowerCase());
    return isIP(address) ? { line: index + 1, address: canonicalAddress(address), names } : [];
  });
}

/** The `hosts:` line of nsswitch.conf, if it leaves DNS out. */
export function readLookupOrderWithoutDns(host: Host): string | undefined {
  const line = /^hosts:[^#\n]*/m.exec(host.read("/etc/nsswitch.conf") ?? "")?.[0];
  return line && !/\b(dns|resolve)\b/.test(line) ? words(line).join(" ") : undefined;
}

/** A name's addresses as programs here get them. A child asks, since getaddrinfo(3) cannot be cancelled. */
export async function lookUp({ host, signal }: HostCall, name: string, timeoutMs: number): Promise<string[]> {
  const { stdout } = await host.programs.run("getent", ["--", "ahosts", name], { signal, timeoutMs });
  return [...new Set(rows(stdout).flatMap(([address = ""]) => (isIP(address) ? address : [])))];
}

export interface DnsAnswer {
  readonly server: string;
  readonly addresses: string[];
  /** Why it is of no use as a resolver, if it is not. "No such name" is an answer. */
  readonly fault?: string | undefined;
  readonly hasResponded: boolean;
}

const DNS_FAULTS: Record<string, string> = {
  ETIMEOUT: "does not answer",
  ECONNREFUSED: "cannot be reached, or nothing listens on its port 53",
  EREFUSED: "refuses the query",
  ESERVFAIL: "reports a failure (SERVFAIL)",
};

/** Asks one server. With no name, it asks for the root's servers, which tells it nothing. */
export async function askDns(
  server: string,
  name: string | undefined,
  timeoutMs: number,
): Promise<DnsAnswer> {
  const { Resolver } = await import("node:dns/promises");
  const resolver = new Resolver({ timeout: timeoutMs, tries: 1 });
  const timer = setTimeout(() => resolver.cancel(), timeoutMs);
  try {
    resolver.setServers([server]);
    const addresses = name ? await resolver.resolve4(name) : await resolver.resolveNs(".").then(() => []);
    return { server, addresses, hasResponded: true };
  } catch (error) {
    const code = errnoOf(error) === "ECANCELLED" ? "ETIMEOUT" : (errnoOf(error) ?? "");
    const fault = DNS_FAULTS[code] ?? `cannot be asked (${messageOf(error)})`;
    const isAnswer = code === "ENOTFOUND" || code === "ENODATA";
    const hasResponded = isAnswer || code === "EREFUSED" || code === "ESERVFAIL";
    return { server, addresses: [], fault: isAnswer ? undefined : fault, hasResponded };
  } finally {
    clearTimeout(timer);
  }
}
