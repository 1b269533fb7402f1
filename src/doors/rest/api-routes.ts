import { type Context, Hono } from "hono";
import { readAudit } from "../../access/audit-reader.ts";
import type { Scope } from "../../access/policy.ts";
import { UserError } from "../../core/errors.ts";
import { HTTP_LIMITS } from "../../core/limits/http.ts";
import type { ApprovalRequest } from "../../core/plan.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { serverInfoFor } from "../../gateway/server-info.ts";
import { readVitals } from "../../host/vitals.ts";
import { noSuchRequest } from "../../operations/approvals.ts";
import { readJson } from "../http/body.ts";
import { admit } from "../http/challenges.ts";
import type { HttpEnv } from "../http/context.ts";

/** What a person's own interface needs beside the tools: approvals, the audit record, changes and live figures. */
export function apiRoutes(gateway: Gateway): Hono<HttpEnv> {
  const { approvals, audit, services } = gateway;

  const reply =
    (scope: Scope | undefined, answer: (c: Context<HttpEnv>) => object | Promise<object>) =>
    async (c: Context<HttpEnv>): Promise<Response> => {
      admit(c, gateway, c.req.path, scope);
      return c.json(await answer(c), 200, { "Cache-Control": "no-store" });
    };

  function showRequest(c: Context<HttpEnv>): ApprovalRequest {
    const { caller } = c.var;
    const request = approvals.find(c.req.param("id") ?? "");
    if (request && caller.scopes.includes("approve")) return request;
    // Whoever asked may follow its fate. A diff shows unmasked lines of a file, so it is for the person alone.
    if (request?.caller === caller.name)
      return { ...request, preview: request.previewKind === "diff" ? "" : request.preview };
    throw noSuchRequest(c.req.param("id") ?? "");
  }

  async function withdraw(c: Context<HttpEnv>): Promise<object> {
    const { id, tool, title, status } = showRequest(c);
    await approvals.withdraw(id);
    // Clearing away a denial, which is on record already, is no event of its own.
    if (status !== "denied")
      audit.record({ caller: c.var.caller.name, tool, outcome: "withdrawn", approval: id, message: title });
    return {};
  }

  async function decide(c: Context<HttpEnv>): Promise<object> {
    const { decision } = ((await readJson(c)) ?? {}) as { decision?: unknown };
    if (decision !== "approve" && decision !== "deny") {
      throw new UserError(
        "invalid_input",
        'The body must be {"decision": "approve"} or {"decision": "deny"}.',
      );
    }
    return approvals.decide(c.req.param("id") ?? "", decision === "approve", c.var.caller);
  }

  async function listEntries(c: Context<HttpEnv>): Promise<object> {
    const { limit, changes, ...filter } = c.req.query();
    const count = Math.min(Math.max(Number(limit) || 100, 1), HTTP_LIMITS.auditPage);
    return { entries: await readAudit(audit, { ...filter, changes: changes === "true" }, count) };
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
      "/approvals",
      reply("approve", () => ({ approvals: approvals.waiting() })),
    )
    .get("/approvals/:id", reply(undefined, showRequest))
    .delete("/approvals/:id", reply(undefined, withdraw))
    .post("/approvals/:id", reply("approve", decide))
    .get("/audit", reply("approve", listEntries))
    .get(
      "/changes",
      reply("approve", () => ({ changes: services.changes.list() })),
    );
}
