import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { Config } from "../../config/config.ts";
import { errnoOf, explainSystemError, messageOf, UserError } from "../../core/errors.ts";
import { HTTP_LIMITS } from "../../core/limits/http.ts";
import { isLoopback, urlHost } from "../../core/url.ts";
import type { HttpApp } from "./app.ts";

export interface Listener {
  /** Where a program on this machine reaches it. */
  readonly url: string;
  readonly isLoopback: boolean;
  close(): void;
}

const SERVER_OPTIONS = {
  requestTimeout: HTTP_LIMITS.requestMs,
  headersTimeout: HTTP_LIMITS.requestMs,
  connectionsCheckingInterval: HTTP_LIMITS.requestMs / 6,
  // Longer than clients and proxies keep an idle connection, so that none sends into one that is closing.
  keepAliveTimeout: 76_000,
};

async function createTlsServer({ tlsCert, tlsKey }: Config, listener: RequestListener): Promise<Server> {
  if (!tlsCert || !tlsKey) throw new UserError("invalid_input", "HTTPS needs both --tls-cert and --tls-key.");
  const [cert, key] = [tlsCert, tlsKey].map((file) => {
    try {
      return readFileSync(file);
    } catch (error) {
      throw explainSystemError(error, file);
    }
  });
  const https = await import("node:https");
  try {
    return https.createServer(
      { ...SERVER_OPTIONS, handshakeTimeout: HTTP_LIMITS.requestMs, cert, key },
      listener,
    );
  } catch (error) {
    throw new UserError(
      "invalid_input",
      `${tlsCert} and ${tlsKey} are not a PEM certificate and its key: ${messageOf(error)}`,
    );
  }
}

function explainBindFailure(error: unknown, { host, port }: Config): UserError {
  const advice: Record<string, string> = {
    EADDRINUSE: "that port is in use. Choose another with --port",
    EACCES: "this account may not use that port. Choose one above 1023 with --port",
    EADDRNOTAVAIL: "this machine has no such address. Check --host",
  };
  return new UserError(
    "unavailable",
    `Cannot listen on ${urlHost(host)}:${port}: ${advice[errnoOf(error) ?? ""] ?? messageOf(error)}.`,
  );
}

export async function listen(app: HttpApp, config: Config): Promise<Listener> {
  const isLoopbackListener = isLoopback(config.host);
  const listener = getRequestListener((request, { incoming }) =>
    app.fetch(request, { incoming: incoming as IncomingMessage, isLoopbackListener }),
  );
  const isTls = Boolean(config.tlsCert ?? config.tlsKey);
  const server = isTls ? await createTlsServer(config, listener) : createServer(SERVER_OPTIONS, listener);
  server.maxConnections = HTTP_LIMITS.connections;
  await once(server.listen(config.port, config.host), "listening").catch((error: unknown) => {
    throw explainBindFailure(error, config);
  });

  const { address, port } = server.address() as AddressInfo;
  const host = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : urlHost(address);
  return {
    url: `${isTls ? "https" : "http"}://${host}:${port}`,
    isLoopback: isLoopbackListener,
    close: () => server.close().closeAllConnections(),
  };
}
