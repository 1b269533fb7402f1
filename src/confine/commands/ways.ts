/** The three ways of keeping protected files from an approved command. */
import { spawnSync } from "node:child_process";
import { chmodSync, statSync } from "node:fs";
import { once } from "../../core/once.ts";
import type { Environment, Programs } from "../../core/programs.ts";
import type { Libc } from "../kernel/libc.ts";
import { ancestorsOf, realPaths } from "../kernel/paths.ts";
import { withholdDescriptors } from "../kernel/privileges.ts";
import type { Guarded, Job, Start } from "../launcher/job.ts";
import { launcherStart, unconfinable } from "../launcher/launch.ts";
import { makeScratch, removeScratch } from "./scratch.ts";

/** The process to start for a command. With a job, it is a launcher, which then becomes the command. */
export interface Launch extends Start {
  readonly job?: Job;
  readonly account?: { readonly uid: number; readonly gid: number };
}

/** One means of keeping protected files from an approved command. */
export interface Way {
  /** Completes "Protected files are closed to commands by …". */
  readonly name: string;
  /** What else stops working. */
  readonly costs: string;
  readonly user?: string;
  /** Throws a `UserError` if the files would not be closed. */
  confine(start: Start, guarded: Guarded): Promise<Launch>;
  close?(): Promise<void>;
}

/** The cost of any Landlock domain or user namespace. */
const BLIND =
  "commands cannot mount or look into other processes, so package upgrades and init scripts may miss a running service";

export function namespaceWay(abi: number): Way {
  const isRoot = process.geteuid?.() === 0;
  return {
    name: "a private mount namespace",
    costs: isRoot ? BLIND : `${BLIND}; sudo does not work, and other users' files seem to be nobody's`,
    async confine(start, guarded) {
      if (isRoot && abi === 0) throw unconfinable("without Landlock, root can leave it through /proc");
      return { ...launcherStart(!isRoot), job: { ...start, rules: { kind: "namespace", abi, ...guarded } } };
    },
  };
}

export function landlockWay(abi: number, hostEnv: Environment): Way {
  // What is newly made in /tmp itself is unreadable if a protected file lies below it.
  const scratch = once(() => makeScratch(hostEnv));
  return {
    name: "Landlock alone",
    costs: `${BLIND}; sudo does not work; and in the folders above the closed files nothing can be moved, and a new file is refused or stays unreadable until the next command`,
    async confine(start, guarded) {
      if (abi === 0) throw unconfinable("this kernel offers no Landlock");
      const above = ancestorsOf([...guarded.files.paths, guarded.stateDir, ...guarded.sealed]);
      const isTmpSpoilt = realPaths([start.env.TMPDIR || "/tmp"]).some((tmp) => above.includes(tmp));
      const env = isTmpSpoilt ? { ...start.env, TMPDIR: scratch() ?? "/tmp" } : start.env;
      return { ...launcherStart(), job: { ...start, env, rules: { kind: "landlock", abi, ...guarded } } };
    },
    async close() {
      const made = scratch.peek();
      if (made) await removeScratch(made);
    },
  };
}

const STICKY = 0o1000;

interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
}

async function lookUp(user: string, programs: Programs): Promise<Account> {
  if (process.geteuid?.() !== 0) throw unconfinable("only root can run commands as command_user");
  const { stdout } = await programs.run("getent", ["passwd", "--", user]);
  const [name, , uid, gid, , home] = stdout.split(":");
  if (!name || !home) throw unconfinable(`command_user names ${user}, and there is no such account`);
  if (Number(uid) === 0) throw unconfinable("command_user must not be root");
  return { name, uid: Number(uid), gid: Number(gid), home };
}

/** Asked of the kernel as that user, since ACLs and some shared folders do not go by the mode. */
function passing(test: "-r" | "-w" | "-x", paths: readonly string[], { uid, gid }: Account): string[] {
  const script = `for path; do if [ ${test} "$path" ]; then printf '%s\\0' "$path"; fi; done`;
  const { stdout, status } = spawnSync("/bin/sh", ["-c", script, "sh", ...paths], {
    uid,
    gid,
    cwd: "/",
    env: {},
  });
  if (status !== 0) throw unconfinable("no program can be started as command_user");
  return stdout.toString().split("\0").filter(Boolean);
}

/** Takes the protected files' permissions from group and others, and proves that this is enough. */
function closeTo(account: Account, { files, stateDir, sealed }: Guarded): void {
  const hidden = [...files.paths, stateDir];
  const owned = [...hidden, ...sealed].find((path) => statSync(path).uid === account.uid);
  if (owned) throw unconfinable(`${owned} belongs to ${account.name}; give it to another account`);
  // Whether or not it can reach them now: a folder above may be opened later.
  for (const path of hidden) {
    const { mode, gid } = statSync(path);
    const excess = mode & (gid === account.gid ? 0o077 : 0o007);
    if (excess) chmodSync(path, mode & 0o7777 & ~excess);
  }
  const folders = hidden.filter((path) => statSync(path).isDirectory());
  const [open] = [...passing("-r", hidden, account), ...passing("-x", folders, account)];
  if (open) throw unconfinable(`${account.name} can read ${open}, whatever its mode`);
  // Renaming a folder above hostlamp's state would have the next start forget what is protected.
  const above = ancestorsOf([stateDir, ...sealed]).filter((folder) => !(statSync(folder).mode & STICKY));
  const [writable] = passing("-w", [...sealed, ...above], account);
  if (writable)
    throw unconfinable(`${account.name} can write to ${writable}, and so change what hostlamp protects`);
}

/** For a root server that has neither namespaces nor Landlock, as in a container: plain file permissions. */
export function userWay(user: string, programs: Programs, libc: Libc | undefined): Way {
  const found = once(() => lookUp(user, programs));
  return {
    name: `running them as ${user}`,
    costs: `commands have only the rights of ${user}`,
    user,
    async confine(start, guarded) {
      const account = await found();
      closeTo(account, guarded);
      if (libc) withholdDescriptors(libc);
      const identity = { HOME: account.home, USER: account.name, LOGNAME: account.name };
      return {
        ...start,
        env: { ...start.env, ...identity },
        account: { uid: account.uid, gid: account.gid },
      };
    },
  };
}
