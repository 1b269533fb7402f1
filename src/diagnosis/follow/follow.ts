import { isIP } from "node:net";
import { judgeCertificateFile } from "../certificates.ts";
import { orElse } from "../host-files.ts";
import type { NextCall } from "../report.ts";
import { quoteSetting } from "../services/configuration.ts";
import type { Said } from "../services/log.ts";
import { configurationInTime, type MappedService, type MappedSources } from "../services/map.ts";
import { endpointsOf, followRefused, followSocket, followUnknownName } from "./addresses.ts";
import { followTurnedAway, TURNED_AWAY } from "./admission.ts";
import { followForeign, followLowPort, followTaken } from "./binding.ts";
import { limitsReached } from "./capacity.ts";
import { followModule, NO_MODULE } from "./contents.ts";
import type { Lead, Trail } from "./lead.ts";
import { followLocked, LOCK_FILE } from "./locks.ts";
import { followFull, followMissing, followReadOnly, pathsOf, readOnlyRootLead } from "./paths.ts";
import { followDenied, followModes, refusedPart } from "./permissions.ts";
import {
  changedBefore,
  followLimit,
  followWatches,
  pointedAt,
  settingsNamed,
  settingsNaming,
  settingsQuoted,
} from "./settings.ts";
import { configuredPaths, deadUpstreams, each, MOST_FACTS, SOCKET } from "./unmet.ts";

/** What following some errors found. */
export interface Followed {
  readonly facts: string[];
  /** As for a lead: true if any cause holds, and false if all that were found are gone. */
  readonly holds?: boolean;
  /** That of the first lead. */
  readonly subject?: string;
  /** The one among the facts that only tells which file was changed shortly before. */
  readonly lastChange?: string;
  readonly causedBy: string[];
  readonly next?: NextCall;
}

/** Follows the paths of the line. If it has none, those of the settings, of which only the ones at fault are told. */
function byPath(
  follow: (trail: Trail, path: string) => Promise<Lead | undefined>,
  ofSettings = follow,
): (trail: Trail) => Promise<Lead[]> {
  return async (trail) => {
    const paths = pathsOf(trail);
    if (paths.length > 0) return each(paths, (path) => follow(trail, path));
    const written = trail.service.footprint.written.map(({ path }) => path);
    const isChanging = /writ|read-?only|creat|sav|space|full|lock|database/i.test(trail.text);
    const configured = (await configuredPaths(trail.service)).filter(
      (path) => !isChanging || !/^\/etc\/|\.(py|js|php|rb|sh|jar)$/.test(path),
    );
    const leads = await each([...configured, ...written.slice(0, MOST_FACTS)], (path) =>
      ofSettings(trail, path),
    );
    // It is only a guess that the error was about one of these.
    return leads
      .filter(({ holds }) => holds)
      .map((lead) => ({ ...lead, holds: lead.causedBy ? true : undefined }));
  };
}

async function followConnection(trail: Trail): Promise<Lead[]> {
  const sockets = pathsOf(trail).filter((path) => SOCKET.test(path) || trail.text.includes(`unix:${path}`));
  if (sockets.length > 0) return each(sockets.slice(0, 1), (path) => followSocket(trail, path));
  const endpoints = endpointsOf(trail);
  return endpoints.length > 0
    ? each(endpoints, (one) => followRefused(trail, one))
    : /refused/i.test(trail.text)
      ? deadUpstreams(trail)
      : [];
}

/** The certificates that the line names, or else those of the local service that it names, or its own. */
async function followCertificate(trail: Trail): Promise<Lead[]> {
  const { sources, service } = trail;
  const [peer] = endpointsOf(trail);
  const server = peer
    ? (await sources.services()).find(({ listeners }) => listeners.some(({ port }) => port === peer.port))
    : service;
  const configured =
    (await server?.configuration())?.files.flatMap(({ kind, path }) =>
      kind === "certificate" ? path : [],
    ) ?? [];
  const paths = [...new Set([...pathsOf(trail), ...configured])].slice(0, MOST_FACTS);
  return each(paths, async (path) => {
    const [fact] = await judgeCertificateFile(
      sources,
      path,
      peer && !isIP(peer.host) ? peer.host : undefined,
    );
    return fact ? { fact, subject: path, causedBy: [`certificate:${path}`] } : undefined;
  });
}

/** The limit is that of the service that wrote the line, or of whichever other is at its own. */
async function followCrowded({ sources, service }: Trail): Promise<Lead[]> {
  const own = await limitsReached(sources, service);
  if (own.length > 0) return own;
  const all = await Promise.all((await sources.services()).map((other) => limitsReached(sources, other)));
  return all.flat().filter(({ holds }) => holds);
}

async function followUnwritable(trail: Trail): Promise<Lead[]> {
  const lead = readOnlyRootLead(trail);
  return lead ? [lead] : byPath(followReadOnly)(trail);
}

/** Where the line names no lock, a lock file among the service's settings is no mere guess. */
async function followBusy(trail: Trail): Promise<Lead[]> {
  const locks = (await trail.service.configuration()).mentioned.filter((path) => LOCK_FILE.test(path));
  return pathsOf(trail).length > 0 || locks.length === 0
    ? byPath(followLocked)(trail)
    : each(locks, (path) => followLocked(trail, path));
}

const nothing = async (): Promise<undefined> => undefined;

