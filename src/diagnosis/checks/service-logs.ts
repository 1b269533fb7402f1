import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, DAY_MS, SECOND_MS } from "../../core/units.ts";
import { isFailing } from "../../host/systemd/unit.ts";
import { PRIORITY } from "../../logs/entry.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import { relevance } from "../about.ts";
import { type Check, call, type Fault, type Observation } from "../check.ts";
import { top } from "../evidence.ts";
import { followErrors, isFollowable, unmetSettings } from "../follow/follow.ts";
import { orElse } from "../host-files.ts";
import type { Look } from "../look.ts";
import {
  COMPLAINT_WINDOW_MS,
  complaintsIn,
  isExpected,
  isMissingPage,
  type Judged,
  judgeLog,
  quoteComplaint,
} from "../services/complaints.ts";
import { summariseService } from "../services/describe.ts";
import {
  condense,
  fromJournal,
  quote,
  readLogFile,
  readOutput,
  readServiceLog,
  runStartMs,
  type Said,
  TROUBLE,
} from "../services/log.ts";
import type { MappedService } from "../services/map.ts";
import { areLogsClosed, entriesOf, WRITER_FIELDS } from "../sources.ts";
import { editsElsewhere, pathNotes, processNotes, settingNotes, strayLogs, whatRuns } from "./asked-notes.ts";

/** Each costs a start of the engine's client, where its log file is out of reach. */
const CONTAINERS_ASKED = 8;

const MOST_LEADS = 4;
/** What a service warns of this soon after its start, it says at every start. */
const START_UP_MS = 5 * SECOND_MS;
const REFUSAL = /denied|refused|reject|not (allowed|authori[sz]ed|permitted)|too (many|large)/i;
/** Runs on every host, and is nobody's question. */
const PLUMBING = /^(\w+:)?(dbus|systemd-|(serial-|console-)?getty)/;

/** The key of `nameOf`, but with a user's number for the name, and a container's name alone. */
function writerOf({ unit, fields }: JournalEntry): string | undefined {
  return (
    fields.CONTAINER_NAME ??
    (fields._SYSTEMD_USER_UNIT ? `${fields._UID}:${fields._SYSTEMD_USER_UNIT}` : unit)
  );
}

function keyOf({ found }: MappedService): string {
  if ("container" in found) return found.container.name;
  return found.unit.owner ? `${found.unit.owner.uid}:${found.unit.name}` : found.unit.name;
}

const isTroubled = ({ message, priority }: JournalEntry): boolean =>
  priority <= PRIORITY.warning || TROUBLE.test(message);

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
    ({ writtenMs }) => writtenMs > look.nowMs - COMPLAINT_WINDOW_MS,
  );
  return (await Promise.all(files.map((file) => readLogFile(look, file, false)))).flat();
}

async function readPrinted(look: Look, service: MappedService, mayAskEngine: boolean): Promise<Said[]> {
  if (!("container" in service.found) || areLogsClosed(look)) return [];
  const { logFile } = service.found.container;
  if (logFile && process.geteuid?.() === 0) return readLogFile(look, { path: logFile }, false);
  return mayAskEngine ? readOutput(look, service, look.nowMs - COMPLAINT_WINDOW_MS) : [];
}

function faultOf({ name, pids }: MappedService, complaints: readonly Judged[], isAsked: boolean): Fault[] {
  const [worst] = complaints;
  if (!worst) return [];
  const { last, followed } = worst;
  const evidence = complaints
    .slice(0, 3)
    .flatMap((one) => [quoteComplaint(one), ...one.context.map(quote), ...one.followed.facts]);
  return [
    {
      id: `log:${name}`,
      severity: "warning",
      title: `${name} ${pids.length > 0 ? "is running, but logs" : "ended with no failure, but logged"} ${last.priority <= PRIORITY.critical ? "a fatal error" : "errors"}${last.file ? ` in ${last.file}` : ""}`,
      evidence: [...new Set(evidence)],
      causedBy: [...followed.causedBy, `service:${name}`, `stale:${name}`],
      isAsked,
      next: followed.next ?? call("service_status", { name }),
    },
  ];
}

