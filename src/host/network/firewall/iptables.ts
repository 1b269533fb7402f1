// The output of iptables-save. The tests are those of iptables(8) and iptables-extensions(8).
import type { Action, Condition, Packet, Rule, Table } from "./rules.ts";

const FIELDS: Record<string, Condition["field"]> = {
  "-p": "protocol",
  "-s": "source",
  "--src-range": "source",
  "-d": "destination",
  "--dst-range": "destination",
  "-i": "inInterface",
  "-o": "outInterface",
  "--dport": "port",
  "--dports": "port",
  "--ports": "port",
  "--state": "state",
  "--ctstate": "state",
  "--dst-type": "destinationType",
};

const ACTIONS: Record<string, Action> = {
  ACCEPT: "accept",
  DROP: "drop",
  REJECT: "reject",
  RETURN: "return",
  DNAT: "forward",
  REDIRECT: "forward",
};

/** The last is `--syn`, which a first packet always passes. */
const NO_TEST = /^(-m|--comment|--tcp-flags FIN,SYN,RST,ACK SYN)( |$)/;

function conditionOf(option: string, isNegated: boolean): Condition[] {
  if (NO_TEST.test(option)) return isNegated ? [{ field: "state", values: [] }] : [];
  const [flag = "", value = ""] = option.split(" ");
  const field = FIELDS[flag] ?? "other";
  const spelled = field.endsWith("Interface") ? value.replace(/\+$/, "*") : value.toLowerCase();
  return [
    { field, values: (field === "port" ? spelled.replaceAll(":", "-") : spelled).split(","), isNegated },
  ];
}

function parseRule(line: string, label: string, table: Table): Rule[] {
  const bare = line.replace(/"(?:[^"\\]|\\.)*"/g, "text");
  const [, tests = "", how, target = ""] = /^-A \S+(.*?) -([jg]) (\S+)/.exec(bare) ?? [];
  const action = table.chains.has(target) ? (how === "g" ? "goto" : "jump") : ACTIONS[target];
  if (!action) return [];
  const conditions = [...tests.matchAll(/(! )?(-\S+(?: [^-!\s]\S*)*)/g)].flatMap(([, not, option = ""]) =>
    conditionOf(option, not !== undefined),
  );
  return [{ text: `${label} ${line}`, conditions, action, target }];
}

export function parseIptables(text: string, family: Packet["family"]): Table[] {
  const tables: Table[] = [];
  for (const line of text.split("\n")) {
    if (line.startsWith("*")) tables.push({ name: line.slice(1), family, chains: new Map() });
    const table = tables.at(-1);
    if (!table) continue;
    const label = `${family === "ipv4" ? "iptables" : "ip6tables"}${table.name === "filter" ? "" : ` -t ${table.name}`}`;
    const [, name, policy] = /^:(\S+) (\S+)/.exec(line) ?? [];
    if (name) {
      const hook = policy === "-" ? undefined : name.toLowerCase();
      const dropPolicy = policy === "DROP" ? `${label} -P ${name} DROP, as no rule accepts it` : undefined;
      table.chains.set(name, { name, hook, dropPolicy, rules: [] });
    }
    table.chains.get(/^-A (\S+)/.exec(line)?.[1] ?? "")?.rules.push(...parseRule(line, label, table));
  }
  return tables;
}
