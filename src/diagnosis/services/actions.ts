import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import type { Plan, Run } from "../../core/plan.ts";
import { shellQuote } from "../../core/text.ts";
import type { Container } from "../../host/containers/inspection.ts";
import { complaint, type Host } from "../../host/host.ts";
import { readOwner } from "../../host/processes/owner.ts";
import { hasSystemd, type UnitOwner, userSystemctl } from "../../host/systemd/systemctl.ts";
import { isUnitOutdated, type Unit, withUnitType } from "../../host/systemd/unit.ts";
import { tidy } from "../evidence.ts";
import type { Sources } from "../sources.ts";
import { inDepth } from "./describe.ts";
import { checkedName, type Found, findService, lookUpService, membersOf, nameOf } from "./find.ts";
import type { Action, Controlled } from "./report.ts";
import { type Judgement, judge, judgeRunning, standing, takeBaseline } from "./verdict.ts";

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
function systemctlPrefix(host: Host, owner?: UnitOwner): CommandLine {
  if (owner) return userSystemctl(owner);
  if (process.geteuid?.() === 0) return ["systemctl"];
  if (host.config.sudo) return ["sudo", "-n", "systemctl"];
  if (host.read(POLKIT) === undefined) throw new UserError("forbidden", NEEDS_SUDO);
  return ["systemctl", "--no-ask-password"];
}

function unitCommands(host: Host, unit: Unit, members: readonly Unit[], action: Action): CommandLine[] {
  const reason = obstacle(unit, action);
  if (reason) throw new UserError("conflict", reason);
  const systemctl = systemctlPrefix(host, unit.owner);
  // Otherwise a unit file that was just corrected would be ignored.
  const rereads =
    ["start", "restart", "reload"].includes(action) &&
    [unit, ...members].some((one) => isUnitOutdated(host, one));
  const command: CommandLine = [...systemctl, action, unit.name];
  return rereads ? [[...systemctl, "daemon-reload"], command] : [command];
}

function containerCommands({ engine, name }: Container, action: Action): CommandLine[] {
  if (action === "start" || action === "stop" || action === "restart") return [[engine, action, name]];
  throw new UserError("invalid_input", `${name} is a ${engine} container: use start, stop or restart.`);
}