/** A note, with the lines that belong to it. Weightier ones come first, and are kept if not all fit. */
interface Notes {
  readonly weight: number;
  readonly lines: readonly string[];
}

const WEIGHTS = {
  standing: 6,
  telling: 5,
  complaint: 4,
  setting: 3,
  elsewhere: 2,
  lastWords: 1,
  chatter: 0,
} as const;

function complaintNotes(name: string, complaint: Judged): string[] {
  const facts = complaint.followed.facts.filter((fact) => !fact.endsWith(" before"));
  return [`${name}: ${quoteComplaint(complaint)}`, ...complaint.context.map(({ text }) => text), ...facts];
}

/** How strongly a line bears on the question. Matching what would be masked could confirm a guess at it. */
async function bearingOn(
  { about, files }: Look,
  lines: readonly Said[],
  ignored: readonly string[] = [],
): Promise<(line: Said) => number> {
  const words = about.words.filter((word) => !ignored.includes(word));
  const of = (text: string): number => relevance({ ...about, words }, text);
  const masker = await files.masking.forText(
    lines.flatMap(({ text }) => (of(text) > 0 ? text : [])).join("\n"),
  );
  return ({ text }) => of(text) && of(masker.text(text));
}

/** Of a service that was asked about, any error of this run is a finding, and the rest of what it says is worth telling. */
async function lookDeeper(look: Look, service: MappedService): Promise<{ faults: Fault[]; notes: Notes[] }> {
  const { name, found, pids, stems } = service;
  const standing = { weight: WEIGHTS.standing, lines: [summariseService(service)] };
  const settings = (await settingNotes(look, service)).map((note, index) => ({
    weight: WEIGHTS.setting - index / 10,
    lines: [note],
  }));
  // The finding on a service that is down has its log already. A job that has ended has none.
  const isJob =
    "unit" in found && !isFailing(found.unit) && (found.unit.isOneshot || found.unit.triggeredBy.length > 0);
  if (pids.length === 0 && !isJob) return { faults: [], notes: [standing, ...settings] };

  const log = await readServiceLog(look, service);
  const [judged, unmet, bearing] = await Promise.all([
    judgeLog(look, service, log, true),
    orElse(unmetSettings(look, service), []),
    bearingOn(look, log, stems),
  ]);
  const isFinding = ({ isFault, last, followed }: Judged): boolean => {
    if (
      isFault ||
      isExpected(last) ||
      isMissingPage(last) ||
      last.status ||
      followed.holds === false ||
      last.timeMs < look.nowMs - DAY_MS
    )
      return isFault;
    return (
      (followed.holds && last.priority <= PRIORITY.warning) ||
      last.priority <= PRIORITY.error ||
      (REFUSAL.test(last.text) && bearing(last) > 0)
    );
  };
  const findings = judged.filter(isFinding);
  const weightOf = ({ last }: Judged): number => {
    if (bearing(last) > 0) return WEIGHTS.telling;
    return last.priority > PRIORITY.error && !last.status && last.timeMs < runStartMs(service) + START_UP_MS
      ? WEIGHTS.chatter
      : WEIGHTS.complaint;
  };
  const rest = condense(log).filter(
    ({ text, isFromSystemd }) => !isFromSystemd && !judged.some(({ last }) => last.text === text),
  );
  const known = findings.flatMap(({ followed }) => followed.facts);
  const said = (weight: number, lines: readonly Said[]): Notes => ({
    weight,
    lines: lines.map((line) => `${name}: ${quote(line)}`),
  });
  return {
    faults: faultOf(service, findings, true),
    notes: [
      standing,
      {
        weight: WEIGHTS.telling,
        lines: unmet.filter((fact) => !known.some((other) => fact.startsWith(other))),
      },
      ...judged
        .filter((one) => !findings.includes(one))
        .map((one) => ({ weight: weightOf(one), lines: complaintNotes(name, one) })),
      said(WEIGHTS.complaint, top(rest.toReversed(), bearing, 2)),
      { weight: WEIGHTS.setting, lines: await processNotes(look, service) },
      ...settings,
      said(WEIGHTS.lastWords, findings.length > 0 ? [] : rest.slice(-2)),
    ],
  };
}

