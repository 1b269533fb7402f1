import { messageOf, UserError } from "../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { parseWindow } from "../core/moment.ts";
import type { Operation } from "../core/operation.ts";
import { someOf } from "../core/text.ts";
import { count, DAY_MS, localTime } from "../core/units.ts";
import type { Changes } from "../files/changes/changes.ts";
import { readEtcChanges } from "../host/etc-changes.ts";
import { readContainerKind } from "../host/identity.ts";
import { packageManagers } from "../host/packages/managers.ts";
import { hasSystemd, noSystemd, readBoots } from "../host/systemd/systemctl.ts";
import { readStartMs } from "../host/time.ts";
import { readAccessChanges } from "./logins/changes.ts";
import { readUnitEvents, summariseUnitEvents } from "./services/unit-events.ts";
import { areLogsClosed, journalGap, type Sources } from "./sources.ts";

export type Kind = "hostlamp" | "commands" | "access" | "boots" | "units" | "packages" | "etc";

export interface Change {
  readonly kind: Kind;
  readonly time: string;
  readonly subject: string;
  readonly what: string;
  readonly id?: string | undefined;
}

export interface RecentSources extends Sources {
  readonly changes: Changes;
  recentOperations(sinceMs: number): Operation[];
}

interface Findings {
  /** May include some from before the time asked for. */
  readonly events: { timeMs: number; subject: string; what: string; id?: string; isMinor?: boolean }[];
  readonly gaps?: string[];
}

type Source = (context: RecentSources, sinceMs: number) => Promise<Findings>;

const LISTED_ELSEWHERE = ["write_file", "edit_file", "undo_change", "probe"];

const hostlamp: Source = async ({ changes }) => ({
  events: changes
    .list()
    .reverse()
    .map(({ id, time, path, kind, title, paths = [], undoneBy }) => ({
      timeMs: Date.parse(time),
      subject: paths.length > 1 ? someOf(paths.slice(0, 3), paths.length) : path,
      what: (title ? `by "${title}"` : kind) + (undoneBy ? ", since undone" : ""),
      id,
    })),
});

/** Those that changed only files are among `hostlamp`'s, with their undo ids. */
const commands: Source = async ({ recentOperations }, sinceMs) => ({
  events: recentOperations(sinceMs)
    .filter(({ tool }) => !LISTED_ELSEWHERE.includes(tool))
    .reverse()
    .map(({ id, title, caller, state, failure, decidedAt, requestedAt, arguments: { command } }) => {
      const outcome = state === "running" ? "still running" : failure ? `failed: ${failure}` : "done";
      return {
        timeMs: Date.parse(decidedAt ?? requestedAt),
        subject: typeof command === "string" ? command : title,
        what: `(${outcome}; asked by ${caller}; operation ${id})`,
      };
    }),
});

const access: Source = async (context, sinceMs) => ({
  events: await readAccessChanges(context, sinceMs),
  gaps:
    process.geteuid?.() === 0 ? [] : ["sudo rights, and other accounts' keys and crontabs, which need root"],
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
  const entries = await readUnitEvents(context, { sinceMs });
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

export const SOURCES: Record<Kind, Source> = { hostlamp, commands, access, boots, units, packages, etc };

/** Newest first within each kind, and minor changes last. */
export async function readRecentChanges(
  since: string,
  context: RecentSources,
): Promise<{ since: string; changes: Change[]; notes: string[] }> {
  const kinds = Object.keys(SOURCES) as Kind[];
  const [sinceMs] = spanAsked({ since });
  context.progress("Reading package logs, the journal and /etc");
  const results = await Promise.all(
    kinds.map((kind) =>
      SOURCES[kind](context, sinceMs).catch(
        (error): Findings => ({ events: [], gaps: [`${kind}: ${messageOf(error)}`] }),
      ),
    ),
  );
  context.signal.throwIfAborted();

  const lists = kinds.map((kind, index) =>
    (results[index]?.events ?? [])
      .filter(({ timeMs }) => timeMs >= sinceMs)
      // Logs count in seconds, and of two entries in one second the later comes last.
      .reverse()
      .sort((a, b) => Number(a.isMinor ?? false) - Number(b.isMinor ?? false) || b.timeMs - a.timeMs)
      .map(
        ({ timeMs, subject, what, id }): Change => ({
          kind,
          time: new Date(timeMs).toISOString(),
          subject,
          what,
          id,
        }),
      ),
  );
  return {
    since: new Date(sinceMs).toISOString(),
    changes: lists.flat(),
    notes: results.flatMap(({ gaps = [] }) => gaps),
  };
}

/** By default the last day, or the day before `until`. */
export function spanAsked(
  query: { since?: string; until?: string },
  nowMs = Date.now(),
): [sinceMs: number, untilMs: number] {
  const window = parseWindow(
    { since: query.since?.trim() || undefined, until: query.until?.trim() || undefined },
    nowMs,
  );
  const untilMs = Math.min(window.untilMs ?? nowMs, nowMs);
  const sinceMs = window.sinceMs ?? untilMs - DAY_MS;
  if (sinceMs <= untilMs) return [sinceMs, untilMs];
  throw new UserError(
    "invalid_input",
    `since (${localTime(sinceMs)}) is in the future. Give one such as 24h.`,
  );
}
