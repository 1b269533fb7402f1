import { isIP } from "node:net";
import { dirname } from "node:path";
import { top } from "../../core/collections.ts";
import { likelyTypo } from "../../core/nearest.ts";
import { isLoopback } from "../../core/url.ts";
import { endpoint } from "../../host/network/addresses.ts";
import { readResolvers } from "../../host/network/resolvers.ts";
import { findOwners, type OwnedSocket } from "../../host/network/socket-owners.ts";
import { isListener, readSockets, type Socket } from "../../host/network/sockets.ts";
import { type Endpoint, endpointsIn, namesIn } from "../about.ts";
import { describeOwner } from "../evidence.ts";
import { statOf } from "../host-files.ts";
import { probe } from "../probe/probe.ts";
import { isOwnAddress, readHosts } from "../probe/reach.ts";
import { listeningSettings } from "../services/asked.ts";
import { describeListener, type MappedService, type MappedSources } from "../services/map.ts";
import type { Lead, Trail } from "./lead.ts";
import { followMissing } from "./paths.ts";

/** The parts of a web server's line that describe the client's side. */
const CLIENT_SIDE = /\b(client|server|request|host|referr?er): ("[^"]*"|\S*)|\[(client|remote) [^\]]*\]/g;
/** `"db" (10.0.0.5), port 5432`, `host='db', port=5432`, `('10.0.0.5', 5432)` */
const APART = /([a-z\d][\w.-]*)['")]*(?: \([\da-f.:]+\))?(?:,? (?:on )?port[ =]|', )(\d{2,5})\b/gi;
const NEAR_PORTS = 10;

/** The addresses that an error names, other than the service's own. */
export function endpointsOf({ service, text }: Trail): Endpoint[] {
  const line = text.replace(CLIENT_SIDE, " ");
  const apart = [...line.matchAll(APART)].map(([, host = "", port]) => ({
    host: /^(to|on|at|the)$/i.test(host) ? "localhost" : host.toLowerCase(),
    port: Number(port),
  }));
  const all = [...endpointsIn(line), ...apart].filter(
    ({ host, port }) =>
      !/^(errno|error|code|line|pid|tid|status)$/.test(host) &&
      !service.listeners.some((own) => own.port === port),
  );
  return all.filter(({ port }, index) => all.findIndex((other) => other.port === port) === index).slice(0, 2);
}

async function holderOf(sources: MappedSources, socket: Socket): Promise<string> {
  const service = (await sources.services()).find(({ listeners }) =>
    listeners.some(({ inode, port }) => inode === socket.inode && port === socket.port),
  );
  if (service) return service.name;
  const [owned] = await findOwners(sources.host, [socket], sources.signal);
  return describeOwner(sources.host, (owned as OwnedSocket).owner);
}

const describeHeld = async (sources: MappedSources, socket: Socket): Promise<string> =>
  `${await holderOf(sources, socket)} listens on ${describeListener(socket)}`;

/** The service that would have a port: by its settings, or by the port's name in /etc/services. */
async function meantFor({ sources, service }: Trail, port: number): Promise<MappedService | undefined> {
  const assigned = new RegExp(`^(\\w+)\\s+${port}/tcp`, "m").exec(
    sources.host.read("/etc/services") ?? "",
  )?.[1];
  const bearsName = (name: string): boolean => assigned !== undefined && name.startsWith(assigned);
  const others = [...(await sources.services()), ...(await sources.idleServices(bearsName))].filter(
    (other) => other !== service,
  );
  const settings = await Promise.all(
    others.map(async (other) => listeningSettings(await other.configuration(), port).length > 0),
  );
  const likelihood = (other: MappedService): number => {
    const isNamed = bearsName(other.name) || other.stems.includes(assigned ?? "");
    // One that runs and listens nowhere names the port as a client.
    const isConfigured =
      settings[others.indexOf(other)] && (other.pids.length === 0 || other.listeners.length > 0);
    return isNamed || isConfigured
      ? 2 * Number(isNamed) + 2 * Number(isConfigured) + Number(other.pids.length === 0)
      : 0;
  };
  return top(others, likelihood, 1)[0];
}

function standingOf({ name, found, pids, listeners }: MappedService): string {
  const state =
    "unit" in found
      ? `${found.unit.state}${found.unit.fileState === "disabled" ? " and disabled" : ""}`
      : found.container.state;
  if (pids.length === 0) return `${name} is not running: it is ${state}`;
  return `${name} listens on ${listeners.map(describeListener).join(", ") || "no port"}`;
}

