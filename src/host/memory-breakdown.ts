import { groupBy, sum } from "../core/collections.ts";
import { readCgroupOomKills } from "./cgroup.ts";
import { readFilesystems } from "./filesystems.ts";
import { collect, type Host } from "./host.ts";
import { type MemoryParts, memoryParts, readMeminfo, readOomKills } from "./memory.ts";
import { isInMemory } from "./mounts.ts";
import { readProcess, readResidences, whyProcessesAreHidden } from "./processes/table.ts";

/** Both lists run from the largest down. */
export interface MemoryBreakdown {
  readonly parts: MemoryParts;
  readonly tmpfs: { mountPoint: string; usedBytes: number }[];
  readonly programs: ProgramMemory[];
  readonly oomKills: number | undefined;
  readonly cgroupOomKills: number | undefined;
  readonly note: string | undefined;
}

export async function readMemoryBreakdown(host: Host, signal?: AbortSignal): Promise<MemoryBreakdown> {
  const tmpfs = (await readFilesystems(host, isInMemory))
    .flatMap(({ mountPoint, space }) => (space?.usedBytes ? { mountPoint, usedBytes: space.usedBytes } : []))
    .sort((a, b) => b.usedBytes - a.usedBytes);
  return {
    parts: memoryParts(readMeminfo(host)),
    tmpfs,
    programs: await readLargestPrograms(host, signal),
    oomKills: readOomKills(host),
    cgroupOomKills: readCgroupOomKills(host),
    note: whyProcessesAreHidden(host),
  };
}

/** All processes of one name. */
export interface ProgramMemory {
  readonly name: string;
  readonly processes: number;
  readonly largestPid: number;
  readonly residentBytes: number;
}

/** Workers of one program map the same code and buffers, so their shared pages are counted once. */
export async function readLargestPrograms(host: Host, signal?: AbortSignal): Promise<ProgramMemory[]> {
  const resident = (await readResidences(host, signal))
    .filter(({ residentBytes }) => residentBytes > 0)
    .sort((a, b) => b.residentBytes - a.residentBytes);
  const named = await collect(
    resident,
    (residence) => ({ ...residence, name: readProcess(host, residence.pid)?.name }),
    signal,
  );
  return [...groupBy(named, ({ name }) => name)]
    .flatMap(([name, [largest, ...others]]) => {
      if (name === undefined || !largest) return [];
      const privateBytes = sum(others, ({ residentBytes, sharedBytes }) => residentBytes - sharedBytes);
      return {
        name,
        processes: others.length + 1,
        largestPid: largest.pid,
        residentBytes: largest.residentBytes + privateBytes,
      };
    })
    .sort((a, b) => b.residentBytes - a.residentBytes);
}
