import { groupBy } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count } from "../../core/units.ts";
import { readOwner } from "../../host/processes/owner.ts";
import { watchProcesses } from "../../host/processes/watch.ts";
import { type Check, call, type Observation } from "../check.ts";
import { describeProcess, top } from "../evidence.ts";

/** Of one parent. A few pass through on any busy host. */
const ZOMBIES = 5;
const SUSPECTS = 500;

export const zombies: Check = {
  name: "zombies",
  async run({ host, signal, processes }) {
    const all = await processes();
    const broods = groupBy(
      all.filter(({ state }) => state === "Z"),
      ({ parentPid }) => parentPid,
    );
    const found = top(broods, ([, brood]) => brood.length).map(
      async ([pid, brood]): Promise<Observation[]> => {
        if (brood.length < ZOMBIES) return [];
        if ((await watchProcesses(host, brood.slice(0, SUSPECTS), signal)).length < ZOMBIES) return [];
        const parent = describeProcess(host, { pid, name: all.find((one) => one.pid === pid)?.name ?? "?" });
        return [
          {
            severity: "warning",
            title: `${count(brood.length, "zombie process", "zombie processes")} under ${parent}`,
            evidence: [
              "They have ended, but the parent does not collect them. Restarting the parent clears them.",
            ],
            next: call("list_processes", { pid }),
          },
        ];
      },
    );
    return (await Promise.all(found)).flat();
  },
};

export const stuckProcesses: Check = {
  name: "stuck processes",
  async run({ host, signal, processes }) {
    const waiting = (await processes()).filter(
      (one) => one.state === "D" && !one.isKernelThread && one.cpuPercent === 0,
    );
    const watched = await watchProcesses(
      host,
      waiting.slice(0, SUSPECTS),
      signal,
      DIAGNOSIS_LIMITS.stuckSampleMs,
    );
    const stuck = watched.filter(({ keptItsState }) => keptItsState);
    if (!stuck[0]) return [];
    return [
      {
        severity: "warning",
        title: `${count(stuck.length, "process is", "processes are")} stuck in uninterruptible wait (state D)`,
        evidence: stuck.slice(0, 3).map((one) => {
          const place = host.read(`/proc/${one.pid}/wchan`)?.replace(/^0$/, "");
          return `${describeProcess(host, one)}${place ? `, waiting in ${place}` : ""}`;
        }),
        next: call("list_processes", { pid: stuck[0].pid }),
      },
    ];
  },
};

/** A person suspends jobs in a terminal. A suspended system service still looks active, and answers nothing. */
export const suspendedServices: Check = {
  name: "suspended services",
  run: async ({ host, processes, units }) => {
    const suspended = (await processes()).filter(({ state }) => state === "T");
    const mainPids = new Set(suspended.length > 0 ? (await units()).map(({ mainPid }) => mainPid) : []);
    return suspended
      .filter(({ pid }) => mainPids.has(pid))
      .map((one) => ({
        severity: "critical",
        title: `${readOwner(host, one.pid).unit ?? one.name} is suspended by a stop signal (state T)`,
        evidence: [`${describeProcess(host, one)} does nothing until it gets SIGCONT`],
        next: call("list_processes", { pid: one.pid }),
      }));
  },
};
