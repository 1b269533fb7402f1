import { selfCommand } from "../config/self-command.ts";
import type { Host } from "../host/host.ts";
import { createState } from "../state/state.ts";
import type { Point } from "./point.ts";
import { readSpan } from "./store.ts";

/** Held by the one server of an account that keeps the watch. */
export const WATCH_LOCK = "watch.lock";

/** What the recorder knows and the disk does not. Only its own process sees it. */
export interface Recording {
  /** The samples that wait to be written. */
  unwritten?: () => readonly Point[];
  /** The last sample, with every program. */
  latest?: Point | undefined;
}

const emptyRecording = (): Recording => ({});

export const recordingOf = (host: Host): Recording => host.remember(emptyRecording);

/** The points that reach into a span, oldest first. */
export function readHistory(host: Host, sinceMs: number, untilMs: number, budgetBytes?: number): Point[] {
  const stored = readSpan(host.config.stateDir, sinceMs, untilMs, budgetBytes);
  const afterMs = stored.at(-1)?.end ?? sinceMs;
  const unwritten = recordingOf(host).unwritten?.() ?? [];
  return stored.concat(unwritten.filter(({ start, end }) => end > afterMs && start < untilMs));
}

export function isRecording(host: Host): boolean {
  return recordingOf(host).unwritten !== undefined || createState(host.config.stateDir).isHeld(WATCH_LOCK);
}

export function howToRecord({ config }: Host): string {
  return `Nothing records this host's history for this account. It is recorded while this runs, without --no-watch: ${selfCommand(config, "serve")}`;
}
