import { dirname } from "node:path";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { localTime, SECOND_MS } from "../../core/units.ts";
import { TICKS_PER_SECOND } from "../../host/cpu.ts";
import { readProcess } from "../../host/processes/table.ts";
import { orElse, statOf } from "../host-files.ts";
import type { Sources } from "../sources.ts";
import { type ConfigFile, needsRestart } from "./configuration.ts";
import type { Found } from "./find.ts";
import { RELOADED, readServiceLog, type Said } from "./log.ts";
import { configurationInTime, type MappedService } from "./map.ts";

/** Files that changed after a running service last read them. */
export interface Unread {
  /** The last changed first. */
  readonly files: ConfigFile[];
  readonly readMs: number;
  readonly action: "reload" | "restart";
}

/** The commands by which programs check their own settings. They are fixed, since host data never becomes a command line. */
const CHECKERS: Readonly<Record<string, string>> = {
  apache2: "apache2ctl -t",
  dnsmasq: "dnsmasq --test",
  dovecot: "doveconf -n >/dev/null",
  haproxy: "haproxy -c -f /etc/haproxy/haproxy.cfg",
  httpd: "httpd -t",
  named: "named-checkconf",
  nginx: "nginx -t -e stderr",
  rsyslog: "rsyslogd -N1",
  ssh: "sshd -t",
  unbound: "unbound-checkconf",
};

/** It runs in the read-only sandbox, which causes complaints of its own. So only one that points at a line counts. */
async function checkerComplaint(
  { shell, signal }: Sources,
  { stems, found, configuration }: MappedService,
): Promise<string | undefined> {
  const command = Object.entries(CHECKERS).find(([name]) => stems.includes(name))?.[1];
  if (!command || !shell || !("unit" in found)) return undefined;
  const { exitCode, stdout, stderr } = await shell.runReadOnly(
    { command, timeoutSeconds: DIAGNOSIS_LIMITS.checkMs / SECOND_MS },
    { signal },
  );
  const { files } = await configuration();
  const lines = exitCode === 0 ? [] : `${stderr}\n${stdout}`.trim().split("\n");
  const index = lines.findIndex(
    (line) =>
      files.some(({ path }) => line.includes(path)) &&
      /:\d+|line \d+/.test(line) &&
      !/denied|not permitted|read-only|\bwarn/i.test(line),
  );
  const complaint = lines.slice(index, lines[index]?.endsWith(":") ? index + 2 : index + 1).join(" ");
  return index < 0
    ? undefined
    : `Its own checker rejects the new configuration, so a restart would fail: ${complaint}`;
}

/** A master that reloads replaces all of its workers. */
function workersStartMs({ host }: Sources, { pids }: MappedService, startedMs: number): number {
  const [master, ...others] = pids.map((pid) => readProcess(host, pid));
  const ticks = others.flatMap((one) =>
    one && one.name === master?.name && one.parentPid === master.pid ? one.startTicks : [],
  );
  return master && ticks.length > 0
    ? startedMs + ((Math.min(...ticks) - master.startTicks) / TICKS_PER_SECOND) * SECOND_MS
    : 0;
}

/** When it last said, or its manager did, that it had read its settings anew. */
export function lastReloadMs({ found }: MappedService, log: readonly Said[]): number {
  const said = Math.max(
    0,
    ...log.flatMap(({ text, timeMs, status }) =>
      !status && RELOADED.test(text) && !/not reloaded|fail/i.test(text) ? timeMs : [],
    ),
  );
  return Math.max(said, ("unit" in found && !found.unit.hasReloadFailed && found.unit.reloadedMs) || 0);
}

/** What makes a service read these files. */
export function actionFor(found: Found, files: readonly ConfigFile[]): Unread["action"] {
  return "unit" in found && found.unit.canReload && !files.some(needsRestart) ? "reload" : "restart";
}

export async function unreadFiles(sources: Sources, service: MappedService): Promise<Unread | undefined> {
  const { found, pids, footprint } = service;
  const startedMs = "unit" in found ? found.unit.startedMs : found.container.startedMs;
  if (pids.length === 0 || startedMs === undefined) return undefined;
  const newer = (await configurationInTime(service)).files.filter(
    ({ path, changedMs }) =>
      changedMs > startedMs && changedMs <= Date.now() && !footprint.written.some((own) => own.path === path),
  );
  if (newer.length === 0) return undefined;

  const reloadedMs = lastReloadMs(service, await readServiceLog(sources, service));
  // Those times are often cut to the second.
  const readMs = Math.max(
    startedMs,
    reloadedMs + (reloadedMs % SECOND_MS === 0 ? SECOND_MS : 0),
    workersStartMs(sources, service, startedMs),
  );

  const isWatched = async ({ path, inode }: ConfigFile): Promise<boolean> =>
    footprint.watchedInodes.has(inode) ||
    footprint.watchedInodes.has((await statOf(sources, dirname(path)))?.ino ?? 0n);
  const watched = await Promise.all(newer.map(isWatched));
  const files = newer
    .filter((file, index) => needsRestart(file) || (file.changedMs > readMs && !watched[index]))
    .sort((a, b) => b.changedMs - a.changedMs);
  if (files.length === 0) return undefined;
  return {
    files,
    readMs: files.some(needsRestart) ? startedMs : readMs,
    action: actionFor(found, files),
  };
}

/** Which files, since when, and whether the service's own checker would take them. */
export async function describeUnread(
  sources: Sources,
  service: MappedService,
  { files, readMs }: Unread,
): Promise<string[]> {
  const changes = files
    .slice(0, 3)
    .map(({ path, changedMs }) => `${path} changed at ${localTime(changedMs)}`);
  // The kernel marks the source of a bind whose file has been unlinked.
  const isReplaced =
    "container" in service.found &&
    /\/\/deleted /.test(sources.host.read(`/proc/${service.pids[0]}/mountinfo`) ?? "");
  const rejection = await orElse(checkerComplaint(sources, service), undefined);
  return [
    `${changes.join("; ")}; the service last read its files at ${localTime(readMs)}`,
    ...(isReplaced
      ? [
          "A single file that is bind-mounted into it was replaced by a new one, and the mount keeps the old inode",
        ]
      : []),
    ...(rejection ? [rejection] : []),
  ];
}
