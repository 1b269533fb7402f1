import * as z from "zod";
import { lines } from "../../core/text.ts";
import { renderService } from "../../diagnosis/services/render.ts";
import { ACTIONS, controlSchema } from "../../diagnosis/services/report.ts";
import { enginesInUse } from "../../host/containers/in-use.ts";
import { hasSystemd, noSystemd } from "../../host/systemd/systemctl.ts";
import { defineTool } from "../tool.ts";

export const controlService = defineTool({
  name: "control_service",
  description:
    "Start, stop or restart a service or container, and see that it stays up. The user must approve.",
  access: "change",
  input: z.object({ name: z.string(), action: z.enum(ACTIONS) }),
  output: controlSchema,
  unavailable: ({ host }) =>
    hasSystemd(host) || enginesInUse(host).length > 0
      ? undefined
      : `${noSystemd(host)}, and neither Docker nor Podman is in use`,
  plan: async ({ name, action }, context) =>
    (await import("../../diagnosis/services/control.ts")).planControl(name, action, context),
  render: ({ verdict, service, notes }) => lines(verdict, service && renderService(service), ...notes),
});
