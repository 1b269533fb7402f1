import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { renderOverview } from "../../diagnosis/render.ts";
import { overviewSchema } from "../../diagnosis/report.ts";
import { defineTool } from "../tool.ts";

export const hostOverview = defineTool({
  name: "host_overview",
  description:
    "Find the cause of any problem: full disk, slow, hanging, crashing, failing, errors. Checks everything at once. Call it first.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({}),
  output: overviewSchema,
  unavailable: ({ host }) => (host.platform === "linux" ? undefined : "it needs Linux"),
  run: async (_, context) => (await import("../../diagnosis/survey.ts")).survey(context),
  concern: ({ status }) => ({ healthy: 0, warning: 0.6, critical: 1 })[status],
  render: (overview) => renderOverview(overview),
});
