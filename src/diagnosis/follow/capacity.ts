// The limits that a service's own settings put on it, against what the kernel shows it to use. Many refuse work in silence.
import { groupBy, top } from "../../core/collections.ts";
import { bytes, count, KIB } from "../../core/units.ts";
import { outputOf } from "../../host/host.ts";
import { findOwners } from "../../host/network/socket-owners.ts";
import { readProcess } from "../../host/processes/table.ts";
import { orElse } from "../host-files.ts";
import { type Configuration, quoteSetting, type Setting, settingsOf } from "../services/configuration.ts";
import type { MappedService, MappedSources } from "../services/map.ts";
import type { Lead } from "./lead.ts";

const CONNECTIONS =
  /^\W*(?:max[_-]?(?:conn(?:ection)?s?|clients)|(?:conn(?:ection)?s?|client)[_-]?(?:limit|max))[\s=:"']+(\d+)/i;
const MEMORY = /^\W*(?:max[_-]?mem(?:ory)?|mem(?:ory)?[_-]?(?:max|limit))[\s=:"']+(\d+) ?([kmg]?)i?b?\W*$/i;
const NEARLY_ALL = 0.8;
/** So many clients are worth naming, whatever the limit. */
const MANY_CLIENTS = 20;

/** The last one counts, as in most programs. */
function limitOf(
  configuration: Configuration,
  pattern: RegExp,
): { setting: Setting; most: number } | undefined {
  const setting = settingsOf(configuration, (text, { kind }) => kind === "settings" && pattern.test(text)).at(
    -1,
  );
  const [, figure, unit = ""] = pattern.exec(setting?.text ?? "") ?? [];
  const most = Number(figure) * KIB ** ["", "k", "m", "g"].indexOf(unit.toLowerCase());
  return setting && most > 0 ? { setting, most } : undefined;
}

/** The inode at the other end of each connection to its Unix sockets, which /proc does not give. */
async function unixPeers({ host, signal }: MappedSources, { unixSockets }: MappedService): Promise<number[]> {
  if (unixSockets.length === 0 || !host.programs.which("ss")) return [];
  const table = await outputOf(host, ["ss", "--unix", "--no-header", "--numeric"], { signal });
  return [...table.matchAll(/ (\/\S+) +\d+ +\S+ +(\d+) *$/gm)].flatMap(([, path = "", peer]) =>
    unixSockets.includes(path) ? Number(peer) : [],
  );
}

/** Who holds each connection to it: a service or a program of this host, or another machine's address. */
async function clientsOf(sources: MappedSources, service: MappedService): Promise<string[]> {
  const [sockets, services, peers] = await Promise.all([
    sources.sockets(),
    sources.services(),
    orElse(unixPeers(sources, service), []),
  ]);
  const ports = new Set(service.listeners.map(({ port }) => port));
  const open = sockets.filter(({ protocol, state }) => protocol === "tcp" && state === "established");
  const accepted = open.filter(({ port }) => ports.has(port));
  const ends = new Set(accepted.map(({ peerAddress, peerPort }) => `${peerAddress} ${peerPort}`));
  const local = open.filter(
    ({ address, port, peerPort }) => ports.has(peerPort) && ends.has(`${address} ${port}`),
  );
  for (const { address, port } of local) ends.delete(`${address} ${port}`);
  const owned = await findOwners(sources.host, local, sources.signal);
  return [
    ...owned.map(({ owner }) => owner.unit ?? owner.process ?? "this host"),
    ...peers.map(
      (inode) => services.find(({ footprint }) => footprint.socketInodes.has(inode))?.name ?? "this host",
    ),
    ...[...ends].map((end) => end.replace(/ .*/, "")),
  ];
}

async function judgeConnections(sources: MappedSources, service: MappedService): Promise<Lead[]> {
  const limit = limitOf(await service.configuration(), CONNECTIONS);
  const worthTelling = Math.min(MANY_CLIENTS, (limit?.most ?? MANY_CLIENTS * 2) * NEARLY_ALL);
  if (Math.max(service.footprint.socketInodes.size, service.pids.length) < worthTelling) return [];
  const clients = await clientsOf(sources, service);
  if (clients.length < worthTelling) return [];
  const holders = top(
    groupBy(clients, (name) => name),
    ([, own]) => own.length,
  ).map(([name, own]) => `${own.length} from ${name}`);
  const use = `${service.name} has ${count(clients.length, "connection")} (${holders.join(", ")})`;
  return limit && clients.length >= limit.most * NEARLY_ALL
    ? [{ fact: `${use}, and its limit is ${quoteSetting(limit.setting)}`, holds: true }]
    : [{ fact: use }];
}

/** A cache lives at its limit, so this alone is no fault. */
async function judgeMemory(
  { host }: MappedSources,
  { name, pids, configuration }: MappedService,
): Promise<Lead[]> {
  const limit = limitOf(await configuration(), MEMORY);
  const used = (pids[0] && readProcess(host, pids[0])?.residentBytes) || 0;
  if (!limit || used < limit.most * NEARLY_ALL) return [];
  const fact = `${name} holds ${bytes(used)} of memory, so it may be at its own limit, where it must evict data or refuse more: ${quoteSetting(limit.setting)}`;
  return [{ fact }];
}

export async function limitsReached(sources: MappedSources, service: MappedService): Promise<Lead[]> {
  const judged = [judgeConnections, judgeMemory].map((judge) => orElse(judge(sources, service), []));
  return (await Promise.all(judged)).flat();
}
