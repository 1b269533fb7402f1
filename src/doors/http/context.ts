import type { IncomingMessage } from "node:http";
import type { Context } from "hono";
import type { Caller } from "../../access/policy.ts";
import { isLoopback } from "../../core/url.ts";
import { requestedHost } from "./origins.ts";

/** What the listener knows of a request beyond its text. */
export interface Peer {
  /** Absent behind a web-standard `fetch`. */
  readonly incoming?: IncomingMessage;
  /** The path under which another app has mounted us. */
  readonly prefix?: string;
  /** Set only by our own listener, and only when it is bound to loopback. */
  readonly isLoopbackListener?: boolean;
}

export interface HttpEnv {
  Bindings: Peer;
  Variables: { caller: Caller };
}

/** The REST form of `REQUIRE_HUMAN_META`. */
export const REQUIRE_HUMAN_HEADER = "Hostlamp-Require-Human";

const FORWARDING_HEADERS = [
  "forwarded",
  "via",
  "x-forwarded-for",
  "x-forwarded-host",
  "x-forwarded-proto",
  "x-real-ip",
  "cf-connecting-ip",
];

export function addressOf(c: Context<HttpEnv>): string {
  return c.env.incoming?.socket.remoteAddress ?? "";
}

/** What the audit record calls someone whom we know only by address. */
export function strangerName(c: Context<HttpEnv>): string {
  return `address:${addressOf(c) || "unknown"}`;
}

/** Whether the request comes from this machine, and not through a proxy on it. */
export function isDirectLocalCaller(c: Context<HttpEnv>): boolean {
  return (
    c.env.isLoopbackListener === true &&
    isLoopback(addressOf(c)) &&
    isLoopback(requestedHost(c)) &&
    !FORWARDING_HEADERS.some((name) => c.req.header(name) !== undefined)
  );
}
