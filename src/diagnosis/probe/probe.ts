// Whether a target answers, step by step. What may be sent unasked is decided in reach.ts.

import { PROBE_LIMITS } from "../../core/limits/host.ts";
import { formatTarget, parseTarget } from "../../core/probe-target.ts";
import { canonicalAddress, endpoint } from "../../host/network/addresses.ts";
import { answersArp } from "../../host/network/routes.ts";
import type { Sources } from "../sources.ts";
import { resolveName } from "./name.ts";
import { DNS_PORT, isConfigured, isKnown, isOwnAddress, isResolver, mayConnect } from "./reach.ts";
import { createReadings, type Readings } from "./readings.ts";
import { type Attempt, firstFailure, hurried, ok, type Reach, type Step, type Trail } from "./step.ts";
import { knock, talk } from "./talk.ts";
import {
  describeFound,
  explainNoListener,
  judgeFirewall,
  judgeQueue,
  judgeRoute,
  listenerAt,
} from "./way.ts";

export interface ProbeOptions extends Pick<Attempt, "client"> {
  readonly reach: Reach;
  /** For each step. */
  readonly timeoutMs?: number;
  /** A service of this host has the target's name in its configuration: ask that service, and not DNS. */
  readonly isServedHere?: boolean;
  /** Those that it shares with other probes. */
  readonly readings?: Readings;
}

export interface ProbeResult extends Trail {
  readonly target: string;
  /** `unasked`: nothing failed as far as it went, and the rest is `withheld`. */
  readonly outcome: "ok" | "failed" | "unasked";
  readonly summary: string;
}

const NOT_CONNECTED = "no connection was made";

const LOOPBACK_OF: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

function gotThrough({ steps, hasResponded }: Trail): boolean {
  return hasResponded || steps.some(({ step, status }) => step === "connect" && status === "ok");
}

/** The rules are only read, so a connection that does get through outweighs them. */
function settleFirewall(step: Step, trail: Trail): Step {
  return step.status === "failed" && gotThrough(trail)
    ? ok("firewall", "it let the connection through")
    : step;
}

async function probeOwn(attempt: Attempt, address: string, port: number): Promise<Trail> {
  const { readings, reach, target } = attempt;
  const socket = listenerAt(await readings.listeners(), address, port);
  const [firewall, [owned]] = await Promise.all([
    judgeFirewall(attempt, address, port, socket),
    readings.ownersOf(socket ? [socket] : []),
  ]);
  if (!owned && firewall.trait === "forwards") {
    if (reach !== "approved") return { steps: [firewall], withheld: NOT_CONNECTED };
    const trail = await talk(attempt, address, port);
    return { ...trail, steps: [firewall, ...trail.steps] };
  }
  const isUdp = owned?.socket.protocol === "udp";
  if (!owned || (isUdp && target.scheme)) {
    const place = target.host ? endpoint(address, port) : `port ${port}`;
    return { steps: [await explainNoListener(attempt, place, port)] };
  }

  const found = describeFound(owned);
  if (isUdp && port !== DNS_PORT) return { steps: [firewall, found] };
  if (reach === "look") return { steps: [firewall, found], withheld: NOT_CONNECTED };
  // While only systemd holds the socket, a connection would start its service, which is a change.
  if (reach === "free" && owned.owner.process === "systemd" && !isConfigured(attempt.around, target)) {
    return {
      steps: [firewall, found],
      withheld: `a connection would start the socket's service, so ${NOT_CONNECTED}`,
    };
  }
  const patience = firewall.status === "failed" ? hurried(attempt) : attempt;
  const trail = await talk(patience, address, port, owned.owner.process);
  // A busy server has a queue too, so it is blamed only where nothing was answered.
  const queue = trail.hasResponded ? undefined : await judgeQueue(attempt, owned);
  return { ...trail, steps: [settleFirewall(firewall, trail), queue ?? found, ...trail.steps] };
}

