import { UserError } from "../../core/errors.ts";
import type { Container } from "../../host/containers/inspection.ts";
import type { Host } from "../../host/host.ts";
import type { Unit } from "../../host/systemd/unit.ts";
import type { Found } from "./find.ts";
import type { Action } from "./report.ts";

export type CommandLine = readonly [string, ...string[]];

export const NEEDS_SUDO =
  "hostlamp does not run as root. Set `sudo = true` in its config.toml, and allow systemctl with NOPASSWD in sudoers.";

const POLKIT = "/usr/share/dbus-1/system-services/org.freedesktop.PolicyKit1.service";

function obstacle(
  { name, loadState, canReload, state, fileState }: Unit,
  action: Action,
): string | undefined {
  if (action === "stop" || action === "disable") return undefined;
  if (loadState === "masked")
    return `${name} is masked. If that is no longer wanted: systemctl unmask ${name}`;
  if (action === "reload" && !canReload) return `${name} cannot reload. Use restart.`;
  if (action === "reload" && state !== "active")
    return `${name} is ${state}, so there is nothing to reload. Use start.`;
  if (action === "enable" && (fileState === "static" || fileState === "transient")) {
    return `${name} is ${fileState}: it has no [Install] section, so it cannot be enabled. Use start.`;
  }
  return undefined;
}

/** Under sudo the arguments are the plain ones that a sudoers rule would name. */
function systemctlPrefix(host: Host): CommandLine {
  if (process.geteuid?.() === 0) return ["systemctl"];
  if (host.config.sudo) return ["sudo", "-n", "systemctl"];
  if (host.read(POLKIT) === undefined) throw new UserError("forbidden", NEEDS_SUDO);
  return ["systemctl", "--no-ask-password"];
}

function unitCommands(host: Host, unit: Unit, action: Action): CommandLine[] {
  const reason = obstacle(unit, action);
  if (reason) throw new UserError("conflict", reason);
  const systemctl = systemctlPrefix(host);
  // Otherwise a unit file that was just corrected would be ignored.
  const rereads = unit.needsDaemonReload && ["start", "restart", "reload"].includes(action);
  const command: CommandLine = [...systemctl, action, unit.name];
  return rereads ? [[...systemctl, "daemon-reload"], command] : [command];
}

function containerCommands({ engine, name }: Container, action: Action): CommandLine[] {
  if (action === "start" || action === "stop" || action === "restart") return [[engine, action, name]];
  throw new UserError("invalid_input", `${name} is a ${engine} container: use start, stop or restart.`);
}

/** The commands that an action takes. Throws if it cannot work. */
export function commandsFor(host: Host, found: Found, action: Action): CommandLine[] {
  return "unit" in found
    ? unitCommands(host, found.unit, action)
    : containerCommands(found.container, action);
}
