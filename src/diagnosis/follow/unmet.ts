import { dirname } from "node:path";
import { endpointsIn } from "../about.ts";
import { isAbsent, statOf } from "../host-files.ts";
import { isOwnAddress } from "../probe/reach.ts";
import { quoteSetting, settingsOf } from "../services/configuration.ts";
import type { MappedService, MappedSources } from "../services/map.ts";
import { followRefused } from "./addresses.ts";
import { limitsReached } from "./capacity.ts";
import type { Lead, Trail } from "./lead.ts";
import { awaitedLocks } from "./locks.ts";
import { followMissing } from "./paths.ts";
import { refusedPart } from "./permissions.ts";
import { settingsNaming } from "./settings.ts";

export const MOST_FACTS = 3;
const MOST_CONFIGURED = 24;
export const SOCKET = /\.sock(et)?$|\/\.s\.\w+/;
const NOT_DATA = /^\/(usr|s?bin|lib|proc|sys|dev)\b|[*$%{]|\.pid$/;

export async function each<Subject>(
  subjects: readonly Subject[],
  follow: (subject: Subject) => Promise<Lead | undefined>,
): Promise<Lead[]> {
  return (await Promise.all(subjects.map((subject) => follow(subject).catch(() => undefined)))).flatMap(
    (lead) => lead ?? [],
  );
}

/** The places that a service's settings give it. */
export async function configuredPaths({ configuration, footprint, found }: MappedService): Promise<string[]> {
  if ("container" in found) return found.container.mounts.map(({ source }) => source);
  const cwd = found.unit.workingDirectory ?? footprint.cwd ?? "/";
  return [...new Set([...(await configuration()).mentioned, cwd])]
    .filter((path) => path !== "/" && !NOT_DATA.test(path))
    .slice(0, MOST_CONFIGURED);
}

/** Each address on this host that a service's settings send it to, and where nothing answers. */
export async function deadUpstreams(trail: Trail): Promise<Lead[]> {
  const { listeners, configuration } = trail.service;
  const settings = settingsOf(
    await configuration(),
    (text) => /\d\d|host/i.test(text) && !/listen|bind|virtualhost|allow|^\s*-/i.test(text),
  );
  // A client's settings often give the host on one line, and the port on the next.
  const apart = settings.flatMap(({ file, text }, index) => {
    const before = settings[index - 1];
    const port = /^\W*[\w.-]*port\W+(\d{2,5})\W*$/i.exec(text)?.[1];
    const host = before?.file === file && /^\W*[\w.-]*host\w*[\s"'=:]+([\w.]+)\W*$/i.exec(before.text)?.[1];
    return host && port ? `${host}:${port}` : [];
  });
  const endpoints = [
    ...settings.map(({ text }) => text.replace(/["'], *(?=\d)|(?<=\d\.\d+) (?=\d+$)/g, ":")),
    ...apart,
  ]
    .flatMap((text) => endpointsIn(text.replace(/\/\/|@/g, " ")))
    .filter(({ host, port }) => isOwnAddress(host) && !listeners.some((own) => own.port === port));
  const distinct = [...new Map(endpoints.map((one) => [one.port, one])).values()].slice(0, MOST_CONFIGURED);
  return (await each(distinct, (one) => followRefused(trail, one))).filter(({ holds }) => holds);
}

/** A package's own settings name optional places, so only what an administrator would have added is judged. */
export async function dataPaths(service: MappedService): Promise<string[]> {
  return (await configuredPaths(service)).filter((path) =>
    /^\/(srv|opt|home|mnt|media|data|var\/www)\b/.test(path),
  );
}

/** The sockets that its settings name and that are not there, though it has made another beside them. */
export async function movedSockets(sources: MappedSources, service: MappedService): Promise<Lead[]> {
  const configuration = await service.configuration();
  return each(
    configuration.mentioned.filter((path) => SOCKET.test(path)),
    async (path) => {
      const own = service.unixSockets.find((other) => dirname(other) === dirname(path));
      if (!own || !(await isAbsent(sources, path))) return undefined;
      const settings = [own, path].flatMap((one) => settingsNaming(configuration, one)).map(quoteSetting);
      return {
        fact: `${service.name} listens on ${own}, so a client that still uses ${path} finds nothing. See ${settings.join(" and ")}`,
        holds: true,
      };
    },
  );
}

/** What its settings name and it cannot have, though no log says so: a path that is missing or closed, an address where nothing listens, a lock, room within a limit. */
export async function unmetSettings(sources: MappedSources, service: MappedService): Promise<string[]> {
  const trail = { sources, service, text: "" };
  const configuration = await service.configuration();
  const ofPaths = await each(await dataPaths(service), async (path) =>
    (await statOf(sources, path)) ? refusedPart(trail, path) : followMissing(trail, path),
  );
  const leads = [
    ...(await awaitedLocks(trail)),
    ...(await limitsReached(sources, service)),
    ...(service.pids.length > 0 ? await deadUpstreams(trail) : []),
    ...ofPaths.filter(({ holds }) => holds),
  ];
  return leads
    .slice(0, MOST_FACTS)
    .map(({ fact, subject }) =>
      [fact, ...(subject ? settingsNaming(configuration, subject) : []).map(quoteSetting)].join(". See "),
    );
}
