import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { fitting } from "../../core/text.ts";
import { distressOf } from "../../host/systemd/distress.ts";
import type { Sources } from "../sources.ts";
import { containerDetails, containerService, unitDetails, unitService } from "./describe.ts";
import type { Found } from "./find.ts";
import { areLogsClosed, journalGap } from "./journal.ts";
import { readContainerLines, readUnitLog } from "./log.ts";
import { renderLogLine } from "./render.ts";
import type { LogLine, Service } from "./report.ts";

function newest(log: readonly LogLine[]): LogLine[] {
  const { serviceLogLines, serviceLogBytes } = DIAGNOSIS_LIMITS;
  return fitting(log.slice(-serviceLogLines).reverse(), serviceLogBytes, renderLogLine).reverse();
}

/** One unit or container with its details and last log lines. */
export async function inDepth(
  context: Sources,
  found: Found,
): Promise<{ service: Service; notes: string[] }> {
  const [log, gap] = await Promise.all([
    logOf(context, found),
    "unit" in found || areLogsClosed(context) ? journalGap(context) : undefined,
  ]);
  const details = "unit" in found ? unitDetails(found.unit) : containerDetails(found.container);
  const warnings = "unit" in found ? distressOf(context.host, found.unit) : [];
  return { service: { ...serviceOf(found), warnings, details, log: newest(log) }, notes: gap ? [gap] : [] };
}

export function serviceOf(found: Found): Service {
  return "unit" in found ? unitService(found.unit) : containerService(found.container);
}

export function logOf(context: Sources, found: Found): Promise<LogLine[]> {
  return "unit" in found ? readUnitLog(context, found.unit) : readContainerLines(context, found.container);
}
