import type { Forecast } from "../forecast.ts";

/** A changed file as a checker sees it. */
export interface Candidate {
  /** The name by which its kind was recognised, which may be a link to `realPath`. */
  readonly path: string;
  readonly realPath: string;
  readonly before?: Buffer;
  /** Absent if a step moves, links or deletes the file, and none writes it. */
  readonly after?: Buffer;
}

export interface Finding {
  /** `still invalid` is for what was invalid before the change too. */
  readonly verdict: "broken" | "still invalid" | "unchecked";
  readonly message: string;
}

/** One run of a program on a copy of a configuration. Paths are the real ones unless they went through `staged`. */
export interface Trial {
  /** The files and folders that are copied, with the change in place. The first is beside the main file. */
  readonly copied: readonly [string, ...string[]];
  /** Whether the rest of that folder is linked in, for a program that resolves names against it. */
  readonly withNeighbours?: boolean;
  /** A file that exists only in the copy. */
  readonly wrapper?: { readonly path: string; text(staged: Staged): string };
  /** Rewrites the copies, where the program would misjudge the real text. */
  adapt?(text: string): string;
  args(staged: Staged): string[];
  env?(staged: Staged): Record<string, string>;
  /** Which lines of output tell of a fault. */
  isComplaint(line: string): boolean;
  /** Whether complaints count even if the program exits with 0. */
  readonly isStrict?: boolean;
}

export type Staged = (path: string) => string;

export type Syntax = "json" | "jsonc" | "yaml" | "toml" | "crontab" | "system crontab";

interface KindBase {
  readonly name: string;
  readonly paths: RegExp;
}

export interface ParsedKind extends KindBase {
  /** The strictest first. A file must keep to the first that it kept to before. */
  readonly syntaxes: readonly Syntax[];
  /** Why a file of this name would be ignored, if so. */
  nameFault?(path: string): string | undefined;
}

export interface ProgramKind extends KindBase {
  readonly program: string;
  /** None if the file turns out not to be of this kind, and a finding if it must not be tried. */
  trials(candidate: Candidate, forecast: Forecast): Trial[] | Finding;
}

export type Kind = ParsedKind | ProgramKind;
