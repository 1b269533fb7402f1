import { mkdirSync, statSync } from "node:fs";
import { ownPaths } from "../../config/config.ts";
import type { Fence } from "../../confine/kernel/landlock.ts";
import type { Guarded } from "../../confine/launcher/job.ts";
import { realPaths } from "../../confine/launcher/paths.ts";
import type { ShellOptions } from "../shell.ts";

/** A Node of the system's is left to its package manager: root could as well replace the C library. */
function ownNode(): string[] {
  const { uid } = statSync(process.execPath);
  return uid !== 0 && uid === process.geteuid?.() ? [process.execPath] : [];
}

/** The protected files, and all through which a command could lift their protection. */
export function guardedPaths({ config, state }: ShellOptions, files: Fence): Guarded {
  state.prepare(".");
  try {
    // Only a folder that exists can be sealed.
    mkdirSync(config.configDir, { recursive: true, mode: 0o700 });
  } catch {
    // Then no command can make it either.
  }
  const [stateDir = state.dir] = realPaths([state.dir]);
  return { files, stateDir, sealed: realPaths([...ownPaths(config), ...ownNode()]) };
}
