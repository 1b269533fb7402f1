import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, duration, localTime, MINUTE_MS, SECOND_MS } from "../../core/units.ts";
import { hasSystemd, noSystemd } from "../../host/systemd/systemctl.ts";
import { describeExit, describeFailure, limitsNear } from "../../host/systemd/trouble.ts";
import { isFailing, type Unit } from "../../host/systemd/unit.ts";
import { readAccounts } from "../../host/users.ts";
import { relevance } from "../about.ts";
import { type Check, call, type Fault } from "../check.ts";
import { namesInFolder, orElse } from "../host-files.ts";
import type { Look } from "../look.ts";
import { explainFailure } from "../services/complaints.ts";
import { isPackaged } from "../services/configuration.ts";
import { type Found, nameOf } from "../services/find.ts";
import { quote } from "../services/log.ts";
import type { MappedService } from "../services/map.ts";
import { MESSAGE_IDS } from "../services/unit-events.ts";
import { describeUnread, unreadFiles } from "../services/unread.ts";
import { entriesOf } from "../sources.ts";

const FLAPS = 3;
const FLAP_WINDOW_MS = 15 * MINUTE_MS;
/** Many programs rewrite a file of their own as they start. */
const SETTLING_MS = 1500;
const MOST_ACCOUNTS = 100;
const AFTER_BOOT = /^(re)?boot|^power|^outage/;

export async function isAsked(look: Look, found: Found): Promise<boolean> {
  return (await look.askedServices()).some(({ name }) => name === nameOf(found));
}

/** A finding on each service that is down. The first few, and those asked about, get their cause. */
export async function explained<Down extends Found>(
  look: Look,
  down: readonly Down[],
  headline: (found: Down) => Pick<Fault, "severity" | "title" | "failedUnit">,
): Promise<Fault[]> {
  const faults = down.map(async (found, index): Promise<Fault> => {
    const name = nameOf(found);
    const asked = await isAsked(look, found);
    const isExplained = asked || index < DIAGNOSIS_LIMITS.explainedFailures;
    const why = isExplained
      ? await explainFailure(look, await look.mapped(found)).catch(() => undefined)
      : undefined;
    // A unit that is up again has forgotten how it last ended.
    const ending =
      "unit" in found && found.unit.state === "active"
        ? why?.log.findLast(({ text }) => text.includes("process exited, code="))
        : undefined;
    const required =
      "unit" in found && !found.unit.exit ? found.unit.requires.map((other) => `service:${other}`) : [];
    return {
      ...headline(found),
      id: `service:${name}`,
      evidence: [
        ...[...new Set([...(ending ? [ending] : []), ...(why?.lines ?? [])])].map(quote),
        ...(why?.facts ?? []),
      ],
      causedBy: [...(why?.causedBy ?? []), ...required],
      isAsked: asked,
      next: why?.next ?? call("service_status", { name }),
    };
  });
  return Promise.all(faults);
}

/** systemd's count of restarts has no times, and includes clean ones. The journal has the failures. */
async function flapping(look: Look, units: readonly Unit[]): Promise<Unit[]> {
  const sinceMs = look.nowMs - FLAP_WINDOW_MS;
  const suspects = units.filter(
    (unit) => !isFailing(unit) && unit.restarts >= FLAPS && (unit.sinceMs ?? 0) > sinceMs,
  );
  if (suspects.length === 0) return [];
  if (await look.journalGap()) return suspects.filter(({ name }) => !name.includes("getty"));
  const matches = [`MESSAGE_ID=${MESSAGE_IDS.failed}`];
  const filter = { matches, sinceMs, fields: ["USER_UNIT"], last: DIAGNOSIS_LIMITS.journalEntries };
  const failures = groupBy(await entriesOf(look, filter), ({ unit, fields }) => fields.USER_UNIT ?? unit);
  return suspects.filter(({ name }) => (failures.get(name)?.length ?? 0) >= FLAPS);
}

/** A job that failed once, or someone's own unit, matters less than a daemon or a mount that is missing. */
function isVital({ name, isOneshot, loadState, owner }: Unit): boolean {
  return loadState === "loaded" && !isOneshot && !owner && /\.(service|mount|socket)$/.test(name);
}

