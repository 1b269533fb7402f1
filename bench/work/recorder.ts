// What the watch costs beside Debian's atop and Netdata, and how long a question about a year takes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../../src/core/collections.ts";
import { table } from "../../src/core/text.ts";
import { bytes, DAY_MS, KIB, MINUTE_MS, SECOND_MS } from "../../src/core/units.ts";
import { parseProcessStat } from "../../src/host/processes/table.ts";
import { healthy, simulate } from "../../test/history/simulation.ts";
import { freePort } from "../../test/support/free-port.ts";
import { type Bench, runWork, type Work } from "../bench.ts";
import { withSleepers } from "../inputs.ts";
import { hostlampHere, serveHostlamp } from "../processes.ts";

const PROCESSES = 250;
/**
 * The watch runs every check once in 60 samples. So that a window holds one such run, hostlamp and atop both sample
 * each second, and their figures are given for the usual interval. Netdata runs as it does by default.
 */
const USUAL_SECONDS = 10;
const [WARM_UP_MS, WINDOW_MS] = [15 * SECOND_MS, MINUTE_MS];

interface Contender {
  readonly name: string;
  readonly pid: number;
  /** Where it keeps its history. */
  readonly folder: string;
}

function treeOf(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`)
      .flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [])
      .reduce((all, child) => all.concat(treeOf(Number(child))), [pid]);
  } catch {
    return [];
  }
}

const procFile = (pid: number, name: string): string =>
  existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/${name}`, "utf8") : "";

const sizeOf = (folder: string): number =>
  existsSync(folder)
    ? sum(readdirSync(folder, { recursive: true, encoding: "utf8" }), (name) => {
        const stats = statSync(join(folder, name));
        return stats.isFile() ? stats.size : 0;
      })
    : 0;

/** With its child programs, running or ended. */
function costOf({ pid, folder }: Contender): { cpuMs: number; residentBytes: number; storedBytes: number } {
  const tree = treeOf(pid);
  const stats = tree.flatMap((one) => parseProcessStat(procFile(one, "stat"), 1) ?? []);
  return {
    cpuMs: 10 * sum(stats, ({ cpuTicks, childCpuTicks }) => cpuTicks + childCpuTicks),
    residentBytes: KIB * sum(tree, (one) => Number(/VmRSS:\s+(\d+)/.exec(procFile(one, "status"))?.[1] ?? 0)),
    storedBytes: sizeOf(folder),
  };
}

function startPeer(bench: Bench, name: string, args: (folder: string) => string[], env = {}): Contender[] {
  const program = ["/usr/bin", "/usr/sbin"].map((bin) => join(bin, name)).find(existsSync);
  if (!program) {
    console.log(`${name} is not installed, and is left out.`);
    return [];
  }
  const folder = join(bench.folder, name);
  mkdirSync(folder);
  const child = spawn(program, args(folder), {
    cwd: folder,
    stdio: "ignore",
    env: { PATH: process.env.PATH, HOME: folder, ...env },
  });
  const exited = once(child, "exit");
  bench.onEnd(() => child.kill() && exited);
  return [{ name, pid: Number(child.pid), folder }];
}

/** On loopback, with no cloud and no statistics. The collectors that would look for services on the network are off. */
function netdataArguments(folder: string, port: number): string[] {
  mkdirSync(join(folder, "cloud.d"));
  writeFileSync(join(folder, "cloud.d/cloud.conf"), "[global]\nenabled = no\n");
  writeFileSync(join(folder, ".opt-out-from-anonymous-statistics"), "");
  const directories = ["config", "log", "cache", "lib", "home", "lock"].map((kind) => `${kind} = ${folder}`);
  const settings = [
    `[global]\nrun as user = ${userInfo().username}`,
    `[directories]\n${directories.join("\n")}`,
    `[web]\nbind to = 127.0.0.1:${port}`,
    "[registry]\nenabled = no",
    "[statsd]\nenabled = no",
    "[plugins]\nenable running new plugins = no\nstatsd = no\ngo.d = no\npython.d = no\ncharts.d = no\napps = yes",
    "[health]\nscript to execute on alarm = /bin/true",
  ];
  writeFileSync(join(folder, "netdata.conf"), `${settings.join("\n")}\n`);
  return ["-D", "-c", join(folder, "netdata.conf")];
}

