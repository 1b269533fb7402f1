import { setTimeout as sleep } from "node:timers/promises";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { SECOND_MS } from "../../core/units.ts";
import { inspectContainers } from "../../host/containers/engines.ts";
import { containerFailure } from "../../host/containers/inspection.ts";
import type { Host } from "../../host/host.ts";
import { describeFailure } from "../../host/systemd/trouble.ts";
import { showUnits, type Unit } from "../../host/systemd/unit.ts";
import type { Sources } from "../sources.ts";
import { entriesOf } from "../sources.ts";
import type { Found } from "./find.ts";
import type { Action } from "./report.ts";

export interface Attempt {
  readonly before: Found;
  readonly action: Action;
  readonly startedMs: number;
  /** What the command said, if it failed. */
  readonly refusal?: string;
}

export interface Judgement {
  readonly succeeded: boolean;
  readonly verdict: string;
  readonly after?: Found;
}

/** What units and containers have in common. `run` changes whenever one is started anew. */
interface Standing {
  readonly isUp: boolean;
  readonly run: string;
  readonly failure?: string;
}

const POLL_MS = 250;
const DONE = { start: "Started", restart: "Restarted", reload: "Reloaded" } as const;

function standing(found: Found | undefined): Standing {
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

async function lookAgain(host: Host, found: Found, signal: AbortSignal): Promise<Found | undefined> {
  if ("container" in found) {
    const [container] = await inspectContainers(host, found.container.engine, [found.container.id], signal);
    return container && { container };
  }
  const [unit] = await showUnits(host, [found.unit.name], signal);
  return unit && (unit.loadState !== "not-found" || unit.state !== "inactive") ? { unit } : undefined;
}

/** For a simple service, systemctl reports success as soon as the process is forked. */
async function watch(host: Host, first: Found | undefined, signal: AbortSignal): Promise<Found | undefined> {
  const endMs = performance.now() + DIAGNOSIS_LIMITS.serviceWatchMs;
  let now = first;
  while (
    now &&
    standing(now).isUp &&
    standing(now).run === standing(first).run &&
    performance.now() < endMs
  ) {
    await sleep(POLL_MS, undefined, { signal });
    now = await lookAgain(host, now, signal);
  }
  return now;
}

/** systemd unloads a unit that it has skipped, and with it the reason. Only the journal remembers. */
async function wasSkipped(context: Sources, unit: Unit, sinceMs: number): Promise<boolean> {
  if (unit.wasSkipped || unit.state !== "inactive") return unit.wasSkipped;
  const entries = await entriesOf(context, { unit: unit.name, sinceMs, last: 5 });
  return entries.some(({ pid, message }) => pid === 1 && /skipped/i.test(message));
}

export async function judge(
  context: Sources,
  { before, action, startedMs, refusal }: Attempt,
): Promise<Judgement> {
  const { host, signal } = context;
  const { name } = "unit" in before ? before.unit : before.container;
  let after = await lookAgain(host, before, signal);
  const done = (verdict: string): Judgement => ({ succeeded: true, verdict, after });
  const failed = (why: string): Judgement => ({
    succeeded: false,
    verdict: `FAILED to ${action} ${name}: ${why}`,
    after,
  });
  const unit = after && "unit" in after ? after.unit : undefined;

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
    return standing(after).isUp ? failed("it is running again.") : done(`Stopped ${name}.${waker}`);
  }
  if (unit && (await wasSkipped(context, unit, startedMs)))
    return failed("a Condition setting in its unit file does not hold.");
  if (unit?.isOneshot && unit.result === "success") return done(`${name} finished with no error.`);

  const first = standing(after);
  after = await watch(host, after, signal);
  const last = standing(after);
  if (!last.isUp)
    return failed(`it did not stay up: ${last.failure ?? "it ended by itself, with no error"}.`);
  if (last.run !== first.run) return failed("it did not stay up: it ended and was restarted automatically.");
  const wasUp = action === "start" && standing(before).isUp;
  const opening = wasUp ? `${name} was already running` : `${DONE[action]} ${name}`;
  return done(
    `${opening}. It stayed up for the ${DIAGNOSIS_LIMITS.serviceWatchMs / SECOND_MS} s that it was watched.`,
  );
}