function titleOf(unit: Unit): string {
  const { state, loadState, restarts, result } = unit;
  const name = nameOf({ unit });
  if (state === "failed") return `${name} has failed: ${describeFailure(unit)}`;
  if (loadState !== "loaded") return `${name} cannot be loaded: ${describeFailure(unit)}`;
  const reason = result === "success" ? "" : `: ${describeFailure(unit)}`;
  if (restarts === 0) return `${name} has crashed and awaits its restart${reason}`;
  return `${name} keeps crashing and restarting (${count(restarts, "restart")})${reason}`;
}

export const failedUnits: Check = {
  name: "services",
  async run(look) {
    if (!hasSystemd(look.host)) return [{ unseen: noSystemd(look.host) }];
    const units = (await Promise.all([look.units(), look.userUnits()])).flat();
    const troubled = [...units.filter(isFailing), ...(await flapping(look, units))].sort(
      (a, b) => Number(isVital(b)) - Number(isVital(a)) || (b.sinceMs ?? 0) - (a.sinceMs ?? 0),
    );
    return explained(
      look,
      troubled.map((unit) => ({ unit })),
      ({ unit }) => ({
        severity: isVital(unit) ? "critical" : "warning",
        title: titleOf(unit),
        failedUnit: unit.state === "failed" ? nameOf({ unit }) : undefined,
      }),
    );
  },
};

/** Many an enabled unit does its work at boot and ends, or waits for a socket or a timer. */
function shouldRun(unit: Unit, wasAsked: boolean): boolean {
  const { state, isOneshot, isDaemon, wasSkipped, hasJob, triggeredBy, exit, loadState, result } = unit;
  if (state !== "inactive" || isOneshot || hasJob || triggeredBy.length > 0 || isFailing(unit)) return false;
  // A static unit is started only by another.
  if (wasAsked) return unit.fileState !== "static" || unit.files[0]?.startsWith("/etc/") === true;
  return (
    loadState === "loaded" &&
    !wasSkipped &&
    result !== "exec-condition" &&
    (isDaemon || !exit || "signal" in exit)
  );
}

function whyIdle(unit: Unit): string {
  const { loadState, fileState, wasSkipped, exit, sinceMs, restarts } = unit;
  if (loadState === "masked") return "is masked, so it cannot start";
  if (wasSkipped) return "is not running: a Condition setting in its unit file does not hold";
  const ended =
    exit && sinceMs
      ? `it stopped at ${localTime(sinceMs)}, ${describeExit(exit)}${restarts ? "" : ", and nothing restarted it"}`
      : "it is inactive (dead)";
  return fileState?.startsWith("enabled")
    ? `is enabled, but not running: ${ended}`
    : `is installed, but is not running and not enabled (${fileState}), so no boot starts it`;
}

/** An account's units run only while it is logged in, unless it lingers. */
async function unlingering(look: Look): Promise<Fault[]> {
  const { host, about } = look;
  if (about.text === "") return [];
  const lingering = host.list("/var/lib/systemd/linger") ?? [];
  const people = readAccounts(host).filter(
    ({ name, home }) =>
      !lingering.includes(name) && (home.startsWith("/home/") || about.accounts.includes(name)),
  );
  const faults = people.slice(0, MOST_ACCOUNTS).map(async ({ name, home }): Promise<Fault[]> => {
    const wanted = ["default", "timers"].map((target) =>
      namesInFolder(look, `${home}/.config/systemd/user/${target}.target.wants`),
    );
    const units = (await Promise.all(wanted))
      .flat()
      .filter((unit) => about.accounts.includes(name) || relevance(about, unit.replace(/\.\w+$/, "")) > 0);
    if (units.length === 0) return [];
    const title = `${name}'s user units run only while ${name} is logged in: lingering is not enabled (loginctl enable-linger)`;
    return [
      {
        id: `linger:${name}`,
        severity: "warning",
        title,
        evidence: [`enabled: ${units.join(", ")}`],
        next: call("service_status"),
        isAsked: true,
      },
    ];
  });
  return (await Promise.all(faults)).flat();
}

