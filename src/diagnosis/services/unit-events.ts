import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import type { LogContext } from "../../logs/question.ts";
import { entriesOf } from "../sources.ts";

/** From systemd's catalog (sd-messages.h). */
export const MESSAGE_IDS = {
  started: "39f53479d3a045ac8e11786248231fbf",
  stopped: "9d1aaa27d60140bd96365438aad20286",
  reloaded: "7b05ebc668384222baa8881179cfda54",
  succeeded: "7ad2d189f7e94e70a38c781354912448",
  failed: "d9b373ed55a64feb8242e02dbe79a49c",
  oomKill: "fe6faa94e7774663a0da52717891d8ef",
  bootFinished: "b07a249cd024414a82dd00cd181378ff",
  /** Also what the manager of a container logs. */
  sessionFinished: "eed00a68ffd84e31882105fd973abdd1",
} as const;

type Happening = "started" | "restarted" | "stopped" | "reloaded" | "failed";

/** What systemd does for each login and each `systemd-run`. */
const PASSING_UNIT = /^(user@|user-runtime-dir@|run-[urp][0-9a-f]|(serial-|container-)?getty@)/;

/** The messages of the system's manager about jobs and failures, oldest first, with `more` kinds and fields. */
export function readUnitEvents(
  context: LogContext,
  span: { sinceMs: number; untilMs?: number },
  more: { ids: string[]; fields: string[] } = { ids: [], fields: [] },
): Promise<JournalEntry[]> {
  const { oomKill: _, ...wanted } = MESSAGE_IDS;
  return entriesOf(context, {
    matches: ["_PID=1", ...[...Object.values(wanted), ...more.ids].map((id) => `MESSAGE_ID=${id}`)],
    fields: ["MESSAGE_ID", "_BOOT_ID", "JOB_RESULT", ...more.fields],
    last: DIAGNOSIS_LIMITS.unitEvents,
    ...span,
  });
}

/** Leaves out the starts of a boot and the stops of a shutdown, but none of their failures. */
function betweenBootAndShutdown(entries: readonly JournalEntry[]): JournalEntry[] {
  return [...groupBy(entries, ({ fields }) => fields._BOOT_ID).values()].flatMap((boot) => {
    const start = boot.findIndex(
      ({ fields }) =>
        fields.MESSAGE_ID === MESSAGE_IDS.bootFinished || fields.MESSAGE_ID === MESSAGE_IDS.sessionFinished,
    );
    // A shutdown begins by stopping the default target, and each service that it then stops comes after.
    const end = boot.findIndex(
      ({ unit, fields }, index) =>
        fields.MESSAGE_ID === MESSAGE_IDS.stopped &&
        unit === "multi-user.target" &&
        !boot
          .slice(index)
          .some((later) => later.unit === unit && later.fields.MESSAGE_ID === MESSAGE_IDS.started),
    );
    return boot.filter(
      ({ fields }, index) =>
        fields.MESSAGE_ID === MESSAGE_IDS.failed || (index > start && (end < 0 || index < end)),
    );
  });
}

function happenings(entries: readonly JournalEntry[]): { timeMs: number; what: Happening }[] {
  const found: { timeMs: number; what: Happening }[] = [];
  for (const { timeMs, message, fields } of entries) {
    const last = found.at(-1)?.what;
    const isDone = (fields.JOB_RESULT ?? "done") === "done" && !message.includes("skipped");
    if (fields.MESSAGE_ID === MESSAGE_IDS.failed) found.push({ timeMs, what: "failed" });
    if (fields.MESSAGE_ID === MESSAGE_IDS.reloaded && isDone) found.push({ timeMs, what: "reloaded" });
    if (fields.MESSAGE_ID === MESSAGE_IDS.stopped) found.push({ timeMs, what: "stopped" });
    // A job that a timer or a request started has ended well.
    if (fields.MESSAGE_ID === MESSAGE_IDS.succeeded && last === "started") found.pop();
    if (fields.MESSAGE_ID === MESSAGE_IDS.started && isDone) {
      if (last === "stopped") found.splice(-1, 1, { timeMs, what: "restarted" });
      else if (!message.startsWith("Finished"))
        found.push({ timeMs, what: last === "failed" ? "restarted" : "started" });
    }
  }
  return found;
}

interface UnitEvent {
  timeMs: number;
  subject: string;
  what: string;
}

/** What happened to each service, oldest first within a service. */
export function listUnitEvents(entries: readonly JournalEntry[]): UnitEvent[] {
  const ofServices = betweenBootAndShutdown(entries).filter(
    ({ unit = "" }) => /\.(service|mount)$/.test(unit) && !PASSING_UNIT.test(unit),
  );
  return [...groupBy(ofServices, ({ unit = "" }) => unit)].flatMap(([subject, events]) =>
    happenings(events)
      .filter(({ what }) => subject.endsWith(".service") || what === "failed")
      .map((happening) => ({ ...happening, subject })),
  );
}

/** One line for each service: `failed 3 times, restarted 3 times`, with what came last at the end. */
export function summariseUnitEvents(entries: readonly JournalEntry[]): UnitEvent[] {
  return [...groupBy(listUnitEvents(entries), ({ subject }) => subject)].flatMap(([subject, events]) => {
    const found = events.reverse();
    const tallies = [...groupBy(found, ({ what }) => what)].reverse();
    const what = tallies
      .map(([word, { length }]) => (length > 1 ? `${word} ${length} times` : word))
      .join(", ");
    return found[0] ? { timeMs: found[0].timeMs, subject, what } : [];
  });
}
