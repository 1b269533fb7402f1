import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { lines, oneLine, someOf, table } from "../../core/text.ts";
import { bytes, count, duration, KIB } from "../../core/units.ts";
import { supervisorName } from "../../host/processes/owner.ts";
import { defineTool } from "../tool.ts";
import { fittingRows, needsLinux, section } from "./wording.ts";

const sortSchema = z.enum(["cpu", "memory", "io"]);

const processSchema = z.object({
  pid: z.number(),
  parentPid: z.number(),
  name: z.string(),
  user: z.string(),
  state: z.string(),
  threads: z.number(),
  ageSeconds: z.number(),
  residentBytes: z.number(),
  swapBytes: z.number(),
  cpuPercent: z.number().optional(),
  childCpuPercent: z.number().optional(),
  readBytesPerSecond: z.number().optional(),
  writtenBytesPerSecond: z.number().optional(),
  unit: z.string().optional(),
  container: z.string().optional(),
  command: z.string(),
});

const someStrings = z.object({ total: z.number(), shown: z.array(z.string()) });

const detailSchema = z.object({
  parents: z.array(z.object({ pid: z.number(), name: z.string() })),
  children: someStrings,
  executable: z.string().optional(),
  folder: z.string().optional(),
  waitingIn: z.string().optional(),
  limits: z.array(
    z.object({
      name: z.string(),
      soft: z.number().optional(),
      hard: z.number().optional(),
      unit: z.string(),
    }),
  ),
  /** Absent if this account may not see its descriptors. */
  open: z
    .object({
      descriptors: z.number(),
      kinds: z.record(z.string(), z.number()),
      listening: someStrings,
      connections: z.number(),
      files: someStrings,
    })
    .optional(),
});

const processesSchema = z.object({
  sort: sortSchema,
  total: z.number(),
  matched: z.number().optional(),
  cpu: z.object({ busyPercent: z.number(), ioWaitPercent: z.number(), stealPercent: z.number() }).optional(),
  processes: z.array(processSchema),
  detail: detailSchema.optional(),
  notes: z.array(z.string()),
});

type Sort = z.output<typeof sortSchema>;
type ReportedProcess = z.output<typeof processSchema>;
type ProcessDetail = z.output<typeof detailSchema>;
export type ProcessesReport = z.output<typeof processesSchema>;

function rate(bytesPerSecond: number | undefined): string {
  return bytesPerSecond === undefined ? "-" : `${bytes(bytesPerSecond)}/s`;
}

function cpuUse({ cpuPercent, childCpuPercent }: ReportedProcess): string {
  return `${cpuPercent}%${childCpuPercent ? ` (+${childCpuPercent}% in brief children)` : ""}`;
}

function processTable(processes: readonly ReportedProcess[], sort: Sort): string {
  const sampled = { cpu: ["CPU"], memory: [], io: ["Read", "Write"] }[sort];
  const rates = (row: ReportedProcess): string[] =>
    ({ cpu: [cpuUse(row)], memory: [], io: [rate(row.readBytesPerSecond), rate(row.writtenBytesPerSecond)] })[
      sort
    ];
  const command = (row: ReportedProcess): string => {
    const supervisor = supervisorName(row);
    const name = row.command.includes(row.name) ? "" : `${row.name}: `;
    return oneLine(name + row.command) + (supervisor ? ` (${supervisor})` : "");
  };
  return table([
    ["PID", "User", ...sampled, "Memory", "State", "Age", "Command"],
    ...processes.map((row) => [
      row.pid,
      oneLine(row.user),
      ...rates(row),
      bytes(row.residentBytes),
      row.state,
      duration(row.ageSeconds),
      command(row),
    ]),
  ]);
}

function renderOpen({
  descriptors,
  kinds,
  listening,
  connections,
  files,
}: NonNullable<ProcessDetail["open"]>): string {
  const byKind = Object.entries(kinds).map(([kind, amount]) => `${amount} ${oneLine(kind)}`);
  return lines(
    `Listening on: ${someOf(listening.shown, listening.total) || "no port"}; ${count(connections, "connection")}.`,
    `Open descriptors: ${descriptors}${byKind.length > 0 ? ` (${byKind.join(", ")})` : ""}.`,
    section(
      files.total > files.shown.length
        ? `Open files (${files.shown.length} of ${files.total})`
        : "Open files",
      files.shown.map((path) => [oneLine(path)]),
    ),
  );
}

