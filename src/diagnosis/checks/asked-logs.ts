import { top } from "../../core/collections.ts";
import { DAY_MS, SECOND_MS } from "../../core/units.ts";
import { isFailing } from "../../host/systemd/unit.ts";
import { PRIORITY } from "../../logs/entry.ts";
import { relevance } from "../about.ts";
import { call, type Fault } from "../check.ts";
import { followErrors, isFollowable } from "../follow/follow.ts";
import { CLASH } from "../follow/settings.ts";
import { unmetSettings } from "../follow/unmet.ts";
import { orElse } from "../host-files.ts";
import type { Look } from "../look.ts";
import {
  COMPLAINT_WINDOW_MS,
  complaintsIn,
  isExpected,
  isFatal,
  isMissingPage,
  isStrayRequest,
  type Judged,
  judgeLog,
  quoteComplaint,
} from "../services/complaints.ts";
import { summariseService } from "../services/describe.ts";
import { condense, quote, readServiceLog, runStartMs, type Said, tellingLines } from "../services/log.ts";
import type { MappedService } from "../services/map.ts";
import { processNotes, settingNotes } from "./asked-notes.ts";
import { silentFaults } from "./asked-silent.ts";

const MOST_LEADS = 4;
/** What a service warns of this soon after its start, it says at every start. */
const START_UP_MS = 5 * SECOND_MS;
const AT_LIMIT = /reached|exceed|exhaust|too many|is full/i;
const REFUSAL = /denied|refused|reject|not (allowed|authori[sz]ed|permitted)|too (many|large)/i;
/** `file` is the log that holds its worst line, unless that is the journal or a container's output. */
export type LogFault = Fault & { readonly file?: string };

export function faultOf(
  { name, pids }: MappedService,
  complaints: readonly Judged[],
  isAsked: boolean,
): LogFault[] {
  // An error whose cause is known to hold tells more than one that is only grave.
  const ranked = complaints.toSorted((a, b) => Number(b.followed.holds ?? 0) - Number(a.followed.holds ?? 0));
  const [worst] = ranked;
  if (!worst) return [];
  const { last, followed } = worst;
  const evidence = ranked
    .slice(0, 3)
    .flatMap((one) => [quoteComplaint(one), ...one.context.map(quote), ...one.followed.facts]);
  return [
    {
      id: `log:${name}`,
      file: last.file,
      severity: "warning",
      title: `${name} ${pids.length > 0 ? "is running, but logs" : "ended with no failure, but logged"} ${isFatal(last) ? "a fatal error" : "errors"}${last.file ? ` in ${last.file}` : ""}`,
      evidence: [...new Set(evidence)],
      causedBy: [...followed.causedBy, `service:${name}`, `stale:${name}`, `limit:${name}`],
      isAsked,
      next: followed.next ?? call("service_status", { name }),
    },
  ];
}

/** A note, with the lines that belong to it. Weightier ones come first, and are kept if not all fit. */
export interface Notes {
  readonly weight: number;
  readonly lines: readonly string[];
}

export const WEIGHTS = {
  standing: 6,
  telling: 5,
  complaint: 4,
  setting: 3,
  elsewhere: 2,
  lastWords: 1,
  chatter: 0,
} as const;

function complaintNotes(name: string, complaint: Judged): string[] {
  const facts = complaint.followed.facts.filter((fact) => fact !== complaint.followed.lastChange);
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

/** What systemd found wrong with its unit file, and how its last run ended if that was badly. */
function beforeThisRun(service: MappedService, whole: readonly Said[], nowMs: number): Said[] {
  const log = condense(whole).filter(({ timeMs }) => timeMs > nowMs - DAY_MS);
  const lastOf = (pattern: RegExp): Said[] =>
    log.filter(({ text, isFromSystemd }) => isFromSystemd && pattern.test(text)).slice(-1);
  const [ending] = lastOf(/process exited, code=(?!exited, status=0)|OOM killer|timed out|Watchdog/);
  const lastWords = ending
    ? tellingLines(log.filter(({ timeMs }) => timeMs < Math.max(ending.timeMs, runStartMs(service)))).filter(
        ({ isFromSystemd }) => !isFromSystemd,
      )
    : [];
  return [
    ...lastOf(/Unknown (key|section|lvalue)|ignoring/i),
    ...lastWords.slice(-2),
    ...(ending ? [ending] : []),
  ];
}

/** Of a service that was asked about, any error of this run is a finding, and the rest of what it says is worth telling. */
export async function lookDeeper(
  look: Look,
  service: MappedService,
): Promise<{ faults: LogFault[]; notes: Notes[] }> {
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
  const [judged, unmet, bearing, silent] = await Promise.all([
    judgeLog(look, service, log, true),
    orElse(unmetSettings(look, service), []),
    bearingOn(look, log, stems),
    silentFaults(look, service),
  ]);
  const isFinding = (complaint: Judged): boolean => {
    const { isFault, last, times, followed } = complaint;
    if (
      isFault ||
      isExpected(last) ||
      isMissingPage(last) ||
      (isStrayRequest(complaint) && bearing(last) === 0) ||
      last.status ||
      followed.holds === false ||
      last.timeMs < look.nowMs - DAY_MS
    )
      return isFault;
    return (
      (followed.holds && (last.priority <= PRIORITY.warning || !last.isStated)) ||
      (CLASH.test(last.text) && times > 1) ||
      last.priority <= PRIORITY.error ||
      (last.priority <= PRIORITY.warning &&
        followed.facts.length > 1 &&
        (AT_LIMIT.test(last.text) || CLASH.test(last.text))) ||
      (REFUSAL.test(last.text) && (bearing(last) > 0 || times > 1))
    );
  };
  const faulty = judged.filter(isFinding);
  // What it complained of in the same breath is often the reason.
  const isBeside = ({ last }: Judged): boolean =>
    !isExpected(last) &&
    !isMissingPage(last) &&
    !last.status &&
    faulty.some((one) => one.last.file === last.file && last.linesAfter === one.last.linesAfter + 1);
  const findings = [...faulty, ...judged.filter((one) => !faulty.includes(one) && isBeside(one))];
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
    faults: [...silent.faults, ...faultOf(service, findings, true)],
    notes: [
      standing,
      {
        weight: WEIGHTS.telling,
        lines: unmet.filter((fact) => !known.some((other) => fact.startsWith(other))),
      },
      ...judged
        .filter((one) => !findings.includes(one))
        .map((one) => ({ weight: weightOf(one), lines: complaintNotes(name, one) })),
      said(WEIGHTS.telling, beforeThisRun(service, log, look.nowMs)),
      said(WEIGHTS.complaint, top(rest.toReversed(), bearing, 2)),
      { weight: WEIGHTS.setting, lines: await processNotes(look, service) },
      { weight: WEIGHTS.complaint, lines: silent.facts },
      ...settings,
      said(WEIGHTS.lastWords, findings.length > 0 ? [] : rest.slice(-2)),
    ],
  };
}

export interface Writer {
  readonly name: string;
  readonly log: readonly Said[];
  readonly service?: MappedService;
}

/** What the rest of the host has said lately: lines that hold the person's words, then other errors. */
export async function leadsElsewhere(look: Look, writers: readonly Writer[]): Promise<Notes[]> {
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
