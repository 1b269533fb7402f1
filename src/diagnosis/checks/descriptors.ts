import { count } from "../../core/units.ts";
import { collect } from "../../host/collect.ts";
import { percent } from "../../host/fields.ts";
import { readFileHandles } from "../../host/file-nr.ts";
import { readOpenFileLimit } from "../../host/processes/limits.ts";
import { readProcess } from "../../host/processes/table.ts";
import { type Check, call, type Observation } from "../check.ts";
import { describeProcess, top } from "../evidence.ts";
import type { Look } from "../look.ts";

const WARNING_PERCENT = 85;
const CRITICAL_PERCENT = 98;

const severityAt = (usedPercent: number): "critical" | "warning" =>
  usedPercent >= CRITICAL_PERCENT ? "critical" : "warning";

function describe({ host }: Look, pid: number): string {
  return describeProcess(host, { pid, name: readProcess(host, pid)?.name ?? "?" });
}

function judgeHost(look: Look, counts: ReadonlyMap<number, number>): Observation[] {
  const { open = 0, max = 0 } = readFileHandles(look.host) ?? {};
  if (percent(open, max) < WARNING_PERCENT) return [];
  const holders = top(counts, ([, amount]) => amount);
  return [
    {
      severity: severityAt(percent(open, max)),
      title: `The host has ${count(open, "open file")}, of at most ${max} (fs.file-max)`,
      evidence: holders.map(([pid, amount]) => `${count(amount, "descriptor")}: ${describe(look, pid)}`),
      next: call("list_processes", holders[0] ? { pid: holders[0][0] } : {}),
    },
  ];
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
    const closed = `${count(unreadableProcesses, "process", "processes")}, deleted files included, ${unreadableProcesses === 1 ? "is" : "are"} closed to this account`;
    return [
      ...judgeHost(look, counts),
      ...nearLimit.map(({ pid, open, limit }) => ({
        severity: severityAt(percent(open, limit)),
        title: `${describe(look, pid)} is running out of file descriptors`,
        evidence: [`${count(open, "open file")}, with a limit of ${limit}`],
        next: call("list_processes", { pid }),
      })),
      ...(unreadableProcesses > 0 ? [{ unseen: closed }] : []),
    ];
  },
};
