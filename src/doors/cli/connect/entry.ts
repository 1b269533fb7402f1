import { FLEET_SETTINGS } from "../../../config/fleet-settings.ts";
import { POLICY_SETTINGS } from "../../../config/policy-settings.ts";
import { selfProgram } from "../../../config/self-command.ts";
import { MCP_SETTINGS } from "../../../config/server-settings.ts";
import { envNamesOf, type SettingName, settingOf } from "../../../config/settings.ts";
import { expandPath } from "../../../config/typed-path.ts";
import { UserError } from "../../../core/errors.ts";
import { createPrograms } from "../../../core/programs.ts";
import { shellQuote } from "../../../core/text.ts";
import { commandThere } from "../../../fleet/ssh.ts";
import type { Cli } from "../command.ts";
import type { McpClient } from "./clients.ts";

/** How a client starts or reaches a server. */
export type Entry =
  | { type: "stdio"; command: string; args: string[]; env?: Record<string, string> }
  | { type: "http"; url: string; headers?: Record<string, string> };

/** The policy flags given to `connect`, to be passed on to `hostlamp mcp`. */
function policyFlags({ options, config }: Cli, isLocal: boolean): string[] {
  const absolute = (path: string): string =>
    isLocal ? expandPath(path, "connect", { ...config, folder: config.cwd }) : path;

  function chosen(name: SettingName): unknown {
    // A client does not pass on this shell's environment, so what that sets becomes a flag too.
    const isFromEnv = isLocal && name !== "hosts" && envNamesOf(name).some((key) => config.env[key]);
    return options[name] ?? (isFromEnv && config[name]);
  }

  const names = Object.keys({ ...POLICY_SETTINGS, ...FLEET_SETTINGS, ...MCP_SETTINGS }) as SettingName[];
  const flags = names.flatMap((name) => {
    const { flag, isPath } = settingOf(name);
    const [option] = flag?.split(" ") ?? [];
    const values = chosen(name);
    if (!option || values === false || values === undefined) return [];
    if (values === true) return [option];
    return [values].flat().flatMap((value) => [option, isPath ? absolute(String(value)) : String(value)]);
  });
  return isLocal && options.config ? [...flags, "--config", absolute(String(options.config))] : flags;
}

function ownProgram({ config }: Cli, args: string[], extraEnv: Record<string, string> = {}): Entry {
  const [command, script] = selfProgram();
  // Desktop clients pass on little of the environment. Without these the server would keep its requests where `approve` does not look.
  const places = ["XDG_CONFIG_HOME", "XDG_STATE_HOME"].flatMap((name) =>
    config.env[name] ? [[name, config.env[name]]] : [],
  );
  const env = { ...Object.fromEntries(places), ...extraEnv };
  return { type: "stdio", command, args: [script, ...args], ...(Object.keys(env).length > 0 && { env }) };
}

export function localEntry(cli: Cli): Entry {
  return ownProgram(cli, ["mcp", ...policyFlags(cli, true)]);
}

export function sshEntry(cli: Cli, host: string): Entry {
  if (!/^[\w[][\w.@:%/[\]-]*$/.test(host))
    throw new UserError("invalid_input", "--ssh takes a host as ssh does: nas, or root@nas.lan.");
  const remote = [commandThere(cli.config.remoteCommand), "mcp", ...policyFlags(cli, false).map(shellQuote)];
  // BatchMode, since a password prompt would hang a client that has no terminal.
  const args = ["-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=30", host, remote.join(" ")];
  return { type: "stdio", command: createPrograms(cli.config.env).which("ssh") ?? "ssh", args };
}

export function urlEntry(cli: Cli, client: McpClient, url: string, token: string | undefined): Entry {
  const [flag] = policyFlags(cli, false);
  if (flag)
    throw new UserError(
      "invalid_input",
      `${flag} is the server's to set: pass it to \`hostlamp serve\` there, or narrow the token.`,
    );
  if (!client.takesUrl) return ownProgram(cli, ["relay", url], token ? { HOSTLAMP_TOKEN: token } : {});
  return { type: "http", url, ...(token && { headers: { Authorization: `Bearer ${token}` } }) };
}

const LIMITS = /--(?:read-only|root|protect|tools|config)\b/g;

/** The flags in an entry that narrow what its server may do. */
export function limitsIn(entry: unknown): string[] {
  return [...new Set(JSON.stringify((entry as { args?: unknown } | undefined)?.args ?? []).match(LIMITS))];
}
