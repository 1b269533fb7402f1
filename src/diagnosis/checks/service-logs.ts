import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, DAY_MS, localTime } from "../../core/units.ts";
import { isFailing } from "../../host/systemd/unit.ts";
import { PRIORITY } from "../../logs/entry.ts";
import type { JournalEntry } from "../../logs/format/journal-entry.ts";
import { relevance } from "../about.ts";
import { type Check, call, type Fault, type Observation } from "../check.ts";
import { top } from "../evidence.ts";
import { unmetSettings } from "../follow/follow.ts";
import { orElse } from "../host-files.ts";
import type { Look } from "../look.ts";
import {
  COMPLAINT_WINDOW_MS,
  complaintsIn,
  isExpected,
  type Judged,
  judgeLog,
  quoteComplaint,
} from "../services/complaints.ts";
import { quoteSetting, settingsOf } from "../services/configuration.ts";
import { summariseService } from "../services/describe.ts";
import {
  condense,
  fromJournal,
  quote,
  readLogFile,
  readOutput,
  readServiceLog,
  type Said,
  TROUBLE,
} from "../services/log.ts";
import type { MappedService } from "../services/map.ts";
import { areLogsClosed, entriesOf, WRITER_FIELDS } from "../sources.ts";

/** Each costs a start of the engine's client, where its log file is out of reach. */
const CONTAINERS_ASKED = 8;
const RECENT_EDIT_MS = 7 * DAY_MS;
const MOST_NOTES = 4;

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

function faultOf({ name }: MappedService, complaints: readonly Judged[], isAsked: boolean): Fault[] {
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
      title: `${name} is running, but logs ${last.priority <= PRIORITY.critical ? "a fatal error" : "errors"}${last.file ? ` in ${last.file}` : ""}`,
      evidence: [...new Set(evidence)],
      causedBy: [...followed.causedBy, `service:${name}`, `stale:${name}`],
      isAsked,
      next: followed.next ?? call("service_status", { name }),
    },
  ];
}

