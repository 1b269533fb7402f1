import { groupBy } from "../../core/collections.ts";
import { isWithin } from "../../core/paths.ts";
import { HOUR_MS, MINUTE_MS } from "../../core/units.ts";
import type { Unit } from "../../host/systemd/unit.ts";
import { PRIORITY } from "../../logs/entry.ts";
import { pathsIn } from "../about.ts";
import { TURNED_AWAY } from "../follow/admission.ts";
import { type Followed, followErrors, isFollowable } from "../follow/follow.ts";
import { unmetSettings } from "../follow/unmet.ts";
import { orElse } from "../host-files.ts";
import type { Configuration } from "./configuration.ts";
import {
  condense,
  isOfRun,
  quote,
  readServiceLog,
  runStartMs,
  type Said,
  TROUBLE,
  tellingLines,
} from "./log.ts";
import type { MappedService, MappedSources } from "./map.ts";
import { lastReloadMs } from "./unread.ts";

/** Lines of one service that differ only in their figures. */
export interface Complaint {
  readonly last: Said;
  readonly times: number;
  readonly firstMs: number;
  /** It is most of what its log has said since it began, and it goes on. */
  readonly isPersistent: boolean;
  /** The lines that continue its last one. */
  readonly context: readonly Said[];
}

export interface Judged extends Complaint {
  readonly followed: Followed;
  /** It deserves a finding even if nobody asked. */
  readonly isFault: boolean;
}

export const COMPLAINT_WINDOW_MS = HOUR_MS;
const ONGOING_MS = 10 * MINUTE_MS;
const PERSISTENT_TIMES = 5;
const RECURRING_TIMES = 3;
const LAST_WORDS = 6;
const MOST_FOLLOWED = 4;

/** What peers do to any service that they can reach, what a service says as it starts or stops, and defaults that are optional. */
const EXPECTED =
  /reset by peer|broken pipe|ECONNRESET|EPIPE|closed by|client (prematurely )?closed|lost connection|aborted connection|unexpected eof|SSL_(do_handshake|read|write|accept)|handshake (error|fail)|kex_|banner|preauth|invalid user|unknown user|user unknown|failed (password|publickey|none)|authentication fail|before authentication|maximum authentication|bad (protocol|request)|startup packet|administrator command|is (starting up|shutting down)|context canceled|NOQUEUE: reject|deprecat|left in connection|aborting$|\/etc\/(default|sysconfig)\/\S+ No such/i;
