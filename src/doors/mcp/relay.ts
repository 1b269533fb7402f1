import {
  type FetchLike,
  isJSONRPCRequest,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { messageOf } from "../../core/errors.ts";
import { untilClosed } from "./stdio.ts";

/** A restarted server has forgotten our session, and the client cannot know. hostlamp also answers without one. */
const outlivingSessions: FetchLike = async (url, init) => {
  const response = await fetch(url, init);
  const headers = new Headers(init?.headers);
  if (response.status !== 404 || !headers.has("mcp-session-id")) return response;
  headers.delete("mcp-session-id");
  return fetch(url, { ...init, headers });
};

/** Passes messages between a client on stdio and a server on HTTP, until the client goes. */
export async function relay(url: string, token: string | undefined, signal: AbortSignal): Promise<void> {
  const client = new StdioServerTransport();
  const server = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: token ? { Authorization: `Bearer ${token}` } : {} },
    fetch: outlivingSessions,
  });
  server.onmessage = (message) => void client.send(message).catch(() => undefined);
  client.onmessage = (message) =>
    void server.send(message).catch((thrown: unknown) => {
      if (!isJSONRPCRequest(message)) return;
      const error = {
        code: ProtocolErrorCode.InternalError,
        message: `The hostlamp server at ${url}: ${messageOf(thrown)}`,
      };
      server.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    });
  await Promise.all([server.start(), client.start(), untilClosed(client, signal)]);
  // Ending the session ends the calls that still run in it.
  await server.terminateSession().catch(() => undefined);
  await server.close();
}
