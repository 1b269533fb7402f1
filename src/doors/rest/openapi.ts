import { VERSION } from "../../core/package.ts";
import type { ListedTool } from "../../gateway/listed-tool.ts";

const text = { type: "string" };
const json = (schema: object): object => ({ "application/json": { schema } });

function reply(description: string, statuses: readonly string[], properties: Record<string, object>): object {
  const all = { status: { type: "string", enum: statuses }, ...properties };
  return { description, content: json({ type: "object", properties: all, required: Object.keys(all) }) };
}

function operation({ tool, inputSchema, outputSchema }: ListedTool): object {
  return {
    operationId: tool.name,
    summary: tool.name,
    description: tool.description,
    requestBody: { required: Boolean(inputSchema().required?.length), content: json(inputSchema()) },
    responses: {
      200: reply("The result, as text and as data.", ["success"], { data: text, result: outputSchema() }),
      ...(tool.access === "change" && { 202: { $ref: "#/components/responses/ApprovalRequired" } }),
      default: { $ref: "#/components/responses/Error" },
    },
  };
}

/** One operation for each tool, which is the form that n8n and Open WebUI import. */
export function openApiDocument(tools: readonly ListedTool[], serverUrl: string): object {
  return {
    openapi: "3.1.0",
    info: {
      title: "hostlamp",
      version: VERSION,
      description: "Inspect this host, and change it with a person's approval.",
    },
    servers: [{ url: serverUrl }],
    security: [{ token: [] }],
    paths: Object.fromEntries(
      tools.map((listed) => [`/tools/${listed.tool.name}`, { post: operation(listed) }]),
    ),
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      responses: {
        ApprovalRequired: reply(
          "A person must approve first, or it still runs. Send the same request again for the result.",
          ["approval_required", "running"],
          {
            id: text,
            message: text,
          },
        ),
        Error: reply("The cause, and the next step.", ["error"], { code: text, message: text, error: text }),
      },
    },
  };
}
