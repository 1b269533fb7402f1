import { Hono } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { createAgent } from "../../agent/agent.ts";
import { type Chats, createChats } from "../../agent/chats.ts";
import { createModels } from "../../agent/models/models.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { createApprover } from "../upstream/approver.ts";
import type { Upstream } from "../upstream/upstream.ts";
import { chatRoutes } from "./chat-routes.ts";
import { hostRoutes } from "./host-routes.ts";
import { notesRoutes } from "./notes-routes.ts";
import { pageRoutes } from "./pages.ts";
import { sessionRoutes } from "./session-routes.ts";
import { createSignInLink, openSignedIn, withMemoryIfFull } from "./sign-in.ts";

export interface WebDoor {
  /** Its errors are left to the app that mounts it. */
  readonly app: Hono;
  readonly chats: Chats;
  /** A link that signs one browser in to this very door, even while the disk is full. */
  signInLink(baseUrl: string): string;
  /** Opens such a link in this desktop's browser. */
  openBrowser(baseUrl: string): void;
  /** Stops every download and every answer in the making, and saves its chat. */
  close(): Promise<void>;
}

/** The browser app at `/`, and all that it calls under `/ui/`. */
export function createWebDoor(gateway: Gateway, upstream: Upstream): WebDoor {
  const { config, state, onError } = gateway;
  const signIns = withMemoryIfFull(state);
  const closing = new AbortController();
  const agent = createAgent({
    config,
    connect: () => upstream.mcpTransport(),
    approver: createApprover(upstream),
  });
  const chats = createChats({ state, agent, onError });

  const app = new Hono()
    .route("/", pageRoutes())
    .use("/ui/*", (c, next) => {
      c.header("Cache-Control", "no-store");
      c.header("X-Content-Type-Options", "nosniff");
      return next();
    })
    .route("/ui", sessionRoutes(config, signIns))
    .route("/ui", chatRoutes({ agent, chats, models: createModels(config), closing: closing.signal }))
    .route("/ui", hostRoutes(upstream))
    .route("/ui", notesRoutes(gateway, upstream))
    .route("/ui/server", forwardRoutes(upstream));

  return {
    app,
    chats,
    signInLink: (baseUrl) => createSignInLink(signIns, baseUrl),
    openBrowser: (baseUrl) => openSignedIn(config, signIns, baseUrl),
    async close() {
      closing.abort();
      await chats.close();
    },
  };
}

const REST_PATH = "/:path{(?:tools|api)(?:/[\\w-][\\w.-]*)*}";

/** Passes a signed-in person's requests to the tool server's REST API, and none of their headers. */
function forwardRoutes(upstream: Upstream): Hono {
  return new Hono().on(["GET", "POST", "DELETE"], REST_PATH, async (c) => {
    const { method, signal, url } = c.req.raw;
    const headers = { "Content-Type": "application/json" };
    const body = method === "POST" ? await c.req.text() : undefined;
    const reply = await upstream.fetch(`/${c.req.param("path")}${new URL(url).search}`, {
      method,
      signal,
      headers,
      body,
    });
    return c.body(await reply.text(), reply.status as ContentfulStatusCode, headers);
  });
}
