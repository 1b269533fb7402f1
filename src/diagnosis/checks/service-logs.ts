import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { someOf } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import { isFailing } from "../../host/systemd/unit.ts";
import { PRIORITY } from "../../logs/entry.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import { type Check, call, type Observation } from "../check.ts";
import { orElse } from "../host-files.ts";
import type { Look } from "../look.ts";
import { COMPLAINT_WINDOW_MS, judgeLog } from "../services/complaints.ts";
import { fromJournal, isOfRun, isTroubled, readLogFile, readOutput, type Said } from "../services/log.ts";
import { type MappedService, unitKey } from "../services/map.ts";
import { areLogsClosed, entriesOf, WRITER_FIELDS } from "../sources.ts";
import {
  faultOf,
  type LogFault,
  leadsElsewhere,
  lookDeeper,
  type Notes,
  WEIGHTS,
  type Writer,
} from "./asked-logs.ts";
import { editsElsewhere, pathNotes, strayLogs, whatRuns } from "./asked-notes.ts";

/** Each costs a start of the engine's client, where its log file is out of reach. */
const CONTAINERS_ASKED = 8;

/** Runs on every host, and is nobody's question. */
const PLUMBING = /^(\w+:)?(dbus|systemd-|(serial-|console-)?getty)/;

/** A `unitKey`, or a container's name. */
function writerOf({ unit, fields }: JournalEntry): string | undefined {
  return (
    fields.CONTAINER_NAME ??
    (fields._SYSTEMD_USER_UNIT ? `${fields._UID}:${fields._SYSTEMD_USER_UNIT}` : unit)
  );
}

function keyOf({ found }: MappedService): string {
  return "unit" in found ? unitKey(found.unit) : found.container.name;
}

/** The last hour's entries, by writer. If a few chatty writers fill the limit, the other services are read again. */
async function entriesByWriter(
  look: Look,
  services: Promise<readonly MappedService[]>,
): Promise<Map<string | undefined, JournalEntry[]>> {
  const { filed, printed } = await look.recentJournal();
  const byWriter = groupBy(printed, writerOf);
  const last = DIAGNOSIS_LIMITS.journalEntries;
  const quiet =
    printed.length < last
      ? []
      : (await services).filter(
          (service) => "unit" in service.found && (byWriter.get(keyOf(service))?.length ?? 0) < last / 10,
        );
  const matches = quiet.map((service) => `_SYSTEMD_UNIT=${keyOf(service)}`);
  const untilMs = (printed[0]?.timeMs ?? 0) - 1;
  const earlier =
    matches.length > 0
      ? await entriesOf(look, {
          matches,
          sinceMs: look.nowMs - COMPLAINT_WINDOW_MS,
          untilMs,
          last,
          fields: WRITER_FIELDS,
        })
      : [];
  return groupBy(
    [...filed, ...earlier.filter(({ priority }) => priority > PRIORITY.error), ...printed].sort(
      (a, b) => a.timeMs - b.timeMs,
    ),
    writerOf,
  );
}

/** The complaints in a service's files that were written within the window. */
async function readRecentFiles(look: Look, service: MappedService): Promise<Said[]> {
  const files = (await service.logFiles()).filter(
    ({ writtenMs }) => writtenMs > look.nowMs - COMPLAINT_WINDOW_MS && isOfRun(service, writtenMs),
  );
  return (await Promise.all(files.map((file) => readLogFile(look, file, false)))).flat();
}

async function readPrinted(look: Look, service: MappedService, mayAskEngine: boolean): Promise<Said[]> {
  if (!("container" in service.found) || areLogsClosed(look)) return [];
  const { logFile } = service.found.container;
  if (logFile && process.geteuid?.() === 0) return readLogFile(look, { path: logFile }, false);
  return mayAskEngine ? readOutput(look, service, look.nowMs - COMPLAINT_WINDOW_MS) : [];
}

/** The writers that are no service: programs in login sessions and scheduled jobs, the kernel, and unclaimed files. */
async function strayWriters(
  look: Look,
  services: readonly MappedService[],
  journal: ReadonlyMap<string | undefined, JournalEntry[]>,
): Promise<Writer[]> {
  const keys = new Set<string | undefined>(services.map(keyOf));
  const entries = [...journal].flatMap(([key, own]) => (keys.has(key) ? [] : own));
  const claimed = (await Promise.all(services.map((service) => orElse(service.logFiles(), []))))
    .flat()
    .map(({ path }) => path);
  const inJournal = [
    ...groupBy(entries, ({ unit, source = "journal" }) =>
      unit?.endsWith(".service") && source !== "systemd" ? unit : source,
    ),
  ].map(([name, own]) => ({
    name,
    log: fromJournal(own, isTroubled),
  }));
  return [...inJournal, ...(await orElse(strayLogs(look, new Set(claimed)), []))];
}

