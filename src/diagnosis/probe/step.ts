import type { X509Certificate } from "node:crypto";
import { PROBE_LIMITS } from "../../core/limits/host.ts";
import type { Target } from "../../core/probe-target.ts";
import type { Sources } from "../sources.ts";
import type { Surroundings } from "./reach.ts";
import type { Readings } from "./readings.ts";

export interface Step {
  readonly step: "name" | "route" | "firewall" | "listener" | "connect" | "dns" | "tls" | "http";
  /** A warning is something that stops some clients, but not this probe. */
  readonly status: "ok" | "warning" | "failed";
  readonly detail: string;
  /** What a reader may have to tell apart: a listener only on loopback, rules that ban some sources, or that forward. */
  readonly trait?: "local" | "bans" | "forwards";
}

/** What a part of a probe found. */
export interface Trail {
  readonly steps: Step[];
  /** What was not done, since it needs a person's approval. */
  readonly withheld?: string | undefined;
  readonly certificate?: X509Certificate | undefined;
  /** The server sent something, or closed the connection: it is not hung. */
  readonly hasResponded?: boolean;
}

/** `look` sends nothing at all. `free` sends what needs no approval. */
export type Reach = "look" | "free" | "approved";

/** One probe under way. */
export interface Attempt extends Sources {
  readonly target: Target;
  readonly reach: Reach;
  readonly timeoutMs: number;
  readonly around: Surroundings;
  /** The host that the server may be told it was called by. */
  readonly calledAs: string | undefined;
  /** The address of the other machine whose way in is judged, if one is meant. */
  readonly client?: string | undefined;
  readonly readings: Readings;
}

export const ok = (step: Step["step"], detail: string): Step => ({ step, status: "ok", detail });
export const warning = (step: Step["step"], detail: string): Step => ({ step, status: "warning", detail });
export const failed = (step: Step["step"], detail: string): Step => ({ step, status: "failed", detail });

export function firstFailure(steps: readonly Step[]): Step | undefined {
  return steps.find(({ status }) => status === "failed");
}

/** For a step whose answer is not expected, or not needed. */
export function hurried(attempt: Attempt): Attempt {
  return { ...attempt, timeoutMs: Math.min(attempt.timeoutMs, PROBE_LIMITS.briefStepMs) };
}
