import { lines, someOf } from "../../core/text.ts";
import { count, duration, localTime, SECOND_MS } from "../../core/units.ts";
import type { LogLine, Service, ServiceStatus } from "./report.ts";

const isContainer = ({ manager }: Service): boolean => manager === "docker" || manager === "podman";

function stateOf({ state, subState }: Service): string {
  return subState && subState !== state ? `${state} (${subState})` : state;
}

function sinceOf({ since }: Service): string {
  if (!since) return "";
  return ` since ${localTime(since)}, ${duration(Math.max(0, Date.now() - Date.parse(since)) / SECOND_MS)} ago`;
}

export function renderLogLine({ time, message, times }: LogLine): string {
  return `  ${localTime(time)} ${message}${times > 1 ? ` (${times} times)` : ""}`;
}

/** A name, with only what is unusual about it. */
export function renderBrief(service: Service): string {
  const { name, manager, state, pid, restarts, warnings = [] } = service;
  const remarks = [
    isContainer(service) && manager,
    manager === "none" && `pid ${pid}`,
    !["active", "running", "exited"].includes(state) && state,
    restarts && count(restarts, "restart"),
    ...warnings.map((warning) => `WARNING: it ${warning}`),
  ].filter(Boolean);
  return remarks.length > 0 ? `${name} (${remarks.join(", ")})` : name;
}

export function renderFailed(service: Service): string {
  const { name, manager, failure, restarts, log = [] } = service;
  const kind = isContainer(service) ? ` (${manager})` : "";
  const loop = restarts ? `, after ${count(restarts, "restart")}` : "";
  return lines(
    `${name}${kind}: ${stateOf(service)}${sinceOf(service)}${loop}: ${failure}`,
    ...log.map(renderLogLine),
  );
}

export function renderTimer({ name, next }: ServiceStatus["timers"][number]): string {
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

export function renderServiceStatus({ service, failed, totals, notes, ...lists }: ServiceStatus): string {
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
