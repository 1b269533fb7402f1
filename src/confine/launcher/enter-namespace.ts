import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../core/paths.ts";
import { ACCESS, createRuleset, SINCE_ABI } from "../kernel/landlock.ts";
import type { Libc } from "../kernel/libc.ts";
import { ancestorsOf, outermost } from "../kernel/paths.ts";
import { CAPABILITY, dropCapabilities, expectClosed } from "../kernel/privileges.ts";
import type { ClosingRules } from "./job.ts";

const CLONE_NEWNS = 0x20000;
const MS = {
  readOnly: 1,
  noSuid: 2,
  noDev: 4,
  noExec: 8,
  remount: 32,
  bind: 4096,
  recursive: 16_384,
  slave: 1 << 19,
};
const INERT = MS.readOnly | MS.noSuid | MS.noDev;

function bind(libc: Libc, source: string, target: string): void {
  libc.must(`Mounting on ${target}`, libc.mount(source, target, null, MS.bind | MS.recursive, null));
}

/** Binds `source` read-only. Under nodev, even root cannot open /dev/null there. */
function bindInert(libc: Libc, source: string, target: string): void {
  bind(libc, source, target);
  const remount = (flags: number): number =>
    libc.mount(null, target, null, MS.remount | MS.bind | flags, null);
  // A user namespace may not clear a noexec that the source has.
  if (remount(INERT) === -1) libc.must(`Sealing ${target}`, remount(INERT | MS.noExec));
}

/** ramfs has no size, so `df` does not list it. */
function cover(libc: Libc, folder: string, flags = INERT, mode = "0"): void {
  libc.must(`Covering ${folder}`, libc.mount("hostlamp", folder, "ramfs", flags, `mode=${mode}`));
}

/**
 * A folder that is a mount point anywhere in the namespace cannot be renamed. They are made so in a hidden
 * copy of the tree: in the visible one, every ordinary move out of them would cross devices.
 */
function pinFolders(libc: Libc, folders: readonly string[], hidingPlace: string): void {
  const copy = join(hidingPlace, "tree");
  cover(libc, hidingPlace, 0, "700");
  mkdirSync(copy);
  bind(libc, "/", copy);
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) cover(libc, join(copy, folder));
  cover(libc, hidingPlace);
}

/** Any Landlock domain forbids mounting, and looking through /proc at a process outside the namespace. */
function lockIn(libc: Libc, abi: number): void {
  const access = abi >= SINCE_ABI.refer ? ACCESS.refer : ACCESS.makeDevice;
  const rules = createRuleset(libc, abi, access);
  rules.grant("/", access);
  rules.enforce();
}

/** Closes the protected files in a private mount namespace. */
export function enterNamespace(libc: Libc, { abi, files, stateDir, sealed }: ClosingRules): void {
  const isRoot = process.geteuid?.() === 0;
  libc.must("Making a mount namespace", libc.syscall("unshare", CLONE_NEWNS));
  libc.must("Making mounts private", libc.mount(null, "/", null, MS.recursive | MS.slave, null));

  const hidden = outermost([...files.paths, stateDir]);
  const readOnly = outermost(sealed).filter((path) => !hidden.some((folder) => isWithin(path, folder)));
  for (const path of readOnly) bindInert(libc, path, path);
  const hidingPlace = hidden.find((folder) => isWithin(stateDir, folder)) ?? stateDir;
  for (const path of hidden.filter((path) => path !== hidingPlace)) {
    if (statSync(path).isDirectory()) cover(libc, path);
    else bindInert(libc, "/dev/null", path);
  }
  pinFolders(libc, ancestorsOf([...hidden, ...readOnly]), hidingPlace);

  // A plain user is held in by the user namespace already, and Landlock's first version forbids all moves.
  if (isRoot || abi >= SINCE_ABI.refer) lockIn(libc, abi);
  dropCapabilities(
    libc,
    (capability) => !isRoot || capability === CAPABILITY.sysAdmin || capability === CAPABILITY.dacReadSearch,
  );
  for (const path of files.paths) expectClosed(libc, path);
}
