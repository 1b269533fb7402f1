import type { Config } from "../config/config.ts";
import { UserError } from "../core/errors.ts";
import { FLEET_LIMITS } from "../core/limits/fleet.ts";
import type { Programs } from "../core/programs.ts";
import type { RemoteHost } from "./select.ts";

type Variables = Record<string, unknown>;

interface Group {
  readonly hosts?: string[];
  readonly children?: string[];
}

/** Ansible splits its ssh arguments as a shell would, but expands nothing. */
function splitWords(line: string): string[] {
  const words = line.match(/(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\])+/g) ?? [];
  const unquote = (_: string, double?: string, single?: string, escaped?: string): string =>
    double?.replace(/\\(["\\])/g, "$1") ?? single ?? escaped ?? "";
  return words.map((word) => word.replace(/"((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)/g, unquote));
}

function toHost(name: string, variables: Variables, groups: string[], defaultCommand: string): RemoteHost {
  let flaw: string | undefined;
  const read = (...keys: string[]): string | undefined => {
    const key = keys.find((candidate) => variables[candidate] != null);
    if (key === undefined) return undefined;
    const value = variables[key];
    if (typeof value === "object" || String(value).includes("{{"))
      flaw = `its ${key} is a template or a vault value, which only Ansible can resolve`;
    return String(value);
  };
  const option = (flag: string, value: string | undefined): string[] => (value ? [flag, value] : []);
  return {
    name,
    groups,
    address: read("ansible_ssh_host", "ansible_host") ?? name,
    command: read("hostlamp_command") ?? defaultCommand,
    sshOptions: [
      ...option("-p", read("ansible_ssh_port", "ansible_port")),
      ...option("-l", read("ansible_ssh_user", "ansible_user")),
      ...option("-i", read("ansible_ssh_private_key_file", "ansible_private_key_file")),
      ...splitWords(`${read("ansible_ssh_common_args") ?? ""} ${read("ansible_ssh_extra_args") ?? ""}`),
    ],
    flaw,
  };
}

/** The hosts in the output of `ansible-inventory --list` that are reached by ssh. */
export function parseInventory(json: string, defaultCommand: string): RemoteHost[] {
  const { _meta, ...groups } = JSON.parse(json, (_, value) => value?.__ansible_unsafe ?? value) as {
    _meta?: { hostvars?: Record<string, Variables> };
  };
  const groupsOf = new Map<string, Set<string>>();
  function visit(name: string, ancestors: readonly string[]): void {
    const { hosts = [], children = [] } = (groups as Record<string, Group>)[name] ?? {};
    for (const host of hosts)
      groupsOf.set(host, new Set([...(groupsOf.get(host) ?? []), ...ancestors, name]));
    for (const child of children) visit(child, [...ancestors, name]);
  }
  visit("all", []);

  return [...groupsOf].flatMap(([name, memberships]) => {
    const variables = _meta?.hostvars?.[name] ?? {};
    if (!/ssh|smart|paramiko/.test(String(variables.ansible_connection ?? "ssh"))) return [];
    return toHost(
      name,
      variables,
      [...memberships].filter((group) => group !== "all"),
      defaultCommand,
    );
  });
}

export async function readInventory(file: string, config: Config, programs: Programs): Promise<RemoteHost[]> {
  const { exitCode, stdout, stderr } = await programs.run(
    "ansible-inventory",
    ["--list", `--inventory=${file}`],
    {
      // By default Ansible only warns of an inventory that it cannot read, and lists no hosts.
      env: {
        ...config.env,
        LC_ALL: "C.UTF-8",
        ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: "1",
        ANSIBLE_NOCOLOR: "1",
      },
      timeoutMs: FLEET_LIMITS.inventoryMs,
    },
  );
  if (exitCode !== 0)
    throw new UserError(
      "unavailable",
      `ansible-inventory could not read ${file}:\n${stderr.trim().slice(-1000)}`,
    );
  return parseInventory(stdout, config.remoteCommand);
}
