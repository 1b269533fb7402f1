import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, HOUR_MS, localTime, MINUTE_MS } from "../../core/units.ts";
import { readContainers } from "../../host/containers/engines.ts";
import { type Container, containerFailure } from "../../host/containers/inspection.ts";
import { type Check, call, type Observation } from "../check.ts";
import { readContainerLines, tellingLines } from "../services/log.ts";

const FLAPS = 3;
/** A run this young, after so many restarts, is part of a loop. */
const FLAP_AGE_MS = MINUTE_MS;
/** Most hosts have old containers that once ended badly. One with a restart policy is meant to be running. */
const EXIT_WINDOW_MS = HOUR_MS;

function troubleOf(container: Container, nowMs: number): string | undefined {
  const { state, restarts, restartPolicy, sinceMs = 0 } = container;
  const failure = containerFailure(container);
  if (state === "restarting" || (state === "running" && restarts >= FLAPS && nowMs - sinceMs < FLAP_AGE_MS)) {
    return `keeps restarting (${count(restarts, "restart")})${failure ? `: ${failure}` : ""}`;
  }
  if (state === "running") return failure && `is unhealthy: ${failure}`;
  return failure && (restartPolicy || nowMs - sinceMs < EXIT_WINDOW_MS)
    ? `has failed: ${failure}`
    : undefined;
}

export const containers: Check = {
  name: "containers",
  async run(look) {
    const { host, signal, nowMs } = look;
    const { containers, unseen } = await readContainers(host, signal);
    const findings = containers
      .filter((container) => troubleOf(container, nowMs))
      .map(async (container, index): Promise<Observation> => {
        const isExplained = index < DIAGNOSIS_LIMITS.explainedFailures;
        const log = isExplained ? await readContainerLines(look, container) : [];
        return {
          severity: container.restartPolicy && container.health !== "unhealthy" ? "critical" : "warning",
          title: `The ${container.engine} container ${container.name} ${troubleOf(container, nowMs)}`,
          evidence: tellingLines(log).map(({ time, message }) => `${localTime(time)} ${message}`),
          // A unit may have the same name.
          next: call("service_status", { name: `${container.engine}:${container.name}` }),
        };
      });
    return [...(await Promise.all(findings)), ...unseen.map((reason) => ({ unseen: reason }))];
  },
};
