// Timers that will not fire. A timer's failed service is a failed unit.
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { DAY_MS, duration, HOUR_MS, localTime, SECOND_MS } from "../../core/units.ts";
import { hasSystemd } from "../../host/systemd/systemctl.ts";
import { showUnits, type Unit } from "../../host/systemd/unit.ts";
import { relevance } from "../about.ts";
import { type Check, call, type Observation } from "../check.ts";
import { readText } from "../host-files.ts";
import type { Look } from "../look.ts";

const ASKED = /\b(timers?|schedul\w*|nightly|hourly|daily|weekly)\b/i;
const REPEATS = /^\s*OnUnit(Active|Inactive)Sec=/m;
const STUCK_MS = DAY_MS;

async function whyIdle(
  look: Look,
  timer: Unit,
  job: Unit | undefined,
  isAsked: boolean,
): Promise<string | undefined> {
  const { loadState, state, subState, fileState, files } = timer;
  if (loadState !== "loaded" && loadState !== "masked")
    return `systemd rejects it: ${timer.loadError ?? loadState}`;
  if (job && job.loadState !== "loaded") return `the unit that it starts, ${job.name}, is ${job.loadState}`;
  if (state === "inactive" && !timer.wasSkipped) {
    if (fileState === "enabled") return "it is enabled but not started, which only the next boot would do";
    // One that is switched off is no fault, until somebody misses it.
    return isAsked ? `it is ${fileState}, and not started` : undefined;
  }
  if (subState === "running" && job) {
    if (job.subState === "exited")
      return `${job.name} stays active after its run (RemainAfterExit=yes), so it is never started again`;
    const runningMs = look.nowMs - (job.sinceMs ?? look.nowMs);
    const isStuck = job.state === "activating" && runningMs > (isAsked ? HOUR_MS : STUCK_MS);
    return isStuck
      ? `${job.name} has been running for ${duration(runningMs / SECOND_MS)}, which holds up the next run`
      : undefined;
  }
  if (subState !== "elapsed") return undefined;
  const texts = await Promise.all(
    files.map(async (path) => (await readText(look, path, HOST_LIMITS.smallFileBytes))?.text),
  );
  if (REPEATS.test(texts.join("\n")))
    return "OnUnitActiveSec= counts from a first run, and nothing such as OnBootSec= brings that about";
  return isAsked ? "it has elapsed, and its schedule holds no later time" : undefined;
}

export const timers: Check = {
  name: "timers",
  async run(look) {
    const { host, signal, about } = look;
    if (!hasSystemd(host)) return undefined;
    const timersIn = (folder: string): string[] =>
      (host.list(folder) ?? []).filter((name) => /[^@]\.timer$/.test(name));
    const isNamed = (name: string): boolean => relevance(about, name.replace(/\.timer$/, "")) > 0;
    const own = timersIn("/etc/systemd/system").filter(
      (name) => host.readLink(`/etc/systemd/system/${name}`) !== "/dev/null",
    );
    const isMeant = (name: string): boolean => about.words.includes(name.replace(/\.timer$/, ""));
    const units = await showUnits(
      host,
      [...new Set([...own, ...timersIn("/lib/systemd/system").filter(isMeant)])],
      signal,
    );
    const jobs = await showUnits(
      host,
      units.flatMap(({ triggers }) => triggers),
      signal,
    );
    const judged = units.map(async (timer): Promise<Observation[]> => {
      const { name, triggers, lastRunMs, nextRunMs } = timer;
      const job = jobs.find((unit) => triggers.includes(unit.name));
      const isAsked = isNamed(name) || ASKED.test(about.text);
      const reason = await whyIdle(look, timer, job, isAsked);
      const last = lastRunMs ? `last ran ${localTime(lastRunMs)}` : "has never run";
      if (!reason)
        return isAsked && nextRunMs
          ? [{ note: `${name} ${last}, and is next due ${localTime(nextRunMs)}` }]
          : [];
      const next = call("service_status", { name });
      return [
        {
          id: `service:${name}`,
          severity: "warning",
          title: `${name} will not fire`,
          evidence: [reason, `it ${last}`],
          next,
          isAsked,
        },
      ];
    });
    return (await Promise.all(judged)).flat();
  },
};
