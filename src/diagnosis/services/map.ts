import { basename } from "node:path";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { once } from "../../core/once.ts";
import { type ContainerList, readContainers } from "../../host/containers/engines.ts";
import type { Container } from "../../host/containers/inspection.ts";
import { collect, type Host } from "../../host/host.ts";
import { endpoint } from "../../host/network/addresses.ts";
import { isListener, readSockets, type Socket } from "../../host/network/sockets.ts";
import {
  type Credentials,
  type Footprint,
  readFootprint,
  readPidsByService,
  readUnixListeners,
} from "../../host/processes/footprint.ts";
import { hasSystemd, listUnits, type UnitOwner, unitOwners } from "../../host/systemd/systemctl.ts";
import { deservesLook, enabledUnits, installedUnits, showUnits, type Unit } from "../../host/systemd/unit.ts";
import { userName } from "../../host/users.ts";
import { namesInFolder, orElse } from "../host-files.ts";
import { createReadings, type Readings } from "../probe/readings.ts";
import { credentialsOf, FIRST_PERSON_UID } from "../rights.ts";
import type { Sources } from "../sources.ts";
import { type Configuration, type Leads, readConfiguration, stemsOf } from "./configuration.ts";
import { exists, type Found, nameOf } from "./find.ts";
import { findLogFiles, type LogFile } from "./log-files.ts";

/** A unit or a container, with what the kernel knows of it. */
export interface MappedService {
  /** As every tool takes it. */
  readonly name: string;
  readonly found: Found;
  /** The main process first. None if it is down. */
  readonly pids: readonly number[];
  readonly footprint: Footprint;
  /** Those of its processes or, if it is down, of the account that it would run as. */
  readonly credentials: readonly Credentials[];
  readonly accounts: readonly string[];
  /** The names that its files, and a person, may call it by. */
  readonly stems: readonly string[];
  /** On the host's network. For a container, the ports that it publishes. */
  readonly listeners: readonly Socket[];
  readonly unixSockets: readonly string[];
  /** The connections that it has opened. */
  readonly peers: readonly Socket[];
  configuration(): Promise<Configuration>;
  /** The last written first. */
  logFiles(): Promise<LogFile[]>;
}

/** The host's services. Each part is read once, when it is first asked for. */
export interface ServiceMap {
  /** The system's running services and its units in trouble. None without systemd. */
  units(): Promise<Unit[]>;
  /** The enabled services that are not running. */
  dormantUnits(): Promise<Unit[]>;
  /** Like `units`, of the accounts' own managers. */
  userUnits(): Promise<Unit[]>;
  containers(): Promise<ContainerList>;
  sockets(): Promise<Socket[]>;
  /** For every probe of this call. */
  readonly readings: Readings;
  mapped(found: Found): Promise<MappedService>;
  /** All of those. A manager that does not answer is left out. */
  services(): Promise<MappedService[]>;
  /** The managers that `services` went on without. */
  unanswered(): string[];
  /** The other installed services: those that an administrator wrote, and those with a wanted name. */
  idleServices(isWanted: (name: string) => boolean): Promise<MappedService[]>;
}

export type MappedSources = Sources & ServiceMap;

/** A program that runs others' code says nothing of whose files are whose. */
const RUNNER =
  /^(python|perl|ruby|php|node|java|[bd]?a?sh|env|sleep|docker|podman|systemd|root|nobody|daemon|www-data)[\d.]*$/;

export function unitLeads(
  host: Host,
  name: string,
  unitFiles: readonly string[],
  { argv, cwd, credentials }: Pick<Footprint, "argv" | "cwd" | "credentials">,
): Leads {
  // A package's account often bears the name of its folders, as MariaDB's is mysql.
  const accounts = credentials.flatMap(({ uid }) => (uid < FIRST_PERSON_UID ? userName(host, uid) : []));
  const program = basename(argv[0]?.split(" ")[0] ?? "");
  return {
    stems: stemsOf(name, ...[program, ...accounts].filter((other) => !RUNNER.test(other))),
    unitFiles,
    words: argv,
    cwd,
  };
}

