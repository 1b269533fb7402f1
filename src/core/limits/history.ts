import { SECOND_MS } from "../units.ts";

export const HISTORY_LIMITS = {
  /** How often a server asks whether the one that keeps the watch has ended. */
  takeOverMs: 2 * SECOND_MS,
} as const;
