import { Hono } from "hono";
import * as z from "zod";
import type { Chats } from "../../agent/chats.ts";
import type { Models } from "../../agent/models/models.ts";
import { WEB_LIMITS } from "../../core/limits/web.ts";
import { readBody } from "../http/body.ts";
import { jsonLines, type Producer } from "./json-lines.ts";

export interface ChatServices {
  readonly chats: Chats;
  readonly models: Models;
  /** Aborts when the server is closing. */
  readonly closing: AbortSignal;
}

const modelName = z.string().trim().min(1).max(WEB_LIMITS.modelNameChars);
const asking = z.object({ question: z.string(), model: modelName.optional() });
const pulling = z.object({ model: modelName });

/** The conversation, then its running turn to the end. An idle chat holds none of a browser's six connections. */
function follow(chats: Chats, id: string): Producer {
  return async (send, signal) => {
    let unsubscribe = (): void => undefined;
    await new Promise((resolve) => {
      signal.addEventListener("abort", resolve);
      unsubscribe = chats.subscribe(id, (event) => {
        send(event);
        if (event.type === "end" || (event.type === "snapshot" && !event.conversation.isRunning))
          resolve(undefined);
      });
    });
    unsubscribe();
  };
}

/** Chats and models. No route here can decide a request for approval. */
export function chatRoutes({ chats, models, closing }: ChatServices): Hono {
  return new Hono()
    .get("/chats", (c) => c.json(chats.list()))
    .post("/chats", async (c) => {
      const { question, model } = await readBody(c, asking);
      const { id } = chats.create();
      await chats.send(id, question, model).catch(async (error: unknown) => {
        await chats.delete(id);
        throw error;
      });
      return c.json({ id });
    })
    .get("/chats/:id", (c) => {
      const { id } = chats.get(c.req.param("id"));
      return jsonLines(c, follow(chats, id));
    })
    .post("/chats/:id", async (c) => {
      const { question, model } = await readBody(c, asking);
      await chats.send(c.req.param("id"), question, model);
      return c.json({});
    })
    .post("/chats/:id/stop", (c) => chats.stop(c.req.param("id")).then(() => c.json({})))
    .delete("/chats/:id", (c) => chats.delete(c.req.param("id")).then(() => c.json({})))
    .get("/models", async (c) => c.json(await models.status(c.req.query("model") || undefined)))
    .post("/models/pull", async (c) => {
      const { model } = await readBody(c, pulling);
      return jsonLines(c, async (send, signal) => {
        for await (const progress of models.pull(model, AbortSignal.any([signal, closing]))) send(progress);
      });
    });
}