function containerLeads({ name, compose, mounts, image }: Container): Leads {
  const words = [
    ...mounts.flatMap(({ source, isBind }) => (isBind ? source : [])),
    ...(compose?.files ?? []),
  ];
  return {
    stems: stemsOf(name, compose?.service, compose?.project, image.replace(/[:@][^/]*$/, "")),
    unitFiles: [],
    words,
    isContainer: true,
  };
}

function leadsOf(host: Host, found: Found, footprint: Footprint): Leads {
  if ("container" in found) return containerLeads(found.container);
  const { name, files, command, workingDirectory } = found.unit;
  const argv = [...footprint.argv, ...(command?.split(" ") ?? [])];
  return unitLeads(host, name, files, {
    credentials: footprint.credentials,
    argv,
    cwd: workingDirectory?.startsWith("/") ? workingDirectory : footprint.cwd,
  });
}

/** Published ports are rules of the firewall more often than sockets. */
function published({ ports }: Container): Socket[] {
  return ports.flatMap((text) => {
    const [, address = "", port, protocol] = /^(.*):(\d+)->\d+\/(tcp|udp)$/.exec(text) ?? [];
    const idle = { peerAddress: "", peerPort: 0, state: "listen", queued: 0, uid: 0, inode: 0 };
    return port ? { ...idle, address, port: Number(port), protocol: protocol === "udp" ? "udp" : "tcp" } : [];
  });
}

/** How the kernel and the journal know a unit: by its name, after its owner's number if it has one. */
export function unitKey({ name, owner }: Unit): string {
  return owner ? `${owner.uid}:${name}` : name;
}

const keyOf = (found: Found): string =>
  "unit" in found ? unitKey(found.unit) : found.container.id.slice(0, 12);