/** Enabled but dead; and, where a question names it, installed and never enabled. */
export const idleUnits: Check = {
  name: "services",
  async run(look) {
    const unitsOf = (services: readonly MappedService[]): Unit[] =>
      services.flatMap(({ found }) => ("unit" in found ? found.unit : []));
    const isAfterBoot = look.about.words.some((word) => AFTER_BOOT.test(word));
    const [dormant, asked, written] = await Promise.all([
      orElse(look.dormantUnits(), undefined),
      look.askedServices().then(unitsOf),
      isAfterBoot ? look.idleServices(() => false).then(unitsOf) : [],
    ]);
    const meant = [...asked, ...written.filter(({ fileState }) => fileState === "disabled")].filter((unit) =>
      shouldRun(unit, true),
    );
    const idle = [
      ...new Map(
        [...meant, ...(dormant ?? []).filter((unit) => shouldRun(unit, false))].map((unit) => [
          unit.name,
          unit,
        ]),
      ).values(),
    ];
    const faults = await explained(
      look,
      idle.map((unit) => ({ unit })),
      ({ unit }) => ({ severity: "warning", title: `${nameOf({ unit })} ${whyIdle(unit)}` }),
    );
    const unenabled = isAfterBoot
      ? (await look.units()).filter(
          ({ fileState, triggeredBy }) => fileState === "disabled" && triggeredBy.length === 0,
        )
      : [];
    return [
      ...faults,
      ...(dormant ? [] : [{ unseen: "systemd gave no list of its idle services" }]),
      ...(await orElse(unlingering(look), [])),
      ...unenabled.map(({ name }) => ({ note: `${name} runs, but is not enabled, so no boot starts it` })),
    ];
  },
};

/** Settings that a running service has not read, and reloads that failed. */
export const unreadSettings: Check = {
  name: "configuration",
  async run(look) {
    const faults = (await look.services()).map(async (service): Promise<Fault[]> => {
      const { name, found, credentials } = service;
      const next = call("service_status", { name });
      if ("unit" in found && found.unit.hasReloadFailed && found.unit.state === "active") {
        const { lines, facts } = await explainFailure(look, service);
        const title = `The last reload of ${name} failed, so it still runs with its earlier configuration`;
        return [
          {
            id: `stale:${name}`,
            severity: "warning",
            title,
            evidence: [...lines.map(quote), ...facts],
            next,
            isAsked: await isAsked(look, found),
          },
        ];
      }
      const unread = await unreadFiles(look, service);
      if (!unread) return [];
      const asked = await isAsked(look, found);
      // Unasked, leave out code, a project's shared Compose file, and what the service may have written itself.
      const files = unread.files.filter(
        ({ kind, uid, changedMs, path }) =>
          asked ||
          (kind !== "program" &&
            changedMs > unread.readMs + SETTLING_MS &&
            !isPackaged(path) &&
            !/compose\.ya?ml$|^\/run\/|system\.control/.test(path) &&
            (uid === 0
              ? path.startsWith("/etc/") || credentials.some((own) => own.uid !== 0)
              : !credentials.some((own) => own.uid === uid))),
      );
      const [newest] = files;
      if (!newest) return [];
      const age = duration((look.nowMs - newest.changedMs) / SECOND_MS);
      return [
        {
          id: `stale:${name}`,
          severity: "warning",
          title: `${name} has not read ${newest.path} since that changed, ${age} ago: it needs a ${unread.action}`,
          evidence: await describeUnread(look, service, { ...unread, files }),
          next,
          isAsked: asked,
        },
      ];
    });
    return (await Promise.all(faults)).flat();
  },
};

export const unitLimits: Check = {
  name: "service limits",
  run: async ({ host, units }) =>
    (await units()).flatMap((unit) =>
      limitsNear(host, unit).map((phrase) => ({
        id: `limit:${unit.name}`,
        severity: "warning",
        title: `${unit.name} ${phrase}`,
        evidence: [],
        next: call("service_status", { name: unit.name }),
      })),
    ),
};
