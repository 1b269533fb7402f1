import { basename } from "node:path/posix";
import { Hono } from "hono";
import { UserError } from "../../core/errors.ts";
import { once } from "../../core/once.ts";
import { shortLine } from "../../core/text.ts";
import { withoutLastSlash } from "../../core/url.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { createHttpApp } from "./app.ts";
import { replyToThrown } from "./errors.ts";
import {
  bodyAlreadyRead,
  createNodeHandler,
  type Handover,
  type NodeHandler,
  type Serve,
} from "./node-handler.ts";

export interface EmbeddedOptions {
  readonly prefix: string | undefined;
  /** Throws once hostlamp is closed. */
  checkOpen(): void;
}

export interface EmbeddedDoor {
  readonly serve: Serve;
  readonly nodeHandler: NodeHandler;
  close(): Promise<void>;
}

/** Our HTTP routes, inside a server that is somebody else's. */
export function createEmbeddedDoor(gateway: Gateway, options: EmbeddedOptions): EmbeddedDoor {
  // Made within a request, so that a failure is a reply and not a rejection that ends the other app.
  const app = once(() => createHttpApp(gateway));
  const given = options.prefix === undefined ? undefined : URL.parse(options.prefix, "http://localhost");
  const named = given ? withoutLastSlash(given.pathname) : undefined;

  const front = new Hono<{ Bindings: { handOver(): Handover } }>()
    .onError(replyToThrown(gateway.onError))
    .use(async (c) => {
      options.checkOpen();
      const handover = c.env.handOver();
      const { request, prefix, isBare } = unmount(c.req.raw, {
        ...handover,
        prefix: named ?? handover.prefix,
      });
      // The web app's relative addresses resolve only from /ops/, not from /ops.
      if (isBare && gateway.config.ui) return c.redirect(`./${basename(prefix)}/`);
      return (await app()).fetch(request, { incoming: handover.incoming, prefix });
    });

  const serve: Serve = async (request, handOver) => front.fetch(request, { handOver });
  return {
    serve,
    nodeHandler: createNodeHandler(serve),
    close: async () => app.peek()?.then((open) => open.close(), gateway.onError),
  };
}

interface Unmounted {
  /** As if it had been sent to our own root. */
  readonly request: Request;
  /** All that came before our part of the path, as the client sent it. */
  readonly prefix: string;
  /** Whether the client asked for the prefix itself, with no slash after it. */
  readonly isBare: boolean;
}

function copyTo(url: URL, request: Request, read: Handover["body"]): Request {
  const { method, signal } = request;
  const headers = new Headers(request.headers);
  if (method === "GET" || method === "HEAD") return new Request(url, { method, headers, signal });
  // The declared length is that of the body as it was sent, which may have been compressed.
  if (read !== undefined) headers.set("content-length", String(Buffer.byteLength(read)));
  else if (request.bodyUsed) throw bodyAlreadyRead();
  const streamed = { body: read ?? request.body, duplex: "half" };
  return new Request(url, { method, headers, signal, ...streamed });
}

function unmount(request: Request, { incoming, prefix = "", body }: Handover): Unmounted {
  const url = new URL(request.url);
  const sent = URL.parse(incoming?.originalUrl ?? incoming?.url ?? url.href, url.href)?.pathname ?? "";

  // Routers such as Express's cut the prefix off themselves.
  const [whole, rest] = [withoutLastSlash(sent), withoutLastSlash(url.pathname)];
  const removed = whole.endsWith(rest) ? whole.slice(0, whole.length - rest.length) : "";
  const left = removed.endsWith(prefix) ? "" : prefix;
  if (!`${rest}/`.startsWith(`${left}/`)) {
    const [asked, base] = [sent, removed + left].map((path) => shortLine(path, 100));
    throw new UserError("not_found", `There is no ${asked}. hostlamp is mounted at ${base}.`);
  }
  url.pathname = url.pathname.slice(left.length);
  return { request: copyTo(url, request, body), prefix: removed + left, isBare: sent === removed + left };
}
