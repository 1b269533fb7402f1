import type { Context } from "hono";
import { messageOf } from "../../core/errors.ts";
import { WEB_LIMITS } from "../../core/limits/web.ts";

/** Sends items until it resolves. Its signal aborts when the browser leaves. */
export type Producer = (send: (item: object) => void, signal: AbortSignal) => Promise<void>;

/** A streamed reply, one JSON value a line. The status is long sent when `produce` fails, so that becomes the last line. */
export function jsonLines(c: Context, produce: Producer): Response {
  const left = new AbortController();
  const body = new ReadableStream<Uint8Array>({
    async start(stream) {
      const write = (line: string): void => {
        if (!left.signal.aborted) stream.enqueue(Buffer.from(`${line}\n`));
      };
      const send = (item: object): void => write(JSON.stringify(item));
      const heartbeat = setInterval(() => write(""), WEB_LIMITS.heartbeatMs);
      await produce(send, left.signal).catch((error) => send({ status: "error", message: messageOf(error) }));
      clearInterval(heartbeat);
      if (!left.signal.aborted) stream.close();
    },
    cancel: () => left.abort(),
  });
  // Unless told otherwise, nginx holds a reply back until it is whole.
  return c.body(body, 200, { "Content-Type": "application/x-ndjson", "X-Accel-Buffering": "no" });
}
