// The output of `nft --json list ruleset`; see libnftables-json(5).
import { someOf } from "../../../core/text.ts";
import type { Action, Condition, Rule, Table } from "./rules.ts";

// biome-ignore lint/suspicious/noExplicitAny: nft's expressions nest freely, and each use checks what it takes.
type Json = any;
type Sets = ReadonlyMap<string, Json>;

const FAMILIES: Record<string, Table["family"]> = { ip: "ipv4", ip6: "ipv6", inet: "both" };

const FIELDS: Record<string, Condition["field"]> = {
  dport: "port",
  saddr: "source",
  daddr: "destination",
  protocol: "protocol",
  nexthdr: "protocol",
  l4proto: "protocol",
  nfproto: "family",
  iif: "inInterface",
  iifname: "inInterface",
  oif: "outInterface",
  oifname: "outInterface",
  state: "state",
  status: "state",
  type: "destinationType",
};

const ACTIONS: Record<string, Action> = {
  accept: "accept",
  drop: "drop",
  reject: "reject",
  return: "return",
  jump: "jump",
  goto: "goto",
  dnat: "forward",
  redirect: "forward",
};

const NO_TEST = ["counter", "log", "mangle", "notrack", "set"];
const VALUES_SHOWN = 4;

function valuesOf(right: Json, sets: Sets): string[] {
  if (Array.isArray(right)) return right.flatMap((item) => valuesOf(item, sets));
  if (typeof right === "string" && right.startsWith("@")) return valuesOf(sets.get(right) ?? [], sets);
  if (right?.prefix) return [`${right.prefix.addr}/${right.prefix.len}`];
  if (right?.range) return [right.range.join("-")];
  const inner = right?.set ?? right?.elem?.val;
  if (inner !== undefined) return valuesOf(inner, sets);
  return [typeof right === "object" ? "…" : String(right)];
}

interface Test {
  readonly text: string;
  readonly conditions: Condition[];
}

function testOf({ op, left, right }: Json, sets: Sets): Test {
  const [kind = "", inner] = Object.entries<Json>(left ?? {})[0] ?? [];
  const layer: string = inner?.protocol ?? kind;
  const key: string = inner?.field ?? inner?.key ?? inner?.result ?? "";
  const values = valuesOf(right, sets);
  const isUnderstood =
    ["==", "!=", "in"].includes(op) &&
    ["tcp", "udp", "th", "ip", "ip6", "meta", "ct", "fib"].includes(layer) &&
    !(layer === "meta" && key === "protocol") &&
    !(layer === "fib" && inner.flags?.includes("saddr"));
  const field = (isUnderstood && FIELDS[key]) || "other";
  // A test of a header's field also requires that header.
  const header: Condition[] =
    kind !== "payload" || ["th", "ether", "payload"].includes(layer)
      ? []
      : [{ field: FAMILIES[layer] ? "family" : "protocol", values: [FAMILIES[layer] ?? layer] }];
  const shown = someOf(values.slice(0, VALUES_SHOWN), values.length);
  return {
    text: `${layer} ${key} ${op === "==" || op === "in" ? "" : `${op} `}${shown}`,
    conditions: [...header, { field, values, isNegated: op === "!=" }],
  };
}

/** A verdict map stands for one rule for each of its entries. */
function rulesOf(statements: readonly Json[], place: string, sets: Sets, earlier: Test[] = []): Rule[] {
  const tests = [...earlier];
  for (const statement of statements) {
    const [kind = "", body] = Object.entries<Json>(statement ?? {})[0] ?? [];
    const action = ACTIONS[kind];
    if (action) {
      const to =
        body?.target ??
        (action === "forward" && `to ${[body?.addr ?? "", body?.port ?? []].flat().join(":")}`);
      const words = [...tests.map(({ text }) => text), kind, to].filter(Boolean).join(" ");
      const conditions = tests.flatMap((test) => test.conditions);
      return [{ text: `nftables rule "${words}" (${place})`, conditions, action, target: body?.target }];
    }
    if (kind === "vmap") {
      const entries: Json[] = body.data?.set ?? sets.get(body.data) ?? [];
      return entries.flatMap(([right, verdict]) =>
        rulesOf([verdict], place, sets, [...tests, testOf({ op: "==", left: body.key, right }, sets)]),
      );
    }
    if (kind === "match") tests.push(testOf(body, sets));
    else if (!NO_TEST.includes(kind))
      tests.push({ text: kind, conditions: [{ field: "other", values: [] }] });
  }
  return [];
}

export function parseNftables(text: string): Table[] {
  const tables = new Map<string, Table & { sets: Map<string, Json> }>();
  const items: Json[] = JSON.parse(text).nftables;
  const keyOf = (part: Json): string => `${part?.family} ${part?.table}`;
  for (const { table, chain, set, map } of items) {
    const family = FAMILIES[table?.family];
    if (family && ![table.flags].flat().includes("dormant")) {
      tables.set(`${table.family} ${table.name}`, {
        name: table.name,
        family,
        chains: new Map(),
        sets: new Map(),
      });
    }
    const named = set ?? map;
    tables.get(keyOf(named))?.sets.set(`@${named.name}`, named.elem ?? []);
    const policy = `nftables "policy drop" (table ${keyOf(chain)}, chain ${chain?.name}), as no rule accepts it`;
    tables.get(keyOf(chain))?.chains.set(chain.name, {
      name: chain.name,
      hook: chain.hook,
      dropPolicy: chain.policy === "drop" ? policy : undefined,
      rules: [],
    });
  }
  for (const { rule } of items) {
    const table = tables.get(keyOf(rule));
    const place = `table ${keyOf(rule)}, chain ${rule?.chain}, handle ${rule?.handle}`;
    const chain = table?.chains.get(rule.chain);
    if (table && chain) for (const one of rulesOf(rule.expr ?? [], place, table.sets)) chain.rules.push(one);
  }
  return [...tables.values()];
}