/** The settings that hold the person's words, and the end of what was edited last. */
async function settingNotes({ about, nowMs }: Look, service: MappedService): Promise<string[]> {
  const configuration = await service.configuration();
  const words = about.words.filter((word) => !service.stems.some((stem) => stem.includes(word)));
  const lines = settingsOf(
    configuration,
    (text, { kind, path }) =>
      kind !== "program" &&
      !/^(\/usr)?\/lib\//.test(path) &&
      /\w/.test(text) &&
      !/^\[|^(Description|Documentation|WantedBy)=/.test(text),
  );

  const edited = top(
    configuration.files.filter(
      ({ kind, changedMs }) => kind !== "program" && changedMs > nowMs - RECENT_EDIT_MS,
    ),
    ({ changedMs }) => changedMs,
    2,
  );
  const endings = edited.map((file) => {
    const own = lines.filter((line) => line.file === file).map(({ text }) => text);
    const shown = own.length > 8 ? own.slice(-3) : own;
    return `${file.path} was changed at ${localTime(file.changedMs)}${shown.length > 0 ? `, and ${shown.length < own.length ? "ends" : "reads"}: ${shown.join(" | ")}` : ""}`;
  });
  const untold = lines.filter(({ text }) => !endings.some((ending) => ending.includes(text)));
  const matching = top(untold, ({ text }) => relevance({ ...about, words }, text), MOST_NOTES);
  return [
    ...configuration.passedOver.slice(0, 2),
    ...endings.slice(0, 1),
    ...matching.map(quoteSetting),
    ...endings.slice(1),
  ];
}

/** Of a service that was asked about, any error of this run is a finding, and the rest of what it says is worth telling. */
async function lookDeeper(
  look: Look,
  service: MappedService,
): Promise<{ faults: Fault[]; notes: string[][] }> {
  const { name } = service;
  if (service.pids.length === 0)
    return { faults: [], notes: [[summariseService(service)], [], await settingNotes(look, service)] };
  const log = await readServiceLog(look, service);
  const [judged, unmet, settings] = await Promise.all([
    judgeLog(look, service, log, true),
    orElse(unmetSettings(look, service), []),
    settingNotes(look, service),
  ]);
  const isFinding = ({ isFault, last, followed }: Judged): boolean =>
    isFault ||
    (!isExpected(last) &&
      followed.holds !== false &&
      last.timeMs > look.nowMs - DAY_MS &&
      !last.status &&
      (followed.holds === true || last.priority <= PRIORITY.error));
  const findings = judged.filter(isFinding);
  const told = new Set(judged.map(({ last }) => last.text));
  const rest = condense(log).filter(({ text, isFromSystemd }) => !told.has(text) && !isFromSystemd);
  const words = look.about.words.filter((word) => !service.stems.includes(word));
  const masker = await look.files.masking.forText(rest.map(({ text }) => text).join("\n"));
  const matching = top(
    rest.toReversed(),
    ({ text }) => relevance({ ...look.about, words }, masker.text(text)),
    2,
  );
  const said = [
    ...judged
      .filter((one) => !findings.includes(one))
      .flatMap((one) => [
        `${name}: ${quoteComplaint(one)}`,
        ...one.followed.facts.filter((fact) => !fact.endsWith(" before")),
      ]),
    ...[...new Set([...matching, ...rest.slice(-2)])].map((line) => `${name}: ${quote(line)}`),
  ];
  const known = findings.flatMap(({ followed }) => followed.facts);
  const unknown = unmet.filter((fact) => !known.some((other) => fact.startsWith(other)));
  return {
    faults: faultOf(service, findings, true),
    notes: [[summariseService(service), ...unknown], said, settings],
  };
}

/** What the rest of the host has said lately: lines that hold the person's words, then other errors. */
async function leadsElsewhere(
  look: Look,
  logs: readonly { name: string; log: readonly Said[] }[],
): Promise<string[]> {
  const complaints = logs.flatMap(({ name, log }) =>
    complaintsIn(log, look.nowMs)
      .slice(0, 2 * MOST_NOTES)
      .map((complaint) => ({ name, ...complaint })),
  );
  const masker = await look.files.masking.forText(complaints.map(({ last }) => last.text).join("\n"));
  const weight = ({ last }: { last: Said }): number =>
    relevance(look.about, masker.text(last.text)) +
    (last.priority <= PRIORITY.error && !isExpected(last) && last.timeMs > look.nowMs - COMPLAINT_WINDOW_MS
      ? 0.5
      : 0);
  return top(complaints, weight, MOST_NOTES).map(
    (complaint) => `${complaint.name}: ${quoteComplaint(complaint)}`,
  );
}

export const serviceLogs: Check = {
  name: "service logs",
  async run(look) {
    const journal = orElse(
      entriesByWriter(look, look.services()),
      new Map<string | undefined, JournalEntry[]>(),
    );
    const [services, asked] = await Promise.all([look.services(), look.askedServices()]);
    const running = services.filter(
      (service) =>
        service.pids.length > 0 &&
        !asked.includes(service) &&
        !("unit" in service.found && isFailing(service.found.unit)),
    );
    const byEngine = running.filter(
      ({ found }) => "container" in found && !(found.container.logFile && process.geteuid?.() === 0),
    );
    const deep = Promise.all(asked.map((service) => lookDeeper(look, service).catch(() => undefined)));
    const shallow = await Promise.all(
      running.map(async (service) => {
        const entries = (await journal).get(keyOf(service));
        const mayAskEngine = !entries && byEngine.indexOf(service) < CONTAINERS_ASKED;
        const parts = await Promise.all([
          orElse(readRecentFiles(look, service), []),
          orElse(readPrinted(look, service, mayAskEngine), []),
        ]);
        const log = [...fromJournal(entries ?? [], isTroubled), ...parts.flat()];
        const judged = await orElse(judgeLog(look, service, log, false), []);
        return {
          name: service.name,
          log,
          faults: faultOf(
            service,
            judged.filter(({ isFault }) => isFault),
            false,
          ),
        };
      }),
    );
    const unread = byEngine.length - CONTAINERS_ASKED;
    const observations: Observation[] = [
      ...shallow.flatMap(({ faults }) => faults),
      ...(unread > 0 && process.geteuid?.() !== 0
        ? [{ unseen: `the output of ${count(unread, "more container")}: name one in about` }]
        : []),
    ];
    if (look.about.text === "") return observations;

    const keys = new Set([...services, ...asked].map(keyOf));
    const strays = groupBy(
      [...(await journal)].flatMap(([key, entries]) => (keys.has(key ?? "") ? [] : entries)),
      ({ source = "journal" }) => source,
    );
    const others = [
      ...shallow.filter(({ name, faults }) => faults.length === 0 && name !== "dbus.service"),
      ...[...strays].map(([name, entries]) => ({ name, log: fromJournal(entries, isTroubled) })),
    ];
    const results = (await deep).flatMap((result) => result ?? []);
    const tier = (index: number, from: number, to?: number): string[] =>
      results.slice(from, to).flatMap(({ notes }) => notes[index] ?? []);
    const notes = [
      ...tier(0, 0),
      ...tier(1, 0, 2),
      ...tier(2, 0, 2),
      ...(await leadsElsewhere(look, others)),
      ...tier(1, 2),
      ...tier(2, 2),
    ];
    const next = asked[0] && call("service_status", { name: asked[0].name });
    return [
      ...results.flatMap(({ faults }) => faults),
      ...observations,
      ...notes.map((note) => ({ note, next })),
    ];
  },
};
