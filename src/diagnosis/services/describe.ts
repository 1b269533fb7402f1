import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { fitting, someOf } from "../../core/text.ts";
import { bytes, isoTime, localTime } from "../../core/units.ts";
import { type Container, containerFailure } from "../../host/containers/inspection.ts";
import { endpoint } from "../../host/network/addresses.ts";
import { describeExit, describeFailure, distressOf } from "../../host/systemd/trouble.ts";
import { isFailing, type Unit } from "../../host/systemd/unit.ts";
import { tidy } from "../evidence.ts";
import { unmetSettings } from "../follow/unmet.ts";
import { orElse } from "../host-files.ts";
import { areLogsClosed, journalGap, type Sources } from "../sources.ts";
import { explainFailure, judgeLog, quoteComplaint } from "./complaints.ts";
import { type Found, membersOf, nameOf } from "./find.ts";
import { condense, readServiceLog, type Said, toLogLine } from "./log.ts";
import {
  configurationInTime,
  createServiceMap,
  describeListener,
  type MappedService,
  type MappedSources,
} from "./map.ts";
import type { LogLine, Service } from "./report.ts";
import { describeUnread, unreadFiles } from "./unread.ts";

const MOST_LISTED = 4;

function few(items: readonly string[]): string {
  const distinct = [...new Set(items)];
  return someOf(distinct.slice(0, MOST_LISTED), distinct.length);
}

function present(details: readonly (string | false | 0 | undefined)[]): string[] {
  return details.flatMap((detail) => (detail ? tidy(detail) : []));
}

function unitService(unit: Unit): Service {
  const { name, state, subState, description, exit } = unit;
  return {
    name: nameOf({ unit }),
    manager: "systemd",
    state,
    subState,
    description: description === name ? undefined : tidy(description),
    since: isoTime(unit.sinceMs),
    failure: isFailing(unit) ? tidy(describeFailure(unit)) : undefined,
    exitStatus: exit && "status" in exit ? exit.status : undefined,
    pid: unit.mainPid,
    restarts: unit.restarts,
    startup: unit.fileState,
  };
}

function unitDetails(unit: Unit): string[] {
  const { command, user, exit, memoryBytes, memoryMaxBytes, tasks, tasksMax, lastRunMs, nextRunMs } = unit;
  const memory = [memoryBytes && bytes(memoryBytes), memoryMaxBytes && `limit ${bytes(memoryMaxBytes)}`];
  return present([
    unit.loadState === "masked" && "masked: it cannot be started until it is unmasked",
    unit.wasSkipped && "not started, because a Condition setting in its unit file does not hold",
    unit.needsDaemonReload && "its unit file has changed since systemd loaded it",
    unit.sandbox.length > 0 && `sandbox: ${unit.sandbox.join(" ")}`,
    command && `command: ${command}`,
    user && !unit.mainPid && `user: ${user}`,
    unit.workingDirectory && `working directory: ${unit.workingDirectory}`,
    unit.environmentFiles.length > 0 && `environment file: ${unit.environmentFiles.join(", ")}`,
    exit && !isFailing(unit) && !unit.mainPid && `last run: ${describeExit(exit)}`,
    memory.some(Boolean) && `memory: ${memory.filter(Boolean).join(", ")}`,
    tasks && `tasks: ${tasks}${tasksMax ? `, limit ${tasksMax}` : ""}`,
    unit.triggers.length > 0 && `starts: ${unit.triggers.join(", ")}`,
    unit.triggeredBy.length > 0 && `started by: ${unit.triggeredBy.join(", ")}`,
    lastRunMs && `last ran: ${localTime(lastRunMs)}`,
    nextRunMs && `next run: ${localTime(nextRunMs)}`,
    unit.files.length > 0 && `unit file: ${unit.files.join(", ")}`,
  ]);
}

function containerService(container: Container): Service {
  const failure = containerFailure(container);
  return {
    name: container.name,
    manager: container.engine,
    state: container.state,
    subState: container.health,
    description: tidy(container.image),
    since: isoTime(container.sinceMs),
    failure: failure && tidy(failure),
    exitStatus: ["running", "paused", "created"].includes(container.state) ? undefined : container.exitCode,
    pid: container.pid,
    project: container.compose && tidy(container.compose.project),
    restarts: container.restarts,
    startup: container.restartPolicy && `restart ${container.restartPolicy}`,
  };
}

function containerDetails({ id, ports, state, exitCode, compose, mounts, networks }: Container): string[] {
  return present([
    `id: ${id.slice(0, 12)}`,
    state === "exited" && `last run: exit status ${exitCode}`,
    ports.length > 0 && `ports: ${ports.join(", ")}`,
    compose && `Compose: service ${compose.service} of project ${compose.project}`,
    networks.length > 0 && `networks: ${networks.join(", ")}`,
    mounts.length > 0 &&
      `mounts: ${few(mounts.map(({ source, target, isWritable }) => `${source} at ${target}${isWritable ? "" : " (read-only)"}`))}`,
  ]);
}

export function serviceOf(found: Found): Service {
  return "unit" in found ? unitService(found.unit) : containerService(found.container);
}

export function portsOf({ listeners }: MappedService): string[] {
  return [...new Set(listeners.map(describeListener))].slice(0, 2 * MOST_LISTED);
}

