// Probes what the question names, as far as that needs no approval. With no question it connects to nothing.

import { isIP } from "node:net";
import { UserError } from "../../core/errors.ts";
import { PROBE_LIMITS } from "../../core/limits/host.ts";
import { patience } from "../../core/patience.ts";
import { parseTarget, type Target } from "../../core/probe-target.ts";
import { isLoopback, urlHost } from "../../core/url.ts";
import { type Check, call, type Observation } from "../check.ts";
import type { Look } from "../look.ts";
import { type ProbeResult, probe } from "../probe/probe.ts";
import { isKnown, type Surroundings } from "../probe/reach.ts";
import type { Step } from "../probe/step.ts";
import type { MappedService } from "../services/map.ts";
import { ASKED_ABOUT_CERTIFICATES, certificatePathsOf, findRenewal, findUncovered } from "./certificates.ts";

export const ABOUT_OTHER_MACHINES =
  /(?<![\w.-])(laptop|phone|desktop|pc|lan|outside|remote(ly)?|external(ly)?|firewall|ufw|internet|network|(an)?other (machine|host|computer|server|device)s?)\b/i;
const ABOUT_BANS = /\b(banned|blocked|locked out|refused|times? out|fail2ban|from (home|work|my|the|\d+))\b/i;
const ABOUT_STATUS = /\b(4\d\d|forbidden|not found|redirects?|hangs?|never answers?|times? out)\b/i;

interface Aim {
  readonly typed: string;
  readonly target: Target;
  /** The person gave its port or name, and did not only mention its service. */
  readonly isNamed: boolean;
  readonly isServedHere?: boolean;
}

const tcpPortsOf = ({ listeners }: MappedService): number[] => [
  ...new Set(listeners.filter(({ protocol }) => protocol === "tcp").map(({ port }) => port)),
];

