import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { fitting } from "../../core/text.ts";
import { bytes, isoTime, localTime } from "../../core/units.ts";
import { type Container, containerFailure } from "../../host/containers/inspection.ts";
import { describeExit, describeFailure, distressOf } from "../../host/systemd/trouble.ts";
import { isFailing, type Unit } from "../../host/systemd/unit.ts";
import { tidy } from "../evidence.ts";
import type { Sources } from "../sources.ts";
import { areLogsClosed, journalGap } from "../sources.ts";
import type { Found } from "./find.ts";
import { readContainerLines, readUnitLog } from "./log.ts";
import type { LogLine, Service } from "./report.ts";

function present(details: readonly (string | false | 0 | undefined)[]): string[] {
  return details.flatMap((detail) => (detail ? tidy(detail) : []));
}

export function unitService(unit: Unit): Service {
  const { name, state, subState, description, exit } = unit;
  return {
    name,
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

export function unitDetails(unit: Unit): string[] {
  const { command, user, exit, memoryBytes, memoryMaxBytes, tasks, tasksMax, lastRunMs, nextRunMs } = unit;
  const memory = [memoryBytes && bytes(memoryBytes), memoryMaxBytes && `limit ${bytes(memoryMaxBytes)}`];
  return present([
    unit.loadState === "masked" && "masked: it cannot be started until it is unmasked",
    unit.wasSkipped && "not started, because a Condition setting in its unit file does not hold",
    unit.needsDaemonReload && "its unit file has changed since systemd loaded it",
    command && `command: ${command}`,
    user && `user: ${user}`,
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

export function containerService(container: Container): Service {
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
    restarts: container.restarts,
    startup: container.restartPolicy && `restart ${container.restartPolicy}`,
  };
}

export function containerDetails({ id, ports, state, exitCode }: Container): string[] {
  return present([
    `id: ${id.slice(0, 12)}`,
    state === "exited" && `last run: exit status ${exitCode}`,
    ports.length > 0 && `ports: ${ports.join(", ")}`,
  ]);
}

function newest(log: readonly LogLine[]): LogLine[] {
  const { serviceLogLines, serviceLogBytes } = DIAGNOSIS_LIMITS;
  return fitting(
    log.slice(-serviceLogLines).reverse(),
    serviceLogBytes,
    ({ time, message }) => `${time} ${message}`,
  ).reverse();
}

/** One unit or container with its details and last log lines. */
export async function inDepth(
  context: Sources,
  found: Found,
): Promise<{ service: Service; notes: string[] }> {
  const [log, gap] = await Promise.all([
    logOf(context, found),
    "unit" in found || areLogsClosed(context) ? journalGap(context) : undefined,
  ]);
  const details = "unit" in found ? unitDetails(found.unit) : containerDetails(found.container);
  const warnings = "unit" in found ? distressOf(context.host, found.unit) : [];
  return { service: { ...serviceOf(found), warnings, details, log: newest(log) }, notes: gap ? [gap] : [] };
}

export function serviceOf(found: Found): Service {
  return "unit" in found ? unitService(found.unit) : containerService(found.container);
}

export function logOf(context: Sources, found: Found): Promise<LogLine[]> {
  return "unit" in found ? readUnitLog(context, found.unit) : readContainerLines(context, found.container);
}
