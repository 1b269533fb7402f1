import { DAY_MS, MINUTE_MS, SECOND_MS } from "../units.ts";

export const WEB_LIMITS = {
  /** How long a sign-in link may wait to be used. */
  signInLinkMs: 5 * MINUTE_MS,
  /** How long a browser stays signed in. */
  sessionMs: DAY_MS,
  /** The longest silence on a streamed answer, so that a proxy does not hang up on a slow model. */
  heartbeatMs: 15 * SECOND_MS,
  /** The wait before a server that found the disk full tries again to make itself known to `hostlamp open`. */
  fullDiskRetryMs: SECOND_MS,
  /** A model's name, as typed into the picker. */
  modelNameChars: 300,
} as const;
