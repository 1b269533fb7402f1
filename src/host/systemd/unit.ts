import { existsSync } from "node:fs";
import { basename } from "node:path";
import { SECOND_MS } from "../../core/units.ts";
import type { Host } from "../host.ts";
import type { UnitOwner, UnitRow } from "./systemctl.ts";
import { parseSpanSeconds, parseUtcTime, systemctl } from "./systemctl.ts";

/** How the main process last ended, or the command that failed before there was one. */
export type Exit = { readonly status: number } | { readonly signal: number; readonly dumpedCore: boolean };

/** See org.freedesktop.systemd1(5). */
export interface Unit extends UnitRow {
  /** Present for a unit of `systemctl --user`. */
  readonly owner?: UnitOwner;
  readonly description: string;
  readonly loadError?: string;
  /** `enabled`, `disabled`, `static`, `masked` and so on. */
  readonly fileState?: string;
  /** The unit file, then its drop-ins. */
  readonly files: string[];
  readonly needsDaemonReload: boolean;
  /** When it entered its state. A reload does not count. */
  readonly sinceMs?: number;
  /** When it last began to start, and when that start was complete. */
  readonly startingMs?: number;
  readonly startedMs?: number;
  /** When systemd last reloaded it, to the second. It forgets that at a `daemon-reload`. */
  readonly reloadedMs?: number;
  readonly hasReloadFailed: boolean;
  /** It is about to be started or stopped. */
  readonly hasJob: boolean;
  /** Its settings say that it is meant to keep running. */
  readonly isDaemon: boolean;
  /** The units that are restarted or reloaded with it, such as a database's instances. */
  readonly members: string[];
  readonly requires: string[];
  /** The settings that close parts of the filesystem to it, as `ProtectSystem=strict`. */
  readonly sandbox: string[];
  /** `success`, or why it last failed: `exit-code`, `timeout`, `oom-kill`… */
  readonly result: string;
  readonly exit?: Exit;
  /** It was last skipped because one of its `Condition…=` settings did not hold. */
  readonly wasSkipped: boolean;
  readonly isOneshot: boolean;
  readonly canReload: boolean;
  readonly command?: string;
  readonly user?: string;
  readonly workingDirectory?: string;
  /** Those without which it does not start. */
  readonly environmentFiles: string[];
  readonly mainPid?: number;
  /** New with each start. */
  readonly invocationId?: string;
  /** Automatic restarts since it was last started by hand. */
  readonly restarts: number;
  readonly memoryBytes?: number;
  readonly memoryMaxBytes?: number;
  readonly tasks?: number;
  readonly tasksMax?: number;
  readonly triggers: string[];
  readonly triggeredBy: string[];
  readonly lastRunMs?: number;
  readonly nextRunMs?: number;
}

const SANDBOX = [
  "ProtectSystem",
  "ProtectHome",
  "PrivateTmp",
  "PrivateNetwork",
  "ReadWritePaths",
  "ReadOnlyPaths",
  "InaccessiblePaths",
];

const PROPERTIES =
  `Id Description LoadState LoadError ActiveState SubState UnitFileState FragmentPath DropInPaths
  NeedDaemonReload StateChangeTimestamp Result ExecMainCode ExecMainStatus ConditionResult ConditionTimestamp Type
  CanReload ExecStartPre ExecStart ExecMount EnvironmentFiles WorkingDirectory User MainPID InvocationID NRestarts MemoryCurrent MemoryMax TasksCurrent TasksMax Triggers
  ActiveEnterTimestamp ActiveEnterTimestampMonotonic InactiveExitTimestampMonotonic ExecReload ReloadResult Job Restart
  ConsistsOf PropagatesReloadTo Requires BindsTo ${SANDBOX.join(" ")}
  TriggeredBy LastTriggerUSec NextElapseUSecRealtime NextElapseUSecMonotonic`.replace(/\s+/g, ",");

const UNIT_TYPE = /\.(service|socket|timer|mount|automount|swap|path|target|slice|scope|device)$/;

/** `nginx` means `nginx.service`. */
export function withUnitType(name: string): string {
  return UNIT_TYPE.test(name) ? name : `${name}.service`;
}

/** `code` is the si_code of waitid(2): 1 exited, 2 killed, 3 dumped core. */
function exitOf(code: string | undefined, value: number): Exit | undefined {
  if (code === "1") return { status: value };
  return code === "2" || code === "3" ? { signal: value, dumpedCore: code === "3" } : undefined;
}

