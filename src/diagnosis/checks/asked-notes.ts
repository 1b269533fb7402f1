import { top } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { someOf } from "../../core/text.ts";
import { DAY_MS, localTime } from "../../core/units.ts";
import { isLoopback } from "../../core/url.ts";
import { relevance } from "../about.ts";
import { call, type Fault } from "../check.ts";
import { describeFolder } from "../follow/contents.ts";
import { refusedTo } from "../follow/permissions.ts";
import { pathsInFolders, statOf } from "../host-files.ts";
import type { Look } from "../look.ts";
import { credentialsOf, describeOwnership } from "../rights.ts";
import { listeningSettings } from "../services/asked.ts";
import {
  type Configuration,
  isPackaged,
  quoteSetting,
  type Setting,
  settingsOf,
} from "../services/configuration.ts";
import { readLogFile, type Said } from "../services/log.ts";
import { configurationInTime, type MappedService } from "../services/map.ts";
import { ABOUT_ABSENCE } from "./asked-silent.ts";
import { ABOUT_OTHER_MACHINES } from "./reachability.ts";

// Facts about what a question names. None is a fault by itself, but one of them is often the answer.

const RECENT_EDIT_MS = 7 * DAY_MS;
const MOST_SETTINGS = 4;
const MOST_NAMES = 12;
const WHOLE_FILE_LINES = 8;

/** What the kernel shows to be odd about a running service. */
export async function processNotes({ host, about }: Look, service: MappedService): Promise<string[]> {
  const { name, pids, listeners, configuration } = service;
  const [first] = listeners;
  const mayBeRemote =
    ABOUT_OTHER_MACHINES.test(about.text) || /reach|connect|refused|container/i.test(about.text);
  const isLocalOnly = mayBeRemote && first && listeners.every(({ address }) => isLoopback(address));
  const settings = isLocalOnly ? await configuration() : undefined;
  const binding =
    settings &&
    first &&
    (settingsOf(
      settings,
      (text) =>
        /^(?!Description=).*(bind|listen|interface|\bhost\w* ?[=:])/i.test(text) &&
        /127\.0\.0\.1|localhost|loopback/.test(text),
    )[0] ??
      listeningSettings(settings, first.port)[0]);
  const program = host.readLink(`/proc/${pids[0]}/exe`);
  return [
    isLocalOnly &&
      `${name} listens only on loopback, so no other host or container reaches it directly${binding ? `. See ${quoteSetting(binding)}` : ""}`,
    program?.endsWith(" (deleted)") &&
      `${name} still runs the old ${program}: the program was replaced, and it needs a restart`,
  ].filter((note) => typeof note === "string");
}

