// Probes what the question names, as far as that needs no approval. With no question it connects to nothing.
import { isIP } from "node:net";
import { UserError } from "../../core/errors.ts";
import { PROBE_LIMITS } from "../../core/limits/host.ts";
import { once } from "../../core/once.ts";
import { parseTarget, type Target } from "../../core/probe-target.ts";
import { isLoopback, urlHost } from "../../core/url.ts";
import { type Firewall, readFirewall } from "../../host/network/firewall/firewall.ts";
import { answersArp } from "../../host/network/routes.ts";
import { type Check, call, type Fault, type Observation } from "../check.ts";
import type { Look } from "../look.ts";
import { judgeResolvers } from "../probe/name.ts";
import { type ProbeResult, probe } from "../probe/probe.ts";
import { isKnown, readSurroundings, type Surroundings } from "../probe/reach.ts";
import type { Step } from "../probe/step.ts";
import type { MappedService } from "../services/map.ts";
import { ASKED_ABOUT_CERTIFICATES, certificatePathsOf, findRenewal } from "./certificates.ts";

const ABOUT_NAMES = /\b(dns|resolv\w*|lookups?|internet|nameservers?|(unknown|name or) (host|service))\b/i;
const ABOUT_ROUTES =
  /\b(internet|network|offline|routes?|gateway(?<!bad gateway)(?! time)|unreachable|outbound)\b/i;
