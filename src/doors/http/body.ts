import type { Context, MiddlewareHandler } from "hono";
import type * as z from "zod";
import { messageOf, UserError } from "../../core/errors.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { HTTP_LIMITS } from "../../core/limits/http.ts";
import { bytes } from "../../core/units.ts";

/** Reads a body of no declared length, telling `count` its size so far. */
async function readCounted(request: Request, count: (sizeBytes: number) => void): Promise<Request> {
  const reader = request.body?.getReader();
  if (!reader) return request;
  const chunks: Uint8Array[] = [];
  let sizeBytes = 0;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    sizeBytes += chunk.value.length;
    count(sizeBytes);
    chunks.push(chunk.value);
  }
  return new Request(request, { body: Buffer.concat(chunks) });
}

/** Limits each body, and all the large ones together: some routes read theirs before they know who sent it. */
export function limitBody(): MiddlewareHandler {
  let allHeldBytes = 0;

  return async (c, next) => {
    let heldBytes = 0;
    function hold(sizeBytes: number): void {
      if (sizeBytes <= HTTP_LIMITS.smallBodyBytes) return;
      if (sizeBytes > CALL_LIMITS.bodyBytes)
        throw new UserError(
          "too_large",
          `The request's body is over the limit of ${bytes(CALL_LIMITS.bodyBytes)}.`,
        );
      allHeldBytes += sizeBytes - heldBytes;
      heldBytes = sizeBytes;
      if (allHeldBytes > HTTP_LIMITS.largeBodiesBytes)
        throw new UserError("rate_limited", "Too many large requests are under way. Try again in a moment.");
    }

    try {
      // Touching the body's stream doubles the cost of a call, so a declared length is checked without it.
      const declared = c.req.header("content-length");
      if (declared !== undefined) hold(Number(declared));
      else if (c.req.method !== "GET") c.req.raw = await readCounted(c.req.raw, hold);
      await next();
    } finally {
      allHeldBytes -= heldBytes;
    }
  };
}

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((item) => isDeeperThan(item, depth - 1));
}

/** The request's JSON, or `undefined` for an empty body. */
export async function readJson(c: Context): Promise<unknown> {
  const text = await c.req.text();
  if (!text.trim()) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new UserError("invalid_input", `The request's body is not valid JSON: ${messageOf(error)}`);
  }
  if (isDeeperThan(value, HTTP_LIMITS.bodyDepth)) {
    throw new UserError(
      "invalid_input",
      `The request's body is nested more than ${HTTP_LIMITS.bodyDepth} levels deep.`,
    );
  }
  return value;
}

export async function readBody<Schema extends z.ZodObject>(
  c: Context,
  schema: Schema,
): Promise<z.output<Schema>> {
  const parsed = schema.safeParse(await readJson(c));
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(
    ({ path, message }) => `${path.join(".") || "The body"}: ${message}`,
  );
  throw new UserError("invalid_input", `${faults.join("; ")}.`);
}
