import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import type { Plan } from "../../core/plan.ts";
import { shellQuote } from "../../core/text.ts";
import type { Container } from "../../host/containers/inspection.ts";
import { complaint, type Host } from "../../host/host.ts";
import { readOwner } from "../../host/processes/owner.ts";
import type { Unit } from "../../host/systemd/unit.ts";
import { tidy } from "../evidence.ts";
import type { Sources } from "../sources.ts";
import { inDepth } from "./describe.ts";
import { checkedName, type Found, findService } from "./find.ts";
import type { Action, Controlled } from "./report.ts";
import { judge } from "./verdict.ts";

type CommandLine = readonly [string, ...string[]];

const NEEDS_SUDO =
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
function commandsFor(host: Host, found: Found, action: Action): CommandLine[] {
  return "unit" in found
    ? unitCommands(host, found.unit, action)
    : containerCommands(found.container, action);
}

const shown = (command: CommandLine): string => command.map(shellQuote).join(" ");

/** Gives the complaint of the command that failed, if one did. Lack of rights is an error: nothing was tried. */
async function runAll(
  host: Host,
  commands: readonly CommandLine[],
  signal: AbortSignal,
): Promise<string | undefined> {
  for (const command of commands) {
    const [program, ...args] = command;
    const timeoutMs = DIAGNOSIS_LIMITS.serviceActionMs;
    const { exitCode, stderr } = await host.programs
      .run(program, args, { signal, timeoutMs })
      .catch((error) => {
        if (!(error instanceof UserError && error.code === "timeout")) throw error;
        throw new UserError(
          "timeout",
          `${error.message} The action may still be under way: see service_status.`,
        );
      });
    if (exitCode === 0) continue;
    const said = complaint(stderr.replace(/^See .* for details\.$/m, "")) || `exit status ${exitCode}`;
    if (
      program === "sudo" &&
      /^sudo: (?!unable to resolve)|not allowed to execute|not in the sudoers/m.test(stderr)
    ) {
      throw new UserError(
        "forbidden",
        `${said}. Allow this account, with NOPASSWD in sudoers: ${shown(command).replace("sudo -n ", "")}`,
      );
    }
    if (/Access denied|authentication required/i.test(stderr))
      throw new UserError("forbidden", `${said} ${NEEDS_SUDO}`);
    return said;
  }
  return undefined;
}

function titleOf(host: Host, found: Found, action: Action): string {
  const verb = action.replace(/^./, (letter) => letter.toUpperCase());
  if ("container" in found) return `${verb} the ${found.container.engine} container ${found.container.name}`;
  const { name, state } = found.unit;
  const endsUs = (action === "stop" || action === "restart") && readOwner(host, process.pid).unit === name;
  return tidy(
    `${verb} ${name}, which is now ${state}${endsUs ? ". hostlamp runs in it and will end too" : ""}`,
  );
}

export async function planControl(
  typed: string,
  action: Action,
  context: Sources,
): Promise<Plan<Controlled>> {
  const { host, signal, progress } = context;
  const found = await findService(host, checkedName(typed), signal);
  const commands = commandsFor(host, found, action);
  const preview = commands.map(shown).join("\n");
  return {
    title: titleOf(host, found, action),
    preview,
    previewKind: "command",
    // The yes was for this program or this container, not for whatever bears its name later.
    fingerprint: `${preview}\n${"unit" in found ? found.unit.command : found.container.id}`,
    async apply() {
      progress(`Running ${preview}`);
      const startedMs = Date.now();
      const refusal = await runAll(host, commands, signal);
      progress("Watching the result");
      const { after, ...outcome } = await judge(context, { before: found, action, startedMs, refusal });
      return { ...outcome, ...(after ? await inDepth(context, after) : { notes: [] }) };
    },
  };
}
