import { constants, readFileSync, writeFileSync } from "node:fs";
import { parseMounts } from "../../core/mountinfo.ts";
import { isWithin } from "../../core/paths.ts";
import { ACCESS, ALL_ACCESS, createRuleset, type Ruleset, SINCE_ABI } from "../kernel/landlock.ts";
import type { Libc } from "../kernel/libc.ts";
import { realPaths } from "../kernel/paths.ts";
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
import { compileFilter, encodeFilter, IO_PRIORITY } from "../kernel/seccomp.ts";
import { isSupported } from "../kernel/syscalls.ts";
import type { SandboxRules, View } from "./job.ts";

const LOWEST_NICE = 19;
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

/** When memory runs out, the kernel kills this process and its children before anything else. */
function beKilledFirst(): void {
  try {
    writeFileSync("/proc/self/oom_score_adj", "1000");
  } catch {
    // /proc is read-only here, which leaves the limits on memory.
  }
}

/** The lowest priority for the processor and the disks, for good. */
function giveWay(libc: Libc): void {
  limitResource(libc, RESOURCE.nice, 0);
  libc.syscall("setpriority", 0, 0, LOWEST_NICE);
  libc.syscall("ioprio_set", IO_PRIORITY.ofProcess, 0, IO_PRIORITY.idle);
}

export function enterSandbox(libc: Libc, { view, scratch, memoryBytes }: SandboxRules): void {
  if (!isSupported(process.arch)) throw new Error(`there is no system call table for ${process.arch}`);
  const filter = encodeFilter(compileFilter(process.arch, view.abi >= SINCE_ABI.scopes));
  const ruleset = buildRules(libc, view, readFileSync("/proc/self/mountinfo", "utf8"));
  if (scratch) ruleset.grant(scratch.path, ALL_ACCESS & ~(ACCESS.makeDevice | ACCESS.makeSocket));
  beKilledFirst();

  forbidNewPrivileges(libc);
  dropCapabilities(libc, (capability) => capability !== CAPABILITY.dacReadSearch);
  ruleset.enforce();
  installFilter(libc, filter);

  expectClosed(libc, "/proc/self/comm", constants.O_WRONLY);
  for (const path of ["/dev/full", ...view.canaries]) expectClosed(libc, path);
  expectRefusal("a network socket", libc.syscall("socket", AF_INET, SOCK_STREAM, 0));
  expectRefusal("a signal to hostlamp", libc.syscall("kill", process.ppid, 0));

  limitResource(libc, RESOURCE.coreBytes, 0);
  limitResource(libc, RESOURCE.fileBytes, scratch?.fileBytes ?? 0);
  limitResource(libc, RESOURCE.dataBytes, memoryBytes);
  giveWay(libc);
}
