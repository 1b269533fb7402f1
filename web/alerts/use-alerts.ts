import { useCallback } from "react";
import type { AlertReport, Subject } from "../../src/core/alert.ts";
import { type Finding, type Overview, statusOf } from "../../src/diagnosis/report.ts";
import { type Resource, useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";

/** `past` is how many cleared alerts are wanted. */
export function useAlerts(past = 100): Resource<AlertReport> {
  const { server } = useWorkspace();
  return useResource(
    useCallback(() => server.alerts(past), [server, past]),
    { everyMs: 3000 },
  );
}

/** The part of the report that is about one host. */
export function alertsOf(report: AlertReport, host: string | undefined): AlertReport {
  const own = <T extends Subject>(all: readonly T[]): T[] => all.filter((subject) => subject.host === host);
  return { ...report, open: own(report.open), past: own(report.past), mutes: own(report.mutes) };
}

/** Only the watch tries the `probes`. A host whose site is down must not look well for that. */
export function withProbes(overview: Overview, report: AlertReport | undefined): Overview {
  const failing = report?.isWatching ? report.open.filter(({ check }) => check === "probes") : [];
  if (failing.length === 0) return overview;
  const findingsOf = (areMuted: boolean): Finding[] =>
    failing
      .filter(({ isMuted }) => isMuted === areMuted)
      .map(({ finding: id, severity, check, title, evidence }) => {
        const next = { tool: "probe", arguments: { target: id.replace(/^probe:/, "") } };
        return { id, severity, check, title, evidence: [...evidence], next };
      });
  const added = findingsOf(false);
  const findings = [...added, ...overview.findings].sort(
    (a, b) => Number(b.severity === "critical") - Number(a.severity === "critical"),
  );
  return {
    ...overview,
    status: statusOf(findings),
    findings,
    totalFindings: overview.totalFindings + added.length,
    muted: [...findingsOf(true), ...(overview.muted ?? [])],
  };
}
