// Cron's jobs in all their places, and why one cannot run. cron itself skips them with a line in its log at most.

import type { BigIntStats } from "node:fs";
import { basename, resolve } from "node:path";
import { top } from "../../core/collections.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { DAY_MS, KIB, localTime } from "../../core/units.ts";
import { type CronJob, type Crontab, parseCrontab, whyCronIgnoresName } from "../../files/formats/crontab.ts";
import type { Host } from "../../host/host.ts";
import { readDpkgState } from "../../host/packages/unfinished.ts";
import { whyProcessesAreHidden } from "../../host/processes/table.ts";
import { type Account, hasDirectoryService, readAccounts, readPasswordState } from "../../host/users.ts";
import { relevance } from "../about.ts";
import { type Check, call, type Fault, type Observation } from "../check.ts";
import { pathsInFolders, readText, statOf, whyClosed } from "../host-files.ts";
import type { Look } from "../look.ts";
import { describeOwnership, GROUP_OR_OTHERS_WRITE, whyCannotRun } from "../rights.ts";
import { entriesOf } from "../sources.ts";
import { absentPaths, commandsOf, whyJobFails } from "./command.ts";

export const CRON_SPOOLS = ["/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron"];
const SCRIPT_FOLDERS = ["hourly", "daily", "weekly", "monthly", "yearly"].map(
  (period) => `/etc/cron.${period}`,
);
const DAEMON = /^(crond?|fcron|supercronic)$/;
/** Names that editors, packages and administrators give to files which are meant to be skipped. */
const SET_ASIDE =
  /^\.|^README|~$|\.(bak|old|orig|save|off|disabled?|example|sample|deny|dpkg-\w+|ucf-\w+|rpm\w+)$/i;
const ASKED = /\b(cron\w*|schedul\w*|nightly|hourly|daily|weekly|jobs?|every (night|day|hour))\b/i;
const FAILURE = /\b(error|fatal|failed|denied|not found|no such file|cannot)\b|\w(error|exception):/i;
const NO_FAILURE = /\b(0|no|without) (errors?|failed)|(errors?|failed)\W+0\b/i;
const DEFAULT_PATH = "/usr/bin:/bin";
const JOBS_NOTED = 3;

interface CronFile extends Crontab {
  readonly path: string;
  readonly stats: BigIntStats;
  /** Of a crontab in the spool. */
  readonly owner?: string | undefined;
}

interface Scene {
  readonly look: Look;
  readonly accounts: Account[];
  readonly isDebian: boolean;
  readonly defaultPath: string;
}

async function filesIn(look: Look, folders: readonly string[]): Promise<string[]> {
  const paths = await pathsInFolders(look, folders);
  return paths.filter((path) => !SET_ASIDE.test(basename(path))).slice(0, HOST_LIMITS.cronFiles);
}

async function readCronFiles(look: Look): Promise<CronFile[]> {
  const [system, spooled] = await Promise.all([filesIn(look, ["/etc/cron.d"]), filesIn(look, CRON_SPOOLS)]);
  const files = ["/etc/crontab", ...system, ...spooled].map(async (path) => {
    const file = await readText(look, path, HOST_LIMITS.smallFileBytes);
    const owner = spooled.includes(path) ? basename(path) : undefined;
    return file ? { path, stats: file.stats, owner, ...parseCrontab(file.text, { hasUser: !owner }) } : [];
  });
  return (await Promise.all(files)).flat();
}

