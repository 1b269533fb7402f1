import { type Context, Hono } from "hono";
import { readAuditPage, readCallers } from "../../access/audit-reader.ts";
import { HTTP_LIMITS } from "../../core/limits/http.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { serverInfoFor } from "../../gateway/server-info.ts";
import { readVitals } from "../../host/vitals.ts";
import { replier } from "../http/challenges.ts";
import type { HttpEnv } from "../http/context.ts";
import { alertRoutes } from "./alert-routes.ts";
import { operationRoutes } from "./operation-routes.ts";

/** What a person's own interface needs beside the tools: operations, the audit record, changes and live figures. */
export function apiRoutes(gateway: Gateway): Hono<HttpEnv> {
  const { audit, services } = gateway;

  const reply = replier(gateway);

  async function listEntries(c: Context<HttpEnv>): Promise<object> {
    const { limit, changes, settled, failed, ...filter } = c.req.query();
    const count = Math.min(Math.max(Number(limit) || 100, 1), HTTP_LIMITS.auditPage);
    const switches = { changes: changes === "true", settled: settled === "true", failed: failed === "true" };
    return { entries: await readAuditPage(audit, { ...filter, ...switches }, count) };
  }

  return new Hono<HttpEnv>()
    .get(
      "/info",
      reply("read", async (c) => ({
        ...(await serverInfoFor(gateway, c.var.caller)),
        caller: c.var.caller.name,
      })),
    )
    .get(
      "/vitals",
      reply("read", () => readVitals(services.host)),
    )
    .get(
      "/history",
      reply("read", async (c) => {
        await gateway.registry.admit("query_history", c.var.caller);
        return (await import("../../watch/charts.ts")).readChart(
          gateway,
          c.var.caller,
          c.req.query(),
          c.req.raw.signal,
        );
      }),
    )
    .route("/", operationRoutes(gateway))
    .route("/", alertRoutes(gateway))
    .get(
      "/audit/callers",
      reply("approve", async () => ({ callers: await readCallers(audit) })),
    )
    .get("/audit", reply("approve", listEntries))
    .get(
      "/changes",
      reply("approve", () => ({ changes: services.changes.list() })),
    );
}
