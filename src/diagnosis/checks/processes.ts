import { dirname } from "node:path";
import { groupBy, tally, top } from "../../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { count, duration } from "../../core/units.ts";
import { TICKS_PER_SECOND } from "../../host/cpu.ts";
import { counter, percent } from "../../host/fields.ts";
import { collect } from "../../host/host.ts";
import { readLoad } from "../../host/load.ts";
import { endpoint } from "../../host/network/addresses.ts";
import { isListener, readSockets, type Socket, socketInode } from "../../host/network/sockets.ts";
import { readFileHandles, readOpenFileLimit, scanDescriptors } from "../../host/processes/descriptors.ts";
import { readOwner } from "../../host/processes/owner.ts";
import { type SampledProcess, type WatchedProcess, watchProcesses } from "../../host/processes/sampling.ts";
import { ageSeconds, readCommands, readProcess } from "../../host/processes/table.ts";
import { readUptime } from "../../host/time.ts";
import { type Check, call, type Observation, severityAt } from "../check.ts";
import { describeProcess } from "../evidence.ts";
import type { Look } from "../look.ts";

/** Of one CPU. On a crowded host a process gets less, and counts if it never once rests. */
const BUSY_PERCENT = 80;
const CROWDED_PERCENT = 20;
const SECONDS_PER_REST = 0.05;
/** On a large host one busy CPU is ordinary work, unless it has gone on for this long. */
const SHARE_OF_HOST = 1 / 8;
const SUSTAINED_SECONDS = 600;
const BUSY_SUSPECTS = 16;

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
    const watched = await watchProcesses(host, top(sampled.filter(isSuspect), weight, BUSY_SUSPECTS), signal);
    const busy = watched.filter(isBusy);
    const shown = top(busy, weight);
    const [first] = shown;
    if (!first) return [];

    const commands = await readCommands(host, shown, signal);
    const others = busy.length > 1 ? ` and ${busy.length - 1} more are` : " is";
    return [
      {
        id: "cpu:runaway",
        severity: "warning",
        title: `${first.name} (pid ${first.pid})${others} using CPU without pause`,
        evidence: shown.map((one) => {
          const used =
            one.cpuTicks < TICKS_PER_SECOND ? "under 1s" : duration(one.cpuTicks / TICKS_PER_SECOND);
          const times = `${used} of CPU in ${duration(ageSeconds(one, uptimeSeconds))}`;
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

/** Of one parent. A few pass through on any busy host. */
const ZOMBIES = 5;
const WATCHED_AT_MOST = 500;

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
        if ((await watchProcesses(host, brood.slice(0, WATCHED_AT_MOST), signal)).length < ZOMBIES) return [];
        const parent = describeProcess(host, { pid, name: all.find((one) => one.pid === pid)?.name ?? "?" });
        return [
          {
            id: `zombies:${pid}`,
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
      waiting.slice(0, WATCHED_AT_MOST),
      signal,
      DIAGNOSIS_LIMITS.stuckSampleMs,
    );
    const stuck = watched.filter(({ keptItsState }) => keptItsState);
    if (!stuck[0]) return [];
    return [
      {
        id: "processes:stuck",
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
      .map((one) => {
        const unit = readOwner(host, one.pid).unit ?? one.name;
        return {
          id: `service:${unit}`,
          severity: "critical",
          title: `${unit} is suspended by a stop signal (state T)`,
          evidence: [`${describeProcess(host, one)} does nothing until it gets SIGCONT`],
          next: call("list_processes", { pid: one.pid }),
        };
      });
  },
};

const WARNING_PERCENT = 85;

function describe({ host }: Look, pid: number): string {
  return describeProcess(host, { pid, name: readProcess(host, pid)?.name ?? "?" });
}

function judgeHost(look: Look, counts: ReadonlyMap<number, number>): Observation[] {
  const { open = 0, max = 0 } = readFileHandles(look.host) ?? {};
  if (percent(open, max) < WARNING_PERCENT) return [];
  const holders = top(counts, ([, amount]) => amount);
  return [
    {
      id: "open-files:host",
      severity: severityAt(percent(open, max)),
      title: `The host has ${count(open, "open file")}, of at most ${max} (fs.file-max)`,
      evidence: holders.map(([pid, amount]) => `${count(amount, "descriptor")}: ${describe(look, pid)}`),
      next: call("list_processes", holders[0] ? { pid: holders[0][0] } : {}),
    },
  ];
}

/** What most of a process's descriptors lead to, which is what it leaks. */
async function commonestOpen(look: Look, pid: number): Promise<string[]> {
  const { host, signal } = look;
  const [{ descriptors }, sockets] = await Promise.all([
    scanDescriptors(host, { signal, pids: [pid] }),
    readSockets(host, { signal, pid }),
  ]);
  const byInode = new Map<number | undefined, Socket>(sockets.map((socket) => [socket.inode, socket]));
  const served = new Set(sockets.filter(isListener).map(({ port }) => port));
  const kinds = descriptors.map(({ target }) => {
    const socket = byInode.get(socketInode(target));
    if (socket) {
      const side = served.has(socket.port)
        ? `on port ${socket.port}`
        : `to ${endpoint(socket.peerAddress, socket.peerPort)}`;
      return `${socket.state} connections ${side}`;
    }
    return target.startsWith("/")
      ? `files in ${dirname(target)}`
      : `of the kind ${target.replace(/:\[\d+\]$/, "")}`;
  });
  return tally(kinds)
    .slice(0, 1)
    .map(([kind, amount]) => `${amount} are ${kind}`);
}

export const descriptors: Check = {
  name: "open files",
  async run(look) {
    const { counts, unreadableProcesses } = await look.descriptors();
    const measure = ([pid, open]: [number, number]) => {
      const limit = readOpenFileLimit(look.host, pid, open);
      return limit && percent(open, limit) >= WARNING_PERCENT ? { pid, open, limit } : undefined;
    };
    const nearLimit = top(await collect(counts, measure, look.signal), ({ open, limit }) => open / limit);
    const commonest = await Promise.all(nearLimit.map(({ pid }) => commonestOpen(look, pid)));
    const closed = `${count(unreadableProcesses, "process", "processes")}, deleted files included, ${unreadableProcesses === 1 ? "is" : "are"} closed to this account`;
    return [
      ...judgeHost(look, counts),
      ...nearLimit.map(({ pid, open, limit }, index) => ({
        id: `open-files:${pid}`,
        severity: severityAt(percent(open, limit)),
        title: `${describe(look, pid)} is running out of file descriptors`,
        evidence: [`${count(open, "open file")}, with a limit of ${limit}`, ...(commonest[index] ?? [])],
        next: call("list_processes", { pid }),
      })),
      ...(unreadableProcesses > 0 ? [{ unseen: closed }] : []),
    ];
  },
};

/** When one of these is full, connections or forks fail for every program alike. */
export const kernelTables: Check = {
  name: "kernel tables",
  async run({ host, isContainer, processes }) {
    const setting = (name: string): number => counter(host.read(`/proc/sys/${name.replaceAll(".", "/")}`));
    const threads = isContainer ? 0 : counter(/\/(\d+)/.exec(host.read("/proc/loadavg") ?? "")?.[1]);
    const tables = [
      {
        what: "tracked connections",
        used: setting("net.netfilter.nf_conntrack_count"),
        limit: "net.netfilter.nf_conntrack_max",
      },
      { what: "processes and threads", used: threads, limit: "kernel.pid_max" },
      { what: "processes and threads", used: threads, limit: "kernel.threads-max" },
    ];
    const judged = tables.map(async ({ what, used, limit }): Promise<Observation[]> => {
      const usedPercent = percent(used, setting(limit));
      if (usedPercent < WARNING_PERCENT) return [];
      const isTasks = limit.startsWith("kernel");
      const [first] = isTasks ? top(await processes(), (one) => one.threads) : [];
      return [
        {
          id: `table:${limit}`,
          severity: severityAt(usedPercent),
          title: `The host has ${used} ${what}, of at most ${setting(limit)} (${limit})`,
          evidence: first ? [`${count(first.threads, "thread")}: ${describeProcess(host, first)}`] : [],
          next: isTasks ? call("list_processes") : call("network_status", { view: "connections" }),
        },
      ];
    });
    return (await Promise.all(judged)).flat();
  },
};
