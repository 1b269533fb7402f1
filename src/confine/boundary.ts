import { type BigIntStats, realpathSync } from "node:fs";
import { type Config, ownPaths } from "../config/config.ts";
import { explainSystemError, UserError } from "../core/errors.ts";
import { asStored } from "../core/file-names.ts";
import { once } from "../core/once.ts";
import { isWithin } from "../core/paths.ts";
import type { Programs } from "../core/programs.ts";
import type { State } from "../state/state.ts";
import { entryAt, isSameInode, realLocation, targetAt } from "./entries.ts";
import { createMounts, isDeadMount, type Mounts } from "./mounts.ts";
import { type Judge, type Pinned, pinIfOpen, refusal } from "./pin.ts";
import type { Alarm } from "./protected/alarm.ts";
import { createProtections, type Protecting, type Protection } from "./protected/protections.ts";
import type { Intent } from "./secrets/finder.ts";
import { createSecrets } from "./secrets/secrets.ts";

/** Where a path leads, or would lead if it existed. */
export interface Place {
  readonly realPath: string;
  /** Of what the path leads to. Absent if nothing is there, or this account cannot see it. */
  readonly stats: BigIntStats | undefined;
}

/**
 * Decides which files can be reached, and is the only way to them. Every method that takes a caller's path
 * first makes sure that the mounts on the way answer, and refuses the path if one does not.
 */
export interface Boundary {
  /** Real paths of the allowed folders. Empty means the whole host. */
  readonly roots: readonly string[];
  readonly mounts: Mounts;

  /**
   * An absolute path with its accents spelt as they are stored. Refuses one that leads outside the roots.
   * A closed file passes, since names are not secret.
   */
  admit(path: string): Promise<string>;
  /** Follows an absolute path without judging it. */
  locate(path: string): Promise<Place>;
  /** Opens a file or folder for reading. Refuses a closed one. Errors of the system are left unexplained. */
  open(path: string, kind: "file" | "folder"): Promise<Pinned>;
  /** Whether a guess is the whole content of a protected file. */
  verify(path: string, guess: string): Promise<boolean>;

  readonly judge: Judge;
  /** A judge for many paths in a row below `folder`. It takes what is protected as it stands now. */
  judgeBelow(folder: string): Judge;
  /** Whether writing here could change hostlamp's own settings or code, even if the file does not exist yet. */
  isOwnConfiguration(realPath: string): boolean;
  /** The closed files and folders known so far, for steering a search around them. It is no substitute for `judge`. */
  knownClosedPaths(folder: string): string[];

  /** What is protected, by the names that the person gave. */
  protections(): Protection[];
  /** Protects a path for all of this user's processes. Doing so again accepts the names that cannot be found. */
  protect(path: string): Promise<Protecting>;
  /** Lifts what `protect` did, however the path was spelt. Tells whether there was anything to lift. */
  unprotect(path: string): Promise<boolean>;
  /** An alarm that rings once any process opens a protected file. Nothing while none is protected. */
  watchProtected(): Promise<Alarm | undefined>;

  /** Every present name of the protected files and folders. Throws if one has a name that is not known. */
  protectedPaths(): string[];
  /** Like `protectedPaths`, but first searches for the names that are not known. */
  traceProtected(): Promise<string[]>;
  /** Every present name of the secret files and folders, for the kernel's rules. Throws if one cannot be found. */
  secretPaths(intent?: Intent): Promise<string[]>;
  /** The real paths of the files whose names suggest credentials, as of now and unjudged. It is cheap to repeat. */
  credentialFiles(): Promise<string[]>;
  close(): void;
}

export interface BoundaryOptions {
  readonly config: Config;
  readonly state: State;
  readonly programs: Programs;
}

/** With no roots, nothing is outside. */
export function isOutside(realPath: string, roots: readonly string[]): boolean {
  return roots.length > 0 && !roots.some((root) => isWithin(realPath, root));
}

function realRoot(root: string): string {
  try {
    return realpathSync.native(root);
  } catch (error) {
    throw explainSystemError(error, `The allowed folder ${root}`);
  }
}

