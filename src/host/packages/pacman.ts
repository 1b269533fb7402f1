import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { complaint, type Host, outputOf } from "../host.ts";
import { newestArrivalMs, readHistory } from "./disk.ts";
import { findDatabase, type Package, type PackageEvent, type PackageManager } from "./manager.ts";

const query = (host: Host): string[] => [
  "--query",
  `--root=${host.locate("/")}`,
  `--dbpath=${host.locate(`${findDatabase(host, "pacman")}`)}`,
  `--config=${host.locate("/etc/pacman.conf")}`,
];

/** `pacman -Qi`: paragraphs of `Name            : bash`. */
export function parsePacmanInfo(text: string): Package[] {
  return text.split("\n\n").flatMap((paragraph) => {
    const field = (label: string): string | undefined =>
      new RegExp(`^${label} +: (.*)`, "m").exec(paragraph)?.[1];
    const [name, version] = [field("Name"), field("Version")];
    return name && version
      ? { name, version, architecture: field("Architecture"), summary: field("Description") }
      : [];
  });
}

/** `[2027-01-02T10:00:00+0100] [ALPM] upgraded bash (5.2-1 -> 5.3-1)` */
export function parsePacmanLog(text: string): PackageEvent[] {
  const line =
    /^\[([^\]]+)\] \[ALPM\] ((?:re)?installed|(?:up|down)graded|removed) (\S+) \((?:(\S+) -> )?(\S+)\)$/gm;
  return [...text.matchAll(line)].map(([, time = "", verb, name = "", previous, version = ""]) => ({
    timeMs: Date.parse(time),
    action: previous ? "replaced" : (verb as PackageEvent["action"]),
    name,
    version,
    previous,
  }));
}

export const pacman: PackageManager = {
  name: "pacman",
  refreshCommand: "pacman -Syu",
  installed: async (host, signal) =>
    parsePacmanInfo(await outputOf(host, ["pacman", ...query(host), "--info"], { signal })),
  async owners(host, paths, signal) {
    const args = [...query(host), "--owns", "--quiet", "--", ...paths.map(host.locate)];
    return (await host.programs.run("pacman", args, { signal })).stdout.split("\n").filter(Boolean);
  },
  listsFetchedMs: (host) => newestArrivalMs(host, `${findDatabase(host, "pacman")}/sync`, /\.db$/),
  async upgrades(host, signal) {
    const options = { signal, timeoutMs: DIAGNOSIS_LIMITS.upgradeQueryMs };
    const { stdout, stderr } = await host.programs.run("pacman", [...query(host), "--upgrades"], options);
    // Its exit status is 1 both for a failure and for nothing to upgrade.
    if (/^error:/m.test(stderr)) throw new UserError("unavailable", `pacman failed: ${complaint(stderr)}`);
    return [...stdout.matchAll(/^(\S+) \S+ -> (\S+)/gm)].map(([, name = "", available = ""]) => ({
      name,
      available,
    }));
  },
  history: (host, sinceMs) => readHistory(host, "/var/log/pacman.log", sinceMs, parsePacmanLog),
};