/** `ExecStartPre={ path=… ; ignore_errors=no ; … ; code=exited ; status=1 }` */
function failedCommand(paragraph: string): Exit | undefined {
  const status = /^Exec(?!Reload)\w+=.* ignore_errors=no .* code=exited ; status=([1-9]\d*)[^;\n]*$/m.exec(
    paragraph,
  )?.[1];
  return status ? { status: Number(status) } : undefined;
}

function parseUnit(paragraph: string, monotonicZeroMs: number): Unit {
  const values = new Map([...paragraph.matchAll(/^(\w+)=(.+)$/gm)].map(([, key, value]) => [key, value]));
  const text = (key: string): string | undefined => values.get(key);
  const list = (key: string): string[] => text(key)?.split(" ") ?? [];
  // Unset is `[not set]`, `infinity` or 2^64 - 1, by version.
  const amount = (key: string): number | undefined =>
    Number.isSafeInteger(Number(text(key))) ? Number(text(key)) : undefined;
  const moment = (key: string): number | undefined => {
    const microseconds = amount(`${key}TimestampMonotonic`);
    return microseconds ? monotonicZeroMs + microseconds / 1000 : undefined;
  };
  const isUp = ["active", "reloading"].includes(text("ActiveState") ?? "");
  const nextSinceBoot = parseSpanSeconds(text("NextElapseUSecMonotonic"));
  const nextRuns = [
    parseUtcTime(text("NextElapseUSecRealtime")),
    nextSinceBoot && monotonicZeroMs + nextSinceBoot * SECOND_MS,
  ].filter((time) => time !== undefined);
  return {
    name: text("Id") ?? "",
    description: text("Description") ?? "",
    loadState: text("LoadState") ?? "not-found",
    loadError: /"(.+)"/.exec(text("LoadError") ?? "")?.[1],
    state: text("ActiveState") ?? "inactive",
    subState: text("SubState") ?? "dead",
    fileState: text("UnitFileState"),
    files: [...list("FragmentPath"), ...list("DropInPaths")],
    needsDaemonReload: text("NeedDaemonReload") === "yes",
    sinceMs: parseUtcTime((isUp && text("ActiveEnterTimestamp")) || text("StateChangeTimestamp")),
    startingMs: moment("InactiveExit"),
    startedMs: moment("ActiveEnter"),
    reloadedMs: parseUtcTime(text("ExecReload")?.split(" ; start_time=")[1]),
    hasReloadFailed: (text("ReloadResult") ?? "success") !== "success",
    hasJob: Boolean(amount("Job")),
    isDaemon: /^(forking|notify)/.test(text("Type") ?? "") || (text("Restart") ?? "no") === "always",
    members: [...new Set([...list("ConsistsOf"), ...list("PropagatesReloadTo")])].filter((name) =>
      name.endsWith(".service"),
    ),
    requires: [...list("Requires"), ...list("BindsTo")],
    sandbox: SANDBOX.flatMap((key) => ((text(key) ?? "no") === "no" ? [] : `${key}=${text(key)}`)),
    result: text("Result") ?? "success",
    exit: failedCommand(paragraph) ?? exitOf(text("ExecMainCode"), amount("ExecMainStatus") ?? 0),
    wasSkipped: text("ConditionResult") === "no" && parseUtcTime(text("ConditionTimestamp")) !== undefined,
    isOneshot: text("Type") === "oneshot",
    canReload: text("CanReload") === "yes",
    command: /argv\[\]=(.*?) ; ignore_errors=/.exec(text("ExecStart") ?? "")?.[1],
    user: text("User"),
    workingDirectory: text("WorkingDirectory")?.replace(/^!/, ""),
    environmentFiles: paragraph.match(/(?<=^EnvironmentFiles=).*(?= \(ignore_errors=no\))/gm) ?? [],
    mainPid: amount("MainPID") || undefined,
    invocationId: text("InvocationID"),
    restarts: amount("NRestarts") ?? 0,
    memoryBytes: amount("MemoryCurrent"),
    memoryMaxBytes: amount("MemoryMax"),
    tasks: amount("TasksCurrent"),
    tasksMax: amount("TasksMax"),
    triggers: list("Triggers"),
    triggeredBy: list("TriggeredBy"),
    lastRunMs: parseUtcTime(text("LastTriggerUSec")),
    nextRunMs: nextRuns.length > 0 ? Math.min(...nextRuns) : undefined,
  };
}

