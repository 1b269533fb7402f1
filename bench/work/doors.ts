// With BENCH_LARGE=1, the inputs are ten times those of the other work. That needs 10 GB of disk.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { bytes, count, GIB, SECOND_MS } from "../../src/core/units.ts";
import { lacksContainers } from "../../test/support/container.ts";
import { lacksProgram } from "../../test/support/needs.ts";
import type { Bench, Work } from "../bench.ts";
import { callOnce, hostlampInContainer, toolDoors } from "../doors.ts";
import { printHead, printRows } from "../first-calls.ts";
import { startHosts } from "../hosts.ts";
import { makeFiles, makeLog, PROTECTED_TEXT, spareProcesses, withSleepers } from "../inputs.ts";
import { hostlampHere } from "../processes.ts";
import { askForChanges, makeAudit, makeChats, makeHistory, makePastAlerts } from "../records.ts";
import { fileJobs, processJobs, SERVICE_JOBS } from "../tool-jobs.ts";
import { activityViews, healthViews, hostsView, otherViews, webDoor } from "../views.ts";

const SMALL = {
  files: 100,
  logMinutes: 180,
  linesPerMinute: 5,
  editedLines: 20,
  outputBytes: 100,
  processes: 0,
  historyDays: 1,
  auditEntries: 1000,
  changes: 10,
  requests: 3,
  alerts: 10,
  chats: 10,
  hosts: 2,
  pace: { rowMs: 4 * SECOND_MS, longMs: 6 * SECOND_MS },
};

type Size = typeof SMALL;

/** The changes, the requests and the alerts are as many as are kept. */
const LARGE: Size = {
  files: 1_000_000,
  logMinutes: 10_000,
  linesPerMinute: 5000,
  editedLines: 2_000_000,
  outputBytes: GIB,
  processes: 20_000,
  historyDays: 366,
  auditEntries: 1_000_000,
  changes: 500,
  requests: 50,
  alerts: 500,
  chats: 1000,
  hosts: 20,
  pace: { rowMs: 0, longMs: SECOND_MS },
};

function describe(size: Size): string {
  const inputs = [
    count(size.files, "file"),
    count(size.logMinutes * size.linesPerMinute, "log line"),
    count(size.editedLines, "line to edit", "lines to edit"),
    `${bytes(size.outputBytes)} of output`,
    count(size.processes, "added process", "added processes"),
    `${count(size.historyDays, "day")} of history`,
    count(size.auditEntries, "audit entry", "audit entries"),
    count(size.changes, "kept change"),
    count(size.requests, "waiting request"),
    count(size.alerts, "past alert"),
    count(size.chats, "chat"),
    count(size.hosts, "other host"),
  ];
  return `In milliseconds: a new server's first call, and in brackets a warm one. On ${inputs.join(", ")}.\n`;
}

async function printHosts(bench: Bench, { hosts, pace }: Size): Promise<void> {
  if (lacksProgram("ssh", "sshd")) return;
  const { names, env } = await startHosts(bench, hosts);
  await printRows({ web: webDoor(bench, env) }, [hostsView(names)], pace);
}

export const work: Work = async (bench) => {
  const { folder, state } = bench;
  const wanted = process.env.BENCH_LARGE ? LARGE : SMALL;
  const size = { ...wanted, processes: Math.min(wanted.processes, spareProcesses()) };
  const { pace } = size;
  console.log(describe(size));

  const secondAuditTime = makeAudit(state, size.auditEntries);
  const oldestChat = makeChats(state, size.chats);
  makePastAlerts(state, size.alerts);
  await askForChanges(await bench.connect("hostlamp", "--approval", "client"), "changed", size.changes);
  makeHistory(state, size.historyDays);
  makeFiles(folder, size.files);
  makeLog(join(folder, "app.log"), size.logMinutes, size.linesPerMinute);
  const guarded = join(folder, "protected.txt");
  writeFileSync(guarded, PROTECTED_TEXT);

  const hostlamp = hostlampHere(bench);
  const doors = toolDoors(bench, hostlamp, "--protect", guarded);
  const web = { "Web app": webDoor(bench) };
  printHead("Tool", doors);
  await printRows(doors, fileJobs(folder, size, callOnce(bench, hostlamp)), pace);
  // The services are the same at any size.
  if (wanted === SMALL && !lacksContainers())
    await printRows(toolDoors(bench, await hostlampInContainer(bench)), SERVICE_JOBS, pace);
  await withSleepers(size.processes, async () => {
    await printRows(doors, await processJobs(bench), pace);
    console.log();
    printHead("View", web);
    await printRows(web, healthViews(), pace);
  });
  await askForChanges(await bench.connect("hostlamp"), "requested", size.requests);
  await printRows(web, [...activityViews(secondAuditTime), ...otherViews(oldestChat)], pace);
  await printHosts(bench, size);
  console.log();
};
