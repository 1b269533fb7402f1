import * as z from "zod";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { lines } from "../../core/text.ts";
import { bytes } from "../../core/units.ts";
import type { Host } from "../../host/host.ts";
import { type Memory, readMemory } from "../../host/memory.ts";
import { readLargestPrograms } from "../../host/memory-breakdown.ts";
import { defineTool } from "../tool.ts";
import { programLabel, type Row, section } from "./wording.ts";

const usage = {
  usedBytes: z.number(),
  availableBytes: z.number(),
  cacheBytes: z.number(),
  usedPercent: z.number(),
};

export const memorySchema = z.object({
  totalBytes: z.number(),
  freeBytes: z.number(),
  ...usage,
  swapTotalBytes: z.number(),
  swapUsedBytes: z.number(),
  cgroup: z.object({ limitBytes: z.number(), ...usage }).optional(),
  zfsCache: z.object({ sizeBytes: z.number(), reclaimableBytes: z.number() }).optional(),
});

export async function currentMemory(host: Host): Promise<Memory> {
  return host.platform === "linux"
    ? readMemory(host)
    : (await import("../../host/macos.ts")).readMacMemory(host);
}

export function renderMemory(memory: Memory): string {
  const { totalBytes, usedBytes, usedPercent, availableBytes, freeBytes, cacheBytes, cgroup, zfsCache } =
    memory;
  return lines(
    cgroup &&
      `Container (cgroup) limit: ${bytes(cgroup.limitBytes)}, ${bytes(cgroup.usedBytes)} used (${cgroup.usedPercent}%), ` +
        `${bytes(cgroup.availableBytes)} available (${bytes(cgroup.cacheBytes)} cache).`,
    `${cgroup ? "Host memory" : "Memory"}: ${bytes(totalBytes)} total, ${bytes(usedBytes)} used (${usedPercent}%), ` +
      `${bytes(availableBytes)} available (${bytes(freeBytes)} free, ${bytes(cacheBytes)} cache).`,
    zfsCache &&
      `ZFS cache: ${bytes(zfsCache.sizeBytes)}, counted as used. ${bytes(zfsCache.reclaimableBytes)} of it is reclaimable, ` +
        `so ${bytes(availableBytes + zfsCache.reclaimableBytes)} is available in effect.`,
    memory.swapTotalBytes > 0
      ? `Swap: ${bytes(memory.swapTotalBytes)} total, ${bytes(memory.swapUsedBytes)} used.`
      : "Swap: none.",
  );
}

export const programsSchema = z.array(
  z.object({ name: z.string(), processes: z.number(), largestPid: z.number(), residentBytes: z.number() }),
);

export function programRows(programs: z.output<typeof programsSchema>): Row[] {
  return programs.map(({ name, processes, largestPid, residentBytes }) => [
    bytes(residentBytes),
    programLabel(name, processes, largestPid),
  ]);
}

const TIGHT_PERCENT = 90;

export const getMemoryUsage = defineTool({
  name: "get_memory_usage",
  description: "Total, used and available memory (RAM) and swap.",
  access: "read",
  masksItself: true,
  input: z.object({}),
  output: memorySchema.extend({
    /** The largest, and only when memory is tight. */
    programs: programsSchema.optional(),
  }),
  async run(_, { host, signal, isTokenless }) {
    const memory = await currentMemory(host);
    const isTight = Math.max(memory.usedPercent, memory.cgroup?.usedPercent ?? 0) >= TIGHT_PERCENT;
    if (!isTight || isTokenless) return memory;
    const programs = await readLargestPrograms(host, signal);
    return { ...memory, programs: programs.slice(0, HOST_LIMITS.culprits) };
  },
  render: (memory) =>
    lines(
      renderMemory(memory),
      section("Largest programs (memory_info has more)", programRows(memory.programs ?? [])),
    ),
});