const ABOUT_OTHER_MACHINES =
  /\b(laptop|phone|desktop|pc|lan|outside|remote(ly)?|external(ly)?|firewall|ufw|internet|network|(an)?other (machine|host|computer|server|device)s?)\b/i;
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
async function serversOf(services: readonly MappedService[], name: string): Promise<MappedService[]> {
  const declares = (line: string): boolean =>
    /^\s*(server_?(name|alias)\s|\S+( *, *\S+)* *\{$)|Host\(/i.test(line) &&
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
function bearsOn(text: string, { isNamed }: Aim, { step, status, detail }: Step): boolean {
  if (step === "listener") return detail.includes("other machines") && ABOUT_OTHER_MACHINES.test(text);
  if (status !== "warning") return false;
  if (step === "firewall")
    return ABOUT_OTHER_MACHINES.test(text) || (isNamed && !detail.includes("some sources"));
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
  const troubles = steps.filter((step) => step.status === "failed" || bearsOn(look.about.text, aim, step));
  const worst = troubles.at(-1);
  const context = steps.filter(
    (step) => step !== worst && (["name", "listener"].includes(step.step) || step.status === "warning"),
  );
  if (!worst && !renewal)
    return [
      summary,
      ...context.map(({ detail }) => detail).filter((detail) => !summary.includes(detail)),
    ].map((note) => ({ note }));

  const [cause, ...more] = worst?.detail.split("; ") ?? ["it serves an old certificate"];
  const { host, port } = aim.target;
  const name = service?.name;
  const paths = service && worst?.step === "tls" && !renewal ? await certificatePathsOf(service) : [];
  const isAtService = name !== undefined && worst?.step !== "firewall" && worst?.step !== "name";
  return [
    {
      id: port ? `port:${port}` : `name:${host}`,
      severity: outcome === "failed" ? "critical" : "warning",
      title: `${target}: ${cause}`,
      evidence: [...more, ...(renewal ? [renewal] : []), ...context.map(({ detail }) => detail)],
      next: isAtService ? call("service_status", { name }) : call("probe", { target: aim.typed }),
      causedBy: isAtService
        ? [...paths.map((path) => `certificate:${path}`), `service:${name}`, `log:${name}`, `stale:${name}`]
        : [],
      isAsked: true,
    },
  ];
}

export const reachability: Check = {
  name: "what was asked about",
  async run(look) {
    if (look.about.text === "") return [];
    const [around, services] = await Promise.all([readSurroundings(look), look.services()]);
    const firewall = once((): Promise<Firewall> => readFirewall(look));
    const probed = (await findAims(look, around, services)).map(async (aim) => {
      const options = {
        reach: "free",
        timeoutMs: PROBE_LIMITS.askedStepMs,
        isServedHere: aim.isServedHere,
        firewall,
      } as const;
      const result = await probe(look, aim.typed, options);
      const isHere = result.steps.some(({ step }) => step === "listener");
      return observe(
        look,
        aim,
        result,
        isHere ? services.find((one) => tcpPortsOf(one).includes(aim.target.port ?? 0)) : undefined,
      );
    });
    return (await Promise.all(probed)).flat();
  },
};

function judgeDefaultRoute({ host }: Look, { routes, own }: Surroundings): string | undefined {
  const usual = routes.find(({ destination }) => destination === "default");
  if (!usual) {
    const addresses = [...own].flatMap(([address, name]) =>
      isLoopback(address) || address.startsWith("fe80") ? [] : `${address} on ${name}`,
    );
    return `There is no default route, so only its own networks can be reached; ${addresses.length > 0 ? `it has ${addresses.slice(0, 3).join(", ")}` : "no interface is up with an address"}`;
  }
  if (host.read(`/sys/class/net/${usual.interface}/carrier`)?.trim() === "0")
    return `${usual.interface}, which has the default route, has no carrier`;
  const isSilent = usual.gateway && answersArp(host, usual.gateway) === false;
  return isSilent
    ? `The default gateway ${usual.gateway} does not answer ARP on ${usual.interface}`
    : undefined;
}

export const network: Check = {
  name: "routes and DNS",
  async run(look) {
    const { host, about } = look;
    const [isAboutNames, isAboutRoutes] = [ABOUT_NAMES.test(about.text), ABOUT_ROUTES.test(about.text)];
    if (!isAboutNames && !isAboutRoutes && about.names.length === 0) return [];
    const around = await readSurroundings(look);
    const foreign = about.names.filter((name) => !isKnown(around, name) && !isLoopback(name));
    const services = foreign.length > 0 ? await look.services() : [];
    const isElsewhere = (await Promise.all(foreign.map((name) => serversOf(services, name)))).some(
      ({ length }) => length === 0,
    );
    const isOutward = isElsewhere && /\b(reach|connect|fetch|download|call|pull|ping)/i.test(about.text);

    const needsNames = isAboutNames || (isOutward && foreign.some((name) => !isIP(name)));
    const dns = needsNames
      ? await judgeResolvers({ host, around, timeoutMs: PROBE_LIMITS.askedStepMs })
      : undefined;
    const route =
      isAboutRoutes || isOutward || dns?.status === "failed" ? judgeDefaultRoute(look, around) : undefined;
    const found = (id: string, title: string, evidence: string[]): Fault => ({
      id: `network:${id}`,
      severity: "warning",
      title,
      evidence,
      next: foreign[0] ? call("probe", { target: foreign[0] }) : call("network_status", { view: id }),
      isAsked: true,
    });
    const [routeTitle, ...routeEvidence] = route?.split("; ") ?? [];
    const observations: Observation[] = routeTitle ? [found("routes", routeTitle, routeEvidence)] : [];
    if (dns?.status === "ok") observations.push({ note: `DNS works: ${dns.detail}` });
    else if (dns) {
      const blocked = around.resolvers
        .slice(0, 1)
        .map((server) => probe(look, `${urlHost(server)}:53`, { reach: "look" }).catch(() => undefined));
      const reasons = (await Promise.all(blocked)).flatMap((result) =>
        result?.outcome === "failed" ? (result.steps.at(-1)?.detail.split("; ")[0] ?? []) : [],
      );
      const title = dns.status === "failed" ? "Names cannot be resolved" : "Name lookups are slow";
      observations.unshift(found("resolvers", title, [...dns.detail.split("; "), ...reasons]));
    }
    return observations;
  },
};
