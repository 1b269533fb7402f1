import { isIP } from "node:net";
import type { Context, MiddlewareHandler } from "hono";
import type { Config } from "../../config/config.ts";
import { shortLine } from "../../core/text.ts";
import { isLoopback, urlHost } from "../../core/url.ts";

const withoutPort = (authority: string): string => authority.replace(/:\d*$/, "").toLowerCase();
const shown = (header: string): string => shortLine(header, 100);

function authorityOf(c: Context): string {
  return c.req.header("host") ?? new URL(c.req.url).host;
}

/** The name by which the client addressed us. */
export function requestedHost(c: Context): string {
  return withoutPort(authorityOf(c));
}

/** Gives the error to throw. */
export type Refuse = (c: Context, message: string) => Error;

/** Refuses names that we were not told of, which is what stops DNS rebinding. */
export function checkHost({ host, allowHost, publicUrl }: Config, refuse: Refuse): MiddlewareHandler {
  const hostnameOf = (name: string): string =>
    name.includes("://") ? new URL(name).hostname : withoutPort(isIP(name) ? urlHost(name) : name);
  const names = new Set([host, ...allowHost, ...(publicUrl ? [publicUrl] : [])].map(hostnameOf));
  // An address cannot be rebound, so a server on the network answers to all of its own.
  const isOwnAddress = (name: string): boolean =>
    !isLoopback(host) && isIP(name.replace(/^\[|\]$/g, "")) !== 0;
  return (c, next) => {
    const name = requestedHost(c);
    if (isLoopback(name) || names.has(name) || isOwnAddress(name)) return next();
    throw refuse(
      c,
      `This server does not answer to the name ${shown(name)}. If it should, start it with --allow-host ${shown(name)}`,
    );
  };
}

/** Refuses pages of other sites, and gives CORS headers to those that may call. */
export function checkOrigin({ cors, publicUrl }: Config, refuse: Refuse): MiddlewareHandler {
  const origins = new Set([...cors, ...(publicUrl ? [publicUrl] : [])].map((url) => new URL(url).origin));
  const isAllowed = (origin: string, c: Context): boolean => {
    const authority = /^https?:\/\/(.+)$/.exec(origin)?.[1];
    if (authority === undefined) return false;
    return origins.has(origin) || isLoopback(withoutPort(authority)) || authority === authorityOf(c);
  };

  return async (c, next) => {
    const origin = c.req.header("origin");
    if (origin === undefined) return next();
    if (!isAllowed(origin, c)) {
      const fix = `If they should, start it with --cors ${shown(origin)}, or with --allow-host if that is its own name.`;
      throw refuse(c, `Pages at ${shown(origin)} may not call this server. ${fix}`);
    }
    if (c.req.method === "OPTIONS") {
      c.res = c.body(null, 204, {
        "Access-Control-Allow-Methods": "GET, POST, DELETE, OPTIONS",
        "Access-Control-Allow-Headers":
          c.req.header("access-control-request-headers") ?? "Authorization, Content-Type",
        "Access-Control-Max-Age": "600",
      });
    } else {
      await next();
    }
    c.header("Access-Control-Allow-Origin", origin);
    c.header("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After");
    c.header("Vary", "Origin", { append: true });
  };
}