function renderLimit({ name, soft, hard, unit }: ProcessDetail["limits"][number]): string {
  const bound = (value?: number): string | number =>
    value !== undefined && unit === "bytes" ? bytes(value) : (value ?? "unlimited");
  return `${name} ${bound(soft)}/${bound(hard)}`;
}

function renderDetail(row: ReportedProcess, detail: ProcessDetail): string {
  const { parents, children, executable, folder, waitingIn, limits, open } = detail;
  const supervisor = supervisorName(row);
  return lines(
    `${oneLine(`${row.name} (pid ${row.pid}), user ${row.user}`)}, ${row.state}${waitingIn ? ` in ${oneLine(waitingIn)}` : ""}, ` +
      `started ${duration(row.ageSeconds)} ago${supervisor ? `, in ${supervisor}` : ""}.`,
    `Command: ${oneLine(row.command)}`,
    executable && `Program: ${oneLine(executable)}`,
    folder && `Working folder: ${oneLine(folder)}`,
    `Memory ${bytes(row.residentBytes)}, swap ${bytes(row.swapBytes)}, ${count(row.threads, "thread")}.` +
      (row.cpuPercent === undefined
        ? ""
        : ` CPU ${cpuUse(row)}, disk read ${rate(row.readBytesPerSecond)}, write ${rate(row.writtenBytesPerSecond)}.`),
    parents.length > 0 &&
      `Parents: ${parents.map(({ pid, name }) => `${oneLine(name)} (${pid})`).join(" < ")}`,
    children.total > 0 && `Children: ${oneLine(someOf(children.shown, children.total))}`,
    open ? renderOpen(open) : "Its ports and open files are visible only to root and to its own user.",
    limits.length > 0 && `Limits (soft/hard): ${limits.map(renderLimit).join(", ")}.`,
  );
}

function renderProcesses({ sort, total, matched, cpu, processes, detail, notes }: ProcessesReport): string {
  if (detail && processes[0]) return lines(renderDetail(processes[0], detail), ...notes);
  const all = count(total, "process", "processes");
  if (matched === 0) return lines(`None of ${all} matches.`, ...notes);
  const isCut = processes.length < (matched ?? total);
  return lines(
    `${matched === undefined ? all : `${matched} of ${all} match`}, ${isCut ? `top ${processes.length} ` : ""}by ${sort}` +
      `${sort === "cpu" ? " now (100% is one CPU)" : ""}.` +
      (cpu
        ? ` Whole host: ${cpu.busyPercent}% busy, ${cpu.ioWaitPercent}% waiting for I/O${cpu.stealPercent ? `, ${cpu.stealPercent}% stolen` : ""}.`
        : ""),
    processTable(processes, sort),
    isCut && "For others, raise limit or give match.",
    ...notes,
  );
}

export const listProcesses = defineTool({
  name: "list_processes",
  description:
    "Which processes use the CPU, memory or disk now. match: text in the name or command. pid: one in depth (ports, open files).",
  access: "read",
  masksItself: true,
  input: z.object({
    sort: sortSchema.default("cpu"),
    match: z.string().max(1000).optional(),
    pid: z.int().nonnegative().optional(),
    limit: z.int().nonnegative().optional(),
  }),
  output: processesSchema,
  unavailable: needsLinux,
  // Small models fill in 0 for a number that they mean to leave out.
  async run({ sort, match, pid, limit }, context) {
    if (pid) return (await import("../../host/processes/detail.ts")).inspectProcess(pid, sort, context);
    const { rankProcesses } = await import("../../host/processes/ranking.ts");
    const ranking = await rankProcesses({ sort, match, limit: limit || undefined }, context);
    const maxBytes = (limit ?? 0) > HOST_LIMITS.processesShown ? CALL_LIMITS.pageBytes - KIB : undefined;
    return {
      ...ranking,
      processes: fittingRows(ranking.processes, (rows) => processTable(rows, sort), maxBytes),
    };
  },
  render: renderProcesses,
});
