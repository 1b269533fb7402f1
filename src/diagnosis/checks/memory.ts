import { bytes, count, GIB } from "../../core/units.ts";
import { percent } from "../../host/fields.ts";
import { type Memory, readMemory } from "../../host/memory.ts";
import { readLargestPrograms } from "../../host/processes/largest-programs.ts";
import { type Check, call } from "../check.ts";
import { describeProcess, top } from "../evidence.ts";
import type { Look } from "../look.ts";

const WARNING = { share: 0.1, atMostBytes: 8 * GIB };
const CRITICAL = { share: 0.04, atMostBytes: 2 * GIB };
const SWAP_PERCENT = 90;
/** Full swap holds only idle pages while this much memory is free. */
const SWAP_MATTERS_BELOW_SHARE = 0.25;

type Shortage = { severity: "warning" | "critical"; title: string };

function shortage(what: string, availableBytes: number, totalBytes: number): Shortage[] {
  const isBelow = ({ share, atMostBytes }: typeof WARNING): boolean =>
    availableBytes < Math.min(totalBytes * share, atMostBytes);
  const title = `${what} is nearly used up: ${bytes(availableBytes)} available of ${bytes(totalBytes)}`;
  return isBelow(WARNING) ? [{ severity: isBelow(CRITICAL) ? "critical" : "warning", title }] : [];
}

function shortages({ totalBytes, swapTotalBytes, swapUsedBytes, cgroup, ...memory }: Memory): Shortage[] {
  const availableBytes = memory.availableBytes + (memory.zfsCache?.reclaimableBytes ?? 0);
  const swapPercent = percent(swapUsedBytes, swapTotalBytes);
  const isSwapShort = swapPercent >= SWAP_PERCENT && availableBytes < totalBytes * SWAP_MATTERS_BELOW_SHARE;
  const swapTitle = `Swap is ${swapPercent}% full, with ${bytes(availableBytes)} of memory available`;
  return [
    ...shortage("Memory", availableBytes, totalBytes),
    ...(cgroup ? shortage("The cgroup's memory limit", cgroup.availableBytes, cgroup.limitBytes) : []),
    ...(isSwapShort ? [{ severity: "warning", title: swapTitle } as const] : []),
  ];
}

/** By program, since a hundred small workers can outweigh one large process. */
export async function largestPrograms({ host, signal }: Look): Promise<string[]> {
  const programs = top(await readLargestPrograms(host, signal), ({ residentBytes }) => residentBytes);
  return programs.map(({ name, processes, largestPid, residentBytes }) => {
    const others = processes > 1 ? ` and ${count(processes - 1, "other")} of that name` : "";
    return `${bytes(residentBytes)}: ${describeProcess(host, { pid: largestPid, name })}${others}`;
  });
}

export const memory: Check = {
  name: "memory",
  async run(look) {
    const found = shortages(readMemory(look.host));
    const evidence = found.length > 0 ? await largestPrograms(look) : [];
    return found.map((one, index) => ({
      ...one,
      evidence: index === 0 ? evidence : [],
      next: call("memory_info"),
    }));
  },
};
