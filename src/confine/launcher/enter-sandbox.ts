import { constants, lstatSync, readFileSync } from "node:fs";
import { parseMounts } from "../../core/mountinfo.ts";
import { isWithin } from "../../core/paths.ts";
import { ACCESS, ALL_ACCESS, createRuleset, type Ruleset, SINCE_ABI } from "../kernel/landlock.ts";
import type { Libc } from "../kernel/libc.ts";
import { ancestorsOf, realPaths } from "../kernel/paths.ts";
import {
  CAPABILITY,
  dropCapabilities,
  expectClosed,
  expectRefusal,
  forbidNewPrivileges,
  installFilter,
  limitResource,
  RESOURCE,
} from "../kernel/privileges.ts";
import { compileFilter, encodeFilter } from "../kernel/seccomp.ts";
import { isSupported } from "../kernel/syscalls.ts";
import type { SandboxRules, View } from "./job.ts";

const [AF_INET, SOCK_STREAM] = [2, 1];

/** What programs need in order to start, where roots keep them from the rest. */
const SYSTEM_FILES = [
  ...["", "/usr", "/usr/local"].flatMap((prefix) =>
    ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share"].map((folder) => `${prefix}/${folder}`),
  ),
  ...["ld.so.cache", "localtime", "gitconfig", "ssl/openssl.cnf"].map((name) => `/etc/${name}`),
  "/nix/store",
];

/** Reading a disk's device would get around every rule on its files. */
function deviceFolders(mounts: string): string[] {
  const { all } = parseMounts(mounts);
  // In a container /dev is a plain tmpfs, and a rule on a second mount of it would open the first.
  const own = all.findLast(({ mountPoint }) => mountPoint === "/dev")?.device;
  const others = all.filter(({ device, type }) => device === own || type === "devtmpfs" || type === "devpts");
  return ["/dev", ...others.map(({ mountPoint }) => mountPoint)];
}

// Rules within /proc would hide every process that starts later. Landlock itself keeps a command from the
// memory, environment and descriptors of other processes, and kcore and kmsg need capabilities that are dropped.
const needsRule = (path: string): boolean => !isWithin(path, "/proc");

function buildRules(libc: Libc, { abi, closed, roots }: View, mounts: string): Ruleset {
  const rules = createRuleset(libc, abi, ALL_ACCESS, true);
  const tops = roots.length > 0 ? [...roots, ...new Set(realPaths(SYSTEM_FILES))] : ["/"];
  const paths = [...closed.paths.filter(needsRule), ...deviceFolders(mounts)];
  for (const top of tops) rules.grant(top, ACCESS.readFolder);
  rules.grantAround(tops, { ...closed, paths }, ACCESS.readFile);
  for (const name of ["zero", "random", "urandom"]) rules.grant(`/dev/${name}`, ACCESS.readFile);
  rules.grant("/dev/null", ACCESS.readFile | ACCESS.writeFile | ACCESS.truncate);
  return rules;
}

/** Differs if the rules for a view would: any entry made, removed or renamed changes its folder's ctime. */
function stampOf(view: View, mounts: string): string {
  const changes = ancestorsOf(view.closed.paths.filter(needsRule)).map((folder) => {
    try {
      return lstatSync(folder).ctimeMs;
    } catch {
      return 0;
    }
  });
  return JSON.stringify([view, changes]) + mounts;
}

export interface SandboxEntrance {
  /** Builds the rules ahead of need. They are used only if nothing that they rest on has changed. */
  rehearse(view: View): void;
  enter(rules: SandboxRules): void;
}

/** The part of the sandbox that is the same for every command. */
function confineCalls(libc: Libc, abi: number): void {
  if (!isSupported(process.arch)) throw new Error(`there is no system call table for ${process.arch}`);
  forbidNewPrivileges(libc);
  dropCapabilities(libc, (capability) => capability !== CAPABILITY.dacReadSearch);
  installFilter(libc, encodeFilter(compileFilter(process.arch, abi >= SINCE_ABI.scopes)));
  limitResource(libc, RESOURCE.coreBytes, 0);
}

export function prepareSandbox(libc: Libc): SandboxEntrance {
  let built: { stamp: string; ruleset: Ruleset } | undefined;

  function build(view: View): Ruleset {
    if (!built) confineCalls(libc, view.abi);
    const mounts = readFileSync("/proc/self/mountinfo", "utf8");
    const stamp = stampOf(view, mounts);
    if (built?.stamp !== stamp) built = { stamp, ruleset: buildRules(libc, view, mounts) };
    return built.ruleset;
  }

  function enter({ view, scratch, cpuSeconds, memoryBytes }: SandboxRules): void {
    const ruleset = build(view);
    if (scratch) ruleset.grant(scratch.path, ALL_ACCESS & ~(ACCESS.makeDevice | ACCESS.makeSocket));
    ruleset.enforce();

    expectClosed(libc, "/proc/self/comm", constants.O_WRONLY);
    for (const path of ["/dev/full", ...view.canaries]) expectClosed(libc, path);
    expectRefusal("a network socket", libc.syscall("socket", AF_INET, SOCK_STREAM, 0));
    expectRefusal("a signal to hostlamp", libc.syscall("kill", process.ppid, 0));

    if (cpuSeconds) limitResource(libc, RESOURCE.cpuSeconds, cpuSeconds);
    limitResource(libc, RESOURCE.fileBytes, scratch?.maxBytes ?? 0);
    limitResource(libc, RESOURCE.dataBytes, memoryBytes);
  }

  return { rehearse: build, enter };
}
