import { closeSync, constants, mkdirSync, openSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../core/paths.ts";
import { ACCESS, createRuleset, SINCE_ABI } from "../kernel/landlock.ts";
import type { Libc } from "../kernel/libc.ts";
import { ancestorsOf, outermost } from "../kernel/paths.ts";
import { dropCapabilities, evadesConfinement, expectClosed } from "../kernel/privileges.ts";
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

const NOBODY = 65_534;

// procfs makes checks of its own, which root's power over file modes does not pass. The first is a setting
// that can only be written. The second can be listed only by one who may trace process 1, as no confined command may.
const UNREADABLE = "/proc/sys/vm/drop_caches";
const UNLISTABLE = "/proc/1/map_files";

function bind(libc: Libc, source: string, target: string): void {
  libc.must(`Mounting on ${target}`, libc.mount(source, target, null, MS.bind | MS.recursive, null));
}

/** Binds `source` read-only. */
function bindInert(libc: Libc, source: string, target: string): void {
  bind(libc, source, target);
  const remount = (flags: number): number =>
    libc.mount(null, target, null, MS.remount | MS.bind | flags, null);
  // A user namespace may not clear a noexec that the source has.
  if (remount(INERT) === -1) libc.must(`Sealing ${target}`, remount(INERT | MS.noExec));
}

/** ramfs has no size, so `df` does not list it. */
function mountEmpty(libc: Libc, folder: string): void {
  libc.must(`Covering ${folder}`, libc.mount("hostlamp", folder, "ramfs", 0, "mode=700"));
}

/** The kernel refuses everyone but its owner, even root, all access to a FUSE mount. So it needs no server. */
function coverWithFuse(libc: Libc, path: string, isFolder: boolean): boolean {
  let fd: number;
  try {
    fd = openSync("/dev/fuse", "r+");
  } catch {
    return false;
  }
  const type = (isFolder ? constants.S_IFDIR : constants.S_IFREG).toString(8);
  const options = `fd=${fd},rootmode=${type},user_id=${NOBODY},group_id=${NOBODY}`;
  const isCovered = libc.mount("hostlamp", path, "fuse", INERT, options) === 0;
  closeSync(fd);
  return isCovered;
}

/**
 * Makes every use of a path an error. An empty folder or a device in its place would pass for the real
 * thing, and a backup would be made to match. FUSE is best, since it refuses even `stat`; but a user
 * namespace has no second account to give the mount to, and a container may have no /dev/fuse.
 */
function cover(libc: Libc, path: string, isRoot: boolean): void {
  const isFolder = statSync(path).isDirectory();
  if (!(isRoot && coverWithFuse(libc, path, isFolder)))
    bindInert(libc, isFolder ? UNLISTABLE : UNREADABLE, path);
}

function expectUnlistable(path: string): void {
  try {
    readdirSync(path);
  } catch {
    return;
  }
  throw new Error(`the kernel still allowed listing ${path}`);
}

/**
 * A folder that is a mount point anywhere in the namespace cannot be renamed. They are made so in a hidden
 * copy of the tree: in the visible one, every ordinary move out of them would cross devices.
 */
function pinFolders(libc: Libc, folders: readonly string[], hidingPlace: string): void {
  const copy = join(hidingPlace, "tree");
  mountEmpty(libc, hidingPlace);
  mkdirSync(copy);
  bind(libc, "/", copy);
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) mountEmpty(libc, join(copy, folder));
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
  for (const path of hidden) if (path !== hidingPlace) cover(libc, path, isRoot);
  pinFolders(libc, ancestorsOf([...hidden, ...readOnly]), hidingPlace);
  cover(libc, hidingPlace, isRoot);

  // A plain user is held in by the user namespace already, and Landlock's first version forbids all moves.
  if (isRoot || abi >= SINCE_ABI.refer) lockIn(libc, abi);
  dropCapabilities(libc, (capability) => !isRoot || evadesConfinement(capability));
  for (const path of files.paths) expectClosed(libc, path);
  for (const path of hidden) expectUnlistable(path);
}