/** The ends of the logs of every running service that was not asked about. */
async function skim(
  look: Look,
  services: readonly MappedService[],
  journal: Promise<ReadonlyMap<string | undefined, JournalEntry[]>>,
): Promise<{ writers: (Writer & { faults: LogFault[] })[]; unseen: string[] }> {
  const isRoot = process.geteuid?.() === 0;
  const running = services.filter(
    ({ pids, found }) => pids.length > 0 && !("unit" in found && isFailing(found.unit)),
  );
  const byEngine = running.filter(
    ({ found }) => "container" in found && !(found.container.logFile && isRoot),
  );
  let unread = 0;
  const late: string[] = [];
  const writers = await Promise.all(
    running.map(async (service) => {
      const filed = orElse(readRecentFiles(look, service), undefined, DIAGNOSIS_LIMITS.managerMs);
      const entries = (await journal).get(keyOf(service));
      const mayAskEngine = !entries && byEngine.indexOf(service) < CONTAINERS_ASKED;
      if (!entries && !mayAskEngine) unread++;
      if (!(await filed)) late.push(service.name);
      const log = [
        ...fromJournal(entries ?? [], isTroubled),
        ...(await orElse(readPrinted(look, service, mayAskEngine), [])),
        ...((await filed) ?? []),
      ];
      const faults = faultOf(
        service,
        (await judgeLog(look, service, log, false)).filter(({ isFault }) => isFault),
        false,
      );
      return { name: service.name, service, log, faults };
    }),
  );
  return {
    writers,
    unseen: [
      ...(unread > 0 ? [`the output of ${count(unread, "more container")}: name one in about`] : []),
      ...(late.length > 0
        ? [`the log files of ${someOf(late.slice(0, 3), late.length)} gave no answer in time`]
        : []),
    ],
  };
}

export const serviceLogs: Check = {
  name: "service logs",
  async run(look) {
    const answer = orElse(entriesByWriter(look, look.services()), undefined, DIAGNOSIS_LIMITS.managerMs);
    const journal = answer.then((entries) => entries ?? new Map<string | undefined, JournalEntry[]>());
    const [services, asked] = await Promise.all([look.services(), look.askedServices()]);
    const others = services.filter((service) => !asked.includes(service));
    const [deep, { writers, unseen }] = await Promise.all([
      Promise.all(asked.map((service) => lookDeeper(look, service))),
      skim(look, others, journal),
    ]);
    const faults = [...deep, ...writers].flatMap((writer) => writer.faults);
    const gaps = [
      ...unseen,
      ...((await answer) || (await look.journalGap()) ? [] : ["the journal gave no answer"]),
      ...look.unanswered().map((manager) => `${manager} gave no list of its services in time`),
    ];
    const observations: Observation[] = [
      // A unit that only stands for others has their log files too.
      ...[...groupBy(faults, ({ id, file }) => file ?? id).values()].flatMap((same) => same.slice(0, 1)),
      ...gaps.map((reason) => ({ unseen: reason })),
    ];
    if (look.about.text === "") return observations;

    const quiet = writers.filter(({ name, faults }) => faults.length === 0 && !PLUMBING.test(name));
    const ofPaths = await orElse(pathNotes(look), { faults: [], notes: [] });
    const notes: Notes[] = [
      ...deep.flatMap(({ notes }) => notes),
      { weight: WEIGHTS.telling, lines: ofPaths.notes },
      ...(await leadsElsewhere(look, [
        ...quiet,
        ...(await strayWriters(look, [...services, ...asked], await journal)),
      ])),
      {
        weight: asked.length > 0 ? WEIGHTS.lastWords : WEIGHTS.elsewhere,
        lines: await editsElsewhere(others),
      },
      {
        weight: WEIGHTS.lastWords,
        lines: asked.length > 0 ? [] : whatRuns(others.filter(({ name }) => !PLUMBING.test(name))),
      },
    ];
    const next = asked[0] && call("service_status", { name: asked[0].name });
    return [
      ...observations,
      ...ofPaths.faults,
      ...notes
        .sort((a, b) => b.weight - a.weight)
        .flatMap(({ lines }) => lines.map((note) => ({ note, next }))),
    ];
  },
};
