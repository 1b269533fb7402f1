import { SECOND_MS } from "../../core/units.ts";
import type { Host } from "../host.ts";
import type { UnitRow } from "./systemctl.ts";
import { parseSpanSeconds, parseUtcTime, systemctl } from "./systemctl.ts";

/** How the main process last ended, or the command that failed before there was one. */
export type Exit = { readonly status: number } | { readonly signal: number; readonly dumpedCore: boolean };

/** See org.freedesktop.systemd1(5). */
export interface Unit extends UnitRow {
  readonly description: string;
  readonly loadError?: string;
  /** `enabled`, `disabled`, `static`, `masked` and so on. */
  readonly fileState?: string;
  /** The unit file, then its drop-ins. */
  readonly files: string[];
  readonly needsDaemonReload: boolean;
  readonly sinceMs?: number;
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

const PROPERTIES =
  `Id Description LoadState LoadError ActiveState SubState UnitFileState FragmentPath DropInPaths
  NeedDaemonReload StateChangeTimestamp Result ExecMainCode ExecMainStatus ConditionResult ConditionTimestamp Type
  CanReload ExecStartPre ExecStart ExecMount EnvironmentFiles WorkingDirectory User MainPID InvocationID NRestarts MemoryCurrent MemoryMax TasksCurrent TasksMax Triggers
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
  const status = /^Exec\w+=.* ignore_errors=no .* code=exited ; status=([1-9]\d*)[^;\n]*$/m.exec(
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
    sinceMs: parseUtcTime(text("StateChangeTimestamp")),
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
export async function showUnits(host: Host, names: readonly string[], signal: AbortSignal): Promise<Unit[]> {
  if (names.length === 0) return [];
  const text = await systemctl(host, ["show", `--property=${PROPERTIES}`, "--", ...names], signal);
  return parseUnits(text, Date.now() - Number(process.hrtime.bigint() / 1_000_000n));
}

/** Failed, or waiting to be restarted after a failure, or with a unit file that systemd rejects. */
export function isFailing({ state, subState, loadState, result }: Unit): boolean {
  const awaitsRestart = subState.startsWith("auto-restart") && result !== "success";
  return state === "failed" || awaitsRestart || loadState === "bad-setting" || loadState === "error";
}

/** Whether more than its row is worth reading: it is in trouble, or is a service that may have been. */
export function deservesLook({ name, state, subState, loadState }: UnitRow): boolean {
  const isLiveService = name.endsWith(".service") && state !== "inactive" && subState !== "exited";
  return isLiveService || state === "failed" || loadState === "bad-setting" || loadState === "error";
}
