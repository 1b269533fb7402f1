import { readFileSync } from "node:fs";
import { bytes, KIB } from "../../src/core/units.ts";
import type { Work } from "../bench.ts";
import { compare, median, milliseconds } from "../compare.ts";
import { startHosts } from "../hosts.ts";
import { hostlampHere } from "../processes.ts";

const HOSTS = 20;

/** Memory that a process has to itself: what one more of its kind costs. */
function privateBytes(pid: string): number {
  return Number(/Private_Dirty:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]) * KIB;
}

export const work: Work = async (bench) => {
  const { native } = bench;
  const { sshConfig, pidFile, env } = await startHosts(bench, HOSTS);
  const call = await bench.connectTo(hostlampHere(bench)(["mcp"], env));

  await compare({
    work: "memory figures of another host",
    rounds: 20,
    ours: {
      name: "hostlamp, warm",
      run: () => call("get_memory_usage", { host: "host0" }),
      isRight: (text) => /available/i.test(text),
    },
    rivals: [
      {
        name: "ssh host free",
        target: 10,
        run: () => native("ssh", "-F", sshConfig, "host0", "free"),
        isRight: (text) => text.includes("Mem:"),
      },
    ],
  });

  async function timeAll(): Promise<number> {
    const startedAt = performance.now();
    const text = await call("get_memory_usage", { host: "host*" });
    if (!text.startsWith(`${HOSTS} hosts, worst first.`)) throw new Error(text);
    return performance.now() - startedAt;
  }
  const coldMs = await timeAll();
  const warmMs: number[] = [];
  for (let round = 0; round < 20; round++) warmMs.push(await timeAll());
  const pidsOf = (text: string): string[] => text.trim().split("\n");
  const here = pidsOf(await native("pgrep", "-f", `^\\S*ssh -T .*${sshConfig}`)).map(privateBytes);
  const there = pidsOf(readFileSync(pidFile, "utf8")).map(privateBytes);
  console.log(`cost of a host, from ${HOSTS} on this machine (both ends share its CPUs)
  first call ${milliseconds(coldMs / (HOSTS - 1))}, later calls ${milliseconds(median(warmMs) / HOSTS)}
  private memory: ${bytes(median(here))} of ssh here, ${bytes(median(there))} of hostlamp there\n`);
};
