// Whether this host can reach others at all: its default route, its way out through the firewall, and DNS.
import { isIP } from "node:net";
import { PROBE_LIMITS } from "../../core/limits/host.ts";
import { patience } from "../../core/patience.ts";
import { isLoopback } from "../../core/url.ts";
import { fateOf } from "../../host/network/firewall/rules.ts";
import { answersArp } from "../../host/network/routes.ts";
import { type Check, call, type Observation } from "../check.ts";
import { statOf } from "../host-files.ts";
import type { Look } from "../look.ts";
import { judgeResolvers } from "../probe/name.ts";
import { DNS_PORT, isKnown, type Surroundings } from "../probe/reach.ts";
import { describeOwnership } from "../rights.ts";
import { serversOf } from "./reachability.ts";

const ABOUT_NAMES =
  /\b(dns|resolv\w*|look(s|ing)? ?ups?|internet|nameservers?|(unknown|name or) (host|service))\b/i;
const ABOUT_ROUTES =
  /\b(internet|network|(host|server|machine|box) is offline|routes?|(?<!bad )gateway(?! time)|out(bound|going))\b/i;
const ABOUT_GOING_OUT = /\b(reach|connect|fetch|download|call|pull|ping)/i;
const ABOUT_GUESTS =
  /\b(containers?|docker|podman|vpn|wireguard|vms?|guests?|clients?|peers?|forward\w*|nat)\b/i;
const READ_BY_ALL = ["/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"];
const OTHERS_READ = 0o004n;

interface Trouble {
  readonly id: string;
  readonly title: string;
  readonly evidence: string[];
}

function judgeDefaultRoute({ host }: Look, { routes, own }: Surroundings): Trouble[] {
  const found = (title: string, ...evidence: string[]): Trouble[] => [{ id: "route", title, evidence }];
  const usual = routes.find(({ destination }) => destination === "default");
  if (!usual) {
    const [address, name] = [...own].find(([one]) => !isLoopback(one) && !one.startsWith("fe80")) ?? [];
    const evidence = address ? `it has ${address} on ${name}` : "no interface is up with an address";
    return found("There is no default route, so only this host's own networks can be reached", evidence);
  }
  if (host.read(`/sys/class/net/${usual.interface}/carrier`)?.trim() === "0") {
    return found(`${usual.interface}, which has the default route, has no carrier`);
  }
  const isSilent = usual.gateway && answersArp(host, usual.gateway) === false;
  return isSilent
    ? found(`The default gateway ${usual.gateway} does not answer ARP on ${usual.interface}`)
    : [];
}

async function judgeWayOut(look: Look, { routes, resolvers }: Surroundings): Promise<Trouble[]> {
  const { tables } = await look.readings.firewall();
  const outInterface = routes.find(({ destination }) => destination === "default")?.interface ?? "";
  const packets = [
    {
      protocol: "udp",
      port: DNS_PORT,
      destination: resolvers.find((server) => isIP(server) === 4 && !isLoopback(server)),
    },
    { protocol: "tcp", port: 443 },
    { protocol: "tcp", port: 80 },
  ] as const;
  return packets.flatMap((packet) => {
    const { action, rule = "" } = fateOf(tables, ["output"], {
      family: "ipv4",
      destinationType: "unicast",
      outInterface,
      ...packet,
    });
    const title = `The firewall ${action}s outgoing ${packet.protocol.toUpperCase()} to port ${packet.port}`;
    return action === "drop" || action === "reject" ? { id: "firewall", title, evidence: [rule] } : [];
  });
}

function judgeForwarding({ host, about }: Look): Trouble[] {
  const isOff = host.read("/proc/sys/net/ipv4/ip_forward")?.trim() === "0";
  const inner = host
    .list("/sys/class/net")
    ?.find((name) => /^(docker|podman|cni|virbr|lx[cd]br|br-|wg|tun)/.test(name));
  if (!isOff || !inner || !ABOUT_GUESTS.test(about.text)) return [];
  return [
    {
      id: "forwarding",
      title: `Nothing behind ${inner} can reach other networks`,
      evidence: ["net.ipv4.ip_forward is 0"],
    },
  ];
}

async function judgeModes(look: Look): Promise<Trouble[]> {
  const judged = READ_BY_ALL.map(async (path) => {
    const stats = await statOf(look, path);
    if (!stats || stats.mode & OTHERS_READ) return [];
    return {
      id: path,
      title: `Only root can resolve names, since others cannot read ${path}`,
      evidence: [describeOwnership(path, stats)],
    };
  });
  return (await Promise.all(judged)).flat();
}

export const network: Check = {
  name: "routes and DNS",
  async run(look) {
    const { host, about } = look;
    const [isAboutNames, isAboutRoutes] = [ABOUT_NAMES.test(about.text), ABOUT_ROUTES.test(about.text)];
    const isGoingOut = about.names.length > 0 && ABOUT_GOING_OUT.test(about.text);
    if (!isAboutNames && !isAboutRoutes && !isGoingOut) return undefined;
    const around = await look.readings.surroundings();
    const unknown = about.names.filter((name) => !isKnown(around, name) && !isIP(name));
    const services = unknown.length > 0 ? await look.services() : [];
    const served = await Promise.all(unknown.map((name) => serversOf(services, name)));
    const [foreign] = unknown.filter((_, index) => served[index]?.length === 0);
    if (!isAboutNames && !isAboutRoutes && !foreign) return undefined;

    const [dns, wayOut, modes] = await Promise.all([
      isAboutNames || foreign
        ? judgeResolvers({ host, around, timeoutMs: patience(PROBE_LIMITS.askedStepMs) })
        : undefined,
      judgeWayOut(look, around),
      judgeModes(look),
    ]);
    const troubles = [
      ...(isAboutRoutes || foreign ? judgeDefaultRoute(look, around) : []),
      ...wayOut,
      ...judgeForwarding(look),
      ...modes,
    ];
    if (dns && dns.status !== "ok") {
      const title = dns.status === "failed" ? "Names cannot be resolved" : "Name lookups are slow";
      troubles.push({ id: "dns", title, evidence: dns.detail.split("; ") });
    }
    const faults = troubles.map(
      ({ id, title, evidence }): Observation => ({
        id: `network:${id}`,
        severity: "warning",
        title,
        evidence,
        next: foreign
          ? call("probe", { target: foreign })
          : call("network_status", { view: id === "route" ? "routes" : "resolvers" }),
        isAsked: true,
      }),
    );
    return dns?.status === "ok" ? [...faults, { note: `DNS works: ${dns.detail}` }] : faults;
  },
};