function aimAt(typed: string, isNamed: boolean, isServedHere?: boolean): Aim[] {
  try {
    return [{ typed, target: parseTarget(typed), isNamed, isServedHere }];
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

/** The services whose configuration gives this name as their own, as a virtual host does. */
export async function serversOf(services: readonly MappedService[], name: string): Promise<MappedService[]> {
  const declares = (line: string): boolean =>
    /^\s*server_?(name|alias)\s|\{$|Host\(/i.test(line) &&
    line
      .toLowerCase()
      .split(/[^\w.-]+/)
      .includes(name);
  const found = services.map(async (service) => {
    const isServer =
      tcpPortsOf(service).length > 0 &&
      (await service.configuration()).files.some(({ lines }) => lines.some(declares));
    return isServer ? service : [];
  });
  return (await Promise.all(found)).flat();
}

async function findAims(
  look: Look,
  around: Surroundings,
  services: readonly MappedService[],
): Promise<Aim[]> {
  const { urls, endpoints, names, ports, text } = look.about;
  const stated = [
    ...urls,
    ...endpoints.map(({ host, port }) => `${urlHost(host)}:${port}`),
    ...names,
  ].flatMap((typed) => aimAt(typed, true));
  const aims: Aim[] = [];
  for (const aim of stated) {
    const { host = "", port } = aim.target;
    if (aims.some(({ target }) => target.host === host && (port === undefined || target.port === port)))
      continue;
    const servers = isIP(host) ? [] : await serversOf(services, host);
    const served = servers.flatMap(tcpPortsOf);
    const isServedHere = !isKnown(around, host) && served.length > 0;
    // A name with no port means the ports that were mentioned, or else those of the service that answers to it.
    const implied =
      port !== undefined ? [] : ports.length > 0 && endpoints.length === 0 ? ports : served.slice(0, 2);
    if (implied.length > 0)
      aims.push(...implied.flatMap((one) => aimAt(`${urlHost(host)}:${one}`, true, isServedHere)));
    else aims.push({ ...aim, isServedHere });
  }

  const withCertificates = ASKED_ABOUT_CERTIFICATES.test(text)
    ? await Promise.all(
        services.map(async (service) => ((await certificatePathsOf(service)).length > 0 ? service : [])),
      )
    : [];
  const listening = [...(await look.askedServices()), ...withCertificates.flat()].flatMap(tcpPortsOf);
  const isCovered = (port: number): boolean =>
    aims.some(({ target: { host = "", port: aimed }, isServedHere }) => {
      const isTried = isServedHere || isLoopback(host) || isKnown(around, host);
      // An unknown name may be this host's too, if this host has that port.
      return aimed === port && (isTried || !services.some((service) => tcpPortsOf(service).includes(port)));
    });
  const bare = [...new Set([...ports, ...listening])].filter((port) => !isCovered(port));
  return [...aims, ...bare.flatMap((port) => aimAt(String(port), ports.includes(port)))].slice(
    0,
    PROBE_LIMITS.askedTargets,
  );
}

/** A warning stops only some clients. It is a fault if the question is about those. */
function bearsOn(text: string, { isNamed }: Aim, { step, status, detail, trait }: Step): boolean {
  if (step === "listener") return trait === "local" && ABOUT_OTHER_MACHINES.test(text);
  if (status !== "warning") return false;
  if (step === "firewall")
    return ABOUT_OTHER_MACHINES.test(text) || ABOUT_BANS.test(text) || (isNamed && trait !== "bans");
  // A server for local names alone refuses all others.
  if (detail.includes("refuses the query")) return isNamed;
  if (step === "tls") return ASKED_ABOUT_CERTIFICATES.test(text.replace(/https:/gi, ""));
  return step !== "http" || ABOUT_STATUS.test(text);
}

async function observe(
  look: Look,
  aim: Aim,
  result: ProbeResult,
  service: MappedService | undefined,
): Promise<Observation[]> {
  const { target, steps, outcome, summary, certificate } = result;
  const renewal = certificate && service && (await findRenewal(look, service, certificate));
  const uncovered = certificate && service && (await findUncovered(look, service));
  const troubles = steps.filter((step) => step.status === "failed" || bearsOn(look.about.text, aim, step));
  const worst = troubles.at(-1);
  const context = steps.filter(
    (step) =>
      step !== worst &&
      (["name", "listener"].includes(step.step) || step.status === "warning" || step.trait === "forwards"),
  );
  if (!worst && !renewal && !uncovered)
    return [
      summary,
      // The notes on a service say where it listens.
      ...context
        .filter(({ step }) => step !== "listener" || aim.isNamed)
        .map(({ detail }) => detail)
        .filter((detail) => !summary.includes(detail)),
    ].map((note) => ({ note }));

  const [cause, ...more] = worst?.detail.split("; ") ?? [uncovered ?? "it serves an old certificate"];
  const { host, port } = aim.target;
  const name = service?.name;
  const paths = service && worst?.step === "tls" && !renewal ? await certificatePathsOf(service) : [];
  const isAtService = name !== undefined && worst?.step !== "firewall" && worst?.step !== "name";
  // A dead port or a server's error is only a symptom, if something else that was asked about is at fault.
  const isSymptom = worst?.step === "http" || (worst?.step === "listener" && !service && more.length === 0);
  const behind = isSymptom ? await look.askedServices() : [];
  return [
    {
      id: port ? `port:${port}` : `name:${host}`,
      severity: outcome === "failed" ? "critical" : "warning",
      title: `${target}: ${cause}`,
      evidence: [
        ...more,
        ...(renewal ? [renewal] : []),
        ...(uncovered && worst ? [uncovered] : []),
        ...context.map(({ detail }) => detail),
      ],
      next: isAtService ? call("service_status", { name }) : call("probe", { target: aim.typed }),
      causedBy: [
        ...(isAtService
          ? [...paths.map((path) => `certificate:${path}`), `service:${name}`, `log:${name}`, `stale:${name}`]
          : []),
        ...behind.flatMap((other) =>
          ["service", "limit", "waiting", "place", "log"].map((kind) => `${kind}:${other.name}`),
        ),
        ...(isAtService ? (service?.pids ?? []).map((pid) => `open-files:${pid}`) : []),
      ],
      isAsked: true,
    },
  ];
}

export const reachability: Check = {
  name: "probes",
  async run(look) {
    if (look.about.text === "") return undefined;
    const [around, services] = await Promise.all([look.readings.surroundings(), look.services()]);
    // An address that is not this host's may be that of the machine that cannot get in.
    const client = look.about.names.find((name) => isIP(name) && !around.own.has(name));
    const probed = (await findAims(look, around, services)).map(async (aim) => {
      const options = {
        reach: "free",
        timeoutMs: patience(PROBE_LIMITS.askedStepMs),
        isServedHere: aim.isServedHere,
        readings: look.readings,
        client,
      } as const;
      const tried = await probe(look, aim.typed, options);
      // Where it may not connect, the routes and the rules can still show that nothing would get there.
      const isUntried = tried.outcome === "unasked" && !tried.hasResponded && aim.target.port !== undefined;
      const seen = isUntried ? await probe(look, aim.typed, { ...options, reach: "look" }) : undefined;
      const result = seen?.outcome === "failed" ? seen : tried;
      const isHere = result.steps.some(({ step }) => step === "listener");
      return observe(
        look,
        aim,
        result,
        isHere ? services.find((one) => tcpPortsOf(one).includes(aim.target.port ?? 0)) : undefined,
      );
    });
    return probed.length > 0 ? (await Promise.all(probed)).flat() : undefined;
  },
};
