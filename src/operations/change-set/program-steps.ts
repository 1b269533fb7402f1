// The steps that run programs: service actions and commands, and what reverses them.
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import type { Run } from "../../core/plan.ts";
import { lines, oneLine } from "../../core/text.ts";
import { performAction, planAction, rereadUnits, serviceStanding } from "../../diagnosis/services/actions.ts";
import { checkedName, findService } from "../../diagnosis/services/find.ts";
import type { Controlled, Service } from "../../diagnosis/services/report.ts";
import type { CommandStep, ServiceStep } from "../../files/changes/changes.ts";
import type { Draft } from "../../files/changes/draft.ts";
import type { Action, ServiceAction } from "../../files/changes/record.ts";
import type { SetContext } from "./context.ts";
import { reloadsIn } from "./reloads.ts";

/** Its last lines, within the room that a step has in the reply. */
function tail(text: string): string {
  const cut = text.trimEnd().slice(-CHANGE_LIMITS.stepDetailChars);
  return cut.length === text.trimEnd().length ? cut : `…${cut.replace(/^[^\n]{0,200}(?=\n)/, "")}`;
}

export const logOf = (service: Service | undefined): string =>
  tail((service?.log ?? []).map(({ message }) => oneLine(message)).join("\n"));

/** Refuses a verdict of failure, with the log lines that tell why. */
export function requireSuccess({ succeeded, verdict, service }: Controlled): string {
  if (succeeded) return verdict;
  throw new UserError("unavailable", lines(verdict, logOf(service)));
}

export const shortName = (typed: string): string => checkedName(typed).replace(/\.service$/, "");

export const requireService = (name: string, { host, signal }: SetContext): Promise<unknown> =>
  findService(host, checkedName(name), signal);

/** With `followsOthers`, an earlier step may bring or change the service, so it is not judged as it stands now. */
export async function draftService(
  { action, name }: ServiceStep,
  followsOthers: boolean,
  context: SetContext,
): Promise<Draft> {
  const { title, preview, fingerprint } = await planAction(context, name, action, followsOthers);
  const wakes = ["start", "restart", "reload"].includes(action) ? name : undefined;
  return {
    title,
    preview,
    previewKind: "command",
    basis: fingerprint,
    wakes,
    proves: (verdict) => wakes && verdict,
    stops: action === "stop" ? shortName(name) : undefined,
    async carryOut(journal, run) {
      const now = { ...context, signal: run.signal };
      const { isRunning: wasRunning = false, isEnabled: wasEnabled = false } =
        (await serviceStanding(now, name)) ?? {};
      await journal.add([{ type: "service", name: shortName(name), action, wasRunning, wasEnabled }]);
      return requireSuccess(await performAction(now, name, action, run));
    },
  };
}

/** Its folder may be one that an earlier step makes: pass where that will be as `foreseenCwd`. */
export async function draftCommand(
  step: CommandStep,
  context: SetContext,
  foreseenCwd?: string,
): Promise<Draft> {
  const { command } = step;
  const { cwd: found, user, confinement } = await context.shell.prepare(foreseenCwd ? { command } : step);
  const cwd = foreseenCwd ?? found;
  const { reloads, doesMore } = reloadsIn(command);
  const repeated = reloads[0] === command.trim() ? "" : `\`${oneLine(reloads.join("; "))}\` `;
  const again = reloads.length > 0 ? `, and ${repeated}again if the change is taken back` : "";
  return {
    title: `Run a command${user ? ` as ${user}` : ""} in ${oneLine(cwd)}${again}`,
    preview: command,
    previewKind: "command",
    isIrreversible: doesMore,
    isCommand: true,
    wakes: command,
    confinement,
    async carryOut(journal, run) {
      const prepared = await context.shell.prepare({ command, cwd: step.cwd ?? cwd });
      if (prepared.cwd !== cwd)
        throw new UserError("conflict", `${oneLine(cwd)} has been replaced by a link.`);
      await journal.add([
        ...(doesMore ? [{ type: "command" } as const] : []),
        ...reloads.map((reload) => ({ type: "command", reload: { ...step, command: reload, cwd } }) as const),
      ]);
      const { exitCode, stopped, stdout, stderr, notes } = await prepared.run(run);
      const output = lines(...notes, tail(lines(stdout.trimEnd(), stderr)));
      if (exitCode === 0 && !stopped) return output || undefined;
      throw new UserError(
        "unavailable",
        lines(stopped ? "It was stopped." : `Exit status ${exitCode}.`, output),
      );
    },
  };
}

/** What brings the services back to how they were. */
export interface Restoration {
  /** Taken while the changed files are still there, since stopping and disabling read the unit. */
  readonly first: readonly ServiceStep[];
  readonly last: readonly (ServiceStep | CommandStep)[];
}

export function restorationOf(actions: readonly Action[]): Restoration {
  const [first, last]: [ServiceStep[], (ServiceStep | CommandStep)[]] = [[], []];
  const services = actions.filter((action) => action.type === "service");
  for (const action of actions) {
    if (action.type === "command" && action.reload) last.push(action.reload);
    if (action.type !== "service" || action !== services.find(({ name }) => name === action.name)) continue;
    const { name, wasRunning, wasEnabled } = action;
    const taken = services.filter((other) => other.name === name).map((other) => other.action);
    const took = (...kinds: ServiceAction["action"][]): boolean => taken.some((kind) => kinds.includes(kind));
    if (!wasRunning && took("start", "restart")) first.unshift({ action: "stop", name });
    if (!wasEnabled && took("enable")) first.unshift({ action: "disable", name });
    if (wasEnabled && took("disable")) last.push({ action: "enable", name });
    if (wasRunning && took("stop", "restart", "reload"))
      last.push({ action: took("stop", "restart") ? "restart" : "reload", name });
  }
  return { first, last };
}

/** One step of a restoration, outside any record. Tells how it went. */
export async function restoreService(
  step: ServiceStep | CommandStep,
  { output, unconfined }: Pick<Run, "output" | "unconfined">,
  context: SetContext,
): Promise<string | undefined> {
  if (step.action === "command") {
    const { exitCode } = await (await context.shell.prepare(step)).run({ output, unconfined });
    return `Ran \`${step.command.trim()}\` again${exitCode === 0 ? "" : `, which FAILED with exit status ${exitCode}`}.`;
  }
  const { name, action } = step;
  const standing = await serviceStanding(context, name);
  if (!standing && (action === "stop" || action === "disable")) return undefined;
  // A failed reload may have brought the service down.
  const needed = action === "reload" && !standing?.isRunning ? "restart" : action;
  return (await performAction(context, name, needed, { signal: context.signal, output })).verdict;
}

/** So that systemd forgets the units that are gone. An account that may not is told so by the next service action. */
export function rereadUnitsIfPossible(context: SetContext): Promise<unknown> {
  return rereadUnits(context).catch(() => undefined);
}
