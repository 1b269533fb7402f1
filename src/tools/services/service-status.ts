import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { fitting, lines, someOf } from "../../core/text.ts";
import { count, duration, localTime, SECOND_MS } from "../../core/units.ts";
import type { LogLine, Service, ServiceStatus } from "../../diagnosis/services/report.ts";
import { defineTool } from "../tool.ts";

const logLine = z.object({
  time: z.iso.datetime(),
  message: z.string(),
  times: z.number(),
  isFromSystemd: z.boolean().optional(),
  file: z.string().optional(),
});

export const serviceSchema = z.object({
  name: z.string(),
  manager: z.enum(["systemd", "docker", "podman", "none"]),
  state: z.string(),
  subState: z.string().optional(),
  description: z.string().optional(),
  since: z.iso.datetime().optional(),
  failure: z.string().optional(),
  warnings: z.array(z.string()).optional(),
  exitStatus: z.number().optional(),
  pid: z.number().optional(),
  restarts: z.number().optional(),
  startup: z.string().optional(),
  ports: z.array(z.string()).optional(),
  project: z.string().optional(),
  details: z.array(z.string()).optional(),
  log: z.array(logLine).optional(),
});

const serviceStatusSchema = z.object({
  service: serviceSchema.optional(),
  failed: z.array(serviceSchema),
  running: z.array(serviceSchema),
  timers: z.array(
    z.object({ name: z.string(), next: z.iso.datetime().optional(), last: z.iso.datetime().optional() }),
  ),
  stoppedContainers: z.array(serviceSchema),
  totals: z.object({
    failed: z.number(),
    running: z.number(),
    timers: z.number(),
    stoppedContainers: z.number(),
  }),
  notes: z.array(z.string()),
}) satisfies z.ZodType<ServiceStatus>;

const isContainer = ({ manager }: Service): boolean => manager === "docker" || manager === "podman";

function stateOf({ state, subState }: Service): string {
  return subState && subState !== state ? `${state} (${subState})` : state;
}

function sinceOf({ since }: Service): string {
  if (!since) return "";
  return ` since ${localTime(since)}, ${duration(Math.max(0, Date.now() - Date.parse(since)) / SECOND_MS)} ago`;
}

function renderLogLine({ time, message, times }: LogLine): string {
  return `  ${localTime(time)} ${message}${times > 1 ? ` (${times} times)` : ""}`;
}

/** A name, with only what is unusual about it. */
function renderBrief(service: Service): string {
  const { name, manager, state, pid, restarts, project, ports = [], warnings = [] } = service;
  const remarks = [
    isContainer(service) && manager,
    project && `project ${project}`,
    ports.length > 0 && `port ${[...new Set(ports.map((port) => port.replace(/.*:/, "")))].join(" ")}`,
    manager === "none" && `pid ${pid}`,
    !["active", "running", "exited"].includes(state) && state,
    restarts && count(restarts, "restart"),
    ...warnings.map((warning) => `WARNING: it ${warning}`),
  ].filter(Boolean);
  return remarks.length > 0 ? `${name} (${remarks.join(", ")})` : name;
}

function renderFailed(service: Service): string {
  const { name, manager, failure, restarts, log = [] } = service;
  const kind = isContainer(service) ? ` (${manager})` : "";
  const loop = restarts ? `, after ${count(restarts, "restart")}` : "";
  return lines(
    `${name}${kind}: ${stateOf(service)}${sinceOf(service)}${loop}: ${failure}`,
    ...log.map(renderLogLine),
  );
}

function renderTimer({ name, next }: ServiceStatus["timers"][number]): string {
  return `${name} (${next ? `next ${localTime(next).slice(0, -3)}` : "not due again"})`;
}

export function renderService(service: Service): string {
  const { name, manager, description, failure, pid, restarts, startup, details = [], log = [] } = service;
  const facts = [
    isContainer(service) && `${manager} container`,
    pid && `main pid ${pid}`,
    startup,
    restarts && count(restarts, "automatic restart"),
  ];
  return lines(
    `${name}: ${stateOf(service)}${sinceOf(service)}`,
    failure && `cause: ${failure}`,
    ...(service.warnings ?? []).map((warning) => `WARNING: it ${warning}`),
    description && `${isContainer(service) ? "image" : "description"}: ${description}`,
    facts.filter(Boolean).join("; "),
    ...details,
    log.length > 0 &&
      `Last log lines${manager === "systemd" ? ` (more: query_logs with source ${name})` : ""}:`,
    ...log.map(renderLogLine),
  );
}

function section<T>(
  title: string,
  items: readonly T[],
  total: number,
  render: (item: T) => string,
): string | false {
  return total > 0 && `${title} (${total}): ${someOf(items.map(render), total)}`;
}

function renderServiceStatus({ service, failed, totals, notes, ...lists }: ServiceStatus): string {
  if (service) return lines(renderService(service), ...notes);
  const shown = failed.length + lists.running.length + lists.timers.length + lists.stoppedContainers.length;
  const isCut = shown < Object.values(totals).reduce((sum, total) => sum + total);
  return lines(
    ...notes,
    totals.failed > 0 ? `Failed (${totals.failed}):` : notes.length === 0 && "Nothing has failed.",
    ...failed.map(renderFailed),
    totals.failed > failed.length && `and ${totals.failed - failed.length} more that failed earlier`,
    section("Running", lists.running, totals.running, renderBrief),
    section("Timers", lists.timers, totals.timers, renderTimer),
    section("Stopped containers", lists.stoppedContainers, totals.stoppedContainers, renderBrief),
    isCut && "Give name for any one of them, or run_readonly_command for whole lists.",
  );
}

/** Each list gets a share of what the earlier ones have left. */
function withinLimit(all: ServiceStatus): ServiceStatus {
  let leftBytes: number = DIAGNOSIS_LIMITS.listsBytes;
  function take<T>(items: T[], share: number, render: (item: T) => string): T[] {
    const kept = fitting(items, leftBytes * share, (item) => `${render(item)} `);
    leftBytes -= Buffer.byteLength(kept.map(render).join("  "));
    return kept;
  }
  return {
    ...all,
    failed: take(all.failed, 0.6, renderFailed),
    running: take(all.running, 0.7, renderBrief),
    timers: take(all.timers, 0.8, renderTimer),
    stoppedContainers: take(all.stoppedContainers, 1, renderBrief),
  };
}

export const serviceStatus = defineTool({
  name: "service_status",
  description:
    "Failed and running services, timers and containers. With name: its state, ports, files, what is wrong, last log lines.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({ name: z.string().optional() }),
  output: serviceStatusSchema,
  unavailable: ({ host }) => (host.platform === "linux" ? undefined : "it needs Linux"),
  run: async ({ name }, context) =>
    withinLimit(await (await import("../../diagnosis/services/status.ts")).serviceStatus(name, context)),
  concern: ({ service, totals }) => (service?.failure || totals.failed > 0 ? 1 : 0),
  render: renderServiceStatus,
});
