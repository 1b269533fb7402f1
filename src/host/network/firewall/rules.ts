// Follows the first packet of a connection through netfilter's chains, without sending it.
import { BlockList, isIP } from "node:net";

/** A field that is absent is not known, as the address of "some other machine" is not. */
export interface Packet {
  readonly family: "ipv4" | "ipv6";
  readonly protocol: "tcp" | "udp";
  readonly port: number;
  readonly source?: string | undefined;
  readonly destination?: string | undefined;
  readonly destinationType: "local" | "unicast";
  readonly inInterface?: string | undefined;
  readonly outInterface?: string | undefined;
}

/** Values are names, `eth*`, `10.0.0.0/8` or ranges such as `80-90`. `other` is a test that is not understood. */
export interface Condition {
  readonly field: keyof Packet | "state" | "other";
  readonly values: readonly string[];
  readonly isNegated?: boolean;
}

/** `forward` is DNAT or a redirect. */
export type Action = "accept" | "drop" | "reject" | "return" | "jump" | "goto" | "forward";

export interface Rule {
  /** For a person, with its table and chain. */
  readonly text: string;
  readonly conditions: readonly Condition[];
  readonly action: Action;
  readonly target?: string | undefined;
}

export type Hook = "prerouting" | "input" | "output";

export interface Chain {
  readonly name: string;
  hook?: string | undefined;
  /** Present if its policy is to drop: those words, for a person. */
  dropPolicy?: string | undefined;
  readonly rules: Rule[];
}

export interface Table {
  readonly name: string;
  readonly family: Packet["family"] | "both";
  readonly chains: Map<string, Chain>;
}

export interface Fate {
  readonly action: "accept" | "drop" | "reject" | "forward";
  readonly rule?: string | undefined;
  /** Rules that may let it pass before that, by its source or by a test that is not understood. */
  readonly exceptions: string[];
  /** Rules that stop it from certain sources only, such as bans. */
  readonly bans: string[];
}

/** The kernel's own limit on nested jumps. */
const JUMP_DEPTH = 16;

function holdsAddress(value: string, address: string): boolean {
  const [first = "", second] = value.split(/[/-]/);
  if (isIP(first) !== isIP(address)) return false;
  const family = isIP(address) === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  try {
    if (value.includes("/")) list.addSubnet(first, Number(second), family);
    else list.addRange(first, second ?? first, family);
  } catch {
    return false; // A mask that is no prefix.
  }
  return list.check(address, family);
}

function test({ field, values, isNegated = false }: Condition, packet: Packet): boolean | undefined {
  const actual = field === "other" ? undefined : field === "state" ? "new" : packet[field];
  if (actual === undefined) return undefined;
  const fits = (value: string): boolean => {
    if (field === "source" || field === "destination") return holdsAddress(value, String(actual));
    if (typeof actual === "string")
      return value.endsWith("*") ? actual.startsWith(value.slice(0, -1)) : actual === value;
    const [least, most = least] = value.split("-").map(Number);
    return actual >= Number(least) && actual <= Number(most);
  };
  return values.some(fits) !== isNegated;
}

type Doubts = Pick<Fate, "exceptions" | "bans">;
type Ending = Pick<Fate, "action" | "rule">;

/** Nothing if the packet comes out at the chain's end. */
function walk(table: Table, name: string, packet: Packet, doubts: Doubts, depth = 0): Ending | undefined {
  for (const { text, conditions, action, target = "" } of table.chains.get(name)?.rules ?? []) {
    const results = conditions.map((condition) => test(condition, packet));
    if (results.includes(false)) continue;
    const open = conditions.filter((_, index) => results[index] === undefined);
    let ending: Ending | undefined;
    if (action === "jump" || action === "goto") {
      ending = depth < JUMP_DEPTH ? walk(table, target, packet, doubts, depth + 1) : undefined;
    } else if (action !== "return") ending = { action, rule: text };

    if (open.length === 0) {
      if (ending || action !== "jump") return ending;
    } else if (ending?.action === "drop" || ending?.action === "reject") {
      if (open.every(({ field }) => field === "source")) doubts.bans.push(text);
    } else if (ending || action === "return") doubts.exceptions.push(text);
  }
  return undefined;
}

/** Every chain on a hook has its say: an accept in one table does not save a packet from the next. */
export function fateOf(tables: readonly Table[], hooks: readonly Hook[], packet: Packet): Fate {
  const bans: string[] = [];
  for (const hook of hooks) {
    for (const table of tables.filter(({ family }) => family === "both" || family === packet.family)) {
      for (const chain of table.chains.values()) {
        if (chain.hook !== hook) continue;
        const doubts: Doubts = { exceptions: [], bans };
        const byPolicy: Ending = { action: chain.dropPolicy ? "drop" : "accept", rule: chain.dropPolicy };
        const ending = walk(table, chain.name, packet, doubts) ?? byPolicy;
        if (ending.action !== "accept") return { ...ending, ...doubts };
      }
    }
  }
  return { action: "accept", exceptions: [], bans };
}
