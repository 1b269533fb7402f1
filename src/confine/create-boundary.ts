import { realpathSync } from "node:fs";
import type { Config } from "../config/config.ts";
import { explainSystemError, UserError } from "../core/errors.ts";
import { once } from "../core/once.ts";
import { createPrograms } from "../core/programs.ts";
import type { State } from "../state/state.ts";
import { type Boundary, isOutside, type Judge } from "./boundary.ts";
import { limitGuess } from "./closed/guesses.ts";
import { isOwnConfiguration } from "./closed/own-configuration.ts";
import { createProtected } from "./closed/protection.ts";
import { createSecrets } from "./closed/secrets.ts";
import { createMounts } from "./mounts.ts";

function realRoot(root: string): string {
  try {
    return realpathSync.native(root);
  } catch (error) {
    throw explainSystemError(error, `The allowed folder ${root}`);
  }
}

export function createBoundary({ config, state }: { config: Config; state: State }): Boundary {
  const roots = config.root.map(realRoot);
  const programs = createPrograms(config.env);
  const mounts = createMounts(programs);
  const protectedFiles = createProtected(config, state, programs, mounts);
  const secrets = once(() => createSecrets(config, programs, mounts));

  function judgeBelow(folder: string): Judge {
    const trails = protectedFiles.trailsNear(folder);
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

  try {
    // Protected files are held from the start, before anything can move them.
    protectedFiles.trailsNear("/");
  } catch (error) {
    // A damaged record fails each use of a file with its own message, and leaves the other tools working.
    if (!(error instanceof UserError)) throw error;
  }

  return {
    roots,
    judge: (realPath, identity) => judgeBelow(realPath)(realPath, identity),
    judgeBelow,
    isOwnConfiguration: (realPath) => isOwnConfiguration(realPath, config, mounts),
    knownClosedPaths: (folder) => [
      ...secrets().knownPaths(),
      ...protectedFiles.trailsNear(folder).flatMap((trail) => trail.names()),
    ],
    protections: protectedFiles.list,
    protectedPaths: protectedFiles.paths,
    traceProtected: protectedFiles.trace,
    watchProtected: protectedFiles.watch,
    secretPaths: () => secrets().allNames(),
    guess: (file, isCorrect) => limitGuess(state, file, isCorrect),
    close() {
      protectedFiles.close();
      programs.close();
    },
  };
}
