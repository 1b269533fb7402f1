import { setTimeout as sleep } from "node:timers/promises";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { SECOND_MS } from "../../core/units.ts";
import { inspectContainers } from "../../host/containers/engines.ts";
import { containerFailure } from "../../host/containers/inspection.ts";
import { describeFailure } from "../../host/systemd/trouble.ts";
import { showUnits, type Unit } from "../../host/systemd/unit.ts";
import { PRIORITY } from "../../logs/entry.ts";
import { tidy } from "../evidence.ts";
import { orElse } from "../host-files.ts";
import { entriesOf, type Sources } from "../sources.ts";
import { isExpected } from "./complaints.ts";
import { exists, type Found, membersOf } from "./find.ts";
import { readLogFile, readOutput, type Said } from "./log.ts";
import { createServiceMap } from "./map.ts";
import type { Action } from "./report.ts";

/** How things stood before an action. */
export interface Baseline {
  readonly before: Found;
  readonly startedMs: number;
  /** The size of each of its log files. Their times are too coarse to tell what is new. */
  readonly logSizes: ReadonlyMap<string, number>;
  /** Those of its members that were running. */
  readonly wereUp: readonly string[];
}

export interface Judgement {
  readonly succeeded: boolean;
  readonly verdict: string;
  /** The service as it is now or, if one of its members failed, that member. */
  readonly after?: Found;
}

/** What units and containers have in common. `run` changes whenever one is started anew. */
interface Standing {
  readonly isUp: boolean;
  readonly run: string;
  readonly failure?: string;
}

const POLL_MS = 250;
const WATCHED = `for the ${DIAGNOSIS_LIMITS.serviceWatchMs / SECOND_MS} s that it was watched`;
const DONE = { start: "Started", restart: "Restarted", reload: "Reloaded" } as const;
/** A program that lives on after refusing its settings says so in words like these. */
const REFUSED_SETTINGS =
  /not reloaded|(reload|reconfigur)\w*.{0,40}\b(fail|error|abort)|(fail|error|unable|not)\w*.{0,30}\b(re)?load\w* .{0,30}(config|settings|cert)|contains errors|keeping (the )?(old|previous|current)|address (already )?in use|(invalid|bad) config|config\w* .{0,30}(error|invalid)/i;

const plainName = (found: Found): string => ("unit" in found ? found.unit : found.container).name;

export function standing(found: Found | undefined): Standing {
  if (!found) return { isUp: false, run: "" };
  if ("container" in found) {
    const { container } = found;
    const failure = containerFailure(container);
    return { isUp: container.state === "running" && !failure, run: `${container.sinceMs}`, failure };
  }
  const { unit } = found;
  return {
    isUp: unit.state === "active" || unit.state === "reloading",
    run: `${unit.invocationId}`,
    failure: unit.result === "success" ? undefined : describeFailure(unit),
  };
}

async function lookAgain({ host, signal }: Sources, found: Found): Promise<Found | undefined> {
  if ("container" in found) {
    const [container] = await inspectContainers(host, found.container.engine, [found.container.id], signal);
    return container && { container };
  }
  const [unit] = await showUnits(host, [found.unit.name], signal, found.unit.owner);
  return unit && exists(unit) ? { unit } : undefined;
}

export async function takeBaseline(sources: Sources, before: Found): Promise<Baseline> {
  const members = await membersOf(sources, before);
  const map = createServiceMap(sources);
  const files = await Promise.all(
    [before, ...members].map(async (one) => orElse((await map.mapped(one)).logFiles(), [])),
  );
  return {
    before,
    startedMs: Date.now(),
    logSizes: new Map(files.flat().map(({ path, sizeBytes }) => [path, sizeBytes])),
    wereUp: members.filter((member) => standing(member).isUp).map(plainName),
  };
}

/** For a simple service, systemctl reports success as soon as the process is forked. Gives what went wrong, if anything. */
async function watch(sources: Sources, start: Found): Promise<{ after?: Found; trouble?: string }> {
  const endMs = performance.now() + DIAGNOSIS_LIMITS.serviceWatchMs;
  const deadlineMs = performance.now() + DIAGNOSIS_LIMITS.serviceActionMs;
  const again = async (found: Found): Promise<Found | undefined> => {
    await sleep(POLL_MS, undefined, { signal: sources.signal });
    return lookAgain(sources, found);
  };
  // systemctl does not wait for the jobs of a unit's members.
  let after: Found | undefined = start;
  while (after && "unit" in after && after.unit.hasJob && performance.now() < deadlineMs)
    after = await again(after);
  const { run } = standing(after);
  const isSteady = (): boolean => standing(after).isUp && standing(after).run === run;
  while (after && isSteady() && performance.now() < endMs) after = await again(after);
  const { isUp, failure } = standing(after);
  if (isSteady()) return { after };
  return {
    after,
    trouble: isUp
      ? "it ended and was restarted automatically"
      : (failure ?? "it ended by itself, with no error"),
  };
}

/** systemd unloads a unit that it has skipped, and with it the reason. Only the journal remembers. */
async function wasSkipped(sources: Sources, unit: Unit, sinceMs: number): Promise<boolean> {
  if (unit.wasSkipped || unit.state !== "inactive") return unit.wasSkipped;
  const entries = await entriesOf(sources, { unit: unit.name, sinceMs, last: 5 });
  return entries.some(({ pid, message }) => pid === 1 && /skipped/i.test(message));
}

