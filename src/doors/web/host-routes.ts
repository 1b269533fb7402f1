import { Hono } from "hono";
import * as z from "zod";
import { messageOf } from "../../core/errors.ts";
import { FLEET_LIMITS } from "../../core/limits/fleet.ts";
import { createTurns } from "../../core/turns.ts";
import { SECOND_MS } from "../../core/units.ts";
import type { HostCheck } from "../../diagnosis/report.ts";
import { readBody } from "../http/body.ts";
import type { Upstream } from "../upstream/upstream.ts";
import { jsonLines } from "./json-lines.ts";

const checking = z.object({ names: z.array(z.string()).max(FLEET_LIMITS.hosts + 1) });

async function check(upstream: Upstream, host: string, left: AbortSignal): Promise<HostCheck> {
  const late = AbortSignal.timeout(FLEET_LIMITS.groupCallMs);
  try {
    const reply = await upstream.fetch("/tools/host_overview", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ host }),
      signal: AbortSignal.any([left, late]),
    });
    const { result, message } = await reply.json();
    late.throwIfAborted();
    return reply.ok ? { host, overview: result } : { host, error: message };
  } catch (error) {
    const silence = `No answer within ${FLEET_LIMITS.groupCallMs / SECOND_MS} s.`;
    return { host, error: late.aborted ? silence : messageOf(error) };
  }
}

/**
 * The overviews of many hosts, each sent as it comes in. A call to a group would wait for the slowest, and with a
 * request for each, a few silent hosts would hold all six of a browser's connections.
 */
export function hostRoutes(upstream: Upstream): Hono {
  return new Hono().post("/hosts", async (c) => {
    const { names } = await readBody(c, checking);
    const inTurn = createTurns(FLEET_LIMITS.concurrency);
    return jsonLines(c, async (send, left) => {
      await Promise.all(names.map((host) => inTurn(() => check(upstream, host, left).then(send), left)));
    });
  });
}
