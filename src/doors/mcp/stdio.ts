import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { type Caller, SCOPES } from "../../access/policy.ts";
import { UserError } from "../../core/errors.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { shortLine } from "../../core/text.ts";
import { bytes } from "../../core/units.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { createServerFactory } from "./server.ts";

/** The person started this client, so its answers to our questions count. */
function stdioCaller(clientName = "unnamed"): Caller {
  return { name: `stdio:${shortLine(clientName, 64)}`, scopes: SCOPES };
}

export function untilClosed(transport: StdioServerTransport, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    if (signal.aborted) resolve();
    signal.addEventListener("abort", () => resolve());
  });
}

/** Serves MCP on standard input and output, until the client goes or `signal` aborts. */
export async function serveMcpOnStdio(gateway: Gateway, signal: AbortSignal): Promise<void> {
  const createServer = createServerFactory(gateway);
  const maxBufferSize = CALL_LIMITS.stdioMessageBytes;
  const transport = new StdioServerTransport(undefined, undefined, { maxBufferSize });
  let wasOversized = false;
  const handle = serveStdio(
    () => createServer({ greet: stdioCaller(), callerOf: (_, name) => stdioCaller(name) }),
    {
      transport,
      onerror(error) {
        // The SDK hangs up after this one, which it marks only by its wording.
        if (error.message.startsWith("ReadBuffer exceeded")) wasOversized = true;
        else gateway.onError(error);
      },
    },
  );
  await untilClosed(transport, signal);
  await handle.close();
  if (wasOversized) {
    throw new UserError(
      "too_large",
      `The client sent a message of over ${bytes(maxBufferSize)}, so the connection was closed. Write a large file in parts, with append.`,
    );
  }
}
