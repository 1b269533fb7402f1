import { dirname, join } from "node:path";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { isWithin } from "../../core/paths.ts";
import type { Container } from "../../host/containers/inspection.ts";
import type { Footprint } from "../../host/processes/footprint.ts";
import { namesInFolder, statOf } from "../host-files.ts";
import type { Sources } from "../sources.ts";
import type { Configuration } from "./configuration.ts";
import type { Found } from "./find.ts";

export interface LogFile {
  readonly path: string;
  readonly writtenMs: number;
  readonly sizeBytes: number;
}

interface LogLeads {
  readonly found: Found;
  readonly footprint: Footprint;
  readonly stems: readonly string[];
  readonly configuration: Configuration;
  readonly inVarLog: readonly string[];
}

const LOG_NAME = /[._-](log|err|out)$|\/logs?\/|\/log\.[a-z]+$/;
/** Rotations, login records, and the write-ahead logs of databases. */
const NO_TEXT_LOG =
  /(\.\d+|-\d{8}|\.(gz|xz|zst|bz2|old|journal~?|pid|lock|sock|idx|index)|\/([bw]tmp|lastlog|faillog|\d+\.log))$/;
/** A service that writes these only relays what others say, which the journal has too. */
const RELAYS = /^(rsyslog|syslog-ng|syslog|systemd-journald|auditd|docker|containerd)$/;
/** Every program's lines go there. */
const SHARED = /^\/var\/log\/(syslog|messages|secure|(auth|daemon|kern|user|dpkg)\.log)$/;

/** Where a path within a container is on the host, if it lies in a bind or a volume. */
export function pathOnHost({ mounts }: Container, path: string): string | undefined {
  const [mount] = mounts
    .filter(({ target }) => isWithin(path, target))
    .sort((a, b) => b.target.length - a.target.length);
  return mount && join(mount.source, path.slice(mount.target.length));
}

/** Those that it has open, those that its configuration names, and those that bear its name in /var/log. */
function candidates({ found, footprint, stems, configuration, inVarLog }: LogLeads): string[] {
  const open = footprint.written.flatMap(({ path, isOutput }) =>
    isOutput || LOG_NAME.test(path) ? path : [],
  );
  if ("container" in found) return open.flatMap((path) => pathOnHost(found.container, path) ?? []);
  if (RELAYS.test(stems[0] ?? "")) return [];
  // A script or a log watcher names the logs that it reads, too.
  const isWritten = (path: string): boolean => LOG_NAME.test(`${path}/`) || LOG_NAME.test(path);
  const named = configuration.mentioned.filter(
    (path) => isWritten(path) && path !== "/var/log" && path !== "/var/log/",
  );
  const isAnothers = (path: string): boolean =>
    open.length > 0 && !open.some((own) => dirname(own) === dirname(path));
  const folders = configuration.files.flatMap(
    ({ path }) => /^\/etc\/(?!systemd|default|ssl)([^/]+)\//.exec(path)?.[1] ?? [],
  );
  const usual = inVarLog.filter((name) => [...stems, ...folders].includes(name.replace(/\.(log|err)$/, "")));
  const hasOwn = open.some((path) => path.startsWith("/var/log/"));
  return [
    ...open,
    ...named.filter((path) => !isAnothers(path) || !path.startsWith("/var/log/")),
    ...(hasOwn ? [] : usual.map((name) => `/var/log/${name}`)),
  ];
}

/** A service's own log files, whether it runs or not. */
export async function findLogFiles(sources: Sources, leads: LogLeads): Promise<LogFile[]> {
  const found = new Map<bigint, LogFile>();
  const instance = "unit" in leads.found ? /@(.+)\.service$/.exec(leads.found.unit.name)?.[1] : undefined;

  async function add(path: string, mayDescend: boolean): Promise<void> {
    const stats = NO_TEXT_LOG.test(path) || SHARED.test(path) ? undefined : await statOf(sources, path);
    if (stats?.isFile())
      found.set(stats.ino, { path, writtenMs: Number(stats.mtimeMs), sizeBytes: Number(stats.size) });
    if (!stats?.isDirectory() || !mayDescend) return;
    const names = await namesInFolder(sources, path);
    // The instances of a template share a folder.
    const own = names.filter((name) => instance && name.includes(instance));
    for (const name of own.length > 0 ? own : names) await add(join(path, name), false);
  }

  for (const path of new Set(candidates(leads))) await add(path, true);
  return [...found.values()].sort((a, b) => b.writtenMs - a.writtenMs).slice(0, DIAGNOSIS_LIMITS.logFiles);
}
