import * as z from "zod";
import { once } from "../core/once.ts";
import { createTurns, type InTurn } from "../core/turns.ts";
import type { Services, Tool } from "../tools/tool.ts";

/** A tool as callers see it. Each schema is made once, and only when needed. */
export interface ListedTool {
  readonly tool: Tool;
  /** Whether it has gained the `host` argument. */
  readonly takesHost: boolean;
  input(): z.ZodObject;
  inputSchema(): ObjectSchema;
  outputSchema(): ObjectSchema;
  /** Why it cannot work on this host, if so. */
  unavailable(): Promise<string | undefined>;
  /** Present if only so many of its calls may run at once. */
  readonly inTurn?: InTurn;
}

export function listTool(tool: Tool, services: Services, hasFleet: boolean): ListedTool {
  // A user's own tool may mean something else by `host`.
  const takesHost = hasFleet && !("host" in tool.input.shape);
  const answersForGroups = takesHost && tool.access === "read";

  const input = once(() => {
    const host = (): z.ZodType =>
      z
        .string()
        .max(2000)
        .optional()
        .describe(answersForGroups ? "name, group, glob or all" : "one host's name");
    return takesHost ? tool.input.safeExtend({ host: host() }) : tool.input;
  });

  function outputSchema(): ObjectSchema {
    const own = portableSchema(tool.output, "output");
    if (!answersForGroups) return own;
    const row = z.object({ host: z.string(), status: z.enum(["success", "error"]), text: z.string() });
    const rows = {
      ...portableSchema(row, "output"),
      description: "With the host's own typed data as `result`.",
    };
    return { ...own, required: [], properties: { ...own.properties, hosts: { type: "array", items: rows } } };
  }

  return {
    tool,
    takesHost,
    input,
    inputSchema: once(() => portableSchema(input(), "input")),
    outputSchema: once(outputSchema),
    inTurn: tool.access === "read" && tool.atOnce ? createTurns(tool.atOnce) : undefined,
    unavailable: once(async () => tool.unavailable?.(services)),
  };
}

export interface JsonSchema {
  type?: string;
  description?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  items?: JsonSchema;
  enum?: (string | number)[];
  default?: unknown;
  [keyword: string]: unknown;
}

export type ObjectSchema = JsonSchema & { type: "object"; properties: Record<string, JsonSchema> };

/** JSON Schema that every client and model provider accepts: no dialect, and no bare `true` or `false`. */
export function portableSchema(schema: z.ZodObject, io: "input" | "output"): ObjectSchema {
  const { $schema: _, ...portable } = z.toJSONSchema(schema, {
    io,
    override: ({ jsonSchema }) => {
      if (Object.keys(jsonSchema.additionalProperties ?? {}).length === 0)
        delete jsonSchema.additionalProperties;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.format) delete jsonSchema.pattern;
      // Some model servers turn length bounds into huge grammars. They are checked here all the same.
      delete jsonSchema.minLength;
      delete jsonSchema.maxLength;
    },
  });
  return portable as ObjectSchema;
}
