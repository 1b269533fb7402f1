import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { HOUR_MS, SECOND_MS } from "../../core/units.ts";
import { rowsOf } from "../fields.ts";
import { type Host, outputOf } from "../host.ts";
import { newestArrivalMs, readHistory } from "./disk.ts";
import {
  findDatabase,
  type Package,
  type PackageEvent,
  type PackageManager,
  type Upgrade,
} from "./manager.ts";

const FORMAT = "%{NAME}\\t%{EVR}\\t%{ARCH}\\t%{INSTALLTIME}\\t%{SUMMARY}\\n";
const DNF_CACHES = ["/var/cache/libdnf5", "/var/cache/dnf"];
/** Were it skipped, a repository with no cached list would pass for one with nothing new. */
const DNF_OPTIONS = ["--cacheonly", "--quiet", "--setopt=*.skip_if_unavailable=false"];
const DNF_QUERY = ["repoquery", "--upgrades", "--latest-limit=1", "--queryformat=%{name}\t%{arch}\t%{evr}\n"];

const query = (host: Host): string[] => [
  `--dbpath=${host.locate(`${findDatabase(host, "rpm")}`)}`,
  "--query",
];

async function installed(host: Host, signal: AbortSignal): Promise<(Package & { timeMs: number })[]> {
  // Checking every header's signature makes the listing several times slower.
  const args = [...query(host), "--all", "--nodigest", "--nosignature", `--queryformat=${FORMAT}`];
  return rowsOf(await outputOf(host, ["rpm", ...args], { signal }), "\t")
    .filter(([name]) => name !== "gpg-pubkey")
    .map(([name = "", version = "", architecture, seconds, summary]) => ({
      name,
      version,
      architecture,
      summary,
      timeMs: Number(seconds) * SECOND_MS,
    }));
}

/** dnf 4 and dnf 5 read this command alike. */
async function upgrades(host: Host, signal: AbortSignal): Promise<Upgrade[]> {
  const dnf = ["dnf5", "dnf"].find((name) => host.programs.which(name));
  if (!dnf) throw new UserError("unavailable", "rpm alone knows of no upgrades, and dnf is not installed.");
  const ask = async (...filter: string[]): Promise<string[][]> => {
    const args = [...DNF_OPTIONS, `--installroot=${host.locate("/")}`, ...DNF_QUERY, ...filter];
    const options = { signal, timeoutMs: DIAGNOSIS_LIMITS.upgradeQueryMs };
    return rowsOf(await outputOf(host, [dnf, ...args], options), "\t").filter((row) => row.length === 3);
  };
  const all = await ask();
  const security = new Set(all.length > 0 ? (await ask("--security")).map(([name]) => name) : []);
  return all.map(([name = "", architecture, available = ""]) => ({
    name,
    architecture,
    available,
    isSecurity: security.has(name),
  }));
}

export interface Arrival {
  readonly timeMs: number;
  readonly name: string;
  readonly version: string;
}

/** rpm replaces a package in two steps: it adds the new one, and later erases the old. */
export interface Step extends Arrival {
  readonly isErasure: boolean;
}

const DNF4_LINE = /^(\S+) \w+ (Installed|(?:Upgrade|Downgrade|Obsolete)d?|Reinstall(?:ed)?|Erase): (\S+)$/gm;
const DNF5_LINE = /^(\S+) \[\d+\] INFO RPM callback (install|uninstall) stop "(\S+)"/gm;
const ERASING = /^(Upgraded|Downgraded|Obsoleted|Reinstalled|Erase|uninstall)$/;

/** Reads dnf.rpm.log of dnf 4, and dnf5.log. */
export function parseDnfLog(text: string): Step[] {
  return [...text.matchAll(DNF4_LINE), ...text.matchAll(DNF5_LINE)].flatMap(
    ([, time = "", verb = "", nevra = ""]) => {
      const [, name, version] = /^(.+)-(?:0:)?([^-]+-[^-]+)\.\w+$/.exec(nevra) ?? [];
      return name && version
        ? { timeMs: Date.parse(time), name, version, isErasure: ERASING.test(verb) }
        : [];
    },
  );
}

/** Joins the logged steps into events. The database adds what came by other means, such as `rpm -i`. */
export function pairSteps(logged: readonly Step[], present: readonly Arrival[]): PackageEvent[] {
  const known = new Set(logged.flatMap((step) => (step.isErasure ? [] : `${step.name} ${step.version}`)));
  const unlogged = present.filter(({ name, version }) => !known.has(`${name} ${version}`));
  const steps = [...unlogged.map((arrival) => ({ ...arrival, isErasure: false })), ...logged];

  const events: PackageEvent[] = [];
  const lastAdded = new Map<string, number>();
  for (const { timeMs, name, version, isErasure } of steps.sort((a, b) => a.timeMs - b.timeMs)) {
    const index = lastAdded.get(name) ?? -1;
    const added = events[index];
    lastAdded.delete(name);
    if (!isErasure) {
      lastAdded.set(name, events.push({ timeMs, name, version, action: "installed" }) - 1);
    } else if (added && added.version !== version && timeMs - added.timeMs < HOUR_MS) {
      events[index] = { ...added, action: "replaced", previous: version };
    } else {
      events.push({ timeMs, name, version, action: "removed" });
    }
  }
  return events;
}

export const rpm: PackageManager = {
  name: "rpm",
  refreshCommand: "dnf makecache",
  installed,
  async owners(host, paths, signal) {
    const args = [...query(host), "--queryformat=owner\\t%{NAME}\\n", "--file", "--", ...paths];
    // Its complaints about paths that nothing owns go to the same stream.
    return (await host.programs.run("rpm", args, { signal })).stdout.match(/(?<=^owner\t).+/gm) ?? [];
  },
  listsFetchedMs: (host) =>
    DNF_CACHES.map((folder) => newestArrivalMs(host, folder, /-[0-9a-f]{16}$/)).find(Boolean),
  upgrades,
  async history(host, sinceMs, signal) {
    const [dnf4, dnf5, present] = await Promise.all([
      readHistory(host, "/var/log/dnf.rpm.log", sinceMs, parseDnfLog),
      readHistory(host, "/var/log/dnf5.log", sinceMs, parseDnfLog),
      installed(host, signal),
    ]);
    return {
      events: pairSteps([...dnf4.events, ...dnf5.events], present),
      gap:
        present.length > 0 && dnf4.gap && dnf5.gap
          ? `only dnf logs removals, but ${dnf4.gap} and ${dnf5.gap}`
          : undefined,
    };
  },
};
