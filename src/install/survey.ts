// What a host is and has, and whether it can run a self-contained copy.
import * as z from "zod";
import { UserError } from "../core/errors.ts";
import { INSTALL_LIMITS } from "../core/limits/install.ts";
import { isEarlier } from "../core/package.ts";
import { shellQuote, shortLine } from "../core/text.ts";
import { bytes, KIB } from "../core/units.ts";
import { explainLoginFailure } from "../fleet/ssh.ts";
import type { Processor } from "./parts.ts";
import { runOn, type Target } from "./target.ts";

/** What Node's own builds need. */
const OLDEST_GLIBC = "2.28";

const PROCESSORS = new Map<string, Processor>([
  ["x86_64", "x64"],
  ["aarch64", "arm64"],
]);

/** The host chooses these words, and they go to a terminal. */
const text = z
  .string()
  .default("")
  .transform((value) => shortLine(value.trim(), 300));
const flag = text.transform(Boolean);

const surveySchema = z.object({
  system: text,
  machine: text,
  bits: text,
  libc: text,
  /** Programs that `host.sh` needs. */
  missing: text,
  uid: text,
  account: text,
  settings: text,
  state: text,
  folder: text,
  isWritable: flag,
  mountOptions: text,
  freeKib: text,
  /** On the way to root's copy, and not root's alone. */
  openFolder: text,
  isPresent: flag,
  /** The name of the copy in use: `VERSION-DIGEST.RANDOM`. */
  copy: text,
  isWhole: flag,
  link: text,
  isOurLink: flag,
  otherCommand: text,
  hasManager: flag,
  unit: text,
  hasUnit: flag,
  /** The file that systemd goes by, which may be a package's. */
  loadedUnit: text,
  isOurUnit: flag,
  isUnitAsWritten: flag,
  isEnabled: flag,
  isActive: flag,
  runsCurrent: flag,
  lingers: flag,
  /** The ids of running operations. */
  operations: text,
  isComplete: flag,
});

export type Survey = z.output<typeof surveySchema>;

function parseSurvey(output: string): Survey {
  const facts = [...output.matchAll(/^hostlamp:(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]);
  return surveySchema.parse(Object.fromEntries(facts));
}

export async function takeSurvey(target: Target): Promise<Survey> {
  const { exitCode, stdout, stderr } = await runOn(target, ["survey"], {
    timeoutMs: INSTALL_LIMITS.surveyMs,
  });
  const survey = parseSurvey(stdout);
  if (survey.isComplete) return survey;
  const said = shortLine((stderr.trim() || stdout.trim()).split("\n").at(-1) ?? "", 300);
  const cause =
    (target.host && explainLoginFailure(stderr, target.host, target.config)) ??
    `it ran no shell script (${exitCode === null ? "no answer in time" : said || "no output"}). That takes a login with a shell, and a key with no forced command.`;
  throw new UserError("unavailable", cause);
}

const cannot = (reason: string): UserError => new UserError("unavailable", reason);

/** Which copy the host can run. Throws the reason if there is none. */
export function processorOf({ system, machine, bits, libc }: Survey): Processor {
  const byHand = "With a Node 20.19 or newer of the host's own, install hostlamp there with npm.";
  if (system !== "Linux") throw cannot(`it runs ${system}, and the copy is for Linux. ${byHand}`);
  if (bits === "32")
    throw cannot(`its system is 32-bit (on ${machine}), and the copy needs a 64-bit one. ${byHand}`);
  const processor = PROCESSORS.get(machine);
  if (!processor)
    throw cannot(`its processor is ${machine}, and there are copies for x86_64 and aarch64. ${byHand}`);
  const glibc = /^glibc (\S+)/.exec(libc)?.[1];
  if (!glibc) {
    const found = /musl/.test(libc) ? "musl" : "not glibc";
    throw cannot(`its C library is ${found}, and the copy's Node needs glibc. ${byHand}`);
  }
  if (isEarlier(glibc, OLDEST_GLIBC))
    throw cannot(
      `its glibc is ${glibc}, and Node needs ${OLDEST_GLIBC} or newer, as in Debian 10, Ubuntu 20.04 and RHEL 8.`,
    );
  return processor;
}

/** An operation needs its copy to the end, and so does the timer that takes back an unconfirmed change. */
export function checkIdle({ isPresent, operations }: Survey): void {
  if (isPresent && operations)
    throw new UserError(
      "conflict",
      `an operation still runs there, or waits to be kept: ${operations}. Let it end, or stop it there: hostlamp operations ID --stop`,
    );
}

/** Throws the reason why no copy can be kept in the host's folder. */
export function checkPlace(survey: Survey, needsRoom: boolean): void {
  const { missing, folder, openFolder, account, freeKib } = survey;
  if (missing)
    throw cannot(`it lacks ${missing.replaceAll(" ", ", ")}. Install that with its package manager.`);
  if (survey.mountOptions.split(",").includes("noexec"))
    throw cannot(
      `${folder} is on a filesystem that is mounted noexec. Remount it, or install as ${survey.uid === "0" ? "another account" : "root"}.`,
    );
  if (!survey.isWritable) throw cannot(`${account} cannot write to ${folder}.`);
  if (openFolder) {
    const path = shellQuote(openFolder);
    throw cannot(
      `accounts other than root can write to ${openFolder}, and so could replace what root runs. Close it: chown root ${path} && chmod go-w ${path}`,
    );
  }
  const freeBytes = Number(freeKib) * KIB;
  if (needsRoom && freeKib && freeBytes < INSTALL_LIMITS.roomBytes)
    throw cannot(
      `the disk of ${folder} has ${bytes(freeBytes)} free, and a new copy needs ${bytes(INSTALL_LIMITS.roomBytes)}.`,
    );
}
