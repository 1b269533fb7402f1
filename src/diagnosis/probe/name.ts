// From a name to its addresses, or to the reason why it has none.
import { isIP } from "node:net";
import { PROBE_LIMITS } from "../../core/limits/host.ts";
import { someOf } from "../../core/text.ts";
import {
  askDns,
  type DnsAnswer,
  lookUp,
  readLookupOrderWithoutDns,
  readResolvers,
} from "../../host/network/resolvers.ts";
import { isKnown } from "./reach.ts";
import { type Attempt, failed, hurried, ok, type Step, type Trail, warning } from "./step.ts";

/** The C library asks no more of them; see resolv.conf(5). */
const RESOLVERS_ASKED = 3;

type Asker = Pick<Attempt, "host" | "around" | "timeoutMs">;
type Resolved = Trail & { addresses: string[] };

const list = (addresses: readonly string[]): string =>
  someOf(addresses.slice(0, PROBE_LIMITS.addresses), addresses.length);

function askEach(
  servers: readonly string[],
  name: string | undefined,
  timeoutMs: number,
): Promise<DnsAnswer[]> {
  const waitMs = Math.min(timeoutMs, PROBE_LIMITS.dnsMs);
  return Promise.all(servers.slice(0, RESOLVERS_ASKED).map((server) => askDns(server, name, waitMs)));
}

/** Whether names can be looked up here at all. With no name, the servers are asked a fixed question. */
export async function judgeResolvers({ host, around, timeoutMs }: Asker, name?: string): Promise<Step> {
  const order = readLookupOrderWithoutDns(host);
  if (order) return failed("dns", `/etc/nsswitch.conf has "${order}", so programs never ask DNS`);
  const [direct, upstream] = await Promise.all([
    askEach(around.resolvers, name, timeoutMs),
    askEach(around.upstream, name, timeoutMs),
  ]);
  const faultsOf = (answers: DnsAnswer[], role: string): string[] =>
    answers.flatMap(({ server, fault }) => (fault ? `${role} ${server} ${fault}` : []));
  const faults = [
    ...faultsOf(direct, "/etc/resolv.conf's nameserver"),
    ...faultsOf(upstream, "its upstream"),
  ];
  const working = direct.filter(({ fault }) => !fault).map(({ server }) => server);
  if (working.length > 0) {
    const answering = `nameserver ${list(working)} answers`;
    // Servers are asked in order, so each lookup waits for a dead first one.
    return direct[0]?.fault
      ? warning("dns", `${faults[0]}, which delays lookups; ${answering}`)
      : ok("dns", answering);
  }
  if (readResolvers(host).servers.length > 0) return failed("dns", faults.join("; "));
  const link = host.read("/etc/resolv.conf") === undefined && host.readLink("/etc/resolv.conf");
  const state = link ? `is a link to ${link}, which does not exist` : "names no nameserver";
  return failed("dns", `/etc/resolv.conf ${state}, and no DNS server runs on this host`);
}

async function fromHostsFile(attempt: Attempt, name: string, pinned: string[], line: number): Promise<Step> {
  const detail = `/etc/hosts line ${line} sets ${name} to ${list(pinned)}`;
  // Debian gives the host's own name that address.
  const isLocalName = !name.includes(".") || name.startsWith("localhost.") || pinned.includes("127.0.1.1");
  // A block list holds strangers' names by the thousand, and a choice among those could spell out data.
  const isBlockList = attempt.around.hosts.length > PROBE_LIMITS.comparedHosts;
  if (isLocalName || isBlockList || attempt.reach === "look") return ok("name", detail);
  const [answer] = await askEach(attempt.around.resolvers.slice(0, 1), name, hurried(attempt).timeoutMs);
  const addresses = answer?.addresses ?? [];
  const agrees = addresses.length === 0 || addresses.some((address) => pinned.includes(address));
  return agrees ? ok("name", detail) : warning("name", `${detail}, which overrides DNS's ${list(addresses)}`);
}

async function fromDns(attempt: Attempt, name: string): Promise<Resolved> {
  const addresses = await lookUp(attempt, name, attempt.timeoutMs).catch(() => {
    attempt.signal.throwIfAborted();
    return undefined;
  });
  if (addresses?.length) return { addresses, steps: [ok("name", `${name} resolves to ${list(addresses)}`)] };
  const { status, detail } = await judgeResolvers(attempt, name);
  const cause =
    status === "ok" && addresses ? `it is not in /etc/hosts, and ${detail} with no address` : detail;
  return {
    addresses: [],
    steps: [failed("name", `${name} does not resolve${addresses ? "" : " in time"}: ${cause}`)],
  };
}

/** The name is resolved this once. Every later step takes an address. */
export async function resolveName(attempt: Attempt, name: string): Promise<Resolved> {
  const { around, reach } = attempt;
  if (isIP(name)) return { addresses: [name], steps: [] };
  const entries = around.hosts.filter(({ names }) => names.includes(name));
  const addresses = [...new Set(entries.map(({ address }) => address))];
  if (entries[0])
    return { addresses, steps: [await fromHostsFile(attempt, name, addresses, entries[0].line)] };
  if (name === "localhost") return { addresses: ["127.0.0.1", "::1"], steps: [] };
  if (reach === "approved" || (reach === "free" && isKnown(around, name))) return fromDns(attempt, name);
  return { addresses: [], steps: [], withheld: `${name} is not in /etc/hosts, and was not looked up in DNS` };
}
