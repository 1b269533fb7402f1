import { createTokens } from "../../access/tokens.ts";
import type { Config } from "../../config/config.ts";
import { selfCommand } from "../../config/self-command.ts";
import { UserError } from "../../core/errors.ts";
import { serverUrl, urlHost } from "../../core/url.ts";
import { isOwnServer } from "../../state/running-servers.ts";
import { createState } from "../../state/state.ts";
import { REQUIRE_HUMAN_HEADER } from "../http/context.ts";
import type { Upstream } from "./upstream.ts";

const DEFAULT_PORT = 9000;

/** MCP_SERVER_HOST is a name or an address, or a whole URL for a server behind TLS or a prefix. */
function targetUrl({ mcpServerHost: host = "127.0.0.1", mcpServerPort: port }: Config): string {
  if (host.includes("://")) return serverUrl(host);
  const hasPort = /^[^:]+:\d+$/.test(host);
  return serverUrl(hasPort ? `http://${host}` : `http://${urlHost(host)}:${port ?? DEFAULT_PORT}`);
}

function notAnswering(config: Config, url: string): UserError {
  const start = selfCommand(config, "serve", "--no-ui", "--port", new URL(url).port || String(DEFAULT_PORT));
  return new UserError(
    "unavailable",
    `The hostlamp server at ${url} does not answer. Start it there with: ${start}`,
  );
}

function notAdmitted(url: string, token: string | undefined): UserError {
  return new UserError(
    "unavailable",
    `The server at ${url} ${token ? "refused HOSTLAMP_TOKEN" : "needs a token"}. Make one there with "hostlamp token create agent --scopes read,change,approve", and set HOSTLAMP_TOKEN to it here.`,
  );
}

/** A hostlamp server in another process, over HTTP. */
export function remoteUpstream(config: Config): Upstream {
  const url = targetUrl(config);
  const state = createState(config.stateDir);
  const tokens = createTokens(state);

  const localToken = async (): Promise<string | undefined> =>
    isOwnServer(state, url) ? tokens.builtIn("local") : undefined;

  async function send(
    target: string | URL,
    init: RequestInit | undefined,
    token: string | undefined,
  ): Promise<Response> {
    const headers = new Headers(init?.headers);
    if (token) headers.set("Authorization", `Bearer ${token}`);
    headers.set(REQUIRE_HUMAN_HEADER, "true");
    const response = await fetch(target, { ...init, headers, redirect: "error" }).catch((error: unknown) => {
      if (init?.signal?.aborted) throw error;
      throw notAnswering(config, url);
    });
    if (token && response.status !== 401) return response;
    await response.body?.cancel();
    throw notAdmitted(url, token);
  }

  return {
    url,
    async mcpTransport() {
      const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
      return new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
        fetch: async (target, init) => send(target, init, config.token ?? (await localToken())),
      });
    },
    fetch: async (path, init) => send(url + path, init, (await localToken()) ?? config.token),
  };
}