/** The first line since the action in which a service that still runs says that it did not take its settings. */
async function refusalIn(
  sources: Sources,
  found: Found,
  { startedMs, logSizes }: Baseline,
  action: Action,
): Promise<Said | undefined> {
  const service = await createServiceMap(sources).mapped(found);
  const files = (await orElse(service.logFiles(), [])).filter(
    ({ writtenMs }) => writtenMs >= startedMs - SECOND_MS,
  );
  const logs = await Promise.all([
    readOutput(sources, service, startedMs).catch(() => []),
    ...files.map((file) => readLogFile(sources, file, true, logSizes.get(file.path))),
  ]);
  const isGrave = ({ isStated, priority, text }: Said): boolean =>
    action === "reload" && isStated && priority <= PRIORITY.critical && !/client: |\[client /.test(text);
  const isRefusal = ({ text, priority, isStated }: Said): boolean =>
    REFUSED_SETTINGS.test(text) && (action === "reload" || (isStated && priority <= PRIORITY.error));
  return logs
    .flat()
    .find(
      (said) =>
        said.timeMs >= startedMs - SECOND_MS &&
        !said.status &&
        !isExpected(said) &&
        (isGrave(said) || isRefusal(said)),
    );
}

/** Watches a service and the units that it stands for, until one of them goes down or the time is up. */
async function watchAll(
  sources: Sources,
  found: Found,
  wereUp: readonly string[],
): Promise<{ watched: Found[]; after?: Found; trouble?: string }> {
  const isMeant = ({ unit }: { unit: Unit }): boolean =>
    !unit.isOneshot
      ? unit.hasJob || unit.state !== "inactive" || wereUp.includes(unit.name)
      : unit.state === "failed";
  const members = (await membersOf(sources, found)).filter(isMeant);
  const watched = [...members, ...("unit" in found && found.unit.isOneshot ? [] : [found])];
  const outcomes = await Promise.all(watched.map((one) => watch(sources, one)));
  const index = outcomes.findIndex(({ trouble }) => trouble);
  const [culprit, outcome] = [watched[index], outcomes[index]];
  if (!culprit || !outcome) return { watched, after: await lookAgain(sources, found) };
  const subject = culprit === found ? "it" : `${plainName(culprit)}, which it stands for,`;
  return { watched, after: outcome.after, trouble: `${subject} did not stay up: ${outcome.trouble}.` };
}

/** Whether a service runs now, and goes on running. */
export async function judgeRunning(sources: Sources, found: Found): Promise<Judgement> {
  const name = plainName(found);
  const { isUp, failure } = standing(found);
  const isJob = "unit" in found && found.unit.isOneshot && found.unit.exit !== undefined && !failure;
  const isStarting = "unit" in found && found.unit.hasJob;
  if (!isUp && !isJob && !isStarting)
    return {
      succeeded: false,
      verdict: `${name} is not working: ${failure ?? "it is not running"}.`,
      after: found,
    };
  const { watched, after, trouble } = await watchAll(sources, found, []);
  if (trouble) return { succeeded: false, verdict: `${name} is not working: ${trouble}`, after };
  return {
    succeeded: true,
    verdict: watched.length > 0 ? `${name} stayed up ${WATCHED}.` : `${name} finished with no error.`,
    after,
  };
}

/** `refusal` is what the action's command said, if it failed. */
export async function judge(
  sources: Sources,
  baseline: Baseline,
  action: Action,
  refusal?: string,
): Promise<Judgement> {
  const { before, startedMs, wereUp } = baseline;
  const name = plainName(before);
  const now = await lookAgain(sources, before);
  const done = (verdict: string, after = now): Judgement => ({ succeeded: true, verdict, after });
  const failed = (why: string, after = now): Judgement => ({
    succeeded: false,
    verdict: `FAILED to ${action} ${name}: ${why}`,
    after,
  });
  const unit = now && "unit" in now ? now.unit : undefined;

  if (refusal) return failed(refusal);
  if (action === "enable" || action === "disable") {
    const fileState = unit?.fileState ?? "gone";
    if (fileState.startsWith("enabled") !== (action === "enable") || fileState === "static")
      return failed(`it is ${fileState}.`);
    return done(
      `${name} is now ${fileState}. That decides whether it starts at boot; it is still ${unit?.state ?? "inactive"}.`,
    );
  }
  if (action === "stop") {
    const waker = unit?.triggeredBy.length ? ` ${unit.triggeredBy.join(" or ")} may start it again.` : "";
    return standing(now).isUp ? failed("it is running again.") : done(`Stopped ${name}.${waker}`);
  }
  if (!now) return failed("it did not stay up: it ended by itself, with no error.");
  if (unit && (await wasSkipped(sources, unit, startedMs)))
    return failed("a Condition setting in its unit file does not hold.");
  if (unit?.isOneshot && unit.result !== "success") return failed(`${describeFailure(unit)}.`);

  const { watched, after, trouble } = await watchAll(sources, now, action === "start" ? [] : wereUp);
  if (trouble) return failed(trouble, after);
  if (watched.length === 0) return done(`${name} finished with no error.`, after);
  for (const one of watched) {
    const latest = (await lookAgain(sources, one)) ?? one;
    const said = await refusalIn(sources, latest, baseline, action);
    const subject = one === now ? "it" : plainName(one);
    if (said)
      return failed(`${subject} still runs, but did not take its settings: ${tidy(said.text)}`, latest);
    if (action === "reload" && "unit" in latest && latest.unit.hasReloadFailed)
      return failed(`the reload of ${subject} failed.`, latest);
  }
  const opening =
    action === "start" && standing(before).isUp ? `${name} was already running` : `${DONE[action]} ${name}`;
  const members = watched.filter((one) => one !== now).map(plainName);
  return done(
    `${opening}. ${members.length > 0 ? `With ${members.join(", ")}, it` : "It"} stayed up ${WATCHED}.`,
    after,
  );
}
