import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { entryPath, packagePath } from "../src/core/package.ts";

/** `filesystem` is @modelcontextprotocol/server-filesystem, and `commander` is Desktop Commander. */
export type ServerName = "hostlamp" | "filesystem" | "commander";

export interface Launch {
  readonly command: string;
  readonly args: string[];
  readonly env: Record<string, string>;
}

/** Peers are installed here once, outside the checkout. */
const PEERS_DIR = process.env.BENCH_PEERS ?? join(tmpdir(), `hostlamp-bench-peers-${process.getuid?.()}`);

function peerScript(name: string): string {
  const script = join(PEERS_DIR, "node_modules", name, "dist/index.js");
  if (existsSync(script)) return script;
  mkdirSync(PEERS_DIR, { recursive: true, mode: 0o700 });
  copyFileSync(packagePath("bench/peers/package.json"), join(PEERS_DIR, "package.json"));
  execFileSync("npm", ["install", "--ignore-scripts", "--silent"], { cwd: PEERS_DIR, stdio: "inherit" });
  return script;
}

/** The interpreter of a virtual environment that holds what `peers/NAME.txt` lists. */
export function peerPython(name: "http" | "red-hat"): string {
  const venv = join(PEERS_DIR, `venv-${name}`);
  const python = join(venv, "bin/python");
  const [wanted, installed] = [packagePath(`bench/peers/${name}.txt`), join(venv, "installed.txt")];
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(wanted))) return python;
  mkdirSync(PEERS_DIR, { recursive: true, mode: 0o700 });
  execFileSync("python3", ["-m", "venv", venv], { stdio: "inherit" });
  execFileSync(python, ["-m", "pip", "install", "-q", "--disable-pip-version-check", "-r", wanted], {
    stdio: "inherit",
  });
  copyFileSync(wanted, installed);
  return python;
}

/** No look for updates, no tracing, no banner, and no log line for each call. */
export const QUIET_FASTMCP = {
  FASTMCP_CHECK_FOR_UPDATES: "off",
  FASTMCP_TELEMETRY_MODE: "off",
  FASTMCP_SHOW_SERVER_BANNER: "false",
  FASTMCP_LOG_LEVEL: "ERROR",
};

/** Without these, Desktop Commander reports usage, fetches flags and downloads a browser. */
function quietCommander(home: string): Record<string, string> {
  const browser = join(home, ".claude-server-commander/puppeteer-cache/chrome/stub/chrome-linux64/chrome");
  mkdirSync(dirname(browser), { recursive: true });
  writeFileSync(browser, "", { mode: 0o755 });
  return { DESKTOP_COMMANDER_DISABLE_TELEMETRY: "1", DC_FLAG_URL: 'data:application/json,{"flags":{}}' };
}

/** How to start a server on stdio, with `folder` open to it. */
export function launchOf(
  name: ServerName,
  { env, folder }: { env: { HOME: string }; folder: string },
): Launch {
  const launch = (args: string[], extra = {}): Launch => ({
    command: process.execPath,
    args,
    env: { ...env, ...extra },
  });
  switch (name) {
    case "hostlamp":
      return launch([entryPath("cli"), "mcp"]);
    case "filesystem":
      return launch([peerScript("@modelcontextprotocol/server-filesystem"), folder]);
    case "commander":
      return launch(
        [peerScript("@wonderwhy-er/desktop-commander"), "--no-onboarding"],
        quietCommander(env.HOME),
      );
  }
}
