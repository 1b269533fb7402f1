import { duration } from "../../core/units.ts";
import { TICKS_PER_SECOND } from "../../host/cpu.ts";
import { readLoad } from "../../host/load.ts";
import { readCommands } from "../../host/processes/command.ts";
import type { SampledProcess } from "../../host/processes/sampling.ts";
import { ageSeconds } from "../../host/processes/table.ts";
import { type WatchedProcess, watchProcesses } from "../../host/processes/watch.ts";
import { readUptime } from "../../host/uptime.ts";
import { type Check, call } from "../check.ts";
import { describeProcess, top } from "../evidence.ts";

/** Of one CPU. On a crowded host a process gets less, and counts if it never once rests. */
const BUSY_PERCENT = 80;
const CROWDED_PERCENT = 20;
const SECONDS_PER_REST = 0.05;
/** On a large host one busy CPU is ordinary work, unless it has gone on for this long. */
const SHARE_OF_HOST = 1 / 8;
const SUSTAINED_SECONDS = 600;
const SUSPECTS = 16;

const usage = ({ cpuPercent, childCpuPercent }: SampledProcess): number => cpuPercent + childCpuPercent;
/** Never zero, which `top` leaves out. */
const weight = (one: SampledProcess): number => 1 + usage(one);

/** On a starved host, any process may queue throughout a sample. One that gets little needs a record of spinning. */
function isBusy(one: WatchedProcess): boolean {
  if (usage(one) >= BUSY_PERCENT) return true;
  const seldomRests = one.cpuTicks / TICKS_PER_SECOND >= SECONDS_PER_REST * (one.waits + 1);
  return one.state === "R" && one.keptItsState && (usage(one) >= CROWDED_PERCENT || seldomRests);
}

export const runaway: Check = {
  name: "runaway processes",
  async run({ host, signal, processes }) {
    const sampled = await processes();
    const uptimeSeconds = readUptime(host).seconds;
    const hostShare = readLoad(host).usableCpus * SHARE_OF_HOST;
    const isSuspect = (one: SampledProcess): boolean => {
      const [age, cpuSeconds] = [ageSeconds(one, uptimeSeconds), one.cpuTicks / TICKS_PER_SECOND];
      const isSustained = cpuSeconds >= Math.max(SUSTAINED_SECONDS, (age * BUSY_PERCENT) / 100);
      const matters = Math.max(1, usage(one) / 100) >= hostShare || isSustained;
      return matters && age >= 1 && !one.isKernelThread && (usage(one) >= BUSY_PERCENT || one.state === "R");
    };
    const watched = await watchProcesses(host, top(sampled.filter(isSuspect), weight, SUSPECTS), signal);
    const busy = watched.filter(isBusy);
    const shown = top(busy, weight);
    const [first] = shown;
    if (!first) return [];

    const commands = await readCommands(host, shown, signal);
    const others = busy.length > 1 ? ` and ${busy.length - 1} more are` : " is";
    return [
      {
        severity: "warning",
        title: `${first.name} (pid ${first.pid})${others} using CPU without pause`,
        evidence: shown.map((one) => {
          const times = `${duration(one.cpuTicks / TICKS_PER_SECOND)} of CPU in ${duration(ageSeconds(one, uptimeSeconds))}`;
          return `${usage(one)}% CPU now, ${times}: ${describeProcess(host, one)}: ${commands.get(one.pid)}`;
        }),
        next:
          busy.length > 1
            ? call("list_processes", { sort: "cpu" })
            : call("list_processes", { pid: first.pid }),
      },
    ];
  },
};