async function measure(title: string, contenders: readonly Contender[]): Promise<number> {
  const before = contenders.map(costOf);
  await sleep(WINDOW_MS);
  const costs = contenders.map((contender, index) => {
    const [now, earlier] = [costOf(contender), before[index] as ReturnType<typeof costOf>];
    if (now.residentBytes === 0) throw new Error(`${contender.name} has ended.`);
    const pace = contender.name === "netdata" ? 1 : USUAL_SECONDS;
    const dayBytes = ((now.storedBytes - earlier.storedBytes) * DAY_MS) / WINDOW_MS / pace;
    return { ...now, name: contender.name, cpuMs: (now.cpuMs - earlier.cpuMs) / pace, dayBytes };
  });
  const rows = costs.map(({ name, cpuMs, residentBytes, dayBytes }) => [
    name,
    `${((cpuMs * 100) / WINDOW_MS).toFixed(2)}% of a CPU`,
    `${bytes(residentBytes)} resident`,
    // Netdata writes its pages only every quarter of an hour.
    name === "netdata" ? "" : `${bytes(dayBytes)} a day`,
  ]);
  console.log(
    `${title}, ${readdirSync("/proc").filter(Number).length} processes\n${table(rows.map((row) => ["", ...row]))}`,
  );
  const [ours, atop, netdata] = ["hostlamp", "atop", "netdata"].map((name) =>
    costs.find((cost) => cost.name === name),
  );
  if (ours && atop) {
    console.log(`  CPU: ${(ours.cpuMs / atop.cpuMs).toFixed(2)} of atop's (target: 0.5)`);
    console.log(`  disk: ${(ours.dayBytes / atop.dayBytes).toFixed(2)} of atop's (target: 0.1)`);
  }
  if (ours && netdata)
    console.log(
      `  memory: ${(ours.residentBytes / netdata.residentBytes).toFixed(2)} of Netdata's (target: below 1)`,
    );
  return ours?.cpuMs ?? 0;
}

async function askOfYear(bench: Bench): Promise<void> {
  const [stateDir, nowMs] = [join(bench.home, ".local/state/hostlamp"), Date.now()];
  // Coarser samples fill the tiers that a year keeps just as fine ones do.
  const recordUntil = simulate(stateDir, healthy, nowMs - 366 * DAY_MS);
  recordUntil(nowMs - 15 * DAY_MS, 30 * MINUTE_MS);
  recordUntil(nowMs - 2 * DAY_MS, 5 * MINUTE_MS);
  recordUntil(nowMs, 10 * SECOND_MS);
  console.log(
    `a year of history takes ${bytes(sizeOf(join(stateDir, "history")))}; query_history (target: 100 ms):`,
  );
  for (const since of ["1h", "24h", "7d", "30d", "365d"]) {
    const call = await bench.connect("hostlamp");
    const times: number[] = [];
    for (let round = 0; round < 6; round++) {
      const startMs = performance.now();
      const text = await call("query_history", { since });
      times.push(Math.round(performance.now() - startMs));
      if (!text.includes("mysqld")) throw new Error(`A wrong answer: ${text}`);
    }
    console.log(`  ${since}: ${times[0]} ms at first, then ${times.slice(1).sort((a, b) => a - b)[2]} ms`);
  }
}

export const work: Work = async (bench) => {
  await runWork(askOfYear);
  const port = await freePort();
  const running = readdirSync("/proc").filter(Number).length;
  await withSleepers(Math.max(1, PROCESSES - running), async () => {
    const { pid } = await serveHostlamp(bench, hostlampHere(bench), "--watch-interval=1");
    const contenders = [
      { name: "hostlamp", pid, folder: join(bench.home, ".local/state/hostlamp/history") },
      // An empty ATOPACCT keeps it from turning on the kernel's process accounting for the whole machine.
      ...startPeer(bench, "atop", (folder) => ["-w", join(folder, "raw"), "1"], { ATOPACCT: "" }),
      ...startPeer(bench, "netdata", (folder) => netdataArguments(folder, port), {
        DO_NOT_TRACK: "1",
        DISABLE_TELEMETRY: "1",
      }),
    ];
    await sleep(WARM_UP_MS);
    const fewMs = await measure("the watch with its checks", contenders);
    await withSleepers(9 * PROCESSES, async () => {
      await sleep(5 * SECOND_MS);
      const manyMs = await measure("ten times the processes", contenders);
      console.log(`  CPU: ${(manyMs / fewMs).toFixed(1)} times as much as before (target: 10)`);
    });
  });
};
