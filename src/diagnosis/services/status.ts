import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { isoTime } from "../../core/units.ts";
import { containerFailure } from "../../host/containers/inspection.ts";
import { collect, type Host } from "../../host/host.ts";
import { hasSystemd, listUnits, noSystemd } from "../../host/systemd/systemctl.ts";
import { distressOf } from "../../host/systemd/trouble.ts";
import { isFailing, showUnits, type Unit } from "../../host/systemd/unit.ts";
import { journalGap, type Sources } from "../sources.ts";
import { inDepth, portsOf, serviceOf } from "./describe.ts";
import { checkedName, type Found, findService, readDaemons } from "./find.ts";
import { condense, readServiceLog, tellingLines, toLogLine } from "./log.ts";
import { createServiceMap, type MappedSources } from "./map.ts";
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

async function readTimers(host: Host, signal: AbortSignal): Promise<Unit[]> {
  const rows = (await listUnits(host, signal)).filter(
    (row) => row.name.endsWith(".timer") && row.state === "active",
  );
  return showUnits(
    host,
    rows.map(({ name }) => name),
    signal,
  );
}

/** The most recent failures first, and the first few with the log lines that tell why. */
function explain(context: MappedSources, failures: readonly Found[]): Promise<Service[]> {
  const sinceMs = (found: Found): number => ("unit" in found ? found.unit : found.container).sinceMs ?? 0;
  return Promise.all(
    failures
      .toSorted((a, b) => sinceMs(b) - sinceMs(a))
      .map(async (found, index) => {
        const isExplained = index < DIAGNOSIS_LIMITS.explainedFailures;
        return {
          ...serviceOf(found),
          log: isExplained
            ? tellingLines(condense(await readServiceLog(context, await context.mapped(found)))).map(
                toLogLine,
              )
            : undefined,
        };
      }),
  );
}

async function everything(context: MappedSources): Promise<ServiceStatus> {
  const { host, signal } = context;
  const isSystemd = hasSystemd(host);
  const refusals: string[] = [];
  const noteFailure = (error: unknown): Unit[] => {
    if (!(error instanceof UserError)) throw error;
    refusals.push(`units: ${error.message}`);
    return [];
  };
  const [units, daemons, { containers, unseen }] = await Promise.all([
    isSystemd
      ? Promise.all([context.units(), context.userUnits(), readTimers(host, signal)]).then(
          (lists) => lists.flat(),
          noteFailure,
        )
      : [],
    isSystemd ? [] : readDaemons(host, undefined, signal),
    context.containers(),
  ]);
  const failedUnits = units.filter(isFailing).map((unit) => ({ unit }));
  const failedContainers = containers.filter(containerFailure).map((container) => ({ container }));
  const sound = units.filter((unit) => !isFailing(unit));
  const placed = async (found: Found): Promise<Service> => ({
    ...serviceOf(found),
    ports: portsOf(await context.mapped(found)),
  });
  const soundContainers = await Promise.all(
    containers.filter((one) => !containerFailure(one)).map((container) => placed({ container })),
  );
  const isStopped = ({ state }: Service): boolean => state === "exited" || state === "created";
  const isOfSystemd = ({ name, owner }: Unit): number =>
    Number(owner !== undefined || /^(systemd-|user@|(serial-)?getty@)/.test(name));

  const services = await Promise.all(
    await collect(
      sound.filter(({ name }) => name.endsWith(".service")).sort((a, b) => isOfSystemd(a) - isOfSystemd(b)),
      async (unit) => ({ ...(await placed({ unit })), warnings: distressOf(host, unit) }),
      signal,
    ),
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
  if (!typed?.trim()) return everything({ ...context, ...createServiceMap(context) });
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
