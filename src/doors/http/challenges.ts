import { type Context, Hono } from "hono";
import { missingScope, SCOPES, type Scope, TOKENLESS_CALLER } from "../../access/policy.ts";
import { howToGetToken } from "../../access/tokens.ts";
import type { Config } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import { HTTP_LIMITS } from "../../core/limits/http.ts";
import { shorten } from "../../core/text.ts";
import { SECOND_MS } from "../../core/units.ts";
import { withoutLastSlash } from "../../core/url.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { addressOf, type HttpEnv, isDirectLocalCaller, strangerName } from "./context.ts";
import type { Refuse } from "./origins.ts";

const METADATA_PATH = "/.well-known/oauth-protected-resource";

/** What a client should ask its issuer for. `approve` is for a person's own interface, so it is never suggested. */
const USUAL_SCOPES: readonly Scope[] = ["read", "change"];

function issuersNames({ oauthScopePrefix }: Config, scopes: readonly Scope[]): string[] {
  return scopes.map((scope) => oauthScopePrefix + scope);
}

/** OAuth's names for this server: its MCP endpoint, and the whole of it for REST. */
export function resourceNames({ publicUrl }: Config): [mcp: string, rest: string] {
  if (!publicUrl)
    throw new UserError(
      "invalid_input",
      "oauth_issuer needs public_url, the address that tokens are issued for.",
    );
  const base = withoutLastSlash(publicUrl);
  return [`${base}/mcp`, base];
}

/** Protected-resource metadata (RFC 9728), by which a client finds the issuer. */
export function metadataRoutes(config: Config): Hono {
  const [mcp, rest] = resourceNames(config);
  const metadata = (resource: string): object => ({
    resource,
    resource_name: "hostlamp",
    authorization_servers: [config.oauthIssuer],
    scopes_supported: issuersNames(config, SCOPES),
    bearer_methods_supported: ["header"],
  });
  return new Hono()
    .get(METADATA_PATH, (c) => c.json(metadata(rest)))
    .get(`${METADATA_PATH}/mcp`, (c) => c.json(metadata(mcp)));
}

/** RFC 6750, section 3. */
function challenge(c: Context, config: Config, error: string | undefined, scopes: readonly Scope[]): void {
  const scope = issuersNames(config, scopes).join(" ");
  const metadata =
    config.oauthIssuer && resourceNames(config)[1] + METADATA_PATH + (c.req.path === "/mcp" ? "/mcp" : "");
  const fields = Object.entries({ realm: "hostlamp", error, scope, resource_metadata: metadata }).filter(
    ([, value]) => value,
  );
  c.header("WWW-Authenticate", `Bearer ${fields.map(([name, value]) => `${name}="${value}"`).join(", ")}`);
}

/** The error for a 401, with its challenge set. */
export function unauthorized(c: Context<HttpEnv>, config: Config, reason: string): UserError {
  const error = c.req.header("authorization") === undefined ? undefined : "invalid_token";
  challenge(c, config, error, USUAL_SCOPES);
  // A stranger on the network is not told our paths and account.
  const advice = howToGetToken(isDirectLocalCaller(c) ? config : undefined);
  return new UserError("unauthorized", `${reason} ${advice}`);
}

export function recordRefusal(
  { audit }: Gateway,
  caller: string,
  subject: string,
  error: UserError,
): UserError {
  audit.record({
    caller,
    tool: shorten(subject, 80),
    outcome: "refused",
    code: error.code,
    message: error.message.split(". ", 1)[0],
  });
  return error;
}

/** Refuses before anyone is identified. Only an address's first refusals are recorded, so that a flood cannot fill the record. */
export function strangerRefuser(gateway: Gateway): Refuse {
  const refusals = createFailedAttempts();
  return (c, message) => {
    const error = new UserError("forbidden", message);
    if (refusals.waitSeconds(addressOf(c)) > 0) return error;
    refusals.note(addressOf(c));
    return recordRefusal(gateway, strangerName(c), c.req.path, error);
  };
}

/** Refuses with 401 a tokenless caller, unless `subject` is a tool open to it, and with 403 one that lacks `scope`. */
export function admit(c: Context<HttpEnv>, gateway: Gateway, subject: string, scope?: Scope): void {
  const caller = c.get("caller");
  if (caller === TOKENLESS_CALLER && !caller.tools?.includes(subject)) {
    const error = unauthorized(c, gateway.config, "This needs a token.");
    throw recordRefusal(gateway, caller.name, subject, error);
  }
  if (!scope || caller.scopes.includes(scope)) return;
  challenge(c, gateway.config, "insufficient_scope", [...caller.scopes, scope]);
  throw recordRefusal(gateway, caller.name, subject, missingScope(caller, scope));
}

export interface FailedAttempts {
  note(address: string): void;
  /** How long this address must wait; 0 if it has not failed too often. */
  waitSeconds(address: string): number;
}

export function createFailedAttempts(now: () => number = Date.now): FailedAttempts {
  // Oldest window first.
  const windows = new Map<string, { failures: number; endsAt: number }>();

  return {
    note(address) {
      for (const [known, { endsAt }] of windows) {
        if (endsAt > now() && windows.size < HTTP_LIMITS.trackedAddresses) break;
        windows.delete(known);
      }
      const window = windows.get(address) ?? {
        failures: 0,
        endsAt: now() + HTTP_LIMITS.failedAttemptsWindowMs,
      };
      window.failures++;
      windows.set(address, window);
    },
    waitSeconds(address) {
      const window = windows.get(address);
      if (!window || window.failures < HTTP_LIMITS.failedAttempts) return 0;
      return Math.max(0, Math.ceil((window.endsAt - now()) / SECOND_MS));
    },
  };
}

type Handler<Reply> = (c: Context<HttpEnv>) => Reply | Promise<Reply>;

/** Makes handlers that admit a token with `scope`, or any token, and answer with JSON. */
export function replier(
  gateway: Gateway,
): (scope: Scope | undefined, answer: Handler<object>) => Handler<Response> {
  return (scope, answer) => async (c) => {
    admit(c, gateway, c.req.path, scope);
    return c.json(await answer(c), 200, { "Cache-Control": "no-store" });
  };
}
