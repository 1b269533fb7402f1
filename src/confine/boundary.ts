import { isWithin } from "../core/paths.ts";

/** What names a file whatever its path, as a bigint `stat` gives it. Inode numbers can exceed 2^53. */
export interface FileIdentity {
  readonly dev: bigint;
  readonly ino: bigint;
  /** Tells a file from a later one that was given the same inode number. */
  readonly birthtimeNs?: bigint;
  readonly nlink?: bigint;
  readonly mode?: bigint;
  readonly ctimeMs?: bigint;
}

export function isSameInode(a: FileIdentity | undefined, b: FileIdentity | undefined): boolean {
  return a !== undefined && a.ino === b?.ino && a.dev === b.dev;
}

/** `outside` is beyond every root. `secret` and `protected` are the two classes of closed file. */
export type Verdict = "open" | "outside" | "secret" | "protected";

/** With no roots, nothing is. */
export function isOutside(realPath: string, roots: readonly string[]): boolean {
  return roots.length > 0 && !roots.some((root) => isWithin(realPath, root));
}

/** Judges a real path, and with `identity` also the file under any other name. */
export type Judge = (realPath: string, identity?: FileIdentity) => Verdict;

export interface Protection {
  readonly path: string;
  /** `hostlamp protect`, the `protect` setting, or flag/flag.txt under the starting folder. */
  readonly origin: "command" | "setting" | "default";
}

/** Notices when watched files are opened. */
export interface Alarm {
  hasRung(): boolean;
  close(): void;
}

/** Which files tools may touch. The guard decides it; the file and shell layers enforce it. */
export interface Boundary {
  /** Real paths of the allowed folders. Empty means the whole host. */
  readonly roots: readonly string[];
  readonly judge: Judge;
  /** A judge for many paths in a row below `folder`. It takes what is protected as it stands now. */
  judgeBelow(folder: string): Judge;
  /** Whether writing here could change hostlamp's own settings or code, even if the file does not exist yet. */
  isOwnConfiguration(realPath: string): boolean;
  /** What is protected, by the names that the person gave. */
  protections(): Protection[];
  /** The closed files and folders known so far, for steering a search around them. It is no substitute for `judge`. */
  knownClosedPaths(folder: string): string[];
  /** Every present name of the protected files and folders. Throws if one has a name that is not known. */
  protectedPaths(): string[];
  /** Like `protectedPaths`, but first searches for the names that are not known. */
  traceProtected(): Promise<string[]>;
  /** An alarm that rings once any process opens a protected file. Nothing while none is protected. */
  watchProtected(): Promise<Alarm | undefined>;
  /** Every present name of the secret files and folders, for the kernel's rules. Throws if one cannot be found. */
  secretPaths(): Promise<string[]>;
  /** Runs the comparison of a guess with a protected file, unless too many guesses at it were wrong. */
  guess(file: FileIdentity, isCorrect: () => boolean): Promise<boolean>;
  close(): void;
}
