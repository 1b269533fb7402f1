import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import type { Gateway } from "../../src/gateway/gateway.ts";
import { type AlertingOptions, keepAlerting } from "../../src/watch/alerts/alerting.ts";

export const soon = <T>(what: () => T | Promise<T>, timeout = 25_000) =>
  vi.waitUntil(what, { timeout, interval: 10 });

/** A server on loopback that keeps what it takes. `answer.status` makes it refuse, with a page that echoes the path. */
export async function startReceiver(port = 0) {
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into bodies freely
  const taken: { path: string; headers: Record<string, unknown>; body: any }[] = [];
  const answer = { status: 200, headers: {}, refused: 0 };
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "null");
    if (answer.status === 200) taken.push({ path: request.url ?? "", headers: request.headers, body });
    else answer.refused++;
    response.writeHead(answer.status, answer.headers).end(`Cannot POST ${request.url}`);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(async () => void (await close()));
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const at = (path: string) => taken.filter((one) => one.path === path).map(({ body }) => body);
  return { address, url: `http://${address}`, taken, answer, at, close };
}

/** The watch's alerts in this process, at a pace that no setting allows. */
export function watchQuickly(gateway: Gateway, options: AlertingOptions = {}) {
  const errors: string[] = [];
  const quick = {
    ...gateway,
    config: { ...gateway.config, watchInterval: 0.01 },
    onError: (error: unknown) => void errors.push(String(error)),
  };
  const closing = new AbortController();
  const ended = keepAlerting(quick, closing.signal, { webUrl: "https://lamp.test", ...options });
  async function close() {
    closing.abort();
    await ended;
  }
  onTestFinished(close);
  return { errors, close };
}

export const meminfo = (availableKib: number) => ({
  "proc/meminfo": `MemTotal: 8000000 kB\nMemFree: 100000 kB\nMemAvailable: ${availableKib} kB\n`,
});