/** A line about one client's request or session. That it asked for what is not there is its own affair. */
const OF_REQUEST = /\bclient: |\[client |^"[A-Z]+ |\S@\S+ (FATAL|ERROR): /;
/** A program's own login to another, as opposed to a stranger's attempt. */
const OF_ACCOUNT = /\b(FATAL|error):.*authentication failed for user/i;
const MISSING = /no such file|ENOENT|not found|(not|n't) (exist|find)|missing/i;
const CONTINUATION = /\b(DETAIL|CONTEXT|HINT|Caused by): /;

/** A client asked for a page that is not there. */
export const isMissingPage = ({ text }: Said): boolean =>
  OF_REQUEST.test(text) && MISSING.test(text) && !/upstream|@\S+ [A-Z]+: /.test(text);

/** One client asked, once, for something that is not there. */
export const isStrayRequest = ({ last: { text }, times }: Complaint): boolean =>
  times === 1 && OF_REQUEST.test(text) && MISSING.test(text) && !/upstream/.test(text);

export const isExpected = ({ text }: Pick<Said, "text">): boolean =>
  EXPECTED.test(text) && !OF_ACCOUNT.test(text);

/** By its stated level, or in so many words, as when a web server relays a program's crash as an error. */
export function isFatal({ priority, isStated, text }: Said): boolean {
  if (priority > PRIORITY.error) return false;
  return (
    (isStated && priority <= PRIORITY.critical) ||
    /^\W*(fatal|panic)\b|\bfatal error:|\buncaught \w*(error|exception)/i.test(text)
  );
}

export function gistOf({ text, status }: Said): string {
  return status
    ? String(status)
    : text.replace(/\b(client|request|host|referr?er): ("[^"]*"|\S*)|\b[\da-f-]{8,}\b|\d+/g, "");
}

function isComplaint({ text, priority, isStated, isFromSystemd }: Said): boolean {
  if (isFromSystemd || CONTINUATION.test(text) || /^\s+(at |File "|raise |throw )|^Traceback /.test(text))
    return false;
  return priority <= PRIORITY.warning || isFollowable(text) || (!isStated && TROUBLE.test(text));
}

/** Worst first: fatal lines, then errors that can be followed, then the newest. */
export function complaintsIn(log: readonly Said[], nowMs: number): Complaint[] {
  const groups = [...groupBy(log.filter(isComplaint), (said) => `${said.file} ${gistOf(said)}`).values()];
  const complaints = groups.map((lines): Complaint => {
    const [first, last] = [lines[0] as Said, lines.at(-1) as Said];
    const recent = lines.filter(({ timeMs }) => timeMs > nowMs - ONGOING_MS);
    // Each error may come with a few lines of its own trace or detail.
    const isPersistent =
      recent.length >= PERSISTENT_TIMES && recent.length * 3 > (recent[0]?.linesAfter ?? 0);
    const context = log.filter(
      ({ file, linesAfter, text }) =>
        file === last.file && [1, 2].includes(last.linesAfter - linesAfter) && CONTINUATION.test(text),
    );
    return { last, times: lines.length, firstMs: first.timeMs, isPersistent, context };
  });
  const weight = ({ last }: Complaint): number =>
    isExpected(last)
      ? 0
      : Math.max(1, PRIORITY.info - Math.max(last.priority, PRIORITY.critical)) +
        (isFollowable(last.text) ? 2 : 0) -
        (last.status ? 1 : 0) -
        (isMissingPage(last) ? 3 : 0);
  return complaints.sort((a, b) => weight(b) - weight(a) || b.last.timeMs - a.last.timeMs);
}

/** Whether a complaint could be a fault, before anything is looked at. */
function isSuspect({ last, times, isPersistent }: Complaint, nowMs: number): boolean {
  const { priority, isStated, text, timeMs } = last;
  if (isExpected(last) || timeMs < nowMs - COMPLAINT_WINDOW_MS) return false;
  const isError = priority <= PRIORITY.error;
  if (isFatal(last)) return true;
  // Programs look for optional files, and say so.
  if (MISSING.test(text) && !/\.sock/.test(text)) return isError && (isStated || times > 2);
  return isFollowable(text)
    ? !isStated || priority <= PRIORITY.warning || times > 1
    : isError && isPersistent;
}

function isFault(
  { last, times, isPersistent }: Complaint,
  { holds, subject }: Followed,
  { mentioned }: Configuration,
): boolean {
  if (holds === false) return false;
  if (isMissingPage(last)) {
    // It is the service's fault only if a folder that its settings name is what is missing.
    return holds === true && subject !== undefined && mentioned.some((path) => isWithin(path, subject));
  }
  // What is fatal to one client's session is no fault of the service, unless it recurs, names a file or tells of a limit.
  const isOneClients =
    OF_REQUEST.test(last.text) &&
    times < RECURRING_TIMES &&
    !/too many|slots|out of /i.test(last.text) &&
    pathsIn(last.text.replace(/, request: .*/, "")).length === 0;
  if (holds || (isFatal(last) && !isOneClients)) return true;
  // Strangers are turned away all day.
  if (TURNED_AWAY.test(last.text) && last.priority > PRIORITY.error) return false;
  if (OF_REQUEST.test(last.text) && !last.status && !/upstream|proxy|fatal|uncaught/i.test(last.text))
    return false;
  return isPersistent && (last.priority <= PRIORITY.error || isFollowable(last.text));
}

/** Follows the worst complaints of this run of a service. Unless `isDeep`, only those that could be faults. */
export async function judgeLog(
  sources: MappedSources,
  service: MappedService,
  log: readonly Said[],
  isDeep: boolean,
): Promise<Judged[]> {
  const nowMs = Date.now();
  const ofRun = log.filter(({ timeMs }) => isOfRun(service, timeMs));
  // A reload is how most faults are mended. Its own errors come after its beginning, and perhaps before its end.
  const beginnings = ofRun.filter(
    ({ text, isFromSystemd }) => !(isFromSystemd && text.startsWith("Reloaded")),
  );
  const reloadedMs = Math.floor(lastReloadMs(service, beginnings) / 1000) * 1000;
  const isLive = (complaint: Complaint): boolean =>
    complaint.last.timeMs >= reloadedMs && isSuspect(complaint, nowMs);
  const complaints = complaintsIn(ofRun, nowMs);
  const chosen = [
    ...complaints.filter(isLive),
    ...complaints.filter((complaint) => isDeep && !isLive(complaint)),
  ].slice(0, MOST_FOLLOWED);
  return Promise.all(
    chosen.map(async (complaint) => {
      const followed = await followErrors(
        sources,
        service,
        [complaint.last, ...complaint.context],
        complaint.firstMs,
      );
      return {
        ...complaint,
        followed,
        isFault: isLive(complaint) && isFault(complaint, followed, await service.configuration()),
      };
    }),
  );
}

export function quoteComplaint({ last, times }: Complaint): string {
  return times > 1 ? quote({ ...last, text: `(${times} times) ${last.text}` }) : quote(last);
}

/** systemd's words for a failed launch seldom name the setting or its value, so these stand in for them. */
function launchErrors({ exit, result, workingDirectory, command, environmentFiles }: Unit): string[] {
  const status = exit && "status" in exit ? exit.status : undefined;
  const asked = { 200: workingDirectory, 203: command?.split(" ")[0] }[status ?? 0];
  const paths = result === "resources" ? environmentFiles : asked ? [asked] : [];
  return paths.flatMap((path) => [`"${path}": No such file`, `"${path}": exec: Permission denied`]);
}

/** Why a service is down: the lines that tell, and what is true now of what they name. */
export async function explainFailure(
  sources: MappedSources,
  service: MappedService,
  whole?: readonly Said[],
): Promise<Followed & { readonly lines: Said[]; readonly log: readonly Said[] }> {
  const log = condense(whole ?? (await readServiceLog(sources, service)));
  // What a unit that ended well said at its start does not tell why it ended.
  const endedWell = "unit" in service.found && service.found.unit.state === "inactive";
  const ofRun = log.filter(({ timeMs }) => timeMs >= runStartMs(service)).slice(endedWell ? -LAST_WORDS : 0);
  const lines = tellingLines(ofRun.some(({ isFromSystemd }) => !isFromSystemd) ? ofRun : log);
  const unit = "unit" in service.found ? service.found.unit : undefined;
  const launch = unit
    ? await followErrors(
        sources,
        service,
        launchErrors(unit).map((text) => ({ text })),
      )
    : undefined;
  // The line that names the file or the address need not be one of those that are quoted.
  const troubled = ofRun.filter(
    (said) => !said.isFromSystemd && (isFollowable(said.text) || CONTINUATION.test(said.text)),
  );
  const followed = await followErrors(
    sources,
    service,
    [...new Set([...lines, ...troubled.slice(-MOST_FOLLOWED)])],
    lines[0]?.timeMs,
  );
  const status = unit?.exit && "status" in unit.exit ? unit.exit.status : 0;
  const facts = [
    ...(launch?.holds ? launch.facts : []),
    ...(status === 217 && unit?.user
      ? [`Its unit file has User=${unit.user}, and /etc/passwd has no such account`]
      : []),
    ...(followed.holds === false && launch?.holds ? [] : followed.facts),
    ...(followed.holds || launch?.holds || lines.some(({ text }) => TROUBLE.test(text))
      ? []
      : await orElse(unmetSettings(sources, service), [])),
  ];
  return { ...followed, facts: [...new Set(facts)], lines, log };
}
