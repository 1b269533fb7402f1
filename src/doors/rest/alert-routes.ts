import { type Context, Hono } from "hono";
import * as z from "zod";
import { DAY_MS, SECOND_MS } from "../../core/units.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { mute, readReport, sendTest, unmute } from "../../watch/alerts/report.ts";
import { readBody } from "../http/body.ts";
import { replier } from "../http/challenges.ts";
import type { HttpEnv } from "../http/context.ts";

const LISTED_PAST = 100;
const CENTURY_SECONDS = (36_500 * DAY_MS) / SECOND_MS;

/** Strict, since a misspelt `seconds` would mute for good. */
const muting = z.strictObject({
  finding: z.string().max(1000),
  host: z.string().optional(),
  seconds: z.number().positive().max(CENTURY_SECONDS).optional(),
});

/** All need the scope `approve`, and none is a tool: a model must neither silence a finding nor send a message. */
export function alertRoutes(gateway: Gateway): Hono<HttpEnv> {
  const reply = replier(gateway);

  function list(c: Context<HttpEnv>): object {
    const report = readReport(gateway);
    return { ...report, past: report.past.slice(0, Math.max(0, Number(c.req.query("past") ?? LISTED_PAST))) };
  }

  async function add(c: Context<HttpEnv>): Promise<object> {
    const { seconds, ...subject } = await readBody(c, muting);
    return mute(gateway, c.var.caller, subject, seconds && seconds * SECOND_MS);
  }

  async function remove(c: Context<HttpEnv>): Promise<object> {
    const { finding = "", host } = c.req.query();
    await unmute(gateway, c.var.caller, { finding, host: host || undefined });
    return {};
  }

  return new Hono<HttpEnv>()
    .get("/alerts", reply("approve", list))
    .post(
      "/alerts/test",
      reply("approve", async (c) => ({ results: await sendTest(gateway, c.req.raw.signal) })),
    )
    .post("/mutes", reply("approve", add))
    .delete("/mutes", reply("approve", remove));
}