function isOwnConfiguration(realPath: string, config: Config, mounts: Mounts): boolean {
  const { aliasesOf, remoteOf } = mounts.table();
  const named = [...ownPaths(config), config.stateDir, process.execPath];
  const own = [...named, ...named.map(mounts.locate)];
  const names = [realPath, ...aliasesOf(realPath)];
  const file = entryAt(realPath);
  const isLinkTo = (path: string): boolean =>
    file !== undefined && remoteOf(path) === remoteOf(realPath) && isSameInode(file, entryAt(path));
  return own.some((path) => names.some((name) => isWithin(name, path)) || isLinkTo(path));
}

export function createBoundary({ config, state, programs }: BoundaryOptions): Boundary {
  const roots = config.root.map(realRoot);
  const mounts = createMounts(programs);
  const protections = createProtections(config, state, programs, mounts);
  const secrets = once(() => createSecrets(config, mounts));
  const finder = once(async () =>
    (await import("./secrets/finder.ts")).createFinder({
      config,
      roots,
      programs,
      mounts,
      secrets: secrets(),
    }),
  );

  function judgeBelow(folder: string): Judge {
    const trails = protections.trailsNear(folder);
    const { aliasesOf } = mounts.table();
    return (realPath, identity) => {
      if (isOutside(realPath, roots)) return "outside";
      const names = [realPath, ...aliasesOf(realPath)];
      // A secret stays one even if it is protected too, since a protected file can be guessed at.
      if (names.some(secrets().hasPath) || (identity && secrets().hasFile(identity))) return "secret";
      const isProtected = trails.some(
        (trail) => names.some(trail.hasPath) || (identity && trail.hasFile(identity)),
      );
      return isProtected ? "protected" : "open";
    };
  }
  const judge: Judge = (realPath, identity) => judgeBelow(realPath)(realPath, identity);

  async function admit(typed: string): Promise<string> {
    try {
      await mounts.reach(typed);
      const { remoteOf } = mounts.table();
      const isSafe = (path: string): boolean =>
        [undefined, remoteOf(mounts.locate(typed))].includes(remoteOf(mounts.locate(path)));
      // A remote mount that has not been asked yet is not touched. That it is mounted there shows that the name exists.
      const path = asStored(typed, (spelt) => !isSafe(spelt) || entryAt(spelt) !== undefined);
      if (path !== typed) await mounts.reach(path);
      if (roots.length === 0 || !isOutside(realLocation(path), roots)) return path;
    } catch (error) {
      // A path outside the roots gets the same answer whatever is mounted there.
      if (!(isDeadMount(error) && isOutside(mounts.locate(error.deadPath), roots))) throw error;
    }
    throw refusal(typed, "outside", roots);
  }

  try {
    // Protected files are held from the start, before anything can move them.
    protections.trailsNear("/");
  } catch (error) {
    // A damaged record fails each use of a file with its own message, and leaves the other tools working.
    if (!(error instanceof UserError)) throw error;
  }

  return {
    roots,
    mounts,
    admit,
    async locate(path) {
      await mounts.reach(path);
      return { realPath: realLocation(path), stats: targetAt(path) };
    },
    open: async (path, kind) =>
      pinIfOpen({ judge, roots }, { path, kind, isRemote: await mounts.reach(path) }),
    verify: async (path, guess) =>
      (await import("./protected/verify.ts")).verify({ judge, roots, mounts, state }, path, guess),
    judge,
    judgeBelow,
    isOwnConfiguration: (realPath) => isOwnConfiguration(realPath, config, mounts),
    knownClosedPaths: (folder) => [
      ...secrets().knownPaths(),
      ...protections.trailsNear(folder).flatMap((trail) => trail.names()),
    ],
    protections: protections.list,
    protect: protections.add,
    unprotect: protections.remove,
    watchProtected: protections.watch,
    protectedPaths: protections.paths,
    traceProtected: protections.trace,
    secretPaths: async (intent) => (await finder()).secretPaths(intent),
    credentialFiles: async () => (await finder()).credentialFiles(),
    close() {
      protections.close();
      void finder.peek()?.then(
        ({ close }) => close(),
        () => undefined,
      );
    },
  };
}
