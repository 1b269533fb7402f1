import { count, HOUR_MS, localTime, MINUTE_MS } from "../../core/units.ts";
import { type Container, containerFailure } from "../../host/containers/inspection.ts";
import type { Check } from "../check.ts";
import { explained } from "./units.ts";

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

/** For one that is no fault in itself, but was asked about. */
function whyIdle({ state, exitCode, sinceMs, wasStoppedByHand, restartPolicy }: Container): string {
  const since = sinceMs ? ` since ${localTime(sinceMs)}` : "";
  if (state !== "exited") return `is ${state}, not running`;
  return wasStoppedByHand
    ? `was stopped by hand, and is not running${since}`
    : `is not running${since}: exit status ${exitCode}${restartPolicy ? "" : ", and it has no restart policy"}`;
}

export const containers: Check = {
  name: "containers",
  async run(look) {
    const { containers, unseen } = await look.containers();
    const asked = (await look.askedServices()).flatMap(({ found }) =>
      "container" in found ? found.container : [],
    );
    // One that did its job and ended, and only shares a word with one that runs.
    const isHelper = ({ name, state, exitCode, restartPolicy }: Container): boolean =>
      state === "exited" &&
      exitCode === 0 &&
      !restartPolicy &&
      !look.about.words.includes(name.toLowerCase()) &&
      asked.some((other) => other.state === "running" && name.startsWith(other.name));
    const trouble = (container: Container): string | undefined =>
      troubleOf(container, look.nowMs) ??
      (asked.includes(container) && container.state !== "running" && !isHelper(container)
        ? whyIdle(container)
        : undefined);
    const faults = await explained(
      look,
      containers.filter(trouble).map((container) => ({ container })),
      ({ container }) => ({
        severity:
          container.restartPolicy && container.health !== "unhealthy" && troubleOf(container, look.nowMs)
            ? "critical"
            : "warning",
        title: `The ${container.engine} container ${container.name} ${trouble(container)}`,
      }),
    );
    return [...faults, ...unseen.map((reason) => ({ unseen: reason }))];
  },
};
