import { closeSync, constants, type Dirent, fstatSync, openSync, readdirSync } from "node:fs";
import { unlessFailing } from "../../core/errors.ts";
import { nameBytes, rawName } from "../../core/file-names.ts";
import { isWithin } from "../../core/paths.ts";
import type { Libc } from "./libc.ts";
import { ancestorsOf } from "./paths.ts";
import { O_PATH } from "./syscalls.ts";

/** LANDLOCK_ACCESS_FS_*, from linux/landlock.h. */
export const ACCESS = {
  writeFile: 1 << 1,
  readFile: 1 << 2,
  readFolder: 1 << 3,
  removeFolder: 1 << 4,
  removeFile: 1 << 5,
  makeDevice: (1 << 6) | (1 << 11),
  makeFolder: 1 << 7,
  makeFile: 1 << 8,
  makeSocket: 1 << 9,
  makeFifo: 1 << 10,
  makeLink: 1 << 12,
  refer: 1 << 13,
  truncate: 1 << 14,
} as const;

export const ALL_ACCESS = Object.values(ACCESS).reduce((all, access) => all | access, 0);

/** The first version of Landlock that has each feature. */
export const SINCE_ABI = { refer: 2, truncate: 3, scopes: 6 } as const;

const FILE_ACCESS = ACCESS.writeFile | ACCESS.readFile | ACCESS.truncate;
const SIGNALS_AND_ABSTRACT_SOCKETS = 3n;
const [ASK_VERSION, PATH_BENEATH] = [1, 1];
const { O_DIRECTORY, O_NOFOLLOW } = constants;

/** The kernel's version of Landlock, or 0 if it has none. */
export function landlockAbi(libc: Libc): number {
  return Math.max(0, libc.syscall("landlock_create_ruleset", 0, 0, ASK_VERSION));
}

/** What a grant must go around. */
export interface Fence {
  readonly paths: readonly string[];
  /** `dev:ino` of files that stay closed whatever they are called by now. */
  readonly inodes?: readonly string[];
}

export interface Ruleset {
  /** Grants access to a file, or to all below a folder. A link, or a path that is not there, grants nothing. */
  grant(path: string, access: number): void;
  /** Landlock has no rule that denies, so this grants every sibling on the way down to each closed path. */
  grantAround(tops: readonly string[], fence: Fence, access: number): void;
  /** Binds this thread and all that it starts. */
  enforce(): void;
}

/** Takes and gives raw names, so that one which is not UTF-8 still finds its file. */
function entriesOf(folder: string): Dirent[] {
  const options = { withFileTypes: true, encoding: "latin1" } as const;
  return unlessFailing(() => readdirSync(Buffer.from(folder, "latin1"), options)) ?? [];
}

export function createRuleset(libc: Libc, abi: number, wanted: number, isScoped = false): Ruleset {
  const unknown =
    (abi < SINCE_ABI.refer ? ACCESS.refer : 0) | (abi < SINCE_ABI.truncate ? ACCESS.truncate : 0);
  const handled = wanted & ~unknown;
  const scopes = isScoped && abi >= SINCE_ABI.scopes ? SIGNALS_AND_ABSTRACT_SOCKETS : 0n;
  const attributes = new BigUint64Array([BigInt(handled), 0n, scopes]);
  const fd = libc.must(
    "Landlock",
    libc.syscall("landlock_create_ruleset", attributes, attributes.byteLength),
  );
  // struct landlock_path_beneath_attr: 64 bits of access, then the descriptor.
  const rule = new Int32Array(3);

  function addRule(path: string, access: number, flags: number, inodes?: readonly string[]): void {
    let target: number;
    try {
      target = openSync(Buffer.from(path, "latin1"), O_PATH | flags);
    } catch {
      return;
    }
    const stats = inodes && fstatSync(target, { bigint: true });
    const add = (bits: number): boolean => {
      rule.set([bits & handled, 0, target]);
      return libc.syscall("landlock_add_rule", fd, PATH_BENEATH, rule, 0) === 0;
    };
    // A file takes only the rights that apply to files. A rule that fails grants nothing, which is safe.
    if (!(stats && inodes?.includes(`${stats.dev}:${stats.ino}`)) && !add(access)) add(access & FILE_ACCESS);
    closeSync(target);
  }

  function grantAround(tops: readonly string[], fence: Fence, access: number): void {
    // A name that is not UTF-8 arrives with escapes.
    const unescaped = fence.paths
      .filter((path) => path.includes("\\x"))
      .map((path) => nameBytes(path).toString("latin1"));
    const closed = new Set([...fence.paths.map(rawName), ...unescaped]);
    const ancestors = new Set(ancestorsOf([...closed]));
    const visit = (path: string, isFolder = false): void => {
      if (closed.has(path)) return;
      if (ancestors.has(path)) {
        for (const entry of entriesOf(path)) {
          const child = `${path === "/" ? "" : path}/${entry.name}`;
          if (entry.isFile() || entry.isDirectory()) visit(child, entry.isDirectory());
        }
      } else if (isFolder) {
        // It may be a dead mount, which `stat` would wait for. No confined command can rename a closed folder.
        addRule(path, access, O_NOFOLLOW | O_DIRECTORY);
      } else addRule(path, access, O_NOFOLLOW, fence.inodes ?? []);
    };
    for (const top of tops) if (!fence.paths.some((path) => isWithin(top, path))) visit(rawName(top));
  }

  return {
    grant: (path, access) => addRule(rawName(path), access, O_NOFOLLOW),
    grantAround,
    enforce() {
      libc.must("Landlock", libc.syscall("landlock_restrict_self", fd, 0));
    },
  };
}
