import { basename, dirname, join } from "node:path";
import type { Forecast } from "../forecast.ts";
import type { Candidate, Kind, ProgramKind, Trial } from "./checker.ts";
import { cronNameFault } from "./cron.ts";
import { nginxTrials } from "./nginx.ts";

/** `/etc/sudoers` for itself and for `/etc/sudoers.d/NAME`. */
const mainFileOf = (path: string): string =>
  dirname(path).endsWith(".d") ? dirname(path).slice(0, -2) : path;

/** For a file NAME with a folder NAME.d. A drop-in is tried alone too, since the main file may not include it. */
function dropInTrials(flags: readonly string[], harmless: RegExp): ProgramKind["trials"] {
  const trialOf = (file: string): Trial => ({
    copied: [file, `${file}.d`],
    args: (staged) => [...flags, staged(file)],
    isComplaint: (line) => !harmless.test(line),
  });
  return ({ path }, { find }) => [...new Set([mainFileOf(path), path])].filter(find).map(trialOf);
}

/** systemd skips a line that it does not understand, which breaks a unit as surely as a refusal. */
const UNIT_FAULT = /ignoring|refusing|invalid|unknown|unbalanced|not executable|bad /i;
/** Related units are written one at a time, so a missing one is no fault. */
const UNIT_ADVICE = /not found|not loaded|deprecated|obsolete|has been removed/;

function unitTrials({ path, realPath }: Candidate, { at }: Forecast): Trial[] {
  if (at(realPath)?.kind !== "file") return [];
  const unit = path.endsWith(".conf") ? mainFileOf(path) : path;
  const name = basename(unit);
  // A template is verified as the instance `i`.
  const isAboutUnit = (line: string): boolean =>
    line.includes(name) || line.includes(name.replace("@.", "@i."));
  return [
    {
      copied: [unit, `${unit}.d`],
      args: () => ["verify", "--man=no", "--", name],
      // The trailing colon keeps the usual folders, where a drop-in's unit may be.
      env: (staged) => ({ SYSTEMD_UNIT_PATH: `${dirname(staged(unit))}:` }),
      isComplaint: (line) => isAboutUnit(line) && UNIT_FAULT.test(line) && !UNIT_ADVICE.test(line),
      isStrict: true,
    },
  ];
}

function fstabTrials({ path }: Candidate, { find }: Forecast): Trial[] {
  if (!find(path)) return [];
  return [
    {
      copied: [path],
      // findmnt excuses an absent disk only under noauto, though with nofail the boot goes on as well.
      adapt: (text) => text.replace(/(?<=[ \t,])nofail(?=[\s,]|$)/g, "nofail,noauto"),
      args: (staged) => ["--verify", "--tab-file", staged(path)],
      isComplaint: (line) => /^\/|\[E\]|parse error at/.test(line),
    },
  ];
}

/** A fragment may use names that the main file defines, so it is tried only as a part of that. */
function nftablesTrials({ path }: Candidate, { find }: Forecast): Trial[] {
  const isMain = basename(path) === "nftables.conf";
  const above = dirname(dirname(path));
  const main = isMain
    ? path
    : [join(above, "nftables.conf"), join(above, "sysconfig/nftables.conf")].find(find);
  if (!main || !find(main)) return [];
  const fragments = isMain
    ? ["nftables.d", "nftables"].map((name) => join(dirname(path), name))
    : [dirname(path)];
  return [
    {
      copied: [main, ...fragments],
      args: (staged) => ["--check", "--file", staged(main)],
      isComplaint: (line) => /Error: |Operation not permitted/.test(line),
    },
  ];
}

/** The kinds of file that a change may not break. The first row whose `paths` match applies. */
export const KINDS: readonly Kind[] = [
  { name: "crontab", paths: /\/etc\/crontab$/, syntaxes: ["system crontab"] },
  {
    name: "crontab",
    paths: /\/cron\.d\/[^./][^/]*$/,
    syntaxes: ["system crontab"],
    nameFault: cronNameFault,
  },
  {
    name: "crontab",
    paths: /\/spool\/cron\/((cron)?tabs\/)?[^./][^/]*$/,
    syntaxes: ["crontab"],
  },
  {
    name: "cron script",
    paths: /\/cron\.(hourly|daily|weekly|monthly|yearly)\/[^./][^/]*$/,
    syntaxes: [],
    nameFault: cronNameFault,
  },
  {
    name: "JSON with comments",
    paths: /(\.jsonc|\/([jt]sconfig[^/]*|\.?devcontainer|\.eslintrc|(\.vscode|User|zed)\/[^/]+)\.json)$/i,
    syntaxes: ["jsonc"],
  },
  { name: "JSON", paths: /\.json$/i, syntaxes: ["json", "jsonc"] },
  { name: "YAML", paths: /\.ya?ml$/i, syntaxes: ["yaml"] },
  { name: "TOML", paths: /\.toml$/i, syntaxes: ["toml"] },
  {
    name: "sudoers",
    paths: /\/sudoers(\.d\/[^/]+)?$/,
    program: "visudo",
    trials: dropInTrials(["-c", "-f"], /parsed OK|referenced but not defined|unused \w+_Alias/),
  },
  {
    name: "sshd configuration",
    paths: /\/sshd_config(\.d\/[^/]+\.conf)?$/,
    program: "sshd",
    trials: dropInTrials(["-t", "-f"], /Missing privilege separation|(Deprecated|Unsupported) option \w/),
  },
  {
    name: "systemd unit",
    paths:
      /^(?!.*\/(dbus-1|avahi)\/).*(\.(service|socket|timer)|\/systemd\/.*\.((auto)?mount|path|slice|swap|target))(\.d\/[^/]+\.conf)?$/,
    program: "systemd-analyze",
    trials: unitTrials,
  },
  {
    name: "nftables rules",
    paths: /\/(nftables\.conf|nftables(\.d)?\/[^/]+\.(nft|conf))$/,
    program: "nft",
    trials: nftablesTrials,
  },
  { name: "fstab", paths: /\/fstab$/, program: "findmnt", trials: fstabTrials },
  {
    name: "nginx configuration",
    paths:
      /\/(nginx\.conf|nginx\/.+\.conf|nginx\/\w+_params|(conf\.d|snippets)\/[^/]+\.conf|sites-(available|enabled)\/[^/]+)$/,
    program: "nginx",
    trials: nginxTrials,
  },
];
