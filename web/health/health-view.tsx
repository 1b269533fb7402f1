import "./health.css";
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import type { ServerInfo } from "../../src/gateway/server-info.ts";
import { AlertsPanel } from "../alerts/alerts-view.tsx";
import { alertsOf, useAlerts, withProbes } from "../alerts/use-alerts.ts";
import { HistoryPanel, useHistory } from "../history/history-panel.tsx";
import { counted, formatClock, formatMoment, visible } from "../lib/format.ts";
import { isUnavailable, isUnreachable } from "../lib/http.ts";
import { hrefOfHealth } from "../lib/route.ts";
import type { Resource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { RefreshButton, Segments } from "../ui/controls.tsx";
import { Badge, Page } from "../ui/elements.tsx";
import { Charts } from "./charts.tsx";
import { Findings, LinkedAlert } from "./findings.tsx";
import { useNow } from "./now.ts";
import { Busiest, FailedUnits, Filesystems, Processes, ReadingPanel } from "./panels.tsx";
import { useReadings } from "./readings.ts";
import type { Sample } from "./samples.ts";
import { Verdict } from "./verdict.tsx";

function factsOf({ os, kernel, usableCpus, container }: ServerInfo): string {
  const [version] = kernel.split("-");
  const facts = [os, `kernel ${version}`, counted(usableCpus, "CPU"), container && `${container} container`];
  return facts.filter(Boolean).join(" · ");
}

/** Acts when `value` turns from one known value into another. */
function useOnChange<T>(value: T | undefined, act: (value: T) => void): void {
  const last = useRef(value);
  const onChange = useEffectEvent(act);
  useEffect(() => {
    if (value === undefined) return;
    if (last.current !== undefined && last.current !== value) onChange(value);
    last.current = value;
  }, [value]);
}

function HostHealth({ samples }: { samples: Resource<Sample[]> }): ReactNode {
  const { info, host, operations } = useWorkspace();
  const { remote } = host;
  const [sort, setSort] = useState<"CPU" | "Memory">("CPU");
  const now = useNow(samples);
  const history = useHistory();
  const alerts = useAlerts();
  const { overview: checked, disks, processes, services } = useReadings(sort.toLowerCase(), now.isBusy);
  const report = alerts.data && alertsOf(alerts.data, remote);
  const overview = { ...checked, data: checked.data && withProbes(checked.data, report) };
  const resources = [overview, disks, processes, services, history];

  // While the server itself is silent, nothing is known of the other host.
  const lost = remote && !operations.error && isUnavailable(now.error) ? now.error : undefined;
  const isCutOff = Boolean(lost ?? operations.error);
  const reloadAll = (): void => {
    for (const resource of resources) resource.reload();
  };
  // What is shown is read again when the host is back, when the watch has news, and when a change has been made.
  useOnChange(isCutOff, (isStill) => isStill || reloadAll());
  useOnChange(report && JSON.stringify([report.open.map(({ id }) => id), report.mutes]), reloadAll);
  const finished = operations.data?.filter(({ state }) => state === "finished").map(({ endedAt }) => endedAt);
  useOnChange(finished && (finished.sort().at(-1) ?? ""), (endedAt) => endedAt && reloadAll());

  /** The notice tells of a lost host once, and not each panel again. */
  const calmed = <R extends Resource<unknown>>(resource: R): R =>
    lost ? { ...resource, error: undefined } : resource;
  const hasFigures = !lost || overview.data !== undefined;
  return (
    <div className="page health" data-old={isCutOff}>
      <header className="page-head health-head">
        <h1>{host.label ?? "Health"}</h1>
        {isCutOff && <Badge tone="bad">Unreachable</Badge>}
        {!isCutOff && overview.error && <Badge tone="warn">Not checked</Badge>}
        {!isCutOff && !overview.error && overview.data && <Verdict overview={overview.data} />}
        <RefreshButton resources={remote ? [...resources, now] : resources} />
        <p>{visible((remote ? overview.data?.summary : info.data && factsOf(info.data)) ?? "")}</p>
      </header>
      {isCutOff && (
        <p className="notice" data-tone="bad" role="status">
          {lost && (isUnreachable(lost) ? `${remote} does not answer.` : visible(lost.message))}{" "}
          {hasFigures && now.loadedAt && (
            <b>What is shown is old: the last answer came at {formatMoment(now.loadedAt)}.</b>
          )}
        </p>
      )}
      {report && <LinkedAlert report={report} overview={isCutOff ? undefined : overview} />}
      {hasFigures && (
        <>
          {(!remote || now.data) && (
            <Charts samples={now.data ?? []} isOld={isCutOff || now.error !== undefined} />
          )}
          <ReadingPanel
            title="Findings"
            reading={calmed(overview)}
            aside={
              overview.loadedAt && <span className="faint">Checked at {formatClock(overview.loadedAt)}</span>
            }
          >
            {(result) => (
              <Findings
                overview={result}
                checkedAt={overview.loadedAt}
                report={report}
                onMuting={alerts.reload}
              >
                {!isCutOff && now.isBusy && processes.data && <Busiest list={processes.data} />}
              </Findings>
            )}
          </ReadingPanel>
          <HistoryPanel history={calmed(history)} />
          <div className="panels">
            <div>
              <ReadingPanel title="Filesystems" reading={calmed(disks)}>
                {(result) => <Filesystems space={result} />}
              </ReadingPanel>
              <ReadingPanel
                title="Failed units"
                reading={calmed(services)}
                aside={services.data && <span className="faint">{services.data.totals.running} running</span>}
              >
                {(result) => <FailedUnits status={result} />}
              </ReadingPanel>
            </div>
            <ReadingPanel
              title="Top processes"
              reading={calmed(processes)}
              aside={<Segments label="Sort by" choices={["CPU", "Memory"]} value={sort} onChange={setSort} />}
            >
              {(result) => <Processes list={result} readAt={processes.loadedAt} />}
            </ReadingPanel>
          </div>
        </>
      )}
      <AlertsPanel alerts={{ ...alerts, data: report }} />
    </div>
  );
}

export function HealthView({ samples }: { samples: Resource<Sample[]> }): ReactNode {
  const { host, info } = useWorkspace();
  if (host.isUnknown) {
    const lead = (
      <>
        This server knows no host named “{visible(host.remote ?? "")}”.{" "}
        <a className="link" href={hrefOfHealth({})}>
          Show {info.data?.hostname}
        </a>
      </>
    );
    return <Page title="No such host" lead={lead} />;
  }
  // A name from the address might be a group's, so nothing is asked of it until it is known.
  return host.remote && !info.data ? null : <HostHealth key={host.remote} samples={samples} />;
}
