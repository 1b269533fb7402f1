import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { isoTime } from "../../core/units.ts";
import { readContainers } from "../../host/containers/engines.ts";
import { containerFailure } from "../../host/containers/inspection.ts";
import { collect, type Host } from "../../host/host.ts";
import { hasSystemd, listUnits, noSystemd } from "../../host/systemd/systemctl.ts";
import { distressOf } from "../../host/systemd/trouble.ts";
import { deservesLook, isFailing, showUnits, type Unit } from "../../host/systemd/unit.ts";
import { journalGap, type Sources } from "../sources.ts";
import { containerService, inDepth, logOf, serviceOf, unitService } from "./describe.ts";
import { checkedName, type Found, findService, readDaemons } from "./find.ts";
import { tellingLines } from "./log.ts";
import type { Service, ServiceLists, ServiceStatus } from "./report.ts";

const NO_LISTS: ServiceLists = { failed: [], running: [], timers: [], stoppedContainers: [] };

function counted(all: ServiceLists): Omit<ServiceStatus, "notes"> {
  return {
    ...all,
    totals: {
      failed: all.failed.length,
      running: all.running.length,
      timers: all.timers.length,
      stoppedContainers: all.stoppedContainers.length,
    },
  };
}

async function readUnits(host: Host, signal: AbortSignal): Promise<Unit[]> {
  const rows = (await listUnits(host, signal)).filter(
    (row) => deservesLook(row) || (row.name.endsWith(".timer") && row.state === "active"),
  );
  return showUnits(
    host,
    rows.map(({ name }) => name),
    signal,
  );
}

/** The most recent failures first, and the first few with the log lines that tell why. */
function explain(context: Sources, failures: readonly Found[]): Promise<Service[]> {
  const sinceMs = (found: Found): number => ("unit" in found ? found.unit : found.container).sinceMs ?? 0;
  return Promise.all(
    failures
      .toSorted((a, b) => sinceMs(b) - sinceMs(a))
      .map(async (found, index) => {
        const isExplained = index < DIAGNOSIS_LIMITS.explainedFailures;
        return {
          ...serviceOf(found),
          log: isExplained ? tellingLines(await logOf(context, found)) : undefined,
        };
      }),
  );
}

async function everything(context: Sources): Promise<ServiceStatus> {
  const { host, signal } = context;
  const isSystemd = hasSystemd(host);
  const refusals: string[] = [];
  const noteFailure = (error: unknown): Unit[] => {
    if (!(error instanceof UserError)) throw error;
    refusals.push(`units: ${error.message}`);
    return [];
  };
  const [units, daemons, { containers, unseen }] = await Promise.all([
    isSystemd ? readUnits(host, signal).catch(noteFailure) : [],
    isSystemd ? [] : readDaemons(host, undefined, signal),
    readContainers(host, signal),
  ]);
  const failedUnits = units.filter(isFailing).map((unit) => ({ unit }));
  const failedContainers = containers.filter(containerFailure).map((container) => ({ container }));
  const sound = units.filter((unit) => !isFailing(unit));
  const soundContainers = containers.filter((one) => !containerFailure(one)).map(containerService);
  const isStopped = ({ state }: Service): boolean => state === "exited" || state === "created";
  const isOfSystemd = ({ name }: Unit): number => Number(/^(systemd-|user@|(serial-)?getty@)/.test(name));

  const services = await collect(
    sound.filter(({ name }) => name.endsWith(".service")).sort((a, b) => isOfSystemd(a) - isOfSystemd(b)),
    (unit) => ({ ...unitService(unit), warnings: distressOf(host, unit) }),
    signal,
  );
  const running: Service[] = [...soundContainers.filter((one) => !isStopped(one)), ...services, ...daemons];
  const lists = counted({
    failed: await explain(context, [...failedUnits, ...failedContainers]),
    running: running.sort((a, b) => (b.warnings?.length ?? 0) - (a.warnings?.length ?? 0)),
    timers: sound
      .filter(({ name }) => name.endsWith(".timer"))
      .sort((a, b) => (a.nextRunMs ?? Number.MAX_VALUE) - (b.nextRunMs ?? Number.MAX_VALUE))
      .map(({ name, nextRunMs, lastRunMs }) => ({
        name,
        next: isoTime(nextRunMs),
        last: isoTime(lastRunMs),
      })),
    stoppedContainers: soundContainers.filter(isStopped),
  });
  const gap = failedUnits.length > 0 && (await journalGap(context));
  const notes = [
    ...(isSystemd
      ? []
      : [`${noSystemd(host)}, so there are no units. Process 1 and its children stand in for them.`]),
    ...(gap ? [gap] : []),
    ...[...refusals, ...unseen].map((reason) => `Could not see ${reason}`),
  ];
  return { ...lists, notes };
}

export async function serviceStatus(typed: string | undefined, context: Sources): Promise<ServiceStatus> {
  if (!typed?.trim()) return everything(context);
  const { host, signal } = context;
  const name = checkedName(typed);
  try {
    return { ...counted(NO_LISTS), ...(await inDepth(context, await findService(host, name, signal))) };
  } catch (error) {
    const isUnmanaged = error instanceof UserError && error.code === "not_found" && !hasSystemd(host);
    const [service] = isUnmanaged ? await readDaemons(host, name, signal) : [];
    if (!service) throw error;
    return {
      ...counted(NO_LISTS),
      service,
      notes: [`${noSystemd(host)}; this is the oldest process of that name.`],
    };
  }
}