/** For an error that gives no reason. */
async function followUnopened(trail: Trail, path: string): Promise<Lead | undefined> {
  const missing = /creat|writ/i.test(trail.text) ? undefined : await followMissing(trail, path);
  const lead = missing?.holds ? missing : await refusedPart(trail, path);
  // It may only have been looking for an optional file.
  return lead === missing && lead ? { ...lead, holds: undefined } : lead;
}

/** The C library's words for each errno, and what runtimes make of them. The first that matches is followed. */
const KINDS: readonly [RegExp, (trail: Trail) => Lead[] | Promise<Lead[]>][] = [
  [NO_MODULE, followModule],
  [/inotify.{0,30}(watch|limit|instance|init)|file watchers/i, followWatches],
  [/(address|port|socket).{0,30}in use|EADDRINUSE|already allocated/i, followTaken],
  [/assign requested address|EADDRNOTAVAIL/i, followForeign],
  [/^(?!.*(?: |"|unix:)\/\w).*(bind|listen).*(permission denied|EACCES)|listen EACCES/i, followLowPort],
  [/no space left|ENOSPC|disk (is )?full|quota exceeded/i, byPath(followFull)],
  [/read-only file ?system|EROFS/i, followUnwritable],
  [
    /bad (owner|mode|perm)|too open|other.accessible|(world|group).(writ|read|or world)|insecure|(wrong|invalid|unsafe|incorrect) (owner|permissions)|must be owned/i,
    byPath(followModes, nothing),
  ],
  [
    /permission denied|EACCES|EPERM|not permitted|not (writ|read)e?able|readonly database|unable to open database/i,
    byPath(followDenied, refusedPart),
  ],
  [
    /\b(is|was|already) locked|(get|acquire|obtain|take) (the |a )?lock|lock ?file|\.lock\b.*exists|already running|another (instance|run|process|copy)/i,
    followBusy,
  ],
  [
    /certificate.{0,60}(expired|verify|not valid|unknown authority|mismatch|match)|x509|key values mismatch|self.signed/i,
    followCertificate,
  ],
  [TURNED_AWAY, followTurnedAway],
  [
    /too many (conn|clients)|connection (slots|limit)|max\w* (number of )?(clients|connections)/i,
    followCrowded,
  ],
  [/too many open files|EMFILE/i, followLimit("open files", "LimitNOFILE")],
  [
    /(fork|thread).*(temporarily unavailable|EAGAIN)|can't start new thread|cannot fork/i,
    followLimit("processes", "LimitNPROC"),
  ],
  [/file too large|EFBIG/i, followLimit("file size", "LimitFSIZE")],
  [
    /service not known|name resolution|\bENOTFOUND|EAI_AGAIN|no such host|host not found|(not|to) (resolve|translate host)|unknown ?host|bad address '/i,
    followUnknownName,
  ],
  [
    /connection refused|ECONNREFUSED|timed? ?out|no route to host|unreachable|(not|n't|to) connect|connect\S* .*fail|\.sock\b.*no such/i,
    followConnection,
  ],
  [/no such file|ENOENT|not found|(not|n't) exist|(not|n't) find|missing/i, byPath(followMissing, nothing)],
  [
    /(unable|cannot|can't|could ?n[o']t|failed|error)\b.{0,20}\b(open|read|load|writ|creat|access).*\//i,
    byPath(followUnopened, nothing),
  ],
];

/** Whether a line names a kind of error that can be followed. */
export const isFollowable = (text: string): boolean => KINDS.some(([pattern]) => pattern.test(text));

/** Looks at what these lines name, and says what is true of it now. `firstMs` is when the trouble began. */
export async function followErrors(
  sources: MappedSources,
  service: MappedService,
  lines: readonly Pick<Said, "text">[],
  firstMs?: number,
): Promise<Followed> {
  const configuration = await configurationInTime(service);
  const ofLines = lines.map(async ({ text }) => {
    const follow = KINDS.find(([pattern]) => pattern.test(text))?.[1];
    const leads = await orElse(
      Promise.resolve().then(() => follow?.({ sources, service, text }) ?? []),
      [],
    );
    // Of the paths in one line, the program's own and the script's are seldom at fault.
    return leads.some(({ holds }) => holds)
      ? leads.filter(({ holds }) => holds)
      : leads.slice(0, leads[0]?.holds === false ? 1 : 2);
  });
  const leads = (await Promise.all(ofLines))
    .flat()
    .sort((a, b) => Number(b.holds ?? 0.5) - Number(a.holds ?? 0.5));
  const settings = [
    ...lines.flatMap(({ text }) => pointedAt(configuration, text)),
    ...leads.flatMap(({ subject, holds }) =>
      subject && holds !== false ? settingsNaming(configuration, subject) : [],
    ),
    ...lines.flatMap(({ text }) => [
      ...settingsNamed(configuration, text),
      ...settingsQuoted(configuration, text),
    ]),
  ];
  const lastChange = firstMs === undefined ? undefined : changedBefore(configuration, firstMs);
  const told = leads.some(({ holds }) => holds) ? leads.filter(({ holds }) => holds) : leads;
  return {
    facts: [
      ...[...new Set(told.map(({ fact }) => fact))].slice(0, MOST_FACTS),
      ...[...new Set(settings.map(quoteSetting))].slice(0, 2),
      ...(lastChange ? [lastChange] : []),
    ],
    holds: leads[0]?.holds,
    subject: leads[0]?.subject,
    lastChange,
    causedBy: leads.flatMap(({ causedBy = [] }) => causedBy),
    next: leads.find(({ next }) => next)?.next,
  };
}