/** Who listens at a refused address, or near it. */
export async function followRefused(trail: Trail, { host: name, port }: Endpoint): Promise<Lead | undefined> {
  const { sources, service } = trail;
  const { found } = service;
  const isIsolated = "container" in found && !found.container.networks.includes("host");
  if (isIsolated) return followFromContainer(trail, { host: name, port });
  const entry =
    isIP(name) || name === "localhost"
      ? undefined
      : (await readHosts(sources))?.find(({ names }) => names.includes(name))?.address;
  const address = entry ?? name;
  const via = entry ? `/etc/hosts gives ${entry} for ${name}. ` : "";
  const all = (await sources.sockets()).filter((socket) => isListener(socket) && socket.protocol === "tcp");
  const published = (await sources.services()).flatMap(({ listeners }) =>
    listeners.filter(({ inode }) => inode === 0),
  );
  const onPort = [...all, ...published].filter((socket) => socket.port === port);
  const subject = entry ? name : String(port);
  const held = async (sockets: readonly Socket[]): Promise<string> =>
    (await Promise.all(sockets.slice(0, 3).map((socket) => describeHeld(sources, socket)))).join("; ");
  if (!isOwnAddress(address)) {
    const here = onPort.length > 0 ? `, where ${await held(onPort)}` : "";
    return entry || (isIP(address) && here)
      ? { fact: `${via}${address} is not an address of this host${here}`, subject }
      : undefined;
  }
  const accepts = ({ address: bound }: Socket): boolean =>
    bound === "::" ||
    bound === address ||
    (bound === "0.0.0.0" && !address.includes(":")) ||
    (/^(localhost|0\.0\.0\.0)$/.test(address) && /^(127\.0\.0\.1|::1)$/.test(bound));
  const listener = onPort.find(accepts);
  if (listener) {
    const holder = await holderOf(sources, listener);
    const isCutOff = "unit" in found && found.unit.sandbox.includes("PrivateNetwork=yes");
    if (isCutOff)
      return {
        fact: `${service.name} runs with PrivateNetwork=yes, so it cannot reach ${holder} on port ${port}`,
        holds: true,
      };
    const blocked = (
      await probe(sources, endpoint(address, port), { reach: "look", readings: sources.readings })
    ).steps.find(({ step, status }) => step === "firewall" && status === "failed");
    if (blocked)
      return {
        fact: `${via}${holder} listens on ${describeListener(listener)}, but: ${blocked.detail}`,
        holds: true,
        causedBy: [`port:${port}`],
      };
    const queue =
      listener.queued > 0 ? `, but has not accepted ${listener.queued} waiting connections` : " now";
    const wasRefused = /refused/i.test(trail.text);
    return {
      fact: `${via}${holder} listens on ${describeListener(listener)}${queue}`,
      holds: listener.queued > 0 ? true : wasRefused ? false : undefined,
      subject,
    };
  }
  const nothing = `${via}Nothing listens on ${address}:${port}`;
  if (onPort.length > 0) return { fact: `${nothing}, but ${await held(onPort)}`, holds: true, subject };
  const meant = await meantFor(trail, port);
  if (meant)
    return {
      fact: `${nothing}. ${standingOf(meant)}`,
      holds: true,
      subject,
      causedBy: [`service:${meant.name}`, `stale:${meant.name}`],
    };
  const others = all
    .filter((socket) => !service.listeners.some((own) => own.port === socket.port))
    .sort((a, b) => Math.abs(a.port - port) - Math.abs(b.port - port));
  const near = others.filter((socket) => Math.abs(socket.port - port) <= NEAR_PORTS);
  const nearest = near.length > 0 ? near : others.filter((socket) => socket.port > 1023);
  return {
    fact: `${nothing}${nearest.length > 0 ? `. Nearest: ${await held(nearest)}` : ""}`,
    holds: true,
    subject,
  };
}

/** Containers find each other by name, and only on a network that they share. */
async function followFromContainer(
  { sources, service }: Trail,
  { host: name, port }: Endpoint,
): Promise<Lead | undefined> {
  const listenersOf = (pid?: number): Promise<Socket[]> | Socket[] =>
    pid ? readSockets(sources.host, { pid, onlyListeners: true, signal: sources.signal }) : [];
  if (isLoopback(name)) {
    if ((await listenersOf(service.pids[0])).some((socket) => socket.port === port)) return undefined;
    return {
      fact: `Inside ${service.name}, ${name} is the container itself and not the host, and nothing in it listens on port ${port}`,
      holds: true,
      subject: String(port),
    };
  }
  const networks = "container" in service.found ? service.found.container.networks : [];
  const { containers } = await sources.containers();
  const container =
    containers.find((one) => one.name === name) ??
    containers.find(({ compose }) => compose?.service === name);
  if (!container) return undefined;
  const other = await sources.mapped({ container });
  if (!container.pid) return { fact: standingOf(other), holds: true, causedBy: [`service:${other.name}`] };
  if (!container.networks.some((network) => networks.includes(network))) {
    return {
      fact: `${other.name} is on the network ${container.networks.join(", ")}, and ${service.name} on ${networks.join(", ")}: they share none`,
      holds: true,
    };
  }
  const inside = await listenersOf(container.pid);
  const isOpen = port === 0 || inside.some((socket) => socket.port === port && !isLoopback(socket.address));
  return {
    fact: `${other.name} listens on ${inside.map(describeListener).join(", ") || "no port"}`,
    holds: isOpen ? undefined : true,
  };
}

