import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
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

const FIELDS = ["Package", "Version", "Architecture", "Status", "binary:Summary"];
const FORMAT = `${FIELDS.map((field) => `\${${field}}`).join("\\t")}\\n`;

const adminOption = (host: Host): string => `--admindir=${host.locate(`${findDatabase(host, "dpkg")}`)}`;

/** A status is three words: what is wanted, an error flag and the state. See dpkg(1). */
export function parseDpkgList(text: string): Package[] {
  return rowsOf(text, "\t").flatMap(([name = "", version = "", architecture, status = "", summary]) => {
    const [wanted, , state] = status.split(" ");
    if (state === "not-installed" || state === "config-files") return [];
    const problem = state === "installed" ? undefined : state;
    return { name, version, architecture, summary, problem, isHeld: wanted === "hold" || undefined };
  });
}

/** `libc6:amd64, libc6:i386: /usr/share/doc/libc6`. Lines about diversions name no owner. */
export function parseDpkgOwners(text: string): string[] {
  return [...text.matchAll(/^(\S+(?:, \S+)*): \//gm)].flatMap(([, names = ""]) =>
    names.split(", ").map((name) => name.replace(/:.*/, "")),
  );
}

/** `curl/stable,stable-security 7.88.1-10+deb12u8 amd64 [upgradable from: 7.88.1-10]` */
export function parseAptUpgrades(text: string): Upgrade[] {
  return [...text.matchAll(/^([^\s/]+)\/(\S*) (\S+) (\S+) \[upgradable from/gm)].map(
    ([, name = "", suites = "", available = "", architecture]) => ({
      name,
      architecture,
      available,
      isSecurity: suites.includes("-security"),
    }),
  );
}

/** `2027-01-02 10:00:00 upgrade curl:amd64 7.88.1-9 7.88.1-10`, in local time. A downgrade is logged alike. */
export function parseDpkgLog(text: string): PackageEvent[] {
  const line = /^(\S+) (\S+) (install|upgrade|remove) ([^\s:]+)\S* (\S+) (\S+)$/gm;
  return [...text.matchAll(line)].map(([, day, time, verb, name = "", before = "", after = ""]) => {
    const event = { timeMs: Date.parse(`${day}T${time}`), name };
    if (verb === "remove") return { ...event, action: "removed", version: before };
    if (verb === "install") return { ...event, action: "installed", version: after };
    if (before === after) return { ...event, action: "reinstalled", version: after };
    return { ...event, action: "replaced", version: after, previous: before };
  });
}

export const dpkg: PackageManager = {
  name: "dpkg",
  refreshCommand: "apt-get update",
  installed: async (host, signal) =>
    parseDpkgList(
      await outputOf(host, ["dpkg-query", adminOption(host), "--show", `--showformat=${FORMAT}`], { signal }),
    ),
  async owners(host, paths, signal) {
    const args = [
      adminOption(host),
      "--search",
      "--",
      ...paths.map((path) => path.replace(/[*?[\\]/g, "\\$&")),
    ];
    return parseDpkgOwners((await host.programs.run("dpkg-query", args, { signal })).stdout);
  },
  listsFetchedMs: (host) => newestArrivalMs(host, "/var/lib/apt/lists", /Release$|_Packages/),
  async upgrades(host, signal) {
    const options = { signal, timeoutMs: DIAGNOSIS_LIMITS.upgradeQueryMs };
    return parseAptUpgrades(
      await outputOf(host, ["apt", "list", "--upgradable", `-oDir=${host.locate("/")}`], options),
    );
  },
  history: (host, sinceMs) => readHistory(host, "/var/log/dpkg.log", sinceMs, parseDpkgLog),
};
