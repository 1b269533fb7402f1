import { basename } from "node:path";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { isWithin } from "../../core/paths.ts";
import type { Host } from "../../host/host.ts";
import { type About, relevance } from "../about.ts";
import { type Configuration, isPackaged, type Setting, settingsOf, stemsOf } from "./configuration.ts";
import { configurationInTime, type MappedService, type MappedSources } from "./map.ts";

/** What people call a kind of service, and the ports assigned to that kind. */
const TOPICS: readonly [RegExp, readonly number[]][] = [
  [/^(web|(web)?sites?|pages?|https?|browsers?|proxy|gateway|40[134]|413|50[0234])$/, [80, 443]],
  [/^(e?-?mails?|smtp|imap|inbox)$/, [25, 143, 465, 587, 993]],
  [/^(databases?|db|sql)$/, [3306, 5432, 27017]],
  [/^(caches?|sessions?)$/, [6379, 11211]],
  [/^(dns|resolv\w*|lookups?)$/, [53]],
  [/^(ssh|scp|sftp|publickey)$/, [22]],
  [/^(shares?|smb|cifs|nfs)$/, [445, 2049]],
];

function topicsOf(words: readonly string[]): number[] {
  return TOPICS.flatMap(([pattern, ports]) => (words.some((word) => pattern.test(word)) ? ports : []));
}