/** `nginx.service is active (running), enabled, as www-data and root, on 0.0.0.0:80` */
export function summariseService(service: MappedService): string {
  const { name, found, pids, accounts, unixSockets } = service;
  const { state, subState, startup } = serviceOf(found);
  const places = [...portsOf(service), ...unixSockets];
  const running = pids.length > 0 && `as ${accounts.join(" and ")}, listening on ${few(places) || "no port"}`;
  return present([
    `${name} is ${state}${subState && subState !== state ? ` (${subState})` : ""}`,
    startup,
    running,
  ]).join(", ");
}

/** Its place in the map: its accounts, sockets, peers and files. */
async function mapDetails(sources: MappedSources, service: MappedService): Promise<string[]> {
  const { found, pids, accounts, unixSockets, peers } = service;
  const [configuration, logFiles, members, others] = await Promise.all([
    configurationInTime(service),
    orElse(service.logFiles(), []),
    membersOf(sources, found),
    peers.length > 0 ? sources.services() : [],
  ]);
  const talksTo = peers.map(({ address, peerAddress, peerPort }) => {
    const isLocal = peerAddress === address || peerAddress.startsWith("127.");
    const other = isLocal && others.find(({ listeners }) => listeners.some(({ port }) => port === peerPort));
    return `${endpoint(peerAddress, peerPort)}${other ? ` (${other.name})` : ""}`;
  });
  const [main, ...rest] = configuration.files.filter(({ kind }) => kind !== "unit");
  const files = main ? [main, ...rest.sort((a, b) => b.changedMs - a.changedMs)] : [];
  const listed = (label: string, items: readonly string[]): string | false =>
    items.length > 0 && `${label}: ${few(items)}`;
  return present([
    listed(
      "stands for",
      members.map(({ unit }) => `${unit.name} (${unit.state})`),
    ),
    pids.length > 0 && listed("user", accounts),
    listed("listens on", [...("unit" in found ? portsOf(service) : []), ...unixSockets]),
    listed("talks to", talksTo),
    listed(
      "configuration",
      files.map(({ path }) => path),
    ),
    listed(
      "log files",
      logFiles.map(({ path }) => path),
    ),
  ]);
}

/** What keeps a service from its work, with what is true now of the things that its errors name. */
async function diagnose(
  sources: MappedSources,
  service: MappedService,
  log: readonly Said[],
): Promise<{ warnings: string[]; facts: string[] }> {
  const { found, pids } = service;
  if (serviceOf(found).failure)
    return { warnings: [], facts: (await explainFailure(sources, service, log)).facts };
  if (pids.length === 0) return { warnings: [], facts: [] };
  const [judged, unread, unmet] = await Promise.all([
    judgeLog(sources, service, log, true),
    unreadFiles(sources, service),
    orElse(unmetSettings(sources, service), []),
  ]);
  const live = judged.filter(({ isFault, followed }) => isFault || followed.holds).slice(0, 2);
  const facts = live.flatMap(({ followed }) => followed.facts);
  return {
    warnings: present([
      ...("unit" in found ? distressOf(sources.host, found.unit) : []),
      "unit" in found &&
        found.unit.hasReloadFailed &&
        "failed its last reload, and runs with its earlier configuration",
      unread && `has not read ${unread.files[0]?.path} since that changed, and needs a ${unread.action}`,
      ...live.map((complaint) => `logged ${quoteComplaint(complaint)}`),
    ]),
    facts: [
      ...(unread ? await describeUnread(sources, service, unread) : []),
      ...facts,
      ...unmet.filter((fact) => !facts.some((known) => fact.startsWith(known))),
    ],
  };
}

/** One unit or container: its details, its place in the map, what is wrong with it, and its last log lines. */
export async function inDepth(
  context: Sources,
  found: Found,
): Promise<{ service: Service; notes: string[] }> {
  const sources = { ...context, ...createServiceMap(context) };
  const mapped = await sources.mapped(found);
  const [log, place, gap] = await Promise.all([
    readServiceLog(sources, mapped),
    mapDetails(sources, mapped),
    "unit" in found || areLogsClosed(context) ? journalGap(context) : undefined,
  ]);
  const { warnings, facts } = await diagnose(sources, mapped, log);
  const { serviceBytes, serviceLogLines, serviceLogBytes } = DIAGNOSIS_LIMITS;
  const own = "unit" in found ? unitDetails(found.unit) : containerDetails(found.container);
  const roomBeside = (texts: readonly string[]): number => serviceBytes - Buffer.byteLength(texts.join("\n"));
  const details = fitting(
    [...present([...new Set(facts)].map((fact) => `found: ${fact}`)), ...own, ...place],
    roomBeside(warnings) - serviceLogBytes / 3,
    String,
  );
  const newest: LogLine[] = condense(log).slice(-serviceLogLines).map(toLogLine).reverse();
  const lines = fitting(
    newest,
    Math.min(serviceLogBytes, roomBeside([...warnings, ...details])),
    ({ time, message }) => `${time} ${message}`,
  ).reverse();
  return {
    service: { ...serviceOf(found), ports: portsOf(mapped), warnings, details, log: lines },
    notes: gap ? [gap] : [],
  };
}
