import * as z from "zod";
import { lines, shorten } from "../../core/text.ts";
import { ACTIONS } from "../../diagnosis/services/report.ts";
import { enginesInUse } from "../../host/containers/engines.ts";
import { hasSystemd, noSystemd } from "../../host/systemd/systemctl.ts";
import { defineTool } from "../tool.ts";
import { renderService, serviceSchema } from "./service-status.ts";

const FAILURE_CHARS = 100;

export const controlService = defineTool({
  name: "control_service",
  description:
    "Start, stop or restart a service or container, and see that it stays up. The user must approve.",
  access: "change",
  input: z.object({ name: z.string(), action: z.enum(ACTIONS) }),
  output: z.object({
    succeeded: z.boolean(),
    verdict: z.string(),
    service: serviceSchema.optional(),
    notes: z.array(z.string()),
  }),
  unavailable: ({ host }) =>
    hasSystemd(host) || enginesInUse(host).length > 0
      ? undefined
      : `${noSystemd(host)}, and neither Docker nor Podman is in use`,
  plan: async ({ name, action }, context) =>
    (await import("../../diagnosis/services/actions.ts")).planControl(name, action, context),
  failure: ({ succeeded, verdict }) =>
    succeeded ? undefined : shorten(verdict.replace(/^FAILED to \S+ \S+: /, ""), FAILURE_CHARS),
  render: ({ verdict, service, notes }) => lines(verdict, service && renderService(service), ...notes),
});
