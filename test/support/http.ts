import { once } from "node:events";
import { createServer, type RequestListener, request } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

interface Options {
  method?: string;
  token?: string;
  /** Sent as JSON, unless it is text already. */
  body?: unknown;
  headers?: Record<string, string>;
}

/** One request by node:http, which unlike fetch lets a test set Host. */
export async function http(
  url: string,
  { body, method = body === undefined ? "GET" : "POST", token, headers }: Options = {},
) {
  const response = await new Promise((resolve, reject) => {
    const all = {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
      ...headers,
    };
    request(url, { method, headers: all, agent: false }, resolve)
      .on("error", reject)
      .end(typeof body === "string" ? body : JSON.stringify(body));
  });
  const raw = await text(response);
  const isJson = response.headers["content-type"]?.includes("json");
  return {
    status: response.statusCode,
    headers: response.headers,
    text: raw,
    json: isJson ? JSON.parse(raw) : undefined,
  };
}

/** A server on loopback, until `stop` or the end of the test. */
export async function serveHttp(handler: RequestListener) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const { port } = server.address() as AddressInfo;
  return { port, url: `http://127.0.0.1:${port}`, stop };
}
