import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, localTime } from "../../core/units.ts";
import { readUnitEvents, summariseUnitEvents } from "../../diagnosis/services/unit-events.ts";
import { areLogsClosed, journalGap } from "../../diagnosis/sources.ts";
import { readEtcChanges } from "../../host/etc-changes.ts";
import { readContainerKind } from "../../host/identity.ts";
import { packageManagers } from "../../host/packages/managers.ts";
import { hasSystemd, noSystemd, readBoots } from "../../host/systemd/systemctl.ts";
import { readStartMs } from "../../host/time.ts";
import type { ToolContext } from "../tool.ts";
import type { Kind } from "./report.ts";

export interface Findings {
  /** May include some from before the time asked for. */
  readonly events: { timeMs: number; subject: string; what: string; id?: string; isMinor?: boolean }[];
  readonly gaps?: string[];
}

type Source = (context: ToolContext, sinceMs: number) => Promise<Findings>;

const hostlamp: Source = async ({ changes, files }) => ({
  events: changes
    .list()
    .filter(({ path }) => files.boundary.judge(path) !== "outside")
    .reverse()
    .map(({ id, time, path, kind, undoneBy }) => ({
      timeMs: Date.parse(time),
      subject: path,
      what: undoneBy ? `${kind}, since undone` : kind,
      id,
    })),
});

const boots: Source = async (context) => {
  const { host, signal } = context;
  const currentId = host.read("/proc/sys/kernel/random/boot_id")?.trim().replaceAll("-", "");
  const earlier = (hasSystemd(host) && !areLogsClosed(context) ? await readBoots(host, signal) : []).filter(
    ({ id }) => id !== currentId,
  );
  const what = readContainerKind(host) ? "started (a container)" : "booted";
  const times = [...earlier.map(({ firstEntryMs }) => firstEntryMs), readStartMs(host)];
  return { events: times.map((timeMs) => ({ timeMs, subject: "host", what })) };
};

const units: Source = async (context, sinceMs) => {
  const missing = (reason: string): Findings => ({
    events: [],
    gaps: [`service restarts and earlier boots: ${reason}`],
  });
  const gap = hasSystemd(context.host) ? await journalGap(context) : noSystemd(context.host);
  if (gap) return missing(gap);
  const entries = await readUnitEvents(context, sinceMs);
  const isCut = entries.length >= DIAGNOSIS_LIMITS.unitEvents;
  return {
    events: summariseUnitEvents(entries),
    gaps: isCut ? [`services before ${localTime(entries[0]?.timeMs ?? 0)}: there are too many events`] : [],
  };
};

const packages: Source = async ({ host, signal }, sinceMs) => {
  const managers = packageManagers(host);
  const histories = await Promise.all(managers.map(({ history }) => history(host, sinceMs, signal)));
  return {
    events: histories
      .flatMap(({ events }) => events)
      .map(({ timeMs, name, action, version, previous }) => ({
        timeMs,
        subject: name,
        what: previous ? `${previous} -> ${version}` : `${version} ${action}`,
      })),
    gaps: histories.flatMap(({ gap }, index) =>
      gap ? `all of ${managers[index]?.name}'s history: ${gap}` : [],
    ),
  };
};

const etc: Source = async ({ host, files: { boundary }, signal }, sinceMs) => {
  const leadsToRoot = (folder: string): boolean =>
    boundary.roots.some((root) => root.startsWith(`${folder}/`));
  const judge = boundary.judgeBelow("/etc");
  const mayEnter = (folder: string): boolean =>
    judge(folder) === "open" || (judge(folder) === "outside" && leadsToRoot(folder));
  if (!mayEnter("/etc")) return { events: [], gaps: ["/etc, which is closed to hostlamp's tools"] };
  const { changes, closedFolders, isComplete } = await readEtcChanges(host, sinceMs, mayEnter, signal);
  return {
    events: changes
      .filter(({ path }) => judge(path) !== "outside")
      .map(({ path, timeMs, isEdit }) => ({
        timeMs,
        subject: path,
        what: isEdit ? "" : "(put in place, or mode changed)",
        // One upgrade touches hundreds, which must not hide the one file that somebody edited.
        isMinor: !isEdit,
      })),
    gaps: [
      ...(closedFolders > 0
        ? [`${count(closedFolders, "folder")} under /etc, secret or closed to this account`]
        : []),
      ...(isComplete ? [] : [`/etc beyond its first ${DIAGNOSIS_LIMITS.etcEntries} entries`]),
    ],
  };
};

export const SOURCES: Record<Kind, Source> = { hostlamp, boots, units, packages, etc };
