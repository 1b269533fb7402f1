import { escapeRegExp } from "../../core/text.ts";
import { PROCESS_MEMORY, PUBLIC_SSH_FILE, SECRETS } from "./secrets-table.ts";

/** The table as a tree of names, so that expanding it visits only the folders that exist. */
export interface PatternTree {
  readonly names: Map<string, PatternTree>;
  /** Set where the name has a `*`. */
  readonly wildcard?: RegExp;
}

export interface SecretPatterns {
  readonly system: PatternTree;
  readonly home: PatternTree;
  /** True below any folder, not only `/` and the homes: a backup or a container's tree holds the same secrets. */
  matches(path: string): boolean;
}

function expandBraces(pattern: string): string[] {
  const [whole, choices] = /\{([^{}]*)\}/.exec(pattern) ?? [];
  if (whole === undefined || choices === undefined) return [pattern];
  return [...new Set(choices.split(",").flatMap((choice) => expandBraces(pattern.replace(whole, choice))))];
}

function nameSource(name: string): string {
  return name.split("*").map(escapeRegExp).join("[^/]*");
}

function treeSource({ names }: PatternTree): string {
  if (names.size === 0) return "(?:/|$)";
  return `/(?:${[...names].map(([name, below]) => nameSource(name) + treeSource(below)).join("|")})`;
}

export function compileSecrets(): SecretPatterns {
  const system: PatternTree = { names: new Map() };
  const home: PatternTree = { names: new Map() };
  for (const pattern of Object.values(SECRETS).flat().flatMap(expandBraces)) {
    const [start, ...names] = pattern.split("/");
    let tree = start === "~" ? home : system;
    for (const name of names) {
      const wildcard = name.includes("*") ? new RegExp(`^${nameSource(name)}$`) : undefined;
      const below = tree.names.get(name) ?? { names: new Map(), wildcard };
      tree.names.set(name, below);
      tree = below;
    }
  }
  const secret = new RegExp(`${treeSource(system)}|${treeSource(home)}|${PROCESS_MEMORY.source}`);
  return { system, home, matches: (path) => secret.test(path.replace(PUBLIC_SSH_FILE, "")) };
}
