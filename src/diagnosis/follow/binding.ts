import { isIP } from "node:net";
import { readOwnAddresses } from "../../host/network/interfaces.ts";
import { findOwners } from "../../host/network/socket-owners.ts";
import { isListener } from "../../host/network/sockets.ts";
import { endpointsIn, namesIn, portsIn } from "../about.ts";
import { describeOwner } from "../evidence.ts";
import { isOwnAddress } from "../probe/reach.ts";
import { listeningSettings, portsOfTopics } from "../services/asked.ts";
import { describeListener } from "../services/map.ts";
import type { Lead, Trail } from "./lead.ts";

export async function followTaken({ sources, service, text }: Trail): Promise<Lead[]> {
  const stated = [
    ...endpointsIn(text).map(({ port }) => port),
    ...portsIn(text),
    ...(text.match(/(?<=::|\*:|', )\d{2,5}\b/g) ?? []).map(Number),
  ];
  const configuration = await service.configuration();
  // A line that gives no port is about one that its command line or settings name, or that its kind of service has.
  const description =
    "unit" in service.found ? service.found.unit.description.toLowerCase().split(/\W+/) : [];
  const command =
    "unit" in service.found ? service.found.unit.command : service.found.container.argv.join(" ");
  const usual = [
    ...portsOfTopics(sources.host, [...description, ...service.stems]),
    ...(command?.match(/\b\d{2,5}\b(?!\.)/g) ?? []).map(Number),
  ];
  const isWanted = (port: number): boolean =>
    stated.length > 0
      ? stated.includes(port)
      : usual.includes(port) || listeningSettings(configuration, port).length > 0;
  const taken = (await sources.sockets()).filter(
    (socket) =>
      isListener(socket) && isWanted(socket.port) && !service.footprint.socketInodes.has(socket.inode),
  );
  if (taken.length === 0)
    return stated
      .slice(0, 1)
      .map((port) => ({ fact: `No other program holds port ${port} now`, holds: false }));
  const owned = await findOwners(sources.host, taken.slice(0, 1), sources.signal);
  return owned.map(({ socket, owner }) => ({
    fact: `${describeListener(socket)} is in use by ${describeOwner(sources.host, owner)}`,
    holds: true,
    subject: String(socket.port),
    next: { tool: "network_status", arguments: { port: socket.port } },
  }));
}

/** `bind: Cannot assign requested address` */
export function followForeign({ text }: Trail): Lead[] {
  const own = [...readOwnAddresses().keys()];
  const foreign = namesIn(text).filter((name) => isIP(name) && !isOwnAddress(name));
  return foreign.slice(0, 1).map((subject) => ({
    fact: `${subject} is not an address of this host, which has ${own.slice(0, 6).join(", ")}`,
    holds: true,
    subject,
  }));
}

export function followLowPort({ service, text }: Trail): Lead[] {
  const port = Number(/(?:\bport |[\d\] ]:|', )(\d{1,4})\b/.exec(text)?.[1]);
  const isUnprivileged = service.credentials.every(({ uid }) => uid !== 0);
  return port < 1024 && isUnprivileged
    ? [
        {
          fact: `Port ${port} is below 1024, which ${service.accounts[0]} may bind only with CAP_NET_BIND_SERVICE`,
          holds: true,
        },
      ]
    : [];
}
