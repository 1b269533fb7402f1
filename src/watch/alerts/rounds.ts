// One round of checks, on this host and on the fleet's.
import { maskDeep } from "../../confine/masking/masking.ts";
import type { Routine } from "../../core/alert.ts";
import { messageOf } from "../../core/errors.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import { FLEET_LIMITS } from "../../core/limits/fleet.ts";
import { ROUTINE_META } from "../../core/operation.ts";
import { createTurns } from "../../core/turns.ts";
import { SECOND_MS } from "../../core/units.ts";
import { tidy } from "../../diagnosis/evidence.ts";
import { identify } from "../../diagnosis/findings.ts";
import { lookOut } from "../../diagnosis/lookout.ts";
import type { Finding, Overview } from "../../diagnosis/report.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { operationsFor } from "../../operations/caller-view.ts";
import { overviewSchema } from "../../tools/overview/host-overview.ts";
import { type Ledger, type Sighting, UNREACHABLE } from "./ledger.ts";
import { WATCH_CALLER } from "./proposals.ts";

function sightingOf({ findings, muted, unchecked, totalFindings }: Overview): Sighting {
  // An earlier version gives no ids.
  const identified = findings.map((finding) => ({ ...finding, id: finding.id || identify(finding) }));
  return { findings: identified, muted, unchecked, isPartial: totalFindings > findings.length };
}

/** No caller asks for it, so it is no call of a tool, and leaves nothing in the audit record. */
export async function lookHere({ services, operations }: Gateway, signal: AbortSignal): Promise<Sighting> {
  const lastChange = operationsFor(WATCH_CALLER, operations).lastOperation()?.endedAt;
  const overview = await lookOut({ ...services, signal, progress: () => undefined }, lastChange);
  const masker = await services.masking.forText(JSON.stringify(overview.findings));
  return sightingOf(masker.data(overview));
}

async function lookThere({ fleet, mutes }: Gateway, host: string, signal: AbortSignal): Promise<Sighting> {
  const connection = await fleet.reach(host);
  const late = new AbortController();
  const limitMs = ALERT_LIMITS.remoteRoundMs;
  const timer = setTimeout(
    () => late.abort(new Error(`No answer within ${limitMs / SECOND_MS} s.`)),
    limitMs,
  );
  const stop = (): void => late.abort();
  signal.addEventListener("abort", stop);
  try {
    const routine: Routine = {
      muted: mutes.list().flatMap((mute) => (mute.host === host ? mute.finding : [])),
    };
    const call = { tool: "host_overview", args: {}, meta: { [ROUTINE_META]: routine } };
    const { structuredContent, text } = await connection.call({
      ...call,
      signal: late.signal,
      progress: () => undefined,
    });
    const overview = overviewSchema.safeParse(structuredContent).data;
    if (overview) return sightingOf(maskDeep(overview));
    throw new Error(`It gave no overview: ${text}`);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
}

function unreachable(host: string, error: unknown): Sighting {
  const finding: Finding = {
    id: UNREACHABLE,
    severity: "critical",
    check: "connection",
    title: `${host} cannot be checked`,
    evidence: messageOf(error).split("\n").map(tidy),
    next: { tool: "read_uptime", arguments: {} },
  };
  return { findings: [finding], unchecked: [], isPartial: true };
}

/** Gives the function that makes one round of the other hosts. */
export function createFleetRound(gateway: Gateway, ledger: Ledger): (signal: AbortSignal) => Promise<void> {
  const inTurn = createTurns(FLEET_LIMITS.concurrency);
  const silentRounds = new Map<string, number>();

  async function visit(host: string, signal: AbortSignal): Promise<Sighting | undefined> {
    const rounds = silentRounds.get(host) ?? 0;
    silentRounds.set(host, rounds + 1);
    // A refused login each minute would fill that host's log, and get this one banned.
    if (rounds > ALERT_LIMITS.unreachableRounds && rounds % ALERT_LIMITS.unreachableRounds > 0)
      return undefined;
    try {
      const sighting = await inTurn(() => lookThere(gateway, host, signal), signal);
      silentRounds.delete(host);
      return sighting;
    } catch (error) {
      return unreachable(host, error);
    }
  }

  return async (signal) => {
    const hosts = (await gateway.fleet.hosts()).flatMap(({ name, flaw }) => (flaw ? [] : name));
    ledger.keepHosts(hosts);
    const sightings = await Promise.all(hosts.map((host) => visit(host, signal)));
    signal.throwIfAborted();
    // All at once, so that what struck many hosts is folded into one message.
    sightings.forEach((sighting, index) => void (sighting && ledger.observe(hosts[index], sighting)));
  };
}
