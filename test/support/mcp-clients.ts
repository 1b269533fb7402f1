import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";

export const SDKS = ["v2 on the current revision", "v2 on the older revision", "v1"] as const;

type Target =
  | { url: string; token?: string }
  | { command: string; args: string[]; cwd?: string; env?: Record<string, string> };

interface ClientOptions {
  sdk?: (typeof SDKS)[number];
  name?: string;
  /** Declares elicitation, and answers each question. */
  onQuestion?: (message: string) => object | Promise<object>;
}

export const YES = { action: "accept", content: { approve: true } };

/** An official MCP client, connected. It closes with the test. */
export async function connectClient(
  target: Target,
  { sdk = SDKS[0], name = "test", onQuestion }: ClientOptions = {},
) {
  const isV1 = sdk === "v1";
  const client = new (isV1 ? ClientV1 : Client)(
    { name, version: "1" },
    {
      capabilities: onQuestion ? { elicitation: {} } : {},
      ...(sdk === SDKS[0] && { versionNegotiation: { mode: "auto" } }),
    },
  );
  if (onQuestion)
    client.setRequestHandler(isV1 ? ElicitRequestSchema : "elicitation/create", ({ params }) =>
      onQuestion(params.message),
    );
  const transport =
    "url" in target
      ? new (isV1 ? HttpV1 : StreamableHTTPClientTransport)(new URL(`${target.url}/mcp`), {
          requestInit: { headers: target.token ? { Authorization: `Bearer ${target.token}` } : {} },
        })
      : new (isV1 ? StdioV1 : StdioClientTransport)(target);
  onTestFinished(() => client.close());
  await client.connect(transport);

  async function call(tool: string, args = {}, options = {}) {
    const params = { name: tool, arguments: args };
    const result = await (isV1
      ? client.callTool(params, undefined, options)
      : client.callTool(params, options));
    return { ...result, text: result.content.map((part) => part.text).join("\n") as string };
  }
  const toolNames = async () => (await client.listTools()).tools.map((tool) => tool.name) as string[];
  return { client, transport, call, toolNames };
}

/** The id in a reply that asks for approval. */
export function requestId(text: string): string {
  const id = /approve ([0-9a-f]{8})\b/.exec(text)?.[1];
  if (!id) throw new Error(`No request in: ${text}`);
  return id;
}
