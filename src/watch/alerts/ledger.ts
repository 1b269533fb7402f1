// When a finding becomes an alert, and when that clears. It counts rounds, so a clock that steps does neither.
import { randomBytes } from "node:crypto";
import { type Alert, isSameSubject, type Mute, type Subject } from "../../core/alert.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import type { Finding, Overview } from "../../diagnosis/report.ts";
import { clearedMessage, type Message, raisedMessage } from "./messages.ts";
import { type OpenAlert, publicFace, type Records } from "./store.ts";

export const UNREACHABLE = "host:unreachable";

/** What one round saw of one host. */
export interface Sighting extends Pick<Overview, "findings" | "muted" | "unchecked"> {
  /** The host may have findings that are not listed. */
  readonly isPartial: boolean;
}

export interface Ledger {
  observe(host: string | undefined, sighting: Sighting): void;
  /** Ends the alerts of hosts that are no longer configured. Nobody is told that they cleared, since nobody knows. */
  keepHosts(hosts: readonly string[]): void;
  /** What the person has yet to be told. It counts as told from now on. */
  takeNews(mutes: readonly Mute[]): Message[];
}

/** What a healthy host shows for a while: during a backup or an upgrade, or between an edit and its reload. */
const PASSING = /^(pressure|cpu|processes|zombies|stale|clock):|^packages:(lock|unfinished)$/;

/** What is counted over the last minutes, and so outlasts its cause. That a fix has worked must not raise it. */
const LINGERING = /^burst:/;

function patienceFor({ id, severity }: Finding): number {
  if (!PASSING.test(id)) return ALERT_LIMITS.confirmRounds;
  return ALERT_LIMITS.passingRounds / (severity === "critical" ? 2 : 1);
}

function blindSpotsOf(check: string, { unchecked }: Sighting): string[] {
  return unchecked.flatMap((gap) => (gap.check === check ? gap.reason.replace(/\d+/g, "N") : []));
}

/** Many a check never sees everything, as without root. It need only see as much as when it saw the finding. */
function wouldShow(alert: OpenAlert, sighting: Sighting): boolean {
  if (alert.finding === UNREACHABLE) return true;
  return (
    !sighting.isPartial &&
    blindSpotsOf(alert.check, sighting).every((spot) => alert.blindSpots.includes(spot))
  );
}

export function isMuted(alert: OpenAlert, mutes: readonly Mute[]): boolean {
  return alert.isMutedThere === true || mutes.some((mute) => isSameSubject(mute, alert));
}

/** Counts for one host, by finding. They are not stored: after a restart, counting begins again. */
type Tallies = Map<string, { seen: number; missed: number }>;

export function createLedger(records: Records): Ledger {
  const talliesByHost = new Map<string | undefined, Tallies>();
  const cleared: OpenAlert[] = [];

  function begin(
    subject: Subject,
  ): Pick<OpenAlert, keyof Subject | "id" | "raisedAt" | "quietRounds" | "isFlapping"> {
    const { confirmRounds, flapQuietRounds, flapWindowMs } = ALERT_LIMITS;
    const returns = records.past.filter(
      (past) => isSameSubject(past, subject) && Date.now() - Date.parse(past.clearedAt ?? "") < flapWindowMs,
    ).length;
    const isFlapping = returns >= 2 || undefined;
    return {
      id: randomBytes(4).toString("hex"),
      ...subject,
      raisedAt: new Date().toISOString(),
      isFlapping,
      quietRounds: isFlapping ? flapQuietRounds * 2 ** (returns - 2) : confirmRounds,
    };
  }

  function end(alert: OpenAlert): OpenAlert {
    const ended = { ...alert, clearedAt: new Date().toISOString() };
    records.open = records.open.filter((other) => other !== alert);
    records.past = [publicFace(ended), ...records.past].slice(0, ALERT_LIMITS.pastAlerts);
    return ended;
  }

  function noteSeen(host: string | undefined, finding: Finding, sighting: Sighting, tallies: Tallies): void {
    const { id, check, severity, title, evidence } = finding;
    const seen = (tallies.get(id)?.seen ?? 0) + 1;
    tallies.set(id, { seen, missed: 0 });
    const facts = {
      check,
      severity,
      title,
      evidence,
      blindSpots: blindSpotsOf(check, sighting),
      isMutedThere: sighting.muted?.includes(finding) || undefined,
    };
    const subject = { finding: id, host };
    const open = records.open.find((alert) => isSameSubject(alert, subject));
    if (open) amend(records, open.id, facts);
    else if (seen >= patienceFor(finding)) records.open.unshift({ ...begin(subject), ...facts });
  }

  function observe(host: string | undefined, sighting: Sighting): void {
    const tallies: Tallies = talliesByHost.get(host) ?? new Map();
    talliesByHost.set(host, tallies);
    const findings = [...sighting.findings, ...(sighting.muted ?? [])];
    for (const finding of findings.toReversed()) noteSeen(host, finding, sighting, tallies);

    for (const id of findings.flatMap(({ covers = [] }) => covers))
      if (LINGERING.test(id)) tallies.set(id, { seen: -ALERT_LIMITS.passingRounds, missed: 0 });

    const present = new Set(findings.flatMap(({ id, covers = [] }) => [id, ...covers]));
    const open = new Map(
      records.open.flatMap((alert) => (alert.host === host ? [[alert.finding, alert]] : [])),
    );
    for (const id of new Set([...tallies.keys(), ...open.keys()])) {
      const alert = open.get(id);
      if (present.has(id) || (alert && !wouldShow(alert, sighting))) continue;
      const { seen = 0, missed = 0 } = tallies.get(id) ?? {};
      tallies.set(id, { seen, missed: missed + 1 });
      if (missed + 1 < (alert?.quietRounds ?? ALERT_LIMITS.confirmRounds)) continue;
      tallies.delete(id);
      const ended = alert && end(alert);
      if (ended?.told) cleared.push(ended);
    }
  }

  return {
    observe,
    keepHosts(hosts) {
      for (const alert of records.open) if (alert.host && !hosts.includes(alert.host)) end(alert);
    },
    takeNews(mutes) {
      const isNews = ({ told, severity }: OpenAlert): boolean =>
        !told || (told.severity === "warning" && severity === "critical");
      const raised = records.open.filter((alert) => isNews(alert) && !isMuted(alert, mutes));
      for (const { id, severity, title } of raised) amend(records, id, { told: { severity, title } });
      const ended = cleared.splice(0).filter((alert) => !isMuted(alert, mutes));
      return [
        ...ended.map((alert) => clearedMessage({ ...alert, ...alert.told })),
        ...raised.map(raisedMessage),
      ];
    },
  };
}

export function amend(records: Records, id: Alert["id"], change: Partial<OpenAlert>): void {
  records.open = records.open.map((alert) => (alert.id === id ? { ...alert, ...change } : alert));
}
