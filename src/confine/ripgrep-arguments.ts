import { relative } from "node:path";
import { isWithin } from "../core/paths.ts";

/** ripgrep would take a leading `!` for "not" and `#` for a comment, and anchors a glob with `/`. */
export function matchPattern({ pattern, directory }: { pattern?: string; directory: string }): string[] {
  if (!pattern || pattern === "*") return [];
  const inside =
    isWithin(pattern, directory) && pattern !== directory ? `/${relative(directory, pattern)}` : pattern;
  return [`--glob=${inside.replace(/^\.\//, "/").replace(/^[!#]/, "\\$&").replace(/\/$/, "/**")}`];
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
