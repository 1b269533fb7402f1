import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";
import { packagePath } from "../../src/core/package.ts";
import { createPrograms } from "../../src/core/programs.ts";
import { writeTree } from "../support/scratch.ts";

export const CHECKOUT = packagePath("");
export const exec = promisify(execFile);

/** A folder outside the checkout, kept until this file's tests end, in which npm finds no compiler. */
export function installer() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "hostlamp-package-")));
  afterAll(() => rmSync(root, { recursive: true, force: true }));

  const bin = join(root, "bin");
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, "node"));
  for (const name of ["npm", "sh", "git", "sed", "basename", "uname"])
    symlinkSync(createPrograms(process.env).which(name), join(bin, name));

  // npm keeps the user's registry and cache, but none of the settings of the script that runs these tests.
  const env = {
    ...Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)|^NODE_ENV$/.test(name)),
    ),
    PATH: bin,
    npm_config_userconfig: process.env.npm_config_userconfig ?? join(process.env.REAL_HOME, ".npmrc"),
    npm_config_cache: process.env.npm_config_cache ?? join(process.env.REAL_HOME, ".npm"),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
  };
  const npm = (cwd: string, ...args: string[]) => exec(join(bin, "npm"), args, { cwd, env });

  /** Packs the checkout as it is built. */
  async function pack() {
    // npm 10 runs `prepare` all the same, which would rebuild dist under other tests.
    const noScripts = ["--ignore-scripts", "--script-shell=/bin/true"];
    const { stdout } = await npm(root, "pack", "--silent", ...noScripts, CHECKOUT);
    return join(root, stdout.trim());
  }

  /** A git URL for the checkout's sources, uncommitted edits included. */
  async function gitUrl() {
    const repository = join(root, "hostlamp.git");
    await exec("git", ["init", "--quiet", "--bare", repository]);
    const author = ["-c", "user.name=test", "-c", "user.email=test@localhost"];
    const git = (...args: string[]) =>
      exec("git", [...author, `--git-dir=${repository}`, "--work-tree=.", ...args], { cwd: CHECKOUT });
    await git("add", "--all");
    await git("commit", "--quiet", "--message=Sources");
    return `git+file://${repository}`;
  }

  /** A new project that depends on `source`. */
  async function project(name: string, source: string, ...flags: string[]) {
    const folder = writeTree(join(root, name), { "package.json": '{ "type": "module" }' });
    await npm(folder, "install", ...flags, source);
    return folder;
  }

  /** Gives the installed command. */
  async function global(name: string, source: string, ...flags: string[]) {
    await npm(root, "install", "--global", "--prefix", join(root, name), ...flags, source);
    return join(root, name, "bin/hostlamp");
  }

  return { pack, gitUrl, project, global };
}
