// Why a job's shell line cannot work under cron, whose shell and PATH are not those of a login.
import { basename, dirname, join, resolve } from "node:path";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { someOf } from "../../core/text.ts";
import { KIB } from "../../core/units.ts";
import type { CronJob } from "../../files/formats/crontab.ts";
import type { Account } from "../../host/users.ts";
import { pathsIn } from "../about.ts";
import { isAbsent, readText, statOf } from "../host-files.ts";
import { whyCannotRun, whyCannotWrite, whyRefused } from "../rights.ts";
import type { Sources } from "../sources.ts";

const TOKEN = /\d?>>?&?|&>>?|&&|\|\||[;|&<()]|(?:[^\s;|&<>()'"\\]|\\.|'[^']*'|"[^"]*")+/g;
/** What follows one of these may be meant to be absent, or runs with another PATH. The line is not judged further. */
const GUARD = /^(test|\[|command|which|type|hash|if|for|while|until|case|!|\{|\.|export|eval|exit)$/;
const BUILT_IN = /^(cd|echo|printf|true|false|:|set|umask|ulimit|exec|read|wait|trap|unset|kill|pwd)$/;
const ONLY_BASH = /^(source|\[\[|shopt|declare|pushd)$/;
/** Programs that run the rest of their line. */
const WRAPPER = /^(nice|ionice|nohup|timeout|flock|chronic|exec|time)$/;
const INTERPRETER = /^((ba|da|z)?sh|python[\d.]*|perl|php[\d.]*|ruby|node)$/;
const LOGIN_PATH = [
  "/usr/local/sbin",
  "/usr/local/bin",
  "/usr/sbin",
  "/usr/bin",
  "/sbin",
  "/bin",
  "/snap/bin",
];
const SCRIPT_BYTES = 32 * KIB;
const SCRIPT_COMMANDS = 40;

export interface Setting {
  readonly sources: Sources;
  readonly account: Account;
  readonly searchPath: string;
  readonly shell: string;
}

interface SimpleCommand {
  readonly words: string[];
  /** The files that it redirects output to. */
  readonly outputs: string[];
}

const isLiteral = (word: string): boolean => !/[$`*?[{]/.test(word);

/** The commands that a line runs for certain, up to the first thing that is not understood. */
export function commandsOf(line: string, home: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [{ words: [], outputs: [] }];
  let redirect: string | undefined;
  for (const token of line.replace(/\$\([^()]*\)|`[^`]*`/g, "$_").match(TOKEN) ?? []) {
    const { words, outputs } = commands.at(-1) as SimpleCommand;
    const word = token.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home).replace(/\\(.)|['"]/g, "$1");
    if (token === "||" || token === "(" || token.startsWith("#")) break;
    if (/^(&&|[;|&])$/.test(token)) commands.push({ words: [], outputs: [] });
    else if (/^(\d?>|&>|<)/.test(token)) redirect = token;
    else if (redirect) {
      if (redirect.endsWith(">") && isLiteral(word) && !word.startsWith("/dev/")) outputs.push(word);
      redirect = undefined;
    } else if (words.length === 0 && (GUARD.test(word) || word.startsWith("PATH="))) break;
    else if (words.length > 0 || !/^\w+=/.test(word)) words.push(word);
  }
  return commands.filter(({ words }) => words.length > 0);
}

async function findIn(
  sources: Sources,
  folders: readonly string[],
  name: string,
): Promise<string | undefined> {
  for (const folder of folders) if (await statOf(sources, join(folder, name))) return join(folder, name);
  return undefined;
}

/** Where a login would find a program that cron does not. */
async function offPath({ sources, account, searchPath }: Setting, name: string): Promise<string | undefined> {
  if (await findIn(sources, searchPath.split(":"), name)) return undefined;
  const found = await findIn(
    sources,
    [...LOGIN_PATH, `${account.home}/bin`, `${account.home}/.local/bin`],
    name,
  );
  return found && `${name} is not found: it is ${found}, but cron's PATH is ${searchPath}`;
}

async function whyNotFound(setting: Setting, name: string): Promise<string | undefined> {
  const { sources, searchPath, shell } = setting;
  // With the system's folders outside the allowed ones, nothing can be found.
  if ((await findIn(sources, searchPath.split(":"), name)) || !(await statOf(sources, shell)))
    return undefined;
  return (await offPath(setting, name)) ?? `${name} is not found in cron's PATH, ${searchPath}`;
}

/** Only the lines that are not indented, which no `if` holds. */
async function judgeScript(setting: Setting, path: string): Promise<string | undefined> {
  const text = (await readText(setting.sources, path, SCRIPT_BYTES))?.text ?? "";
  const viaEnv = /^#![ \t]*\/usr\/bin\/env[ \t]+(\w\S*)/.exec(text)?.[1];
  const missing = viaEnv && (await whyNotFound(setting, viaEnv));
  if (missing) return `${path} starts with #!/usr/bin/env ${viaEnv}, but ${missing}`;
  if (!/^#!.*\b(ba|da)?sh\b/.test(text) || /\bPATH=|^\s*(\.|source) |^#!.* -\w*l/m.test(text))
    return undefined;
  const lines = text.split(/<<-?\s*['"]?\w/)[0]?.match(/^[a-z].*/gm) ?? [];
  const names = new Set(lines.flatMap((line) => commandsOf(line, "").map(({ words }) => words[0] ?? "")));
  for (const name of [...names].filter((name) => /^[\w.-]+$/.test(name)).slice(0, SCRIPT_COMMANDS)) {
    const problem = !text.includes(`${name}()`) && (await offPath(setting, name));
    if (problem) return `in ${path}, ${problem}`;
  }
  return undefined;
}

async function judgeProgram(
  setting: Setting,
  cwd: string,
  [name = "", ...args]: readonly string[],
): Promise<string | undefined> {
  const { sources, account } = setting;
  if (!isLiteral(name)) return undefined;
  if (name.includes("/")) {
    const path = resolve(cwd, name);
    const problem = (await whyCannotRun(sources, account, path)) ?? (await judgeScript(setting, path));
    if (problem) return problem;
  } else if (!BUILT_IN.test(name)) {
    const problem = await whyNotFound(setting, name);
    if (problem) return problem;
  }
  const [script = "-"] = args;
  if (INTERPRETER.test(basename(name)) && !script.startsWith("-") && isLiteral(script)) {
    const problem = await whyRefused(sources, account, resolve(cwd, script), "read");
    return problem && !script.startsWith("/") ? `${problem} (a relative path counts from ${cwd})` : problem;
  }
  if (!WRAPPER.test(basename(name))) return undefined;
  // Past its options, its numbers and flock's lock file.
  const rest = args
    .filter((word) => !/^(-|[\d.]+[smhd]?$)/.test(word))
    .slice(basename(name) === "flock" ? 1 : 0);
  return /^\/\S+$/.test(rest[0] ?? "") ? judgeProgram(setting, cwd, rest) : undefined;
}

function isCutShort(command: string): boolean {
  const unquoted = command.replace(/\\.|'[^']*'|"[^"]*"|`[^`]*`|\$\([^()]*\)/g, "");
  return /['"`]|\$\(|\+$/.test(unquoted.replace(/(^|\s)#.*/, ""));
}

export async function whyJobFails(
  setting: Setting,
  { command, input }: CronJob,
): Promise<string | undefined> {
  const { sources, account, shell } = setting;
  if (input !== undefined && isCutShort(command))
    return "cron ends the command at its first unescaped %, which must be written \\%";
  const isBash = /bash|zsh/.test(shell) || sources.host.readLink(shell)?.endsWith("bash");
  let cwd = account.home;
  for (const { words, outputs } of commandsOf(command, account.home)) {
    const [name = "", folder = account.home] = words;
    if (ONLY_BASH.test(name))
      return isBash ? undefined : `${name} is bash's, but cron runs the line with ${shell}`;
    if (name === "mkdir" || (name === "cd" && !isLiteral(folder))) return undefined;
    if (name === "cd") cwd = resolve(cwd, folder);
    let problem =
      name === "cd"
        ? await whyRefused(sources, account, cwd, "enter")
        : await judgeProgram(setting, cwd, words);
    for (const output of outputs) {
      const refusal = await whyCannotWrite(sources, account, resolve(cwd, output));
      problem ??= refusal && `its output cannot go to ${output}, so the shell never starts it: ${refusal}`;
    }
    if (problem) return problem;
  }
  return undefined;
}

/** The paths that a job or its script names and that are not there. A job may make them, so this is only a hint. */
export async function absentPaths(sources: Sources, { command }: CronJob): Promise<string[]> {
  const named = pathsIn(command).slice(0, SCRIPT_COMMANDS);
  const scripts = await Promise.all(named.slice(0, 2).map((path) => readText(sources, path, SCRIPT_BYTES)));
  const bodies = scripts.flatMap((script) =>
    script?.text.startsWith("#!") ? script.text.replace(/^\s*#.*/gm, "") : [],
  );
  const judged = [...new Set([...named, ...bodies.flatMap(pathsIn)])]
    .slice(0, SCRIPT_COMMANDS)
    .map(async (path) => {
      const place = isLiteral(path)
        ? path.replace(/(?<=.)\/$/, "")
        : dirname(path.replace(/[$`*?[{].*/, "x"));
      return (await isAbsent(sources, place)) ? place : [];
    });
  const absent = [...new Set((await Promise.all(judged)).flat())];
  const shown = someOf(absent.slice(0, HOST_LIMITS.culprits), absent.length);
  return absent.length > 0
    ? [`that job names ${shown}, which ${absent.length > 1 ? "do" : "does"} not exist`]
    : [];
}
