import { type Context, Hono } from "hono";
import { TOKENLESS_CALLER } from "../../access/policy.ts";
import { UserError } from "../../core/errors.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { shortLine } from "../../core/text.ts";
import { withoutLastSlash } from "../../core/url.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { ListedTool } from "../../gateway/listed-tool.ts";
import { readJson } from "../http/body.ts";
import { admit } from "../http/challenges.ts";
import { type HttpEnv, REQUIRE_HUMAN_HEADER } from "../http/context.ts";
import { errorReply } from "../http/errors.ts";
import { openApiDocument } from "./openapi.ts";
import { restBody } from "./reply.ts";

const BODY_SHAPE = 'The body must be {"tool": "NAME", "parameters": {…}}.';

/** Listing and calling tools. */
export function toolRoutes(gateway: Gateway): Hono<HttpEnv> {
  // A local caller with no token sees the whole manifest, and so learns what a token is for.
  const manifest = ({ var: { caller } }: Context<HttpEnv>): Promise<ListedTool[]> =>
    gateway.registry.list(caller === TOKENLESS_CALLER ? undefined : caller);

  async function execute(c: Context<HttpEnv>, tool: string, args: unknown): Promise<Response> {
    const access = gateway.registry.find(tool)?.tool.access;
    if (access) admit(c, gateway, tool, access);
    const outcome = await gateway.invoke({
      tool,
      args,
      caller: c.get("caller"),
      signal: c.req.raw.signal,
      waitMs: CALL_LIMITS.operationWaitMs,
      requireHuman: c.req.header(REQUIRE_HUMAN_HEADER) !== undefined,
    });
    if (outcome.status === "error") return errorReply(c, outcome);
    return c.json(restBody(outcome), outcome.status === "success" ? 200 : 202);
  }

  return new Hono<HttpEnv>()
    .get("/tools", async (c) => {
      const tools = (await manifest(c)).map(({ tool, inputSchema }) => ({
        name: tool.name,
        description: tool.description,
        parameters: inputSchema(),
      }));
      return c.json({ tools });
    })
    .get("/openapi.json", async (c) => {
      const base = gateway.config.publicUrl ?? new URL(c.req.url).origin + (c.env.prefix ?? "");
      return c.json(openApiDocument(await manifest(c), withoutLastSlash(base)));
    })
    .post("/tools/:name", async (c) => execute(c, c.req.param("name"), await readJson(c)))
    .post("/execute", async (c) => {
      const { tool, parameters, ...rest } = ((await readJson(c)) ?? {}) as Record<string, unknown>;
      if (typeof tool !== "string")
        throw new UserError("invalid_input", `${BODY_SHAPE} GET /tools lists the tools.`);
      // Arguments in another place must not be dropped in silence: the call would run without them.
      const isArgument = (key: string): boolean =>
        key === "host" ||
        Object.hasOwn(gateway.registry.find(tool)?.tool.input.shape ?? {}, key) ||
        (parameters === undefined && /^(arg|param|input)/i.test(key));
      const misplaced = Object.keys(rest).find(isArgument);
      if (misplaced) {
        const key = shortLine(misplaced, 40);
        throw new UserError("invalid_input", `${BODY_SHAPE} "${key}" does not belong beside "tool".`);
      }
      return execute(c, tool, parameters);
    });
}
