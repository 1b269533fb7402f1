import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { UserError } from "../../core/errors.ts";

/** What the app that embeds us knows of a request. */
export interface Handover {
  readonly incoming?: IncomingMessage & { readonly originalUrl?: string };
  /** The part of the path that the app has left on, though it is not ours. */
  readonly prefix?: string;
  /** The body, if the app has already read it. */
  readonly body?: string | Uint8Array<ArrayBuffer>;
}

export function bodyAlreadyRead(): UserError {
  return new UserError(
    "internal",
    "The app that embeds hostlamp has used up this request's body. Mount hostlamp before whatever reads it, or in Fastify pass it the request and the reply, not their raw.",
  );
}

/** The parts that we use of Fastify's request. */
interface WrappedRequest {
  readonly raw: IncomingMessage;
  readonly body?: unknown;
  readonly routeOptions?: { readonly url?: string | undefined };
}

/** Likewise of its reply. */
interface WrappedResponse {
  readonly raw: ServerResponse;
  hijack(): unknown;
}

type NodeRequest = (IncomingMessage & { readonly body?: unknown }) | WrappedRequest;

export type NodeHandler = (request: NodeRequest, response: ServerResponse | WrappedResponse) => Promise<void>;

/** `handOver` may throw a `UserError`, which becomes the reply. */
export type Serve = (request: Request, handOver: () => Handover) => Promise<Response>;

/** Puts back together a body that the app's parser has taken off the stream. */
function parsedBody(incoming: IncomingMessage, body: unknown): Handover["body"] {
  if (!incoming.readableEnded) return undefined;
  if (!incoming.readableDidRead) return "";
  if (body === undefined) throw bodyAlreadyRead();
  if (typeof body === "string") return body;
  if (body instanceof Uint8Array) return new Uint8Array(body);
  if (/json/i.test(incoming.headers["content-type"] ?? "")) return JSON.stringify(body);
  throw new UserError("invalid_input", "Send the body as JSON, with Content-Type: application/json.");
}

/** What the route `/ops/*` has matched before its star. The route may hold parameters. */
function routePrefix({ raw, routeOptions }: WrappedRequest): string | undefined {
  if (!routeOptions?.url?.endsWith("/*")) return undefined;
  return raw.url?.split("/", routeOptions.url.split("/").length - 1).join("/");
}

/** Serves requests of node:http, Express and Fastify. */
export function createNodeHandler(serve: Serve): NodeHandler {
  return (request, response) => {
    const [incoming, prefix] = "raw" in request ? [request.raw, routePrefix(request)] : [request];
    if ("hijack" in response) response.hijack();
    const listener = getRequestListener(
      (webRequest) =>
        serve(webRequest, () => ({ incoming, prefix, body: parsedBody(incoming, request.body) })),
      // The host app's globals are not ours to replace.
      { overrideGlobalObjects: false },
    );
    return listener(incoming, "hijack" in response ? response.raw : response);
  };
}