/** The lines in which an administrator sets something. */
function ownSettings(configuration: Configuration): Setting[] {
  return settingsOf(
    configuration,
    (text, { kind, path }) =>
      kind !== "program" &&
      !isPackaged(path) &&
      !path.endsWith("mime.types") &&
      /\w/.test(text) &&
      !/^\[|^(Description|Documentation|WantedBy)=/.test(text),
  );
}

/** The files edited last, newest first. A short one is quoted whole, and a long one by its end, where settings are added. */
function recentEdits(configuration: Configuration): { changedMs: number; note: string }[] {
  const edited = top(
    configuration.files,
    ({ kind, changedMs }) => (kind === "program" ? 0 : changedMs - (Date.now() - RECENT_EDIT_MS)),
    2,
  );
  return edited.map((file) => {
    const own = ownSettings({ ...configuration, files: [file] }).map(({ text }) => text);
    const shown = own.length > WHOLE_FILE_LINES ? own.slice(-3) : own;
    const content =
      shown.length > 0 ? `, and ${shown.length < own.length ? "ends" : "reads"}: ${shown.join(" | ")}` : "";
    return {
      changedMs: file.changedMs,
      note: `${file.path} was changed at ${localTime(file.changedMs)}${content}`,
    };
  });
}

export async function editsElsewhere(services: readonly MappedService[]): Promise<string[]> {
  const edits = await Promise.all(
    services.map(async (service) => recentEdits(await configurationInTime(service))),
  );
  return top(edits.flat(), ({ changedMs }) => changedMs, 2).map(({ note }) => note);
}

export function whatRuns(services: readonly MappedService[]): string[] {
  const names = services
    .filter(({ pids }) => pids.length > 0)
    .sort((a, b) => Math.sign(b.listeners.length) - Math.sign(a.listeners.length))
    .map(({ name }) => name.replace(/\.service$/, ""));
  return [
    `The question names no service here. Running: ${someOf(names.slice(0, MOST_NAMES), names.length) || "none but the system's own"}`,
  ];
}

/** The files that are passed over, what was edited last, and the settings that hold the person's words. */
export async function settingNotes({ about, files }: Look, service: MappedService): Promise<string[]> {
  const configuration = await configurationInTime(service);
  const lines = ownSettings(configuration);
  const endings = recentEdits(configuration).map(({ note }) => note);
  const words = about.words.filter((word) => !service.stems.some((stem) => stem.includes(word)));
  const candidates = lines.filter(
    ({ text }) =>
      relevance({ ...about, words }, text) > 0 &&
      !/^\w+ \{$/.test(text) &&
      !endings.some((ending) => ending.includes(text)),
  );
  // Matching a value that would be masked could confirm a guess at it.
  const masker = await files.masking.forText(candidates.map(({ text }) => text).join("\n"));
  const matching = top(
    candidates,
    ({ text }) => relevance({ ...about, words }, masker.text(text)),
    MOST_SETTINGS,
  );
  return [
    ...configuration.passedOver.slice(0, 2),
    ...endings.slice(0, 1),
    ...matching.map(quoteSetting),
    ...endings.slice(1),
  ];
}

/** Whose each named path is, what it holds, and which part of it refuses a named account. */
export async function pathNotes(look: Look): Promise<{ faults: Fault[]; notes: string[] }> {
  const { about, host } = look;
  const faults: Fault[] = [];
  const notes = about.paths.map(async (path) => {
    const stats = await statOf(look, path);
    const refusals = about.accounts.map(async (account) => {
      const who = credentialsOf(host, account);
      return (who && (await refusedTo(look, who, path, about.text))) ?? [];
    });
    const refused = (await Promise.all(refusals)).flat();
    if (refused.length > 0 || !stats) return refused;
    const folder = await describeFolder(look, path);
    if (!folder?.holds || !ABOUT_ABSENCE.test(about.text))
      return [describeOwnership(path, stats), ...(folder ? [folder.fact] : [])];
    faults.push({
      id: `empty:${path}`,
      severity: "warning",
      title: `${path} is empty`,
      evidence: [folder.fact],
      next: call("get_disk_space"),
      isAsked: true,
    });
    return [];
  });
  return { notes: (await Promise.all(notes)).flat(), faults };
}

/** The logs that no service was found to write, such as a scheduled job's: those named, and the last written in /var/log. */
export async function strayLogs(
  look: Look,
  claimed: ReadonlySet<string>,
): Promise<{ name: string; log: Said[] }[]> {
  const isLog = (path: string): boolean =>
    /\.(log|err)$/.test(path) &&
    !claimed.has(path) &&
    !/\/(dpkg|alternatives|bootstrap|apt\/\w+)\.log$/.test(path);
  const entries = await pathsInFolders(look, ["/var/log"]);
  const folders = [...entries.filter((path) => !path.includes(".")), ...look.about.paths];
  const paths = [...look.about.paths, ...entries, ...(await pathsInFolders(look, folders))]
    .filter(isLog)
    .slice(0, DIAGNOSIS_LIMITS.folderEntries);
  const dated = await Promise.all(paths.map(async (path) => ({ path, stats: await statOf(look, path) })));
  const recent = top(
    dated,
    ({ stats }) => (stats?.size ? Number(stats.mtimeMs) - (look.nowMs - DAY_MS) : 0),
    DIAGNOSIS_LIMITS.logFiles,
  );
  return Promise.all(
    recent.map(async (file) => ({ name: file.path, log: await readLogFile(look, file, false) })),
  );
}
