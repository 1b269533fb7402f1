import { HOST_LIMITS } from "../../core/limits/host.ts";
import { bytes, DAY_MS, localTime, MIB } from "../../core/units.ts";
import { readStartMs } from "../../host/time.ts";
import { type Check, call, type Fault } from "../check.ts";
import { pathsInFolders, readText, statOf, whyClosed } from "../host-files.ts";
import type { Look } from "../look.ts";

const ROTATION_CONFIG = "/etc/logrotate.conf";
const ROTATION_FOLDER = "/etc/logrotate.d";
const ROTATION_STATES = [
  "/var/lib/logrotate/status",
  "/var/lib/logrotate/logrotate.status",
  "/var/lib/logrotate.status",
];
/** It runs daily. */
const OVERDUE_MS = 3 * DAY_MS;
const LARGE_LOG_BYTES = 10 * MIB;
const ASKED = /rotat|\blogs?\b.*\b(grow\w*|huge|large|big|empty|fill\w*)\b|\b(huge|large|big|empty) logs?\b/i;
const COMPLAINT = /^(error: |Ignoring .* because (?!of ))/;
/** Its first run makes the state file. */
const HARMLESS = /state file.*No such file/;

/** logrotate quotes what it reads, so it is asked only if tools may read all of that too. */
async function mayAskLogrotate(look: Look): Promise<boolean> {
  const paths = [ROTATION_CONFIG, ...(await pathsInFolders(look, [ROTATION_FOLDER]))];
  const files = await Promise.all(paths.map((path) => readText(look, path, HOST_LIMITS.smallFileBytes)));
  const includes = files.flatMap((file) => file?.text.match(/(?<=^[ \t]*include[ \t]+)\S+/gm) ?? []);
  return (
    !whyClosed(look, ROTATION_FOLDER) &&
    files.every(Boolean) &&
    includes.every((path) => path.replace(/\/$/, "") === ROTATION_FOLDER)
  );
}

/** The large logs that no rule covers, and the services that go on writing to a log that was moved away. */
async function missedLogs(look: Look, report: string): Promise<string[]> {
  const covered = new Set(report.match(/(?<=^considering log ).+/gm));
  const written = (await look.services()).flatMap(({ name, footprint }) =>
    footprint.written.map(({ path }) => ({ name, path })),
  );
  const named = look.about.paths.map((path) => ({ name: undefined, path }));
  const judged = [...written, ...named].slice(0, HOST_LIMITS.rowsAtMost).map(async ({ name, path }) => {
    if (!/log(\.\d+|-\d{8})?$/.test(path) || covered.has(path)) return [];
    const stats = await statOf(look, path);
    if (!stats?.isFile()) return [];
    if (name && !path.endsWith("log"))
      return `${name} still writes to ${path}: it was not told to reopen its log (postrotate or copytruncate)`;
    return !name || stats.size >= LARGE_LOG_BYTES
      ? `no rule of logrotate covers ${path}, which has ${bytes(Number(stats.size))}`
      : [];
  });
  return [...new Set((await Promise.all(judged)).flat())].slice(0, HOST_LIMITS.culprits);
}

export const logRotation: Check = {
  name: "log rotation",
  async run(look) {
    const { host, signal, nowMs, about } = look;
    if (!host.programs.which("logrotate")) return [];
    const closed = whyClosed(look, ROTATION_CONFIG);
    if (closed) return [{ unseen: closed }];
    if (!(await statOf(look, ROTATION_CONFIG))) return [];
    if (process.geteuid?.() !== 0) return [{ unseen: "logrotate's own check needs root" }];
    if (!(await mayAskLogrotate(look)))
      return [{ unseen: "part of its configuration is closed to tools, or lies elsewhere" }];
    const found = (id: string, title: string, evidence: string[]): Fault => ({
      id: `logrotate:${id}`,
      severity: "warning",
      title,
      evidence,
      next: call("service_status", { name: "logrotate.timer" }),
      isAsked: ASKED.test(about.text),
    });

    // In this mode it changes no log, leaves its state file alone and runs no script; see logrotate(8).
    const { stdout, stderr } = await host.programs.run(
      "logrotate",
      ["--debug", host.locate(ROTATION_CONFIG)],
      { signal },
    );
    const complaints = `${stderr}\n${stdout}`
      .split("\n")
      .filter((line) => COMPLAINT.test(line) && !HARMLESS.test(line));
    const faults: Fault[] = [];
    if (complaints.length > 0) {
      const next = call("list_directory", { path: ROTATION_FOLDER });
      faults.push({
        ...found(
          "configuration",
          "logrotate skips logs or rejects its configuration",
          [...new Set(complaints)].slice(0, 3),
        ),
        next,
      });
    }
    const missed =
      ASKED.test(about.text) && complaints.length === 0 ? await missedLogs(look, `${stderr}\n${stdout}`) : [];
    if (missed.length > 0) faults.push(found("missed", "A log is not rotated as it should be", missed));
    const ranMs = Number(
      (await Promise.all(ROTATION_STATES.map((path) => statOf(look, path)))).find(Boolean)?.mtimeMs ?? nowMs,
    );
    if (nowMs - Math.max(ranMs, readStartMs(host)) > OVERDUE_MS) {
      faults.push(
        found("overdue", `logrotate has not run since ${localTime(ranMs)}`, [
          "neither its timer nor cron starts it",
        ]),
      );
    }
    return faults;
  },
};
