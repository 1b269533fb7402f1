// What the host's own logs say happened, to set beside the recorded figures.

import type { ChartMark } from "../../core/chart.ts";
import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { someOf } from "../../core/text.ts";
import { bytes, duration, MIB, MINUTE_MS } from "../../core/units.ts";
import { counter } from "../../host/fields.ts";
import { tidy } from "../evidence.ts";
import { type RecentSources, SOURCES } from "../recent.ts";
import { listUnitEvents, readUnitEvents } from "../services/unit-events.ts";
import { entriesOf, type Sources } from "../sources.ts";

const orNone = <T>(items: Promise<T[]>): Promise<T[]> => items.catch(() => []);

export async function readServiceMarks(
  context: Sources,
  sinceMs: number,
  untilMs: number,
): Promise<ChartMark[]> {
  return listUnitEvents(await orNone(readUnitEvents(context, sinceMs, untilMs))).map(
    ({ timeMs, subject, what }) => ({
      timeMs,
      kind: "service",
      text: tidy(`${subject} ${what}`),
    }),
  );
}

/** Boots, packages and hostlamp's own operations. An upgrade of many packages is one mark. */
export async function readChangeMarks(
  context: RecentSources,
  sinceMs: number,
  untilMs: number,
): Promise<ChartMark[]> {
  const isInSpan = ({ timeMs }: { timeMs: number }): boolean => timeMs >= sinceMs && timeMs <= untilMs;
  const eventsOf = (kind: "boots" | "packages") =>
    orNone(SOURCES[kind](context, sinceMs).then(({ events }) => events.filter(isInSpan)));
  const [boots, packages] = await Promise.all([eventsOf("boots"), eventsOf("packages")]);
  const upgrades = [...groupBy(packages, ({ timeMs }) => Math.floor(timeMs / (5 * MINUTE_MS))).values()];
  const marks: ChartMark[] = [
    ...boots.map(({ timeMs, what }) => ({ timeMs, kind: "boot" as const, text: `host ${what}` })),
    ...upgrades.map((group) => {
      const shown = group
        .slice(0, 3)
        .map(({ subject, what }) => (group.length > 1 ? subject : `${subject} ${what}`));
      return {
        timeMs: group[0]?.timeMs ?? 0,
        kind: "package" as const,
        text: `${group.length > 1 ? "packages changed: " : ""}${someOf(shown, group.length)}`,
      };
    }),
    ...context.recentOperations(sinceMs).map(({ id, title, failure, decidedAt, requestedAt }) => ({
      timeMs: Date.parse(decidedAt ?? requestedAt),
      kind: "operation" as const,
      text: failure ? `${title} (failed)` : title,
      id,
    })),
  ];
  return marks.filter(isInSpan).map((mark) => ({ ...mark, text: tidy(mark.text) }));
}

/** SD_MESSAGE_UNIT_RESOURCES: what a unit used in all, logged when it ends. */
const UNIT_RESOURCES = "ae8f7b866b0347b9af31fe1c80b127c0";
const HEAVY = { cpuSeconds: 1, ioBytes: 100 * MIB };

export interface EndedJob {
  readonly timeMs: number;
  readonly unit: string;
  readonly cpuSeconds: number;
  /** `used 4s of CPU` */
  readonly what: string;
}

/** Units that worked hard and ended. systemd tells of those that came and went between two samples, or with no recorder. */
export async function readEndedJobs(context: Sources, sinceMs: number, untilMs: number): Promise<EndedJob[]> {
  const entries = await orNone(
    entriesOf(context, {
      matches: ["_PID=1", `MESSAGE_ID=${UNIT_RESOURCES}`],
      fields: ["CPU_USAGE_NSEC", "IO_METRIC_READ_BYTES", "IO_METRIC_WRITE_BYTES"],
      last: DIAGNOSIS_LIMITS.unitEvents,
      sinceMs,
      untilMs,
    }),
  );
  return entries.flatMap(({ timeMs, unit = "", fields }) => {
    const cpuSeconds = counter(fields.CPU_USAGE_NSEC) / 1e9;
    const ioBytes = counter(fields.IO_METRIC_READ_BYTES) + counter(fields.IO_METRIC_WRITE_BYTES);
    // A slice only repeats its units.
    if (unit.endsWith(".slice") || (cpuSeconds < HEAVY.cpuSeconds && ioBytes < HEAVY.ioBytes)) return [];
    const io = ioBytes > 0 ? ` and ${bytes(ioBytes)} of I/O` : "";
    return { timeMs, unit, cpuSeconds, what: `used ${duration(cpuSeconds)} of CPU${io}` };
  });
}
