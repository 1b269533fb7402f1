import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, localTime, MINUTE_MS } from "../../core/units.ts";
import { hasSystemd, noSystemd } from "../../host/systemd/systemctl.ts";
import { describeFailure, limitsNear } from "../../host/systemd/trouble.ts";
import { isFailing, type Unit } from "../../host/systemd/unit.ts";
import { type Check, call, type Observation } from "../check.ts";
import type { Look } from "../look.ts";
import { readUnitLog, tellingLines } from "../services/log.ts";
import type { LogLine } from "../services/report.ts";
import { MESSAGE_IDS } from "../services/unit-events.ts";
import { entriesOf } from "../sources.ts";

const FLAPS = 3;
const FLAP_WINDOW_MS = 15 * MINUTE_MS;
const PORT = /(?:(?:\d{1,3}\.){3}\d{1,3}:|\]:|:::|localhost:|[ *]:|\bport )([1-9]\d{0,4})\b/i;

/** systemd's count of restarts has no times, and includes clean ones. The journal has the failures. */
async function flapping(look: Look, units: readonly Unit[]): Promise<Unit[]> {
  const sinceMs = look.nowMs - FLAP_WINDOW_MS;
  const suspects = units.filter(
    (unit) => !isFailing(unit) && unit.restarts >= FLAPS && (unit.sinceMs ?? 0) > sinceMs,
  );
  if (suspects.length === 0) return [];
  if (await look.journalGap()) return suspects.filter(({ name }) => !name.includes("getty"));
  const matches = [`MESSAGE_ID=${MESSAGE_IDS.failed}`];
  const filter = { matches, sinceMs, last: DIAGNOSIS_LIMITS.journalEntries };
  const failures = groupBy(await entriesOf(look, filter), ({ unit }) => unit);
  return suspects.filter(({ name }) => (failures.get(name)?.length ?? 0) >= FLAPS);
}

/** A job that failed once matters less than a daemon or a mount that is missing. */
function isVital({ name, isOneshot, loadState }: Unit): boolean {
  return loadState === "loaded" && !isOneshot && /\.(service|mount|socket)$/.test(name);
}

function titleOf(unit: Unit): string {
  const { name, state, loadState, restarts, result } = unit;
  if (state === "failed") return `${name} has failed: ${describeFailure(unit)}`;
  if (loadState !== "loaded") return `${name} cannot be loaded: ${describeFailure(unit)}`;
  const reason = result === "success" ? "" : `: ${describeFailure(unit)}`;
  if (restarts === 0) return `${name} has crashed and awaits its restart${reason}`;
  return `${name} keeps crashing and restarting (${count(restarts, "restart")})${reason}`;
}

function findingOf(unit: Unit, log: readonly LogLine[]): Observation {
  const telling = tellingLines(log);
  // A unit that is up again has forgotten how it last ended.
  const ending = isFailing(unit)
    ? []
    : log.filter(({ message }) => message.includes("process exited, code=")).slice(-1);
  // Its own status would only repeat that. What is wanted is who holds the port.
  const port = telling
    .map(({ message }) => (/in use/i.test(message) ? PORT.exec(message)?.[1] : undefined))
    .find(Boolean);
  return {
    severity: isVital(unit) ? "critical" : "warning",
    title: titleOf(unit),
    evidence: [...new Set([...ending, ...telling])].map(
      ({ time, message }) => `${localTime(time)} ${message}`,
    ),
    next: port ? call("network_status", { port: Number(port) }) : call("service_status", { name: unit.name }),
  };
}

export const failedUnits: Check = {
  name: "services",
  async run(look) {
    const { host } = look;
    if (!hasSystemd(host)) return [{ unseen: noSystemd(host) }];
    const units = await look.units();
    const troubled = [...units.filter(isFailing), ...(await flapping(look, units))].sort(
      (a, b) => Number(isVital(b)) - Number(isVital(a)) || (b.sinceMs ?? 0) - (a.sinceMs ?? 0),
    );
    return Promise.all(
      troubled.map(async (unit, index): Promise<Observation> => {
        const isExplained = index < DIAGNOSIS_LIMITS.explainedFailures;
        const log = isExplained ? await readUnitLog(look, unit).catch(() => []) : [];
        return findingOf(unit, log);
      }),
    );
  },
};

export const unitLimits: Check = {
  name: "service limits",
  run: async ({ host, units }) =>
    (await units()).flatMap((unit) =>
      limitsNear(host, unit).map((phrase) => ({
        severity: "warning",
        title: `${unit.name} ${phrase}`,
        evidence: [],
        next: call("service_status", { name: unit.name }),
      })),
    ),
};
