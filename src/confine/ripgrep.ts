import { once } from "node:events";
import { createRequire } from "node:module";
import { relative } from "node:path";
import { spellingsOf } from "../core/file-names.ts";
import { FILE_LIMITS } from "../core/limits/files.ts";
import { isWithin } from "../core/paths.ts";
import type { Programs } from "../core/programs.ts";
import { KIB } from "../core/units.ts";

export interface RipgrepJob {
  readonly args: readonly string[];
  readonly cwd: string;
  /** Ends the run with what it has found so far, whereas `signal` fails it. */
  readonly deadline: AbortSignal;
  readonly signal?: AbortSignal;
}

export interface RipgrepEnd {
  readonly outcome: "finished" | "timed_out" | "crashed";
  /** How many files and folders it could not read. */
  readonly unreadable: number;
  /** Why it would not start, such as a malformed glob. */
  readonly complaint?: string;
}

/** The package would give this path too, but loading an ES module adds 10 ms to a first search. */
export function ripgrepPath(): string {
  const inPackage = createRequire(createRequire(import.meta.url).resolve("@vscode/ripgrep"));
  return inPackage.resolve(`@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`);
}

const ALWAYS = ["--no-config", "--no-ignore", "--hidden", "--null"];
// ripgrep holds a whole line in memory however long it is, and a core dump would hold what it had read.
const LIMITED = `ulimit -c 0; ulimit -d ${FILE_LIMITS.searchMemoryBytes / KIB} 2>/dev/null; exec "$@"`;

/** Hands over the paths that ripgrep prints as they come, as raw names. */
export async function runRipgrep(
  programs: Programs,
  { args, cwd, deadline, signal }: RipgrepJob,
  onPaths: (paths: string[]) => void | Promise<void>,
): Promise<RipgrepEnd> {
  const child = programs.start("/bin/sh", ["-c", LIMITED, "sh", ripgrepPath(), ...ALWAYS, ...args], {
    cwd,
    signal,
  });
  const stop = (): void => {
    child.kill("SIGKILL");
    child.stdout.destroy();
    child.stderr.destroy();
    child.unref();
  };
  deadline.addEventListener("abort", stop);
  if (deadline.aborted) stop();

  let unreadable = 0;
  let messages = "";
  child.stderr.setEncoding("latin1").on("data", (text: string) => {
    unreadable += text.split("(os error ").length - 1;
    if (messages.length < KIB) messages += text;
  });

  const read = async (): Promise<void> => {
    let unfinished = "";
    for await (const text of child.stdout.setEncoding("latin1")) {
      const paths = (unfinished + text).split("\0");
      unfinished = paths.pop() ?? "";
      await onPaths(paths);
    }
  };
  try {
    const [[status]] = await Promise.all([once(child, "close", { signal: deadline }), read()]);
    signal?.throwIfAborted();
    const complaint =
      status === 2 && unreadable === 0 ? Buffer.from(messages, "latin1").toString().trim() : undefined;
    return {
      outcome: deadline.aborted ? "timed_out" : status === null ? "crashed" : "finished",
      unreadable,
      complaint,
    };
  } catch (error) {
    if (!deadline.aborted) throw error;
    return { outcome: "timed_out", unreadable };
  } finally {
    deadline.removeEventListener("abort", stop);
    stop();
  }
}

/** One letter with its accents, or one Korean syllable, however it is stored. */
const COMPOSABLE = /\P{M}\p{M}+|[\u1100-\u11ff]+|\P{ASCII}/gu;

/** ripgrep compares bytes, so each such letter becomes a choice of its spellings. In `[…]` there can be no choice. */
function inAnySpelling(glob: string): string {
  const choice = (letter: string): string => {
    const spellings = spellingsOf(letter);
    return spellings.length > 1 && /^\p{L}/u.test(letter) ? `{${spellings.join(",")}}` : letter;
  };
  return glob.replace(/\[[^\]]*\]|\\.|[^[\\]+/g, (part) =>
    /^[[\\]/.test(part) ? part : part.replace(COMPOSABLE, choice),
  );
}

/** ripgrep would take a leading `!` for "not" and `#` for a comment, and anchors a glob with `/`. */
export function matchPattern({ pattern, directory }: { pattern?: string; directory: string }): string[] {
  if (!pattern || pattern === "*") return [];
  const [whole, start] = [pattern.normalize(), directory.normalize()];
  const inside = isWithin(whole, start) && whole !== start ? `/${relative(start, whole)}` : pattern;
  const glob = inside.replace(/^\.\//, "/").replace(/^[!#]/, "\\$&").replace(/\/$/, "/**");
  return [`--glob=${inAnySpelling(glob)}`];
}

export function matchText(text: string): string[] {
  return ["--files-with-matches", "--fixed-strings", "--encoding=none", `--regexp=${text}`];
}

/** Keeps a search which starts in `cwd` out of these files and folders. It must follow any other glob. */
export function skipPaths(cwd: string, paths: readonly string[]): string[] {
  return paths
    .filter((path) => path !== cwd && isWithin(path, cwd))
    .map((path) => `--glob=!/${relative(cwd, path).replace(/[\\*?[\]{} ]/g, "\\$&")}`);
}
