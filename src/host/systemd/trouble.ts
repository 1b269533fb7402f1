import { constants } from "node:os";
import { bytes, count } from "../../core/units.ts";
import { readUnitOomKills } from "../cgroup.ts";
import { parseCounters } from "../fields.ts";
import type { Host } from "../host.ts";
import { readOpenFileLimit } from "../processes/descriptors.ts";
import { readProcess } from "../processes/table.ts";
import type { Exit, Unit } from "./unit.ts";

/** From 200 on they are systemd's own, and the program never ran; see systemd.exec(5). */
const STATUSES: Record<number, string> = {
  126: "a command is not executable",
  127: "a command or library was not found",
  137: "killed by SIGKILL",
  200: "WorkingDirectory= is missing or closed to it",
  203: "the program is missing or not executable",
  209: "its standard output could not be opened",
  216: "Group= does not exist",
  217: "User= does not exist",
  226: "its sandbox could not be set up, often for a missing path",
};

const RESULTS: Record<string, string> = {
  "oom-kill": "killed for lack of memory",
  timeout: "timed out",
  watchdog: "stopped answering its watchdog",
  "start-limit-hit": "started too often, so systemd gave up",
  resources: "could not be started for lack of a resource, such as its EnvironmentFile=",
  protocol: "did not signal that it had started, as its Type= requires",
};

const SIGKILL = 9;

export function describeExit(exit: Exit): string {
  if ("status" in exit) {
    const meaning = STATUSES[exit.status];
    return `exit status ${exit.status}${meaning ? ` (${meaning})` : ""}`;
  }
  const name = Object.entries(constants.signals).find(([, number]) => number === exit.signal)?.[0];
  return `killed by ${name ?? `signal ${exit.signal}`}${exit.dumpedCore ? ", core dumped" : ""}`;
}

/** Why a unit last failed, in a few words. */
export function describeFailure({ loadError, result, exit, memoryMaxBytes }: Unit): string {
  if (result === "success") return loadError ?? "see its log";
  const badExit = exit && ("signal" in exit || exit.status !== 0) ? exit : undefined;
  const wasKilled = badExit && ("signal" in badExit ? badExit.signal : badExit.status - 128) === SIGKILL;
  const limit = memoryMaxBytes && `its memory limit of ${bytes(memoryMaxBytes)}`;
  const reasons = [
    RESULTS[result],
    badExit && describeExit(badExit),
    result === "oom-kill" && limit && `with ${limit}`,
    // Under cgroup v1 systemd is not told of an OOM kill.
    result !== "oom-kill" &&
      result !== "timeout" &&
      wasKilled &&
      limit &&
      `probably out of memory at ${limit}`,
  ];
  return reasons.filter(Boolean).join("; ") || `result ${result}`;
}

const LIMIT_SHARE = 0.9;

const isNear = (used: number, limit = 0): boolean => limit > 0 && used >= limit * LIMIT_SHARE;

/** The limits of its cgroup that a unit is close to. Each phrase can follow the unit's name. */
export function limitsNear(host: Host, unit: Unit): string[] {
  const { mainPid, tasks = 0, tasksMax, memoryBytes = 0, memoryMaxBytes = 0 } = unit;
  // A unit's figure includes file cache, which always grows to the limit and is dropped on demand.
  const anonymousBytes = (): number =>
    parseCounters(host.read(`/proc/${mainPid}/status`) ?? "").get("RssAnon") ?? 0;
  return [
    tasks > 1 && isNear(tasks, tasksMax) && `has ${tasks} tasks, with a limit of ${tasksMax} (TasksMax=)`,
    isNear(memoryBytes, memoryMaxBytes) &&
      isNear(anonymousBytes() / LIMIT_SHARE, memoryMaxBytes) &&
      `uses ${bytes(memoryBytes)}, with a memory limit of ${bytes(memoryMaxBytes)} (MemoryMax=)`,
  ].filter((phrase) => phrase !== false);
}

/** Why a unit that systemd calls active may not be doing its work. */
export function distressOf(host: Host, unit: Unit): string[] {
  const { name, mainPid } = unit;
  if (!mainPid) return [];
  const openFiles = host.list(`/proc/${mainPid}/fd`)?.length ?? 0;
  const fileLimit = readOpenFileLimit(host, mainPid, openFiles);
  const oomKills = readUnitOomKills(host, mainPid, name);
  return [
    readProcess(host, mainPid)?.state === "T" && "is suspended by a stop signal, until it gets SIGCONT",
    isNear(openFiles, fileLimit) &&
      `has ${count(openFiles, "open file")}, with a limit of ${fileLimit} descriptors (LimitNOFILE=)`,
    ...limitsNear(host, unit),
    oomKills > 0 && `ran out of memory since it started, and lost ${count(oomKills, "process", "processes")}`,
  ].filter((phrase) => phrase !== false);
}