/** The commands that an action takes. Throws if it cannot work. */
async function commandsFor(sources: Sources, found: Found, action: Action): Promise<CommandLine[]> {
  const members = (await membersOf(sources, found)).map(({ unit }) => unit);
  return "unit" in found
    ? unitCommands(sources.host, found.unit, members, action)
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

const capitalised = (word: string): string => word.replace(/^./, (letter) => letter.toUpperCase());

/** It holds nothing that passes, such as the state: a yes is for these very words. */
function titleOf(host: Host, found: Found, action: Action): string {
  const verb = capitalised(action);
  if ("container" in found) return `${verb} the ${found.container.engine} container ${found.container.name}`;
  const endsUs =
    (action === "stop" || action === "restart") && readOwner(host, process.pid).unit === found.unit.name;
  return tidy(`${verb} ${nameOf(found)}${endsUs ? ". hostlamp runs in it and will end too" : ""}`);
}

/** What a person is asked about. */
export interface PlannedAction {
  readonly title: string;
  /** The commands, one to a line. */
  readonly preview: string;
  readonly fingerprint: string;
}

/** The run of an approved change, as far as an action needs it. */
export type ActionRun = Pick<Run, "signal" | "output">;

function planned(host: Host, found: Found, action: Action, commands: readonly CommandLine[]): PlannedAction {
  const preview = commands.map(shown).join("\n");
  // The yes was for this program or this container, not for whatever bears its name later.
  const fingerprint = `${preview}\n${"unit" in found ? found.unit.command : found.container.id}`;
  return { title: titleOf(host, found, action), preview, fingerprint };
}

async function reported(sources: Sources, { after, ...outcome }: Judgement): Promise<Controlled> {
  return { ...outcome, ...(after ? await inDepth(sources, after) : { notes: [] }) };
}

async function perform(
  context: Sources,
  found: Found,
  action: Action,
  commands: readonly CommandLine[],
  run: ActionRun,
): Promise<Controlled> {
  const sources = { ...context, signal: run.signal };
  const baseline = await takeBaseline(sources, found);
  run.output(commands.map((command) => `$ ${shown(command)}\n`).join(""));
  const refusal = await runAll(sources.host, commands, run.signal);
  if (!refusal && ["start", "restart", "reload"].includes(action)) run.output("Watching the result\n");
  return reported(sources, await judge(sources, baseline, action, refusal));
}

/** Undefined if there is no such service. */
function findIfAny({ host, signal }: Sources, typed: string): Promise<Found | undefined> {
  return lookUpService(host, checkedName(typed), signal);
}

export async function planControl(
  typed: string,
  action: Action,
  sources: Sources,
): Promise<Plan<Controlled>> {
  const found = await findService(sources.host, checkedName(typed), sources.signal);
  const commands = await commandsFor(sources, found, action);
  return {
    ...planned(sources.host, found, action, commands),
    previewKind: "command",
    isLasting: true,
    apply: (run) => perform(sources, found, action, commands, run),
  };
}

/**
 * Plans one step of several. With `followsOthers`, earlier steps may write, start or unmask the unit, so it is not
 * refused for how it stands now, and one that does not exist is taken for a system unit.
 */
export async function planAction(
  sources: Sources,
  typed: string,
  action: Action,
  followsOthers: boolean,
): Promise<PlannedAction> {
  const { host, signal } = sources;
  const found =
    followsOthers && hasSystemd(host)
      ? await findIfAny(sources, typed)
      : await findService(host, checkedName(typed), signal);
  if (found && (!followsOthers || "container" in found))
    return planned(host, found, action, await commandsFor(sources, found, action));
  const unit = found && "unit" in found ? found.unit : undefined;
  const name = unit?.name ?? withUnitType(checkedName(typed));
  const systemctl = systemctlPrefix(host, unit?.owner);
  const preview = `${shown([...systemctl, "daemon-reload"])}   # if its unit files have changed\n${shown([...systemctl, action, name])}`;
  return {
    title: found ? titleOf(host, found, action) : `${capitalised(action)} ${name}`,
    preview,
    fingerprint: `${preview}\n${unit?.command}`,
  };
}

/** Makes systemd read the unit files again. Gives its complaint, if it has one. */
export function rereadUnits({ host, signal }: Sources): Promise<string | undefined> {
  return runAll(host, [[...systemctlPrefix(host), "daemon-reload"]], signal);
}

/** Performs a step on the service as it stands now, and judges it. Throws if the action cannot be tried. */
export async function performAction(
  context: Sources,
  typed: string,
  action: Action,
  run: ActionRun,
): Promise<Controlled> {
  const sources = { ...context, signal: run.signal };
  let found = await findIfAny(sources, typed);
  // systemd remembers that a unit which another names was missing.
  if (!found && hasSystemd(sources.host)) await rereadUnits(sources);
  found ??= await findService(sources.host, checkedName(typed), sources.signal);
  if ("unit" in found && found.unit.state === "failed" && (action === "start" || action === "restart")) {
    // After a crash loop the limit on starts would refuse even a mended unit. If this is not allowed, the start says so.
    await runAll(
      sources.host,
      [[...systemctlPrefix(sources.host, found.unit.owner), "reset-failed", found.unit.name]],
      run.signal,
    ).catch(() => undefined);
  }
  return perform(sources, found, action, await commandsFor(sources, found, action), run);
}

/** Whether a service, and the units that it stands for, run and stay up. If not, the result has the lines that tell why. */
export async function verifyService(sources: Sources, typed: string): Promise<Controlled> {
  return reported(
    sources,
    await judgeRunning(sources, await findService(sources.host, checkedName(typed), sources.signal)),
  );
}

/** What an undo must restore. Undefined if there is no such service. */
export async function serviceStanding(
  sources: Sources,
  typed: string,
): Promise<{ isRunning: boolean; isEnabled: boolean } | undefined> {
  const found = await findIfAny(sources, typed);
  return (
    found && {
      isRunning: standing(found).isUp,
      isEnabled: "unit" in found && found.unit.fileState?.startsWith("enabled") === true,
    }
  );
}
