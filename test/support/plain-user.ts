import { chmodSync, cpSync, lchownSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { packagePath } from "../../src/core/package.ts";
import { connectClient, YES } from "./mcp-clients.ts";
import { lacksRoot } from "./needs.ts";
import { runProgram, startProgram } from "./program.ts";
import { scratch, type Tree } from "./scratch.ts";

export type Account = "root" | "plain";

const IS_ROOT = process.getuid?.() === 0;
/** The ids of no account, so that a test owns nothing but its fixtures. */
export const PLAIN_ID = 54_321;

/** For `describe.each(ACCOUNTS)`. */
export const ACCOUNTS: Account[] = lacksRoot() ? ["plain"] : ["root", "plain"];

const RUN_TIME_FILES = [
  "package.json",
  "dist/node",
  "node_modules/koffi",
  "node_modules/@koromix",
  "node_modules/@vscode",
];
let copy: string | undefined;
afterAll(() => copy && rmSync(copy, { recursive: true, force: true }));

/** The build and Node, where anyone can read them: the checkout may lie below /root. */
function readableCopy() {
  if (copy) return copy;
  copy = mkdtempSync(join(tmpdir(), "hostlamp-build-"));
  chmodSync(copy, 0o755);
  for (const name of RUN_TIME_FILES) {
    cpSync(packagePath(name), join(copy, name), { recursive: true, dereference: true });
  }
  if (!process.execPath.startsWith("/usr/")) cpSync(process.execPath, join(copy, "node"));
  return copy;
}

/** The program and arguments that start the built command as `account`. */
function hostlampAs(account: Account): [string, ...string[]] {
  const build = readableCopy();
  const node = process.execPath.startsWith("/usr/") ? process.execPath : join(build, "node");
  const cli = join(build, "dist/node/cli.js");
  return [...asAccount(account), node, cli] as [string, ...string[]];
}

/** What to put before a program so that it runs as `account`. */
export function asAccount(account: Account): string[] {
  if (account === "root" || !IS_ROOT) return [];
  return ["setpriv", `--reuid=${PLAIN_ID}`, `--regid=${PLAIN_ID}`, "--clear-groups"];
}

/** Hands a folder and all in it to `account`. */
export function giveTo(account: Account, folder: string) {
  if (account === "root" || !IS_ROOT) return folder;
  for (const name of ["", ...readdirSync(folder, { recursive: true, encoding: "utf8" })]) {
    lchownSync(join(folder, name), PLAIN_ID, PLAIN_ID);
  }
  return folder;
}

interface Options {
  /** Files in the starting folder. */
  files?: Tree;
  homeFiles?: Tree;
  env?: Record<string, string>;
  /** Policy flags for every `call` and server. */
  flags?: string[];
  /** A program and its arguments that hostlamp is started through. */
  through?: string[];
}

/** A user of the built command as root or without privileges, who owns a scratch HOME and starting folder. */
export function userAs(account: Account, options: Options = {}) {
  const { files, homeFiles, flags = [], through = [] } = options;
  const cwd = giveTo(account, scratch(files));
  const home = giveTo(account, scratch(homeFiles));
  const env = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: home, ...options.env };
  const [command = "", ...prefix] = [...through, ...hostlampAs(account)];

  const start = (...args: string[]) => startProgram([command, ...prefix, ...args], { cwd, env }).child;
  const run = (...args: string[]) => runProgram([command, ...prefix, ...args], { cwd, env });

  /** For an MCP client's stdio transport. */
  const stdio = (...args: string[]) => ({ command, args: [...prefix, "mcp", ...flags, ...args], cwd, env });

  /** Starts a server, with a client that says yes to every question. */
  async function connect(...args: string[]) {
    const questions: string[] = [];
    const { client, transport, ...session } = await connectClient(stdio("--structured", ...args), {
      sdk: "v2 on the older revision",
      onQuestion(message) {
        questions.push(message);
        return YES;
      },
    });
    async function call(name: string, parameters: Record<string, unknown> = {}) {
      const { text, isError, structuredContent } = await session.call(name, parameters);
      return { text, isError: isError === true, result: structuredContent };
    }
    return { client, call, questions, pid: transport.pid as number };
  }

  return { cwd, home, env, start, run, stdio, connect };
}
