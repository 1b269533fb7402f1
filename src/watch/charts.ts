// The history as a chart, of this host or of another.
import { type Caller, CLI_CALLER } from "../access/policy.ts";
import { maskDeep } from "../confine/masking/masking.ts";
import { CHART_URI, type Chart, type ChartMark } from "../core/chart.ts";
import { groupBy } from "../core/collections.ts";
import { UserError } from "../core/errors.ts";
import { HISTORY_LIMITS } from "../core/limits/history.ts";
import { SECOND_MS } from "../core/units.ts";
import { readChangeMarks, readUnitLog } from "../diagnosis/past/events.ts";
import { spanAsked } from "../diagnosis/recent.ts";
import { LOCAL } from "../fleet/select.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { chartPoints } from "../history/chart-points.ts";
import { howToRecord, isRecording, readHistory } from "../history/history.ts";
import { operationsFor } from "../operations/caller-view.ts";
import { findingMarks, maySeeFindings } from "./alerts/report.ts";

/** As in the address's query. */
export type ChartQuery = Partial<Record<"since" | "until" | "points" | "host" | "marks", string>>;

function stepsAsked({ points = String(HISTORY_LIMITS.chartPoints) }: ChartQuery): number {
  const { chartPointsAtMost } = HISTORY_LIMITS;
  if (/^\d+$/.test(points) && Number(points) >= 1) return Math.min(Number(points), chartPointsAtMost);
  throw new UserError("invalid_input", `points must be a whole number from 1 to ${chartPointsAtMost}.`);
}

/** A service that fails every few seconds gets one mark in a step, and of too many marks the newest stay. */
function thinned(marks: readonly ChartMark[], stepMs: number): ChartMark[] {
  const alike = groupBy(marks, ({ timeMs, text, id }) => `${Math.floor(timeMs / stepMs)} ${id} ${text}`);
  const folded = [...alike.values()].map((group): ChartMark => {
    const first = group[0] as ChartMark;
    return group.length > 1 ? { ...first, text: `${first.text} ${group.length} times` } : first;
  });
  const byTime = (a: ChartMark, b: ChartMark): number => a.timeMs - b.timeMs;
  return [...groupBy(folded.sort(byTime), ({ kind }) => kind).values()]
    .flatMap((ofKind) => ofKind.slice(-HISTORY_LIMITS.chartMarks))
    .sort(byTime);
}

function emptyChart(query: ChartQuery, note: string): Chart {
  const [sinceMs, untilMs] = spanAsked(query);
  return { state: "unsupported", note, sinceMs, untilMs, stepMs: untilMs - sinceMs, points: [], marks: [] };
}

/** This host's chart. */
export async function localChart(
  gateway: Gateway,
  caller: Caller,
  query: ChartQuery,
  signal: AbortSignal,
): Promise<Chart> {
  const { services, operations, state } = gateway;
  const { host } = services;
  if (host.platform !== "linux") return emptyChart(query, "The history is recorded only on Linux.");
  const [sinceMs, untilMs] = spanAsked(query);
  const stepMs = Math.max(SECOND_MS, Math.ceil((untilMs - sinceMs) / stepsAsked(query)));
  const sources = {
    ...services,
    ...operationsFor(CLI_CALLER, operations),
    signal,
    progress: () => undefined,
  };
  // These cost a run of journalctl, which a caller that asks every few seconds does without.
  const marks =
    query.marks === "false"
      ? []
      : Promise.all([
          readUnitLog(sources, sinceMs, untilMs).then((log) => log.marks),
          readChangeMarks(sources, sinceMs, untilMs),
        ]);
  const points = readHistory(host, sinceMs, untilMs, HISTORY_LIMITS.chartReadBytes);
  const recording = isRecording(host);
  const chart = {
    state: recording ? "recording" : "stopped",
    note: recording ? undefined : howToRecord(host),
    sinceMs,
    untilMs,
    stepMs,
    memoryTotalBytes: points.at(-1)?.memoryBytes,
    points: chartPoints(points, sinceMs, stepMs, Math.ceil((untilMs - sinceMs) / stepMs)),
  } as const;
  const findings = maySeeFindings(gateway, caller) ? findingMarks(state, undefined, sinceMs, untilMs) : [];
  return { ...chart, marks: thinned([...(await marks).flat(), ...findings], stepMs) };
}

async function remoteChart(
  gateway: Gateway,
  caller: Caller,
  host: string,
  query: ChartQuery,
  signal: AbortSignal,
): Promise<Chart> {
  const { since = "", until = "" } = query;
  const uri = `${CHART_URI}?${new URLSearchParams({ since, until, points: String(stepsAsked(query)), marks: query.marks ?? "" })}`;
  const unsupported = emptyChart(query, `${host} runs a hostlamp that keeps no history. Upgrade it there.`);
  const text = await (await gateway.fleet.reach(host)).read(uri, HISTORY_LIMITS.remoteChartMs, signal);
  if (text === undefined) return unsupported;
  const chart: Chart = JSON.parse(text);
  if (
    !Array.isArray(chart.points) ||
    !Array.isArray(chart.marks) ||
    chart.points.length > HISTORY_LIMITS.chartPointsAtMost
  )
    throw new UserError("unavailable", `${host} gave a history that cannot be read.`);
  // Both ends may watch that host, and the alerts that a person can open are this one's.
  const maySee = maySeeFindings(gateway, caller);
  const findings = maySee ? findingMarks(gateway.state, host, chart.sinceMs, chart.untilMs) : [];
  const marks = maskDeep(chart.marks).filter(
    ({ kind }) => kind !== "finding" || (maySee && findings.length === 0),
  );
  const note = chart.note && `On ${host}: ${chart.note}`;
  return { ...chart, note, marks: thinned([...marks, ...findings], chart.stepMs) };
}

export function readChart(
  gateway: Gateway,
  caller: Caller,
  query: ChartQuery,
  signal: AbortSignal,
): Promise<Chart> {
  const { host = LOCAL } = query;
  return host === LOCAL || host === ""
    ? localChart(gateway, caller, query, signal)
    : remoteChart(gateway, caller, host, query, signal);
}
