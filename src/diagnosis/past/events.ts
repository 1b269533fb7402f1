// What the host's own logs say happened, to set beside the recorded figures.

import type { ChartMark } from "../../core/chart.ts";
import { groupBy } from "../../core/collections.ts";
import { someOf } from "../../core/text.ts";
import { bytes, duration, MIB, MINUTE_MS, SECOND_MS } from "../../core/units.ts";
import { counter } from "../../host/fields.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import { tidy } from "../evidence.ts";
import { type RecentSources, SOURCES } from "../recent.ts";
import { listUnitEvents, MESSAGE_IDS, readUnitEvents } from "../services/unit-events.ts";
import type { Sources } from "../sources.ts";

const orNone = <T>(items: Promise<T[]>): Promise<T[]> => items.catch(() => []);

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
  const operations = context.recentOperations(sinceMs);
  // Of all that the history tells, only a command may quote a credential.
  const masker = await context.host.masker(operations.map(({ title }) => title).join("\n"));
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
    ...operations.map(({ id, title, failure, decidedAt, requestedAt }) => ({
      timeMs: Date.parse(decidedAt ?? requestedAt),
      kind: "operation" as const,
      text: `${masker.text(title)}${failure ? " failed" : ""}`,
      id,
    })),
  ];
  return marks.filter(isInSpan).map((mark) => ({ ...mark, text: tidy(mark.text) }));
}

/** From systemd's catalog: a unit begins to start, and what it used in all, which is logged when it ends. */
const [STARTING, RESOURCES] = ["7d4958e842da4a758f6c1cdc7b36dcc5", "ae8f7b866b0347b9af31fe1c80b127c0"];
const USE_FIELDS = ["CPU_USAGE_NSEC", "IO_METRIC_READ_BYTES", "IO_METRIC_WRITE_BYTES"];
const HEAVY = { cpuSeconds: 1, ioBytes: 100 * MIB, runSeconds: 3 };

export interface EndedJob {
  readonly timeMs: number;
  readonly unit: string;
  /** Its seconds of CPU. Below 1 if only the length of its run is known. */
  readonly effort: number;
  /** `ran for 5s, used 4s of CPU` */
  readonly what: string;
}

interface UnitRun {
  readonly unit: string;
  startMs?: number;
  endMs?: number;
  /** It was told to stop, as a daemon is and a job is not. */
  wasStopped?: boolean;
  used?: JournalEntry["fields"];
}

/** From the entries of one unit. */
function runsOf(entries: readonly JournalEntry[]): UnitRun[] {
  const unit = entries[0]?.unit ?? "";
  const runs: UnitRun[] = [{ unit }];
  for (const { timeMs, message, fields } of entries) {
    const [id, run] = [fields.MESSAGE_ID, runs.at(-1) as UnitRun];
    // A oneshot service is "started" only once it has finished.
    const isStart = id === STARTING || (id === MESSAGE_IDS.started && !message.startsWith("Finished"));
    if (isStart && (run.endMs || !run.startMs)) runs.push({ unit, startMs: timeMs });
    if (id === MESSAGE_IDS.succeeded || id === MESSAGE_IDS.failed || id === RESOURCES) run.endMs ??= timeMs;
    if (id === MESSAGE_IDS.stopped) run.wasStopped = true;
    if (id === RESOURCES) run.used = fields;
  }
  return runs;
}

function jobOf({ unit, startMs, endMs, wasStopped, used = {} }: UnitRun): EndedJob[] {
  const cpuSeconds = counter(used.CPU_USAGE_NSEC) / 1e9;
  const ioBytes = counter(used.IO_METRIC_READ_BYTES) + counter(used.IO_METRIC_WRITE_BYTES);
  const runSeconds = startMs && endMs ? (endMs - startMs) / SECOND_MS : 0;
  const isHeavy = cpuSeconds >= HEAVY.cpuSeconds || ioBytes >= HEAVY.ioBytes;
  if (!endMs || !(isHeavy || (runSeconds >= HEAVY.runSeconds && !wasStopped))) return [];
  const facts = [
    runSeconds > 0 && `ran for ${duration(runSeconds)}`,
    cpuSeconds >= 1 && `used ${duration(cpuSeconds)} of CPU`,
    ioBytes > 0 && `moved ${bytes(ioBytes)}`,
  ];
  const effort = isHeavy ? Math.max(1, cpuSeconds) : runSeconds / (runSeconds + 60);
  return [{ timeMs: endMs, unit, effort, what: facts.filter(Boolean).join(", ") }];
}

export interface UnitLog {
  /** Units that worked and ended. It tells of those that came and went between two samples, or with no recorder. */
  readonly jobs: EndedJob[];
  readonly marks: ChartMark[];
}

export async function readUnitLog(context: Sources, sinceMs: number, untilMs: number): Promise<UnitLog> {
  const more = { ids: [STARTING, RESOURCES], fields: USE_FIELDS };
  const entries = await orNone(readUnitEvents(context, { sinceMs, untilMs }, more));
  const ofJobs = entries.filter(({ unit = "" }) => /\.(service|scope)$/.test(unit));
  // A run that a crash cut short has no end, and the next boot's is another.
  const byUnit = groupBy(ofJobs, ({ unit, fields }) => `${fields._BOOT_ID} ${unit}`);
  return {
    jobs: [...byUnit.values()].flatMap(runsOf).flatMap(jobOf),
    marks: listUnitEvents(entries).map(({ timeMs, subject, what }) => ({
      timeMs,
      kind: "service",
      text: tidy(`${subject} ${what}`),
    })),
  };
}