/** PAM's, where it sets one. Otherwise the one that is compiled into this cron, which differs between releases. */
function readDefaultPath(host: Host): string {
  const fromPam = /^PATH=["']?([^"'\n]+)/m.exec(host.read("/etc/environment") ?? "")?.[1];
  const daemon = host.read("/usr/sbin/cron") ?? host.read("/usr/sbin/crond") ?? "";
  const compiled = daemon
    .split("\0")
    .filter((text) => /^[/:a-z]{1,200}$/.test(text) && /:\/bin\b/.test(text));
  return fromPam ?? compiled.sort((a, b) => b.length - a.length)[0] ?? DEFAULT_PATH;
}

function fault(look: Look, subject: string, title: string, evidence: string[]): Fault {
  const path = subject.replace(/:\d+$/, "");
  const isAsked = ASKED.test(look.about.text);
  return {
    id: `cron:${subject}`,
    severity: "warning",
    title,
    evidence,
    isAsked,
    next: call("get_file_content", { path }),
  };
}

function whyFileIsIgnored(
  { look, accounts, isDebian }: Scene,
  { path, stats, owner, problems, jobs }: CronFile,
): string | undefined {
  const isUnknown = (name: string): boolean =>
    !accounts.some((one) => one.name === name) && !hasDirectoryService(look.host);
  const badName = isDebian && !owner && whyCronIgnoresName(basename(path));
  if (badName) return badName;
  const uid = owner ? accounts.find(({ name }) => name === owner)?.uid : 0;
  const isOwned = uid === undefined || Number(stats.uid) === uid || (!isDebian && stats.uid === 0n);
  const isTooOpen =
    owner && isDebian ? (stats.mode & 0o777n) !== 0o600n : (stats.mode & GROUP_OR_OTHERS_WRITE) !== 0n;
  if (!isOwned || isTooOpen) {
    const rule = owner ? `${owner}, with mode 600` : "root, and be writable by nobody else";
    return `${describeOwnership("it", stats)}, but must belong to ${rule}`;
  }
  if (problems[0]) return `line ${problems[0].line}: ${problems[0].problem}`;
  const stray = jobs.find(({ user }) => user && isUnknown(user));
  if (stray)
    return `line ${stray.line}: the word after the schedule must name an account, and there is no account ${stray.user}`;
  return owner && isUnknown(owner) ? `there is no account ${owner}` : undefined;
}

/** The end of the file that a job writes to, if it is recent and tells of a failure. */
async function lastComplaint(
  look: Look,
  { command }: CronJob,
  account: Account,
): Promise<string | undefined> {
  const output = commandsOf(command, account.home)
    .flatMap(({ outputs }) => outputs)
    .findLast((path) => /log|err|out/.test(path));
  const log = output && (await readText(look, resolve(account.home, output), 2 * KIB, 0));
  if (!log || look.nowMs - Number(log.stats.mtimeMs) > DAY_MS) return undefined;
  const last = log.text.trimEnd().split("\n").at(-1) ?? "";
  if (!FAILURE.test(last) || NO_FAILURE.test(last)) return undefined;
  return `${output} ends, at ${localTime(Number(log.stats.mtimeMs))}, with: ${last}`;
}

async function judgeJob(
  { look, accounts, defaultPath }: Scene,
  file: CronFile,
  job: CronJob,
): Promise<Fault[]> {
  const account = accounts.find(({ name }) => name === (job.user ?? file.owner));
  if (!account) return [];
  const place = `${file.path}:${job.line}`;
  const line = `${job.schedule} ${job.command}${job.input === undefined ? "" : `%${job.input}`}`;
  const setting = {
    sources: look,
    account,
    searchPath: job.searchPath ?? defaultPath,
    shell: job.shell ?? "/bin/sh",
  };
  const expiry = readPasswordState(look, account.name)?.expiry;
  const cause = expiry ? `PAM refuses it, since ${expiry}` : await whyJobFails(setting, job);
  if (cause) return [fault(look, place, `${account.name}'s cron job at ${place} cannot run`, [cause, line])];
  const complaint = await lastComplaint(look, job, account);
  return complaint
    ? [fault(look, place, `${account.name}'s cron job at ${place} fails`, [complaint, line])]
    : [];
}

async function judgeFile(scene: Scene, file: CronFile): Promise<Fault[]> {
  const { path, jobs, problems } = file;
  if (jobs.length + problems.length === 0) return [];
  const reason = whyFileIsIgnored(scene, file);
  if (reason)
    return [
      fault(scene.look, path, `cron ignores ${scene.isDebian || !problems[0] ? "" : "a line of "}${path}`, [
        reason,
      ]),
    ];
  const judged = jobs.slice(0, HOST_LIMITS.cronJobs).map((job) => judgeJob(scene, file, job));
  return (await Promise.all(judged)).flat();
}

async function judgeScript({ look, accounts, isDebian }: Scene, path: string): Promise<Fault[]> {
  const root = accounts.find(({ uid }) => uid === 0);
  if (!root || !(await statOf(look, path))?.isFile()) return [];
  const text = isDebian ? (await readText(look, path, KIB))?.text : undefined;
  const reason =
    (isDebian ? whyCronIgnoresName(basename(path)) : undefined) ??
    (await whyCannotRun(look, root, path)) ??
    (text && !text.startsWith("#!") ? "it has no #! line, which run-parts needs" : undefined);
  return reason ? [fault(look, path, `cron ignores or cannot run ${path}`, [reason])] : [];
}

/** For a job that was asked about and shows no fault: when it last ran, and where its errors went. */
async function noteRuns(look: Look, files: readonly CronFile[]): Promise<Observation[]> {
  const isAsked = ASKED.test(look.about.text);
  const jobs = files.flatMap(({ path, jobs }) =>
    jobs.map((job) => ({
      path,
      job,
      score: relevance(look.about, `${basename(path)} ${job.command.replace(/>.*/, "")}`),
    })),
  );
  const named = top(jobs, ({ score }) => score, JOBS_NOTED);
  const asked = named.length > 0 || !isAsked ? named : jobs.slice(0, JOBS_NOTED);
  if (asked.length === 0) return [];
  const matches = ["CRON", "CROND", "cron", "crond"].map((name) => `SYSLOG_IDENTIFIER=${name}`);
  const [entries, gap] = await Promise.all([
    entriesOf(look, { matches, last: HOST_LIMITS.loginEntries }),
    look.journalGap(),
  ]);
  const notes = asked.map(async ({ path, job }) => {
    const run = entries.findLast(({ message }) => message.includes(`CMD (${job.command.trim()}`));
    const isLost =
      run && entries.some(({ message, timeMs }) => timeMs >= run.timeMs && message.includes("No MTA"));
    const facts = [
      `cron job ${path}:${job.line}`,
      run ? `last started ${localTime(run.timeMs)}` : !gap && "with no start in cron's recent log",
      isLost && "its output discarded (no MTA)",
    ];
    return [
      `${facts.filter(Boolean).join(", ")}: ${job.schedule} ${job.command}`,
      ...(await absentPaths(look, job)),
    ];
  });
  return (await Promise.all(notes)).flat().map((note) => ({ note }));
}

export const cronJobs: Check = {
  name: "cron jobs",
  async run(look) {
    const { host } = look;
    const [files, scripts, dpkg] = await Promise.all([
      readCronFiles(look),
      filesIn(look, SCRIPT_FOLDERS),
      readDpkgState(host),
    ]);
    const packaged = dpkg?.cronFiles;
    // Packages bring jobs whether or not cron is there, and `chmod -x` is how one of their scripts is turned off.
    const isOwn = (path: string): boolean => !packaged?.has(path);
    const own = files.filter(({ path, jobs, problems }) => isOwn(path) && jobs.length + problems.length > 0);
    const scene = {
      look,
      accounts: readAccounts(host),
      isDebian: host.read("/etc/debian_version") !== undefined,
      defaultPath: readDefaultPath(host),
    };
    const found = await Promise.all([
      ...files.map((file) => judgeFile(scene, file)),
      ...scripts.filter(isOwn).map((path) => judgeScript(scene, path)),
      noteRuns(look, own),
    ]);
    const isInstalled = ["cron", "crond"].some(host.programs.which);
    const isRunning =
      host.list("/run/systemd/generator/cron.target.wants") ||
      (await look.processes()).some(({ name }) => DAEMON.test(name));
    const observations = found
      .flat()
      .filter((one) => isRunning || !("id" in one) || isOwn(one.next.arguments.path ?? ""));
    const [waiting] = [
      ...own.filter(({ owner }) => owner || packaged).map(({ path }) => path),
      ...(packaged ? scripts.filter(isOwn) : []),
    ];
    if (waiting && !isRunning && !whyProcessesAreHidden(host)?.includes("hidepid")) {
      observations.push({
        ...fault(
          look,
          "daemon",
          `cron is ${isInstalled ? "not running" : "not installed"}, so no cron job runs`,
          [`${waiting} waits for it`],
        ),
        causedBy: ["service:cron.service", "service:crond.service"],
        next: isInstalled
          ? call("service_status", { name: scene.isDebian ? "cron" : "crond" })
          : call("query_packages", { name: "cron" }),
      });
    }
    const closed = whyClosed(look, "/etc/cron.d");
    if (closed) return [...observations, { unseen: closed }];
    const isSpoolClosed = process.geteuid?.() !== 0 && isInstalled;
    return isSpoolClosed
      ? [...observations, { unseen: "accounts' crontabs show only to root" }]
      : observations;
  },
};