export function createServiceMap(sources: Sources): ServiceMap {
  const { host, signal } = sources;

  async function readUnits(enabled: readonly string[], owner?: UnitOwner): Promise<Unit[]> {
    const rows = await listUnits(host, signal, owner);
    const wanted = rows.filter(
      (row) =>
        deservesLook(row) ||
        (row.state === "inactive" && row.name.endsWith(".service") && enabled.includes(row.name)),
    );
    return showUnits(
      host,
      wanted.map(({ name }) => name),
      signal,
      owner,
    );
  }

  const systemUnits = once(async () => (hasSystemd(host) ? readUnits(enabledUnits(host)) : []));
  const unanswered: string[] = [];
  const userUnits = once(async () => {
    const lists = await Promise.all(unitOwners(host).map((owner) => orElse(readUnits([], owner), undefined)));
    if (lists.includes(undefined)) unanswered.push("a user's systemd");
    return lists.flatMap((units) => units ?? []);
  });
  const containers = once(() => readContainers(host, signal));
  const sockets = once(() => readSockets(host, { signal }));
  const socketsByInode = once(async () => new Map((await sockets()).map((socket) => [socket.inode, socket])));
  const unixListeners = once(() => readUnixListeners(host));
  const pidsByService = once(() => readPidsByService(host, signal));
  const inEtc = once(() => namesInFolder(sources, "/etc"));
  const inVarLog = once(() => namesInFolder(sources, "/var/log"));

  async function map(found: Found): Promise<MappedService> {
    const [byService, byInode, unix] = await Promise.all([
      pidsByService(),
      orElse(socketsByInode(), new Map<number, Socket>()),
      unixListeners(),
    ]);
    const [mainPid, account] =
      "unit" in found
        ? [found.unit.mainPid, found.unit.user ?? found.unit.owner?.name]
        : [found.container.pid, /^\d+/.exec(found.container.user ?? "")?.[0]];
    const pids = [...new Set([...(mainPid ? [mainPid] : []), ...(byService.get(keyOf(found)) ?? [])])];
    const footprint = readFootprint(host, pids);
    const credentials =
      pids.length > 0 ? footprint.credentials : [credentialsOf(host, account ?? "root") ?? []].flat();
    const accounts = credentials.map(({ uid }) => userName(host, uid));
    const own = [...footprint.socketInodes].flatMap((inode) => byInode.get(inode) ?? []);
    // A UDP socket on a port that the kernel chose is a client's.
    const listeners = own.filter(
      (socket) => isListener(socket) && (socket.protocol === "tcp" || socket.port < 32_768),
    );
    const leads = leadsOf(host, found, { ...footprint, credentials });
    const configuration = once(async () => readConfiguration(sources, leads, await inEtc()));

    return {
      name: nameOf(found),
      found,
      pids,
      footprint,
      credentials,
      accounts,
      stems: leads.stems,
      listeners: [...listeners, ...("container" in found ? published(found.container) : [])],
      unixSockets: [...footprint.socketInodes].flatMap((inode) => unix.get(inode) ?? []),
      peers: own.filter(
        (socket) => !isListener(socket) && !listeners.some(({ port }) => port === socket.port),
      ),
      configuration,
      logFiles: once(async () =>
        findLogFiles(sources, {
          found,
          footprint,
          stems: leads.stems,
          configuration: await configuration(),
          inVarLog: await inVarLog(),
        }),
      ),
    };
  }

  const known = new Map<string, Promise<MappedService>>();
  function mapped(found: Found): Promise<MappedService> {
    const service = known.get(nameOf(found)) ?? map(found);
    known.set(nameOf(found), service);
    return service;
  }

  const services = once(async () => {
    const [ofSystem, ofUsers, list] = await Promise.all([
      orElse(systemUnits(), undefined, DIAGNOSIS_LIMITS.managerMs),
      userUnits(),
      orElse(containers(), undefined, DIAGNOSIS_LIMITS.managerMs),
    ]);
    if (!ofSystem) unanswered.push("systemd");
    if (!list) unanswered.push("the container engine");
    const units = [...(ofSystem ?? []), ...ofUsers].filter(
      ({ name }) => name.endsWith(".service") && !name.startsWith("user@"),
    );
    const all: Found[] = [
      ...units.map((unit) => ({ unit })),
      ...(list?.containers ?? []).map((container) => ({ container })),
    ];
    return Promise.all(await collect(all, mapped, signal));
  });

  const shown = new Map<string, Promise<Unit[]>>();
  async function idleServices(isWanted: (name: string) => boolean): Promise<MappedService[]> {
    if (!hasSystemd(host)) return [];
    const live = new Set((await services()).map(({ name }) => name));
    const isIdle = (name: string): boolean => /^\w.*[^@]\.service$/.test(name) && !live.has(name);
    const written = (host.list("/etc/systemd/system") ?? []).filter(
      (name) => host.readLink(`/etc/systemd/system/${name}`) === undefined,
    );
    const names = [...new Set([...installedUnits(host).filter(isWanted), ...written])]
      .filter(isIdle)
      .slice(0, DIAGNOSIS_LIMITS.idleServices);
    const missing = names.filter((name) => !shown.has(name));
    const asked = orElse(showUnits(host, missing, signal), []);
    // They come back in order, but an alias under its unit's own name.
    for (const [index, name] of missing.entries())
      shown.set(
        name,
        asked.then((units) => units.slice(index, index + 1)),
      );
    const units = (await Promise.all(names.map((name) => shown.get(name) ?? []))).flat();
    return [...new Set(await Promise.all(units.filter(exists).map((unit) => mapped({ unit }))))];
  }

  return {
    units: async () => (await systemUnits()).filter(deservesLook),
    dormantUnits: async () => (await systemUnits()).filter((unit) => !deservesLook(unit)),
    userUnits,
    containers,
    sockets,
    readings: createReadings(sources),
    mapped,
    services,
    unanswered: () => unanswered,
    idleServices,
  };
}

/** `127.0.0.1:5432`, `0.0.0.0:53/udp` */
export function describeListener({ address, port, protocol }: Socket): string {
  return `${endpoint(address, port)}${protocol === "udp" ? "/udp" : ""}`;
}

/** For a reader that can do without: it is empty if it comes late. */
export function configurationInTime({ configuration }: MappedService): Promise<Configuration> {
  return orElse(configuration(), { files: [], mentioned: [], passedOver: [] });
}
