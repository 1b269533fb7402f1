import { HOST_LIMITS } from "../../core/limits/host.ts";
import { matchesGlob } from "../../core/paths.ts";
import { someOf } from "../../core/text.ts";
import { duration, KIB, MINUTE_MS, SECOND_MS } from "../../core/units.ts";
import { type DpkgState, readDpkgState, readLockHolder } from "../../host/packages/unfinished.ts";
import { ageSeconds, readCommands, readProcess, readProcesses } from "../../host/processes/table.ts";
import { readUptime } from "../../host/time.ts";
import { type Check, call, type Fault, type Observation } from "../check.ts";
import { describeProcess } from "../evidence.ts";
import { activitiesOf } from "../follow/waits.ts";
import { pathsInFolders, readText, statOf, whyClosed } from "../host-files.ts";
import type { Look } from "../look.ts";

const ASKED = /\b(apt\S*|dpkg|dnf|yum|rpm|pacman|apk|packages?|install\w*|upgrad\w*|updates?)\b/i;
/** An upgrade that holds the lock for less is at work. */
const LONG_HELD_MS = 60 * MINUTE_MS;
const PACMAN_LOCK = "/var/lib/pacman/db.lck";
const PREFERENCES = "/etc/apt/preferences";
const PACKAGES_NAMED = 4;

type Trouble = Pick<Fault, "id" | "title" | "evidence"> & Partial<Fault>;

async function judgeLock(
  look: Look,
  { path, pid }: { path: string; pid: number },
  isAsked: boolean,
): Promise<Trouble[]> {
  const { host, signal } = look;
  const holder = readProcess(host, pid);
  if (!holder) return [];
  const seconds = ageSeconds(holder, readUptime(host).seconds);
  const isStopped = holder.state === "T";
  // A daemon's age says nothing of how long it has held the lock.
  const isLong = seconds * SECOND_MS >= LONG_HELD_MS && !/^(packagekitd|aptd)$/.test(holder.name);
  if (!isAsked && !isStopped && !isLong) return [];
  const command = (await readCommands(host, [holder], signal)).get(pid);
  return [
    {
      id: "packages:lock",
      title: `The package database is locked by ${describeProcess(host, holder)}`,
      evidence: [
        `it holds ${path}, started ${duration(seconds)} ago${isStopped ? ", and is suspended (state T)" : ""}: ${command}`,
        ...(await activitiesOf(look, pid)).flatMap((one) =>
          one.pid === pid ? [] : `it waits for its child, ${one.fact}`,
        ),
      ],
      next: call("list_processes", { pid }),
    },
  ];
}

/** What a maintainer script said before dpkg gave up on it, if apt was there to record it. */
async function lastWordsOf(look: Look, name: string): Promise<string[]> {
  const lines = (await readText(look, "/var/log/apt/term.log", 16 * KIB, 0))?.text.split(/\r*\n/) ?? [];
  const at = lines.findLastIndex((line) => line.includes("error processing") && line.includes(name));
  return at > 0
    ? [
        `/var/log/apt/term.log: ${lines
          .slice(at - 1, at + 2)
          .map((line) => line.trim())
          .join(" ")}`,
      ]
    : [];
}

async function judgeDpkg(look: Look, { damage, unfinished, wasInterrupted }: DpkgState): Promise<Trouble[]> {
  const troubles: Trouble[] = [];
  if (damage) {
    const evidence = ["dpkg keeps earlier copies: /var/lib/dpkg/status-old and /var/backups/dpkg.status.*"];
    troubles.push({
      id: "packages:database",
      severity: "critical",
      title: `dpkg's database is damaged: ${damage}`,
      evidence,
    });
  }
  const shown = unfinished.slice(0, PACKAGES_NAMED);
  if (shown[0]) {
    const causes = shown.flatMap(({ name, state, missing }) => {
      if (missing.length > 0) return `${name} depends on ${missing.join(", ")}, which is not installed`;
      return state === "half-configured"
        ? `${name}'s script /var/lib/dpkg/info/${name}.postinst failed or was interrupted`
        : [];
    });
    troubles.push({
      id: "packages:unfinished",
      title: `Packages are left unfinished, which breaks apt: ${someOf(
        shown.map(({ name, state }) => `${name} is ${state}`),
        unfinished.length,
      )}`,
      evidence: [...causes.slice(0, 2), ...(await lastWordsOf(look, shown[0].name))],
    });
  }
  if (wasInterrupted) {
    const evidence = ["/var/lib/dpkg/updates holds unfinished work, which `dpkg --configure -a` completes"];
    troubles.push({
      id: "packages:unfinished",
      title: "dpkg was interrupted, and apt refuses to run",
      evidence,
    });
  }
  return troubles;
}