/** /var/run is a link to /run. */
export const inRun = (path: string): string => path.replace(/^\/var\/run\//, "/run/");

/** A Unix socket that is missing or refuses: who has one in that folder, or is meant to have it. */
export async function followSocket(trail: Trail, path: string): Promise<Lead | undefined> {
  const { sources, service } = trail;
  const others = (await sources.services()).filter((other) => other !== service);
  const holder = others.find(({ unixSockets }) => unixSockets.map(inRun).includes(inRun(path)));
  if (holder)
    return (await statOf(sources, path))
      ? {
          fact: `${holder.name} listens on ${path} now`,
          holds: /refused|no such/i.test(trail.text) ? false : undefined,
        }
      : { fact: `${path} was deleted while ${holder.name} listened on it`, holds: true };
  const folder = inRun(dirname(path));
  const isBeside = (one: string): boolean =>
    folder === "/run" ? likelyTypo(inRun(path), [one]) !== undefined : inRun(dirname(one)) === folder;
  const beside = others.flatMap(({ name, unixSockets }) =>
    unixSockets.filter(isBeside).map((one) => `${name} listens on ${one}`),
  );
  const stem = /^\/run\/([a-z]+)/.exec(inRun(path))?.[1] ?? "\0";
  const all = [...others, ...(await sources.idleServices((name) => name.startsWith(stem)))];
  const names = await Promise.all(
    all.map(async (other) => (await other.configuration()).mentioned.map(inRun).includes(inRun(path))),
  );
  const meant = all.find((_, index) => names[index]) ?? all.find(({ name }) => name.startsWith(stem));
  const state = (await statOf(sources, path))
    ? `Nothing listens on ${path}`
    : ((await followMissing(trail, path))?.fact ?? `Nothing listens on ${path}`);
  const more = beside.length > 0 ? beside.slice(0, 2).join("; ") : meant && standingOf(meant);
  return {
    fact: more ? `${state}. ${more}` : state,
    holds: true,
    subject: path,
    causedBy: meant && [`service:${meant.name}`],
  };
}

/** No resolver is asked, since a name from a log could carry data out. */
export async function followUnknownName(trail: Trail): Promise<Lead[]> {
  const { sources, service } = trail;
  const line = trail.text.replace(CLIENT_SIDE, " ");
  const stated =
    /(?:lookup|ENOTFOUND|EAI_AGAIN|host(?: name)?|upstream|resolve|address)[ :=]+['"]?(?!host\b|not\b|name\b)([a-z][\w.-]*\w)/i.exec(
      line,
    )?.[1];
  const candidates = [...endpointsIn(line).map(({ host }) => host), ...namesIn(line)].filter(
    (one) => !isIP(one) && !/error$|exception$/.test(one),
  );
  const name = (stated?.includes(".") ? stated : (candidates[0] ?? stated))?.toLowerCase();
  if ("container" in service.found)
    return [(name && (await followFromContainer(trail, { host: name, port: 0 }))) || []].flat();
  const known = (await readHosts(sources))?.flatMap(({ names }) => names);
  if (name && known?.includes(name)) return [{ fact: `/etc/hosts has ${name} now`, subject: name }];
  const near = name && likelyTypo(name, known ?? []);
  const { servers } = readResolvers(sources.host);
  const local = (await sources.sockets()).filter((socket) => isListener(socket) && socket.port === 53);
  const isDead = servers.length > 0 && servers.every((server) => isOwnAddress(server)) && local.length === 0;
  const resolvers = `/etc/resolv.conf names ${servers.join(", ") || "no nameserver"}${isDead ? ", where nothing listens on port 53" : ""}`;
  return [
    {
      fact:
        name && known
          ? `${name} is not in /etc/hosts${near ? `, which has ${near}` : ""}; ${resolvers}`
          : resolvers,
      holds: isDead || undefined,
      subject: name,
    },
  ];
}
