import * as z from "zod";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { lines } from "../../core/text.ts";
import { count } from "../../core/units.ts";
import { readLoad, readLoadMakers, readPressure } from "../../host/load.ts";
import { defineTool } from "../tool.ts";
import { programLabel, section } from "./wording.ts";

/** Pressure shows a crowd within seconds, where the load average takes a minute. */
const CROWDED_PERCENT = 50;

const stall = z.object({ avg10: z.number(), avg60: z.number(), avg300: z.number() });
const pressure = z.object({ some: stall, full: stall.optional() }).optional();

export const getSystemLoad = defineTool({
  name: "get_system_load",
  description: "CPU load averages, number of CPUs, and pressure.",
  access: "read",
  masksItself: true,
  input: z.object({}),
  output: z.object({
    load1: z.number(),
    load5: z.number(),
    load15: z.number(),
    cpus: z.number(),
    usableCpus: z.number(),
    pressure: z.object({ cpu: pressure, memory: pressure, io: pressure }),
    /** Only under a high load. */
    makers: z
      .array(
        z.object({
          name: z.string(),
          wants: z.enum(["cpu", "io"]),
          processes: z.number(),
          firstPid: z.number(),
        }),
      )
      .optional(),
  }),
  async run(_, { host, signal, isTokenless }) {
    const load = readLoad(host);
    const pressure = {
      cpu: readPressure(host, "cpu"),
      memory: readPressure(host, "memory"),
      io: readPressure(host, "io"),
    };
    const isCrowded = load.load1 > load.cpus || (pressure.cpu?.some.avg10 ?? 0) >= CROWDED_PERCENT;
    if (!isCrowded) return { ...load, pressure };
    const makers = isTokenless ? [] : await readLoadMakers(host, signal);
    return { ...load, pressure, makers: makers.slice(0, HOST_LIMITS.culprits) };
  },
  render({ load1, load5, load15, cpus, usableCpus, pressure, makers }) {
    const waits = Object.entries(pressure).flatMap(([name, stalls]) =>
      stalls ? `${name} ${stalls.some.avg10}%` : [],
    );
    return lines(
      `Load average: ${[load1, load5, load15].map((load) => load.toFixed(2)).join(", ")} (1, 5, 15 min) on ${count(cpus, "CPU")}.`,
      usableCpus < cpus &&
        `${usableCpus} usable here, under a container's or cgroup's limit. The load is the whole host's.`,
      waits.length > 0 && `Pressure (share of the last 10 s in which tasks waited): ${waits.join(", ")}.`,
      makers && "More tasks want to run than there are CPUs; list_processes measures them.",
      section(
        "Adding to the load at this instant",
        (makers ?? []).map(({ name, wants, processes, firstPid }) => [
          programLabel(name, processes, firstPid),
          wants === "cpu" ? "running" : "waiting for a disk or a mount",
        ]),
      ),
    );
  },
});