async function probeOther(attempt: Attempt, address: string): Promise<Trail> {
  const { host, around, target, reach } = attempt;
  const port = target.port ?? (isResolver(around, address) ? DNS_PORT : undefined);
  if (reach === "free" && !mayConnect(around, target, address)) {
    return {
      steps: [],
      withheld: `${address} is not this host, its resolver or its gateway, so ${NOT_CONNECTED}`,
    };
  }
  const route = await judgeRoute(attempt, address);
  const firewall = port === undefined ? [] : [await judgeFirewall(attempt, address, port)];
  if (route.status === "failed") return { steps: [route] };
  if (reach === "look") return { steps: [route, ...firewall], withheld: NOT_CONNECTED };

  const trail: Trail =
    port === undefined
      ? { steps: [await knock(attempt, address)] }
      : await talk(firstFailure(firewall) ? hurried(attempt) : attempt, address, port);
  // Routers commonly drop connections to themselves.
  const isQuietNeighbour = port === undefined && !gotThrough(trail) && answersArp(host, address);
  const steps = isQuietNeighbour
    ? [ok("connect", `that machine is up: ${address} answers ARP`)]
    : trail.steps;
  // The attempt has made the kernel look for the next hop, so the route may now say more.
  const way = [gotThrough(trail) ? route : await judgeRoute(attempt, address), ...firewall];
  return { ...trail, steps: [...way.map((step) => settleFirewall(step, trail)), ...steps] };
}

async function probeAddress(attempt: Attempt, address: string): Promise<Trail> {
  const { around, target } = attempt;
  if (!isOwnAddress(address, around.own)) return probeOther(attempt, address);
  const port = target.port ?? (target.host === address && isResolver(around, address) ? DNS_PORT : undefined);
  if (port) return probeOwn(attempt, address, port);
  return { steps: [ok("route", `${address} is this host; give a port to try a service`)] };
}

/** As a client does, it goes on to a name's next address if one cannot be reached. */
async function probeAddresses(attempt: Attempt, addresses: readonly string[]): Promise<Trail> {
  const dialled = new Set(addresses.map((address) => LOOPBACK_OF[address] ?? canonicalAddress(address)));
  let furthest: Trail = { steps: [] };
  for (const address of [...dialled].slice(0, PROBE_LIMITS.addresses)) {
    const trail = await probeAddress(attempt, address);
    if (!firstFailure(trail.steps) || gotThrough(trail)) return trail;
    if (trail.steps.length > furthest.steps.length) furthest = trail;
  }
  return furthest;
}

async function follow(attempt: Attempt, isServedHere = false): Promise<Trail> {
  const { host: name, port } = attempt.target;
  if (name === undefined || isServedHere) {
    const listeners = await attempt.readings.listeners();
    const bound = listeners.filter((socket) => socket.port === port).map(({ address }) => address);
    const addresses = bound.flatMap((address) => (address === "::" ? ["127.0.0.1", address] : address));
    return probeAddresses(attempt, bound.length > 0 ? addresses : ["127.0.0.1"]);
  }
  const { addresses, ...named } = await resolveName(attempt, name);
  if (addresses.length === 0) return named;
  const trail = await probeAddresses(attempt, addresses);
  return { ...trail, steps: [...named.steps, ...trail.steps] };
}

function conclude(target: string, trail: Trail): ProbeResult {
  const { steps, withheld } = trail;
  const failure = firstFailure(steps);
  if (failure) {
    const summary = `${target} fails at the ${failure.step} step: ${failure.detail}`;
    const kept = steps.slice(0, steps.indexOf(failure) + 1);
    return { ...trail, target, steps: kept, outcome: "failed", summary };
  }
  if (withheld)
    return { ...trail, target, outcome: "unasked", summary: `${target} was tried only in part: ${withheld}` };
  const caveat = steps.findLast(({ status }) => status === "warning");
  const summary = caveat
    ? `${target} is reachable, but ${caveat.detail}`
    : `${target} answers: ${steps.at(-1)?.detail}`;
  return { ...trail, target, outcome: "ok", summary };
}

/** Throws a `UserError` only for a malformed target. */
export async function probe(sources: Sources, typed: string, options: ProbeOptions): Promise<ProbeResult> {
  const {
    reach,
    timeoutMs = PROBE_LIMITS.stepMs,
    isServedHere,
    client,
    readings = createReadings(sources),
  } = options;
  const target = parseTarget(typed);
  const around = await readings.surroundings();
  const maySayHost = reach === "approved" || isServedHere || (target.host && isKnown(around, target.host));
  const calledAs = maySayHost ? target.host : undefined;
  const trail = await follow(
    { ...sources, target, reach, timeoutMs, around, calledAs, readings, client },
    isServedHere,
  );
  sources.signal.throwIfAborted();
  return conclude(formatTarget(target), trail);
}
