import { existsSync } from "node:fs";
import type { Config } from "../config/config.ts";
import { envNamesOf, SETTING_NAMES, settingOf } from "../config/settings.ts";
import type { Argv, Environment } from "../core/programs.ts";
import { searchPath } from "../core/programs.ts";

/** Nobody is there to press a key. */
const UNATTENDED = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  SYSTEMD_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  DEBIAN_FRONTEND: "noninteractive",
};

// `npm start` adds npm_ names, which would point a command's own npm at hostlamp's folder.
const OURS = /^(HOSTLAMP_|npm_)|_API_KEY$|^ANTHROPIC_AUTH_TOKEN$/;
const LOCALE = /^(LANG|LC_[A-Z]+|TZ|USER|LOGNAME)$/;

function only(env: Environment, isKept: (name: string) => boolean): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => isKept(name)));
}

function common({ env, home }: Config): Environment {
  return { HOME: home, PATH: searchPath(env).join(":"), ...UNATTENDED };
}

/** The account's environment, less hostlamp's own token and model keys. */
export function approvedEnvironment(config: Config): Environment {
  const secrets = SETTING_NAMES.filter((name) => settingOf(name).isSecret).flatMap(envNamesOf);
  return { ...only(config.env, (name) => !OURS.test(name) && !secrets.includes(name)), ...common(config) };
}

/** Nothing of the account's environment but its name, language and time zone. */
export function cleanEnvironment(config: Config): Environment {
  return { LANG: "C.UTF-8", ...only(config.env, (name) => LOCALE.test(name)), ...common(config) };
}

/** Models write bash. It is not sought on the PATH, where an earlier command could have put its own. */
export function shellArgv(command: string): Argv {
  return [["/bin/bash", "/usr/bin/bash"].find(existsSync) ?? "/bin/sh", "-c", "--", command];
}
