import { generateKeyPairSync, randomUUID } from "node:crypto";
import Provider from "oidc-provider";
import { serveHttp } from "../support/http.ts";

export const REDIRECT = "http://127.0.0.1/callback";

export function newKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID(), alg: "RS256", use: "sig" };
}

/** A real authorization server on loopback. It signs with the first of its keys. */
export async function startIssuer() {
  const { url, stop } = await serveHttp((request, response) => issuer.handle(request, response));

  function useKeys(...keys) {
    const provider = new Provider(url, {
      jwks: { keys },
      clients: [
        {
          client_id: "laptop",
          application_type: "native",
          token_endpoint_auth_method: "none",
          redirect_uris: [REDIRECT],
        },
      ],
      pkce: { required: () => true },
      features: {
        resourceIndicators: {
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: "read change approve", accessTokenFormat: "jwt" }),
        },
      },
    });
    Object.assign(issuer, { key: keys[0], handle: provider.callback() });
  }
  const issuer = { url, useKeys, stop };
  useKeys(newKey());
  return issuer;
}

/** Does what a person does in the browser: signs in and consents. Gives the query that the client is sent back with. */
export async function signIn(authorizationUrl: URL) {
  const cookies = new Map();
  let [url, body] = [authorizationUrl, undefined];
  for (let step = 0; step < 12; step++) {
    const headers = { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie())
      cookies.set(.../^([^=]+)=([^;]*)/.exec(cookie).slice(1));
    const [location, page] = [response.headers.get("location"), await response.text()];
    if (location?.startsWith(REDIRECT)) return new URL(location).searchParams;
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    if (!location && !prompt) throw new Error(page);
    [url, body] = location
      ? [new URL(location, url)]
      : [url, new URLSearchParams({ prompt, login: "admin", password: "any" })];
  }
  throw new Error("The sign-in did not end.");
}