/** Without these, apt takes the lock, reads the lists of available packages for seconds, and writes its cache. */
const ONLY_LOOKING = [
  "Debug::NoLocking=1",
  "Dir::State::lists=/nonexistent",
  "Dir::Cache::pkgcache=",
  "Dir::Cache::srcpkgcache=",
];

async function judgeApt(look: Look, isLocked: boolean): Promise<Trouble[]> {
  const { host, files, signal } = look;
  if (!host.programs.which("apt-get") || whyClosed(look, "/etc/apt")) return [];
  const options = [`Dir=${host.locate("/")}`, ...ONLY_LOOKING].map((option) => `-o${option}`);
  const { stdout, stderr } = await host.programs.run("apt-get", ["check", ...options], { signal });
  const unmet = stdout.match(/\S+ : (Pre)?(Depends|Breaks|Conflicts): .*/g)?.slice(0, HOST_LIMITS.culprits);
  if (unmet)
    return isLocked
      ? []
      : [{ id: "packages:unfinished", title: "Installed packages have unmet dependencies", evidence: unmet }];
  // Its complaints quote the files, so one about a closed file is left out.
  const isOpen = (line: string): boolean =>
    (line.match(/\/etc\/apt\/[\w./-]+/g) ?? []).every((path) => files.boundary.judge(path) === "open");
  const errors = stderr.split("\n").filter((line) => line.startsWith("E: ") && isOpen(line));
  const next = call("list_directory", { path: "/etc/apt/sources.list.d" });
  return errors.length > 0
    ? [
        {
          id: "packages:sources",
          title: "apt rejects its configuration",
          evidence: errors.slice(0, HOST_LIMITS.culprits),
          next,
        },
      ]
    : [];
}

/** The stanzas of apt_preferences(5) that name a package which the question names. */
async function judgePins(look: Look): Promise<Trouble[]> {
  const paths = [PREFERENCES, ...(await pathsInFolders(look, [`${PREFERENCES}.d`]))];
  const pins = paths.map(async (path) => {
    const stanzas = (await readText(look, path, HOST_LIMITS.smallFileBytes))?.text.split(/\n\s*\n/) ?? [];
    return stanzas.flatMap((stanza): Trouble[] => {
      const patterns = /^Package:(.*)/im.exec(stanza)?.[1]?.trim().split(/\s+/) ?? [];
      const name = look.about.words.find((word) =>
        patterns.some((pattern) => pattern !== "*" && matchesGlob(word, pattern)),
      );
      const fields = stanza.match(/^(Package|Pin|Pin-Priority):.*/gim) ?? [];
      return name
        ? [
            {
              id: `packages:pin:${name}`,
              title: `${name} is pinned, which decides the version that apt installs`,
              evidence: [`${path}: ${fields.join(" | ")}`],
              next: call("query_packages", { name }),
            },
          ]
        : [];
    });
  });
  return (await Promise.all(pins)).flat();
}

/** pacman's lock is the mere file, which outlives a crash. */
async function judgePacmanLock(look: Look): Promise<Trouble[]> {
  const lock = await statOf(look, PACMAN_LOCK);
  if (
    !lock ||
    (await readProcesses(look.host, look.signal)).some(({ name }) => /^(pacman|pamac|packagekit)/.test(name))
  )
    return [];
  return [
    {
      id: "packages:lock",
      title: "The package database is locked, though pacman is not running",
      evidence: [`${PACMAN_LOCK} was left behind`],
    },
  ];
}

export const packageDatabase: Check = {
  name: "packages",
  async run(look): Promise<Observation[]> {
    const isAsked = ASKED.test(look.about.text);
    const [dpkg, holder] = [await readDpkgState(look.host), readLockHolder(look.host)];
    const troubles = await Promise.all([
      // While the lock is held, packages are unfinished as a matter of course.
      holder ? judgeLock(look, holder, isAsked) : dpkg ? judgeDpkg(look, dpkg) : [],
      judgePacmanLock(look),
      isAsked ? judgePins(look) : [],
      dpkg && isAsked && !dpkg.damage && !dpkg.wasInterrupted ? judgeApt(look, holder !== undefined) : [],
    ]);
    const held = isAsked ? (dpkg?.held ?? []) : [];
    return [
      ...troubles
        .flat()
        .map(
          (trouble): Fault => ({ severity: "warning", next: call("query_packages"), isAsked, ...trouble }),
        ),
      ...(held.length > 0
        ? [
            {
              note: `Held back from upgrades (apt-mark hold): ${someOf(held.slice(0, PACKAGES_NAMED), held.length)}`,
            },
          ]
        : []),
    ];
  },
};