/** The ports of the kinds of service and the protocols that some words name. */
export function portsOfTopics(host: Host, words: readonly string[]): number[] {
  const assigned = [...(host.read("/etc/services") ?? "").matchAll(/^([\w-]+)\s+(\d+)\//gm)].flatMap(
    ([, name = "", port]) => (words.includes(name) ? Number(port) : []),
  );
  return [...topicsOf(words), ...assigned];
}

/** A service that is named outright outweighs any number of words in descriptions. */
const SCORES = { named: 8, configured: 4, topic: 2, described: 1 } as const;

/** `postgres` calls postgresql, `php` calls php8.2-fpm, and `backups` calls backup. */
function callsBy(word: string, stem: string): boolean {
  const name = stem.toLowerCase();
  const parts = name.startsWith("systemd-")
    ? (name.match(/(?<=^systemd-).*d$/) ?? [])
    : name.split(/[-_.\d]+/);
  return [name, ...parts].some(
    (part) =>
      part.length > 1 &&
      (part === word || `${part}s` === word || (word.length >= 6 && part.startsWith(word))),
  );
}

/** Its words, and each two that stand together, since "web app" may be webapp or web-app. */
function namesAsked({ text, words }: About): string[] {
  const all = text.toLowerCase().split(/[^\p{L}\d]+/u);
  return [
    ...words,
    ...all.slice(1).flatMap((word, index) => [`${all[index]}${word}`, `${all[index]}-${word}`]),
  ];
}

/** The lines of what an administrator wrote for it: its unit, its environment and its own script. */
function ownLines({ files }: Configuration): string {
  return files
    .flatMap(({ kind, path, lines }) =>
      kind === "settings" || isPackaged(path) || path.startsWith("/etc/default/") ? [] : lines,
    )
    .join("\n");
}

const holdsPort = (text: string, port: number): boolean =>
  text.includes(String(port)) && new RegExp(`(?<![\\w.])${port}(?![\\w.])`).test(text);

/** The lines by which a service would listen on a port. */
export function listeningSettings(configuration: Configuration, port: number): Setting[] {
  return settingsOf(
    configuration,
    (text) => holdsPort(text, port) && /^ExecStart=|listen|bind|^\W*(\w+[_.-])?port\b/i.test(text),
  );
}

async function scoreOf(service: MappedService, about: About, topicPorts: readonly number[]): Promise<number> {
  const { found, stems, listeners, accounts, footprint } = service;
  const { words, ports, names, paths } = about;
  const configuration = await configurationInTime(service);
  const { files, mentioned } = configuration;
  const listensOn = (wanted: readonly number[]): boolean =>
    listeners.some(({ port }) => wanted.includes(port));
  const isNamed =
    namesAsked(about).some((word) => stems.some((stem) => callsBy(word, stem))) || listensOn(ports);
  const own = [
    ...files.map(({ path }) => path),
    ...mentioned,
    ...footprint.written.map(({ path }) => path),
    footprint.cwd ?? "/",
  ];
  const hosts = names.filter((name) => !/^(localhost|127\.0\.0\.1)$/.test(name));
  const isConfigured =
    paths.some((path) =>
      own.some((other) => other.split("/").length > 2 && (isWithin(path, other) || isWithin(other, path))),
    ) ||
    files.some(
      ({ path, kind }) => kind !== "unit" && words.includes(basename(path).replace(/^\d+-|\.\w+$/g, "")),
    ) ||
    settingsOf(
      configuration,
      (text) => ports.some((port) => holdsPort(text, port)) || hosts.some((name) => text.includes(name)),
    ).length > 0 ||
    about.accounts.some(
      (account) => account !== "root" && accounts.includes(account) && !stems.includes("dbus"),
    );

  const description =
    "unit" in found && !/^systemd-|^dbus/.test(found.unit.name) ? found.unit.description : "";
  // A web server is one on any port.
  const isTopic =
    listensOn(topicPorts) ||
    (listeners.length > 0 &&
      topicsOf(description.toLowerCase().split(/\W+/)).some((port) => topicPorts.includes(port)));
  return (
    Number(isNamed) * SCORES.named +
    Number(isConfigured) * SCORES.configured +
    Number(isTopic) * SCORES.topic +
    Number(relevance(about, description) > 0 || relevance(about, ownLines(configuration)) > 1) *
      SCORES.described
  );
}

/** Those that it is connected to, or whose name, port or socket its configuration holds. */
async function upstreamsOf(service: MappedService, all: readonly MappedService[]): Promise<MappedService[]> {
  const configuration = await configurationInTime(service);
  const isUsed = (port: number): boolean =>
    !service.listeners.some((own) => own.port === port) &&
    (service.peers.some(({ peerPort }) => peerPort === port) ||
      (port > 1023 && settingsOf(configuration, (text) => holdsPort(text, port)).length > 0));
  const words = new Set(ownLines(configuration).toLowerCase().split(/\W+/));
  return all.filter(
    (other) =>
      other !== service &&
      ((other.listeners.length > 0 && other.stems.some((stem) => words.has(stem))) ||
        other.listeners.some(({ port }) => isUsed(port)) ||
        other.unixSockets.some((path) => configuration.mentioned.includes(path))),
  );
}

/** The services that a question names, by any of their names, ports, files or accounts; then those that they rely on. */
export async function findAsked(sources: MappedSources, about: About): Promise<MappedService[]> {
  if (about.text === "") return [];
  const live = await sources.services();
  // A package brings units that are meant to stay off. So a word that fits a live service calls those only by their whole name.
  const isTaken = (word: string): boolean =>
    live.some(
      ({ stems, found }) =>
        stems.some((stem) => callsBy(word, stem)) ||
        ("unit" in found && found.unit.description.toLowerCase().split(/\W+/).includes(word)),
    );
  const free = about.words.filter((word) => !isTaken(word));
  const linkOf = (name: string): string | undefined => sources.host.readLink(`/lib/systemd/system/${name}`);
  const isAlias = (name: string): boolean => linkOf(name) !== undefined;
  const isCalled = (name: string): boolean =>
    !/^systemd-|getty/.test(name) &&
    stemsOf(name).some(
      (stem) =>
        (about.words.includes(stem) && !isAlias(name)) ||
        free.some((word) => callsBy(word, stem.replace(/-.*/, ""))),
    );
  // A package masks a unit of its own name to say that it has no service.
  const idle = (await sources.idleServices(isCalled)).filter(({ name }) => linkOf(name) !== "/dev/null");
  const topicPorts = portsOfTopics(sources.host, about.words);
  const scored = await Promise.all(
    [...new Set([...live, ...idle])].map(async (service) => ({
      service,
      score: await scoreOf(service, about, topicPorts),
    })),
  );
  const named = scored
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, DIAGNOSIS_LIMITS.askedThings)
    .map(({ service }) => service);
  const upstreams = await Promise.all(named.map((service) => upstreamsOf(service, live)));
  return [...new Set([...named, ...upstreams.flat()])].slice(0, DIAGNOSIS_LIMITS.askedThings);
}
