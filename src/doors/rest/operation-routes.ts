import { type Context, Hono } from "hono";
import { UserError } from "../../core/errors.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { type ApprovalRequest, asRequest, type Operation, stateText } from "../../core/operation.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { noSuchOperation, ORDERS, type Order } from "../../operations/life-cycle.ts";
import { readJson } from "../http/body.ts";
import { replier } from "../http/challenges.ts";
import type { HttpEnv } from "../http/context.ts";

/** `/operations` is for a person's interface. `/approvals` has the same requests in a simpler form, for programs. */
export function operationRoutes(gateway: Gateway): Hono<HttpEnv> {
  const { operations } = gateway;
  const reply = replier(gateway);

  async function named(c: Context<HttpEnv>): Promise<Operation> {
    const { caller } = c.var;
    const id = c.req.param("id") ?? "";
    const operation = await operations.find(id);
    if (operation && (caller.scopes.includes("approve") || operation.caller === caller.name))
      return operation;
    throw noSuchOperation(id);
  }

  async function giveOrder(c: Context<HttpEnv>, order: Order, unconfined?: unknown): Promise<Operation> {
    const { id } = await operations.order((await named(c)).id, order, c.var.caller, unconfined === true);
    return operations.awaitBriefly(id);
  }

  function asOpenRequest(c: Context<HttpEnv>, operation: Operation): ApprovalRequest {
    if (operation.state === "lapsed" || operation.state === "void")
      throw new UserError(
        "not_found",
        `Request ${operation.id} is ${stateText(operation)}. Nothing was done.`,
      );
    const request = asRequest(operations.detail(operation));
    // A diff shows unmasked lines of a file, so it is for the person alone.
    return c.var.caller.scopes.includes("approve") || request.previewKind === "command"
      ? request
      : { ...request, preview: "" };
  }

  async function listRequests(): Promise<object> {
    let roomBytes: number = CALL_LIMITS.listedPreviewBytes;
    const approvals = (await operations.waiting()).map((operation) => {
      const sizeBytes = operations.shownBytes(operation.id);
      const preview = `This is too large for the list. GET /api/approvals/${operation.id} has it whole.`;
      if (sizeBytes > roomBytes)
        return { ...asRequest({ ...operation, preview, previewKind: "text" }), isCut: true };
      roomBytes -= sizeBytes;
      return asRequest(operations.detail(operation));
    });
    return { approvals };
  }

  async function decide(c: Context<HttpEnv>): Promise<object> {
    const { decision } = ((await readJson(c)) ?? {}) as { decision?: unknown };
    if (decision === "approve" || decision === "deny") return asOpenRequest(c, await giveOrder(c, decision));
    throw new UserError("invalid_input", 'The body must be {"decision": "approve"} or {"decision": "deny"}.');
  }

  async function order(c: Context<HttpEnv>): Promise<object> {
    const body = ((await readJson(c)) ?? {}) as { order?: unknown; unconfined?: unknown };
    const given = ORDERS.find((known) => known === body.order);
    if (given) return giveOrder(c, given, body.unconfined);
    throw new UserError(
      "invalid_input",
      `The body must be {"order": ORDER}, with one of: ${ORDERS.join(", ")}.`,
    );
  }

  async function list(c: Context<HttpEnv>): Promise<object> {
    const current = await operations.current();
    const recent = Number(c.req.query("recent"));
    return { operations: recent > 0 ? [...operations.history()].slice(0, recent) : current };
  }

  async function output(c: Context<HttpEnv>): Promise<object> {
    return operations.output(
      await named(c),
      Math.trunc(Number(c.req.query("offset"))) || 0,
      CALL_LIMITS.followedOutputBytes,
    );
  }

  return new Hono<HttpEnv>()
    .get("/approvals", reply("approve", listRequests))
    .get(
      "/approvals/:id",
      reply(undefined, async (c) => asOpenRequest(c, await named(c))),
    )
    .delete(
      "/approvals/:id",
      reply(undefined, (c) => giveOrder(c, "withdraw").then(() => ({}))),
    )
    .post("/approvals/:id", reply("approve", decide))
    .get("/operations", reply("approve", list))
    .get(
      "/operations/:id",
      reply("approve", async (c) => operations.detail(await named(c))),
    )
    .get("/operations/:id/output", reply("approve", output))
    .post("/operations/:id", reply("approve", order));
}
