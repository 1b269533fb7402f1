class RequestError extends Error {
  /** The HTTP status, or 0 if the server was not reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** For a request that is still open, long after it should have been answered. */
export function silence(): Error {
  return new RequestError(0, "hostlamp does not answer. What you see may be out of date.");
}

export interface Sending {
  readonly method?: "POST" | "DELETE";
  readonly body?: object;
  readonly signal?: AbortSignal;
}

export interface Http {
  /** The time on the server's clock. A countdown must not depend on the browser's being right. */
  now(): number;
  json<T>(path: string, sending?: Sending): Promise<T>;
  /** A reply of JSON Lines, as they arrive. */
  stream<T>(path: string, sending?: Sending): AsyncGenerator<T>;
}

/** Requests to the web door. Paths are relative to its `ui/`, so that it may be mounted anywhere. */
export function createHttp(session?: string, onSessionEnded?: () => void): Http {
  let skewMs = 0;

  async function send(
    path: string,
    { body, signal, method = body && "POST" }: Sending = {},
  ): Promise<Response> {
    const headers = new Headers(body && { "Content-Type": "application/json" });
    if (session) headers.set("Authorization", `Bearer ${session}`);
    const reply = await fetch(`ui/${path}`, { method, headers, signal, body: JSON.stringify(body) }).catch(
      () => {
        signal?.throwIfAborted();
        throw new RequestError(0, "hostlamp does not answer. Check that it is still running.");
      },
    );
    // The header has whole seconds, so a small difference tells nothing.
    const seenMs = Date.parse(reply.headers.get("Date") ?? "") + 500 - Date.now();
    if (Math.abs(seenMs - skewMs) > 2000) skewMs = seenMs;
    if (reply.ok) return reply;
    if (reply.status === 401) onSessionEnded?.();
    // A proxy's error page is not JSON.
    const problem: { message?: string } = await reply.json().catch(() => ({}));
    throw new RequestError(reply.status, problem.message ?? `The server answered HTTP ${reply.status}.`);
  }

  return {
    now: () => Date.now() + skewMs,
    json: async (path, sending) => (await send(path, sending)).json(),
    async *stream(path, sending) {
      const reader = (await send(path, sending)).body?.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
        const lines = (unfinished + chunk.value).split("\n");
        unfinished = lines.pop() ?? "";
        for (const line of lines.filter(Boolean)) {
          const item = JSON.parse(line);
          if (item.status === "error") throw new RequestError(500, item.message);
          yield item;
        }
      }
    },
  };
}

/** Whether the request never got to hostlamp. 502 is a proxy's way to say so. */
export function isUnreachable(error: unknown): boolean {
  return error instanceof RequestError && (error.status === 0 || error.status === 502);
}

/** The same, or hostlamp could not get to the host that the request names. */
export function isUnavailable(error: unknown): boolean {
  return isUnreachable(error) || (error instanceof RequestError && [503, 504].includes(error.status));
}

export function isNotFound(error: unknown): boolean {
  return error instanceof RequestError && error.status === 404;
}
