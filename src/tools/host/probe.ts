import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import type { Plan } from "../../core/plan.ts";
import { authorityOf, formatTarget, parseTarget, type Target } from "../../core/probe-target.ts";
import { lines, shortLine, table } from "../../core/text.ts";
import type { Reach } from "../../diagnosis/probe/step.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { needsLinux } from "./wording.ts";

const DETAIL_CHARS = 450;

const output = z.object({
  target: z.string(),
  answers: z.boolean(),
  summary: z.string(),
  /** In order, up to the first that failed. */
  steps: z.array(
    z.object({ step: z.string(), status: z.enum(["ok", "warning", "failed"]), detail: z.string() }),
  ),
});

type Result = z.output<typeof output>;

async function attempt(
  context: ToolContext,
  typed: string,
  reach: Reach,
): Promise<Result & { withheld?: string }> {
  const { probe } = await import("../../diagnosis/probe/probe.ts");
  const { target, outcome, summary, steps, withheld } = await probe(context, typed, { reach });
  const shown = steps.map(({ step, status, detail }) => ({ step, status, detail }));
  return { target, answers: outcome === "ok", summary, steps: shown, ...(withheld && { withheld }) };
}

function preview(target: Target): string {
  const { port, scheme, path = "/" } = target;
  const place = authorityOf(target);
  const request =
    scheme === "tcp" ? "" : `, and${scheme ? "" : " if it is a web server,"} send:\n\nGET ${path}`;
  return lines(
    port === undefined
      ? `Look up ${place}, and open a connection to its port 443.`
      : `Connect to ${place}${request}`,
    "\nThe name and the path reach DNS servers and that server, so check that they hold nothing private.",
    "No redirect is followed, and no content comes back.",
  );
}

export const probe = defineTool({
  name: "probe",
  description:
    "Whether a URL, host:port, port or name answers; else the failing step: DNS, firewall, listener, TLS, HTTP. Paths and other hosts need approval.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({ target: z.string() }),
  output,
  unavailable: needsLinux,
  concern: ({ answers }) => (answers ? 0 : 1),
  async run({ target: typed }, context): Promise<Result | Plan<Result>> {
    const target = parseTarget(typed);
    const { withheld, ...result } = await attempt(context, typed, "free");
    if (!withheld) return result;
    return {
      title: `Probe ${shortLine(formatTarget(target), 200)}`,
      preview: preview(target),
      previewKind: "text",
      apply: ({ signal }) => attempt({ ...context, signal }, typed, "approved"),
    };
  },
  render: ({ summary, steps }) =>
    lines(
      `${shortLine(summary, 2 * DETAIL_CHARS)}.`,
      table(
        steps.map(({ step, status, detail }) => [
          "",
          step,
          status === "ok" ? status : status.toUpperCase(),
          status === "failed" ? "see above" : shortLine(detail, DETAIL_CHARS),
        ]),
      ),
    ),
});
