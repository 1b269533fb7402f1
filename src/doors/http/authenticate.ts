import type { Context, MiddlewareHandler } from "hono";
import type { VerifyAccessToken } from "../../access/oauth.ts";
import { type Caller, TOKENLESS_CALLER } from "../../access/policy.ts";
import { TOKEN_PREFIX } from "../../access/tokens.ts";
import type { Config } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { createFailedAttempts, recordRefusal, resourceNames, unauthorized } from "./challenges.ts";
import { addressOf, type HttpEnv, isDirectLocalCaller, strangerName } from "./context.ts";

async function accessTokenVerifier(config: Config): Promise<VerifyAccessToken | undefined> {
  if (!config.oauthIssuer) return undefined;
  const { createAccessTokenVerifier } = await import("../../access/oauth.ts");
  const [mcp, rest] = resourceNames(config);
  const audiences = config.oauthAudience ? [config.oauthAudience] : [mcp, rest, `${rest}/`];
  return createAccessTokenVerifier({
    issuer: config.oauthIssuer,
    audiences,
    scopePrefix: config.oauthScopePrefix,
  });
}

/** Sets `caller`, or refuses the request. */
export async function authenticate(gateway: Gateway): Promise<MiddlewareHandler<HttpEnv>> {
  const { config, tokens } = gateway;
  const verifyAccessToken = await accessTokenVerifier(config);
  const attempts = createFailedAttempts();
  const allowsTokenless = config.publicUrl === undefined && config.oauthIssuer === undefined;

  async function check(header: string, isLimited: boolean): Promise<Caller | string> {
    const secret = /^Bearer +(\S+) *$/i.exec(header)?.[1] ?? "";
    if (verifyAccessToken && secret.startsWith("eyJ")) return verifyAccessToken(secret);
    // What cannot be guessed still passes while an address is limited: behind a proxy, one stranger must not lock everyone out.
    const isChecked = !isLimited || secret.startsWith(TOKEN_PREFIX);
    return (isChecked && tokens.identify(secret)) || "That token is unknown, revoked or expired.";
  }

  async function identify(c: Context<HttpEnv>): Promise<Caller> {
    const header = c.req.header("authorization");
    if (header === undefined && allowsTokenless && isDirectLocalCaller(c)) return TOKENLESS_CALLER;

    const isLimited = attempts.waitSeconds(addressOf(c)) > 0;
    const found = header === undefined ? "This needs a token." : await check(header, isLimited);
    if (typeof found !== "string") return found;

    // Past the limit nothing is recorded either, or a flood would push real entries out of the audit record.
    const waitSeconds = attempts.waitSeconds(addressOf(c));
    if (waitSeconds === 0) {
      attempts.note(addressOf(c));
      throw recordRefusal(gateway, strangerName(c), c.req.path, unauthorized(c, config, found));
    }
    // A request with no token guesses nothing, and OAuth begins with one.
    if (header === undefined) throw unauthorized(c, config, found);
    c.header("Retry-After", String(waitSeconds));
    throw new UserError("rate_limited", `Too many failed attempts. Try again in ${waitSeconds} s.`);
  }

  return async (c, next) => {
    c.set("caller", await identify(c));
    await next();
  };
}
