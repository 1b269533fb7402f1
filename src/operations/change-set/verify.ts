// What proves a set: the services that it started still run, and what the caller named answers.
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { parseTarget } from "../../core/probe-target.ts";
import { lines, oneLine } from "../../core/text.ts";
import { probe } from "../../diagnosis/probe/probe.ts";
import { verifyService } from "../../diagnosis/services/actions.ts";
import { inDepth } from "../../diagnosis/services/describe.ts";
import { checkedName, findService } from "../../diagnosis/services/find.ts";
import type { ServiceStep, Step } from "../../files/changes/changes.ts";
import { type Draft, titled } from "../../files/changes/draft.ts";
import type { SetContext } from "./context.ts";
import { logOf, requireService, requireSuccess, shortName } from "./program-steps.ts";

const RETRY_MS = 500;
const UNIT = /\.(service|socket|timer|target|mount|path)$/;

/** The services that these steps leave running. */
function leftRunning(steps: readonly Step[]): string[] {
  const last = new Map<string, ServiceStep["action"]>();
  for (const step of steps) {
    if ("name" in step && step.action !== "enable" && step.action !== "disable")
      last.set(shortName(step.name), step.action);
  }
  return [...last].flatMap(([name, action]) => (action === "stop" ? [] : name));
}

export type Check = Draft & { readonly tool?: string };

function checking(fact: string): Omit<Draft, "carryOut"> {
  return { ...titled(`Check that ${fact}`), proves: () => fact };
}

/** A bare name is a service if the host has one, or if it could not be a host's name. */
async function isService(
  target: string,
  steps: readonly Step[],
  { host, signal }: SetContext,
): Promise<boolean> {
  if (/^(docker|podman):/.test(target) || (UNIT.test(target) && !target.includes("/"))) return true;
  if (/[:/]|^[\d.]+$|^localhost$/.test(target)) return false;
  if (!target.includes(".") || steps.some((step) => "name" in step && step.name.trim() === target))
    return true;
  return findService(host, checkedName(target), signal).then(Boolean, () => false);
}

async function answers(target: string, steps: readonly Step[], context: SetContext): Promise<string> {
  const deadline = performance.now() + CHANGE_LIMITS.verifyMs;
  for (;;) {
    const { outcome, summary } = await probe(context, target, { reach: "approved" });
    if (outcome === "ok") return `${summary}.`;
    if (performance.now() > deadline) {
      const logs = leftRunning(steps).map(async (name) =>
        logOf((await inDepth(context, await findService(context.host, name, context.signal))).service),
      );
      throw new UserError("unavailable", lines(`${summary}.`, ...(await Promise.all(logs.slice(-2)))));
    }
    await sleep(RETRY_MS, undefined, { signal: context.signal });
  }
}

/** The checks that follow the steps. The services come last, so that one which a probe brings down is caught. */
export async function draftChecks(
  { steps, verify }: { steps: readonly Step[]; verify: readonly string[] },
  mayComeLater: boolean,
  context: SetContext,
): Promise<Check[]> {
  const probes: Check[] = [];
  const services = new Map<string, string | undefined>(leftRunning(steps).map((name) => [name, undefined]));
  for (const target of new Set(verify.map((typed) => typed.trim()))) {
    if (await isService(target, steps, context)) {
      if (!mayComeLater) await requireService(target, context);
      const name = shortName(target);
      if (!services.has(name)) services.set(name, "service_status");
      continue;
    }
    parseTarget(target);
    probes.push({
      ...checking(`${oneLine(target)} answers`),
      tool: "probe",
      carryOut: (_, { signal }) => answers(target, steps, { ...context, signal }),
    });
  }
  // The last step has only just watched its own service.
  const last = steps.at(-1);
  if (last && probes.length === 0) for (const name of leftRunning([last])) services.delete(name);
  const running = [...services].map(
    ([name, tool]): Check => ({
      ...checking(`${name} runs`),
      tool,
      carryOut: async (_, { signal }) =>
        void requireSuccess(await verifyService({ ...context, signal }, name)),
    }),
  );
  return [...probes, ...running];
}
