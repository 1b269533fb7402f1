import { top } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { bytes } from "../../core/units.ts";
import { type Pressure, parsePressure, readLoad, readPressure } from "../../host/load.ts";
import { readMounts } from "../../host/mounts.ts";
import { type SampledProcess, sampleProcesses } from "../../host/processes/sampling.ts";
import { type Check, call, type Observation } from "../check.ts";
import { describeProcess } from "../evidence.ts";
import type { Look } from "../look.ts";
import { largestPrograms } from "./memory.ts";

type Resource = "cpu" | "memory" | "io";

/** Percentages of the last 10 seconds. The last minute must show a quarter of it, so that a blip passes. */
const RULES = {
  cpu: { label: "CPU", kind: "some", warning: 60, critical: Number.POSITIVE_INFINITY },
  memory: { label: "memory", kind: "full", warning: 5, critical: 30 },
  io: { label: "I/O", kind: "full", warning: 25, critical: 70 },
} as const;

const CAUSES = { cpu: ["cpu:runaway"], memory: ["memory:short"], io: ["memory:short"] };

const LOAD_PER_CPU = 2;

/** In a container /proc/pressure is the whole machine's, unless lxcfs has mounted the container's own over it. */
function pressureHere({ host, isContainer }: Look, resource: Resource): Pressure | undefined {
  const { visible } = readMounts(host);
  if (!isContainer || visible.has("/proc/pressure") || visible.has(`/proc/pressure/${resource}`)) {
    return readPressure(host, resource);
  }
  const cgroups = [...visible.values()].find(({ type }) => type === "cgroup2");
  return cgroups && parsePressure(host.read(`${cgroups.mountPoint}/${resource}.pressure`) ?? "");
}

async function heaviest(look: Look, resource: Resource): Promise<string[]> {
  if (resource === "memory") return largestPrograms(look);
  const measure = (one: SampledProcess): number =>
    resource === "cpu"
      ? one.cpuPercent + one.childCpuPercent
      : (one.readBytesPerSecond ?? 0) + (one.writtenBytesPerSecond ?? 0);
  const options = { signal: look.signal, sampleMs: DIAGNOSIS_LIMITS.sampleMs, withIo: true };
  const processes =
    resource === "cpu" ? await look.processes() : (await sampleProcesses(look.host, options)).processes;
  return top(processes, measure).map((one) => {
    const amount = resource === "cpu" ? `${measure(one)}% CPU` : `${bytes(measure(one))}/s`;
    return `${amount}: ${describeProcess(look.host, one)}`;
  });
}

async function judgeLoad(look: Look): Promise<Observation[]> {
  const { load1, load5, cpus } = readLoad(look.host);
  if (look.isContainer || Math.min(load1, load5) < LOAD_PER_CPU * cpus) return [];
  const title = `The load is ${load1} on ${cpus} CPUs`;
  return [
    {
      id: "pressure:cpu",
      severity: "warning",
      title,
      evidence: await heaviest(look, "cpu"),
      next: call("list_processes", { sort: "cpu" }),
    },
  ];
}

function pressureCheck(resource: Resource): Check {
  const { label, kind, warning, critical } = RULES[resource];
  return {
    name: `${label} pressure`,
    async run(look) {
      const stall = pressureHere(look, resource)?.[kind];
      if (!stall) {
        return [
          { unseen: "the kernel gives no pressure figures here" },
          ...(resource === "cpu" ? await judgeLoad(look) : []),
        ];
      }
      const reaches = (threshold: number): boolean =>
        stall.avg10 >= threshold && stall.avg60 >= threshold / 4;
      if (!reaches(warning)) return [];
      const who = kind === "full" ? "all work" : "some work";
      return [
        {
          id: `pressure:${resource}`,
          causedBy: CAUSES[resource],
          severity: reaches(critical) ? "critical" : "warning",
          title: `High ${label} pressure: ${who} was held up for ${Math.round(stall.avg10)}% of the last 10 s, ${Math.round(stall.avg60)}% of the last minute`,
          evidence: await heaviest(look, resource),
          next: call("list_processes", { sort: resource }),
        },
      ];
    },
  };
}

export const cpuPressure = pressureCheck("cpu");
export const memoryPressure = pressureCheck("memory");
export const ioPressure = pressureCheck("io");
