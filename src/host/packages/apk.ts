import { basename, dirname } from "node:path";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { type Host, outputOf } from "../host.ts";
import { newestArrivalMs, readHistory } from "./disk.ts";
import {
  findDatabase,
  type Package,
  type PackageEvent,
  type PackageManager,
  type Upgrade,
} from "./manager.ts";

/** A paragraph for each package, of lines such as `P:musl`. `F:` opens a folder, and each `R:` is a file in it. */
function records(host: Host): string[] {
  return (host.read(`${findDatabase(host, "apk")}/installed`) ?? "").split("\n\n");
}

export function parseApkRecord(record: string): Package[] {
  const field = (letter: string): string | undefined => new RegExp(`^${letter}:(.*)`, "m").exec(record)?.[1];
  const [name, version] = [field("P"), field("V")];
  return name && version ? [{ name, version, architecture: field("A"), summary: field("T") }] : [];
}

function holds(record: string, path: string): boolean {
  const [folder, file] = [dirname(path).slice(1), `R:${basename(path)}`];
  return record.split("\nF:").some((section) => {
    const [name, ...entries] = section.split("\n");
    return name === path.slice(1) || (name === folder && entries.includes(file));
  });
}

/** `busybox-1.36.1-r2      < 1.36.1-r5` */
export function parseApkUpgrades(text: string): Upgrade[] {
  return [...text.matchAll(/^(\S+)-\d[^\s-]*-r\d+ *< (\S+)/gm)].map(([, name = "", available = ""]) => ({
    name,
    available,
  }));
}

const ACTIONS: Record<string, PackageEvent["action"]> = {
  Installing: "installed",
  Purging: "removed",
  Reinstalling: "reinstalled",
};

/** apk 3 logs "Running `apk add x` at 2027-01-02 10:00:00", in UTC, and then `(1/2) Installing x (1.0-r0)`. */
export function parseApkLog(text: string): PackageEvent[] {
  const line = /^\( *\d+\/\d+\) (\w+) ([^\s@]+)\S* \((?:(\S+) -> )?(\S+)\)$/gm;
  return text.split(/^Running `/m).flatMap((run) => {
    const [, day, time] = /` at (\S+) (\S+)$/m.exec(run) ?? [];
    return [...run.matchAll(line)].flatMap(([, verb = "", name = "", previous, version = ""]) => {
      const action = previous ? "replaced" : ACTIONS[verb];
      return action ? { timeMs: Date.parse(`${day}T${time}Z`), action, name, version, previous } : [];
    });
  });
}

export const apk: PackageManager = {
  name: "apk",
  refreshCommand: "apk update",
  installed: async (host) => records(host).flatMap(parseApkRecord),
  owners: async (host, paths) =>
    records(host)
      .filter((record) => paths.some((path) => holds(record, path)))
      .flatMap(parseApkRecord)
      .map(({ name }) => name),
  listsFetchedMs: (host) =>
    ["/etc/apk/cache", "/var/cache/apk"]
      .map((folder) => newestArrivalMs(host, folder, /^APKINDEX/))
      .find(Boolean),
  async upgrades(host, signal) {
    const args = ["--root", host.locate("/"), "--no-network", "version", "--limit", "<"];
    const options = { signal, timeoutMs: DIAGNOSIS_LIMITS.upgradeQueryMs };
    return parseApkUpgrades(await outputOf(host, ["apk", ...args], options));
  },
  history: (host, sinceMs) => readHistory(host, "/var/log/apk.log", sinceMs, parseApkLog),
};
