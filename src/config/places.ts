import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { Environment } from "../core/programs.ts";

/** Where this process stands and keeps its things. */
export interface Places {
  /** The starting folder: relative paths and commands begin here. */
  readonly cwd: string;
  readonly home: string;
  readonly stateDir: string;
  readonly configDir: string;
  /** Every config.toml that is read, or would be if it existed. */
  readonly configFiles: readonly string[];
  /** Likewise every .env. These may hold keys. */
  readonly envFiles: readonly string[];
}

export function defaultPlaces(env: Environment, cwd: string): Places {
  const home = env.HOME || homedir();
  // The XDG specification has a relative value ignored.
  const base = (value: string | undefined, fallback: string): string =>
    join(value && isAbsolute(value) ? value : join(home, fallback), "hostlamp");
  const configDir = base(env.XDG_CONFIG_HOME, ".config");
  return {
    cwd,
    home,
    stateDir: base(env.XDG_STATE_HOME, ".local/state"),
    configDir,
    configFiles: [join(configDir, "config.toml")],
    envFiles: [join(configDir, ".env")],
  };
}
