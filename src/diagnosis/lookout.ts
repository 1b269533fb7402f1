// The overview for a watch, which asks again and again. Running every check each time would cost more than all
// the rest of the watch, so it reads a few cheap signs, and runs the checks when one has changed.
import { statSync } from "node:fs";
import { messageOf } from "../core/errors.ts";
import { ALERT_LIMITS } from "../core/limits/alerts.ts";
import { once } from "../core/once.ts";
import { readFilesystems } from "../host/filesystems.ts";
import type { Host } from "../host/host.ts";
import { readMemory, readOomKills } from "../host/memory.ts";
import { type Firewall, readFirewall } from "../host/network/firewall/firewall.ts";
import { hasSystemd, listUnits, unitOwners } from "../host/systemd/systemctl.ts";
import { CHECKS } from "./checks.ts";
import { tidy } from "./evidence.ts";
import { createLogSigns, type LogSigns } from "./log-signs.ts";
import { probe } from "./probe/probe.ts";
import { createReadings, type Readings } from "./probe/readings.ts";
import { type Finding, type Overview, statusOf } from "./report.ts";
import type { Sources } from "./sources.ts";
import { survey } from "./survey.ts";

/** Below this no check finds a disk or the memory too full, so there a change means nothing. */
const HIGH_PERCENT = 75;
/** Where containers have their cgroups if systemd does not make them. */
const CONTAINER_CGROUPS = ["docker", "memory/docker", "libpod_parent", "memory/libpod_parent"];

const ifHigh = (percent = 0): number => (percent < HIGH_PERCENT ? 0 : Math.floor(percent / 2));

/** What one round leaves for the next. */
interface Known {
  last?: Overview;
  signs?: string;
  /** The rounds for which `last` may still stand. */
  roundsLeft: number;
  firewall?: () => Promise<Firewall>;
  readonly logs: LogSigns;
  /** By the folder in which a manager notes its running units. */
  readonly units: Map<string, { changedMs: number | undefined; states: string[] }>;
}

const nothingKnown = (): Known => ({ roundsLeft: 0, logs: createLogSigns(), units: new Map() });

/** What has failed and what runs. systemd changes the folder at each start and stop, and only then is it asked. */
function unitSigns({ host, signal }: Sources, { units }: Known): Promise<string[][]> {
  const managers = hasSystemd(host) ? [undefined, ...unitOwners(host)] : [];
  const signs = managers.map(async (owner) => {
    const folder = `/run/${owner ? `user/${owner.uid}/` : ""}systemd/units`;
    const changedMs = statSync(host.locate(folder), { throwIfNoEntry: false })?.mtimeMs;
    const before = units.get(folder);
    if (before && changedMs !== undefined && before.changedMs === changedMs) return before.states;
    const states = (await listUnits(host, signal, owner))
      .filter(({ name, subState }) => /failed|running|auto-restart/.test(subState) && !/^session-/.test(name))
      .map(({ name, subState }) => `${name} ${subState}`);
    units.set(folder, { changedMs, states });
    return states;
  });
  return Promise.all(signs);
}

async function diskSigns(host: Host): Promise<unknown[]> {
  return (await readFilesystems(host)).flatMap(
    ({ mountPoint, state, isSuperblockReadOnly, space, inodes }) => {
      const signs = [
        state === "unresponsive",
        isSuperblockReadOnly,
        ifHigh(space?.usedPercent),
        ifHigh(inodes?.usedPercent),
      ];
      return signs.some(Boolean) ? [[mountPoint, signs]] : [];
    },
  );
}

async function readSigns(sources: Sources, known: Known): Promise<unknown[]> {
  const { host } = sources;
  const readers = [
    () => unitSigns(sources, known),
    () => diskSigns(host),
    () => known.logs.read(sources),
    () => {
      const { cgroup, usedPercent } = readMemory(host);
      return [ifHigh(usedPercent), ifHigh(cgroup?.usedPercent), readOomKills(host)];
    },
    () => host.read("/proc/mdstat")?.match(/\[[U_]+\]/g),
    () => CONTAINER_CGROUPS.map((folder) => host.list(`/sys/fs/cgroup/${folder}`)),
  ];
  return Promise.all(readers.map((read) => Promise.resolve().then<unknown>(read).catch(messageOf)));
}

async function probeTarget(sources: Sources, typed: string, readings: Readings): Promise<Finding[]> {
  const { target, outcome, steps } = await probe(sources, typed, { reach: "approved", readings });
  // Of the warnings, only a certificate's ends in a failure.
  const worst = steps.findLast(
    ({ step, status }) => status === "failed" || (step === "tls" && status === "warning"),
  );
  if (!worst) return [];
  const [cause, ...more] = worst.detail.split("; ");
  const others = steps.filter((step) => step !== worst).map(({ step, detail }) => `${step}: ${detail}`);
  return [
    {
      id: tidy(`probe:${target}`),
      severity: outcome === "failed" ? "critical" : "warning",
      check: "probes",
      title: tidy(`${target}: ${cause}`),
      evidence: [...more, ...others].map(tidy),
      next: { tool: "probe", arguments: { target: typed } },
    },
  ];
}

const gist = (overview?: Overview): string =>
  JSON.stringify([
    overview?.findings.map(({ id, severity }) => id + severity).sort(),
    overview?.unchecked.map(({ check }) => check),
  ]);

/** One round, with the `probes`. `news` is a sign of the caller's own, such as when the last operation ended. */
export async function lookOut(sources: Sources, news?: string): Promise<Overview> {
  const known = sources.host.remember(nothingKnown);
  const signs = JSON.stringify([news, sources.mutes?.list(), await readSigns(sources, known)]);
  if (!known.last || signs !== known.signs || --known.roundsLeft <= 0) {
    const overview = await survey(sources, "", [...CHECKS, known.logs.mapping]);
    // What has just changed may be a blip, so an answer stands only once it has been given twice.
    const roundsLeft = gist(overview) === gist(known.last) ? ALERT_LIMITS.fullLookRounds : 1;
    Object.assign(known, { last: overview, signs, roundsLeft, firewall: once(() => readFirewall(sources)) });
  }
  const last = known.last as Overview;
  const readings = createReadings(sources);
  const firewall = known.firewall ?? readings.firewall;
  const probed = await Promise.allSettled(
    sources.host.config.probes.map((target) => probeTarget(sources, target, { ...readings, firewall })),
  );
  sources.signal.throwIfAborted();
  const findings = [
    ...probed.flatMap((one) => (one.status === "fulfilled" ? one.value : [])),
    ...last.findings,
  ];
  const unprobed = probed.flatMap((one) =>
    one.status === "rejected" ? { check: "probes", reason: tidy(messageOf(one.reason)) } : [],
  );
  return {
    ...last,
    status: statusOf(findings),
    findings: findings.slice(0, ALERT_LIMITS.watchedFindings),
    totalFindings: findings.length,
    unchecked: [...last.unchecked, ...unprobed],
  };
}
