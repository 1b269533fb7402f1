import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { renderServiceStatus } from "../../diagnosis/services/render.ts";
import { serviceStatusSchema } from "../../diagnosis/services/report.ts";
import { defineTool } from "../tool.ts";

export const serviceStatus = defineTool({
  name: "service_status",
  description:
    "Failed and running services, timers and containers. With name: its state, why it failed, last log lines.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({ name: z.string().optional() }),
  output: serviceStatusSchema,
  unavailable: ({ host }) => (host.platform === "linux" ? undefined : "it needs Linux"),
  run: async ({ name }, context) =>
    (await import("../../diagnosis/services/status.ts")).serviceStatus(name, context),
  concern: ({ service, totals }) => (service?.failure || totals.failed > 0 ? 1 : 0),
  render: renderServiceStatus,
});
