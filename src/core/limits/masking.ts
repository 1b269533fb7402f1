import { KIB } from "../units.ts";

export const MASKING_LIMITS = {
  /** What is read on each side of a cut, so that a credential is known by its context. More than a 16,384-bit RSA key. */
  marginBytes: 16 * KIB,
  /** Values are not learned from a larger file. */
  learnedFileBytes: 256 * KIB,
  /** Credential files that values are learned from, those with the shortest paths first. */
  learnedFiles: 2000,
  /** Values that are learned from one file. */
  valuesPerFile: 1000,
  /** Paths that are tried for the words of one command. */
  namedPaths: 500,
  /** Once a search has found its text outside credentials in this many files, it only counts the rest. */
  openMatches: 200,
} as const;