interface Writer {
  readonly name: string;
  readonly log: readonly Said[];
  readonly service?: MappedService;
}

/** What the rest of the host has said lately: lines that hold the person's words, then other errors. */
async function leadsElsewhere(look: Look, writers: readonly Writer[]): Promise<Notes[]> {
  const complaints = writers.flatMap((writer) =>
    complaintsIn(writer.log, look.nowMs)
      .slice(0, 2 * MOST_LEADS)
      .map((complaint) => ({ ...writer, ...complaint })),
  );
  const bearing = await bearingOn(
    look,
    complaints.map(({ last }) => last),
  );
  const isError = (last: Said): boolean =>
    (last.priority <= PRIORITY.error || isFollowable(last.text)) &&
    !isMissingPage(last) &&
    last.timeMs > look.nowMs - COMPLAINT_WINDOW_MS;
  const weight = ({ name, last }: Writer & { last: Said }): number =>
    bearing(last) + relevance(look.about, name) + (isError(last) ? (isExpected(last) ? 0.2 : 0.5) : 0);
  const leads = top(complaints, weight, MOST_LEADS).map(async (lead): Promise<Notes> => {
    const followed = lead.service
      ? await followErrors(look, lead.service, [lead.last])
      : { facts: [], causedBy: [] };
    return {
      weight: weight(lead) >= 1 ? WEIGHTS.complaint : WEIGHTS.elsewhere,
      lines: complaintNotes(lead.name, { ...lead, followed, isFault: false }),
    };
  });
  return Promise.all(leads);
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
  const inJournal = [...groupBy(entries, ({ source = "journal" }) => source)].map(([name, own]) => ({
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
): Promise<{ writers: (Writer & { faults: Fault[] })[]; unseen: string[] }> {
  const isRoot = process.geteuid?.() === 0;
  const running = services.filter(
    ({ pids, found }) => pids.length > 0 && !("unit" in found && isFailing(found.unit)),
  );
  const byEngine = running.filter(
    ({ found }) => "container" in found && !(found.container.logFile && isRoot),
  );
  let unread = 0;
  const writers = await Promise.all(
    running.map(async (service) => {
      const filed = orElse(readRecentFiles(look, service), []);
      const entries = (await journal).get(keyOf(service));
      const mayAskEngine = !entries && byEngine.indexOf(service) < CONTAINERS_ASKED;
      if (!entries && !mayAskEngine) unread++;
      const log = [
        ...fromJournal(entries ?? [], isTroubled),
        ...(await orElse(readPrinted(look, service, mayAskEngine), [])),
        ...(await filed),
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
    unseen: unread > 0 ? [`the output of ${count(unread, "more container")}: name one in about`] : [],
  };
}

export const serviceLogs: Check = {
  name: "service logs",
  async run(look) {
    const journal = orElse(
      entriesByWriter(look, look.services()),
      new Map<string | undefined, JournalEntry[]>(),
      DIAGNOSIS_LIMITS.managerMs,
    );
    const [services, asked] = await Promise.all([look.services(), look.askedServices()]);
    const others = services.filter((service) => !asked.includes(service));
    const [deep, { writers, unseen }] = await Promise.all([
      Promise.all(asked.map((service) => lookDeeper(look, service))),
      skim(look, others, journal),
    ]);
    const gaps = [
      ...unseen,
      ...look.unanswered().map((manager) => `${manager} gave no list of its services in time`),
    ];
    const observations: Observation[] = [
      ...[...deep, ...writers].flatMap(({ faults }) => faults),
      ...gaps.map((reason) => ({ unseen: reason })),
    ];
    if (look.about.text === "") return observations;

    const quiet = writers.filter(({ name, faults }) => faults.length === 0 && !PLUMBING.test(name));
    const notes: Notes[] = [
      ...deep.flatMap(({ notes }) => notes),
      { weight: WEIGHTS.telling, lines: await orElse(pathNotes(look), []) },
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
      ...notes
        .sort((a, b) => b.weight - a.weight)
        .flatMap(({ lines }) => lines.map((note) => ({ note, next }))),
    ];
  },
};
