import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { messageOf, UserError } from "../core/errors.ts";
import { HTTP_LIMITS } from "../core/limits/http.ts";
import { oneLine } from "../core/text.ts";
import { withoutLastSlash } from "../core/url.ts";
import { type Caller, SCOPES } from "./policy.ts";

export interface OAuthOptions {
  readonly issuer: string;
  /** A token must be meant for one of these. */
  readonly audiences: readonly string[];
  /** What the issuer puts before the name of each of our scopes. */
  readonly scopePrefix: string;
}

/** Gives the holder of an access token, or why the token is no good. Throws if the issuer cannot be reached. */
export type VerifyAccessToken = (token: string) => Promise<Caller | string>;

// Public-key algorithms only: with a shared secret, whoever can verify can forge.
const ALGORITHMS = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
  "Ed25519",
];

interface Issuer {
  /** As the issuer spells its name, which may differ from the setting by a last slash. */
  readonly name: string;
  readonly keys: JWTVerifyGetKey;
}

/** OpenID Connect appends its well-known path; RFC 8414 puts it before the issuer's own. */
async function discover(issuer: string): Promise<Issuer> {
  const { origin, pathname } = new URL(issuer);
  const places = [
    `${withoutLastSlash(issuer)}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${withoutLastSlash(pathname)}`,
  ];
  for (const place of places) {
    const response = await fetch(place, { signal: AbortSignal.timeout(HTTP_LIMITS.issuerTimeoutMs) });
    if (!response.ok) continue;
    const { issuer: name, jwks_uri: keysUrl } = await response.json();
    if (withoutLastSlash(String(name)) !== withoutLastSlash(issuer))
      throw new Error(`it calls itself ${oneLine(String(name))}`);
    const keys = createRemoteJWKSet(new URL(keysUrl), {
      timeoutDuration: HTTP_LIMITS.issuerTimeoutMs,
      cooldownDuration: HTTP_LIMITS.issuerRefetchMs,
      cacheMaxAge: HTTP_LIMITS.issuerKeysMs,
    });
    return { name, keys };
  }
  throw new Error(`it has no metadata at ${places[0]}`);
}

function callerOf({ sub, client_id, azp, scope, scp }: JWTPayload, scopePrefix: string): Caller {
  const granted = [scope ?? scp].flat().flatMap((claim) => String(claim).split(" "));
  const holder = [sub, client_id ?? azp].filter(Boolean).map((part) => encodeURIComponent(String(part)));
  // Entra is asked for `api://APP-ID/read`, and puts only `read` in the token.
  const prefixes = [scopePrefix, scopePrefix.slice(scopePrefix.lastIndexOf("/") + 1)];
  const scopes = SCOPES.filter((known) => prefixes.some((prefix) => granted.includes(prefix + known)));
  return { name: `oauth:${holder.join(":")}`, scopes };
}

function flawOf(error: unknown, { audiences }: OAuthOptions): string | undefined {
  if (error instanceof errors.JWTExpired) return "That token has expired.";
  if (error instanceof errors.JWTClaimValidationFailed) {
    return error.claim === "aud"
      ? `That token's audience is not ${audiences[0]}.`
      : `That token's "${error.claim}" claim is missing or wrong.`;
  }
  const isIssuersFault =
    error instanceof errors.JWKSTimeout || (error as errors.JOSEError).code === errors.JOSEError.code;
  return error instanceof errors.JOSEError && !isIssuersFault
    ? "That token was not signed by this server's issuer."
    : undefined;
}

export function createAccessTokenVerifier(options: OAuthOptions): VerifyAccessToken {
  let discovery: Promise<Issuer> | undefined;

  function findIssuer(): Promise<Issuer> {
    discovery ??= discover(options.issuer).catch((error: unknown) => {
      setTimeout(() => {
        discovery = undefined;
      }, HTTP_LIMITS.issuerRefetchMs).unref();
      throw error;
    });
    return discovery;
  }

  return async (token) => {
    try {
      const { name, keys } = await findIssuer();
      const { payload } = await jwtVerify(token, keys, {
        issuer: name,
        audience: [...options.audiences],
        algorithms: ALGORITHMS,
        requiredClaims: ["exp", "sub"],
      });
      return callerOf(payload, options.scopePrefix);
    } catch (error) {
      const flaw = flawOf(error, options);
      if (flaw) return flaw;
      throw new UserError(
        "unavailable",
        `Tokens cannot be checked with the issuer ${options.issuer}: ${messageOf(error)}.`,
      );
    }
  };
}