/** Reads `systemctl show`. `monotonicZeroMs` is the moment from which CLOCK_MONOTONIC counts. */
export function parseUnits(text: string, monotonicZeroMs: number): Unit[] {
  return (
    text
      // systemctl prints a command's own line breaks as they are.
      .replace(/^Exec\w+=\{ path=[\s\S]*? ; ignore_errors=/gm, (command) => command.replaceAll("\n", " "))
      .split(/\n\n+/)
      .map((paragraph) => parseUnit(paragraph, monotonicZeroMs))
      .filter(({ name }) => name !== "")
  );
}

/** A unit that does not exist comes back as `not-found`. */
export async function showUnits(
  host: Host,
  names: readonly string[],
  signal: AbortSignal,
  owner?: UnitOwner,
): Promise<Unit[]> {
  if (names.length === 0) return [];
  const text = await systemctl(host, ["show", `--property=${PROPERTIES}`, "--", ...names], signal, owner);
  return parseUnits(text, Date.now() - Number(process.hrtime.bigint() / 1_000_000n)).map((unit) => ({
    ...unit,
    owner,
  }));
}

const isRejected = (loadState: string): boolean => loadState === "bad-setting" || loadState === "error";

/** Failed, or waiting to be restarted after a failure, or with a unit file that systemd rejects. */
export function isFailing({ state, subState, loadState, result }: Unit): boolean {
  const awaitsRestart = subState.startsWith("auto-restart") && result !== "success";
  return state === "failed" || awaitsRestart || isRejected(loadState);
}

/** Whether more than its row is worth reading: it is in trouble, or is a service that may have been. */
export function deservesLook({ name, state, subState, loadState }: UnitRow): boolean {
  const isLiveService = name.endsWith(".service") && state !== "inactive" && subState !== "exited";
  return isLiveService || state === "failed" || isRejected(loadState);
}

const UNIT_FOLDERS = [
  "/etc/systemd/system",
  "/run/systemd/system",
  "/usr/local/lib/systemd/system",
  "/lib/systemd/system",
  "/usr/lib/systemd/system",
];

/** The names of the installed unit files. `systemctl list-unit-files` takes a hundred times as long. */
export function installedUnits(host: Host): string[] {
  return [...new Set(UNIT_FOLDERS.flatMap((folder) => host.list(folder) ?? []))].filter((name) =>
    UNIT_TYPE.test(name),
  );
}

/** The units that a boot starts because someone enabled them. */
export function enabledUnits(host: Host): string[] {
  return ["multi-user", "default", "graphical"].flatMap(
    (target) => host.list(`/etc/systemd/system/${target}.target.wants`) ?? [],
  );
}

/** The drop-ins on disk for a system unit, its template, its prefixes and its type; see systemd.unit(5). */
function dropInsOf(host: Host, name: string): string[] {
  const type = name.slice(name.lastIndexOf(".") + 1);
  const prefixes = [...name.replace(/@.*/, "").matchAll(/-/g)].map(
    ({ index }) => `${name.slice(0, index + 1)}.${type}`,
  );
  const folders = [...new Set([name, name.replace(/@.*\./, "@."), ...prefixes, type])].flatMap((one) =>
    UNIT_FOLDERS.map((folder) => `${folder}/${one}.d`),
  );
  return folders.flatMap((folder) =>
    (host.list(folder) ?? [])
      .filter((file) => /^[^.].*\.conf$/.test(file))
      .map((file) => `${folder}/${file}`),
  );
}

/** A system unit's files as they are on disk, without asking systemd. */
export function unitFilesOf(host: Host, name: string): string[] {
  const paths = [name, name.replace(/@.*\./, "@.")].flatMap((one) =>
    UNIT_FOLDERS.map((folder) => `${folder}/${one}`),
  );
  return [...paths.filter((path) => existsSync(host.locate(path))).slice(0, 1), ...dropInsOf(host, name)];
}

/** Whether systemd has yet to read the unit's files. Its own answer misses a first drop-in. */
export function isUnitOutdated(
  host: Host,
  { name, owner, files, needsDaemonReload, loadState }: Unit,
): boolean {
  if (needsDaemonReload || owner || loadState === "masked") return needsDaemonReload;
  // Of drop-ins with one name only one is loaded, and one in /etc wins.
  const loaded = new Set(files.map((path) => basename(path)));
  return dropInsOf(host, name).some(
    (path) =>
      !loaded.has(basename(path)) ||
      (path.startsWith("/etc/") &&
        !files.some((file) => file.startsWith("/etc/") && basename(file) === basename(path))),
  );
}
