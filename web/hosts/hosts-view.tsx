import "./hosts.css";
import { type ReactNode, useMemo, useState } from "react";
import { concernOf, type HostCheck } from "../../src/diagnosis/report.ts";
import { alertsOf, useAlerts, withProbes } from "../alerts/use-alerts.ts";
import { REFRESH_MS } from "../health/readings.ts";
import { Verdict } from "../health/verdict.tsx";
import { counted, visible } from "../lib/format.ts";
import { hrefOfHealth } from "../lib/route.ts";
import { type Resource, useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { RefreshButton } from "../ui/controls.tsx";
import { Badge, Page } from "../ui/elements.tsx";
import { Panel } from "../ui/panel.tsx";
import { Loaded, Spinner } from "../ui/states.tsx";
import { LOCAL } from "./use-host.ts";

type Row = HostCheck & { readonly isChecking: boolean };

/** Below a host that is known to be critical, and above all others. */
const UNCHECKED_CONCERN = 0.9;

/** A host that has yet to answer comes last. */
function rank({ overview, error }: Row): number {
  if (overview) return concernOf(overview);
  return error ? UNCHECKED_CONCERN : -1;
}

/** A row for each host, worst first, filled in as the hosts answer. */
function useRows(names: readonly string[] | undefined): [Row[], Resource<void>] {
  const { server } = useWorkspace();
  const [checks, setChecks] = useState<ReadonlyMap<string, Row>>(new Map());
  const load = useMemo(
    () =>
      names &&
      (async (signal: AbortSignal) => {
        setChecks((last) => new Map([...last].map(([host, row]) => [host, { ...row, isChecking: true }])));
        for await (const check of server.checkHosts(names, signal))
          setChecks((last) => new Map(last).set(check.host, { ...check, isChecking: false }));
      }),
    [server, names],
  );
  const round = useResource(load, { everyMs: REFRESH_MS });
  const report = useAlerts(0).data;
  const rows = (names ?? []).map((host): Row => {
    const row = checks.get(host) ?? { host, isChecking: true };
    const own = report && alertsOf(report, host === LOCAL ? undefined : host);
    return { ...row, overview: row.overview && withProbes(row.overview, own) };
  });
  return [rows.sort((a, b) => rank(b) - rank(a)), round];
}

function HostRow({ row: { host, overview, error, isChecking } }: { row: Row }): ReactNode {
  const { info } = useWorkspace();
  const worst = overview?.findings[0];
  return (
    <tr aria-busy={isChecking}>
      <th scope="row">
        <a href={hrefOfHealth({ host: host === LOCAL ? "" : host })}>
          {host === LOCAL ? `${info.data?.hostname} (local)` : host}
        </a>
      </th>
      <td className="hosts-status">
        {overview && <Verdict overview={overview} />}
        {error && <Badge tone="bad">Not checked</Badge>}
        {!overview && !error && <span className="faint">Checking</span>}
        {isChecking && <Spinner />}
      </td>
      <td>
        {worst && (
          <p>
            {visible(worst.title)}
            {overview.totalFindings > 1 && (
              <span className="faint"> and {counted(overview.totalFindings - 1, "other")}</span>
            )}
          </p>
        )}
        <p className="faint">{visible(overview?.summary ?? error ?? "")}</p>
      </td>
    </tr>
  );
}

export function HostsView(): ReactNode {
  const { info } = useWorkspace();
  const [group, setGroup] = useState("all");
  const known = info.data?.hosts;
  const groups = new Set(["all", ...(known ?? []).flatMap((host) => host.groups)]);
  const members = known
    ?.filter((host) => group === "all" || host.groups.includes(group))
    .map(({ name }) => name);
  // As text, since the same hosts are read anew twice a minute.
  const listed = members && JSON.stringify(group === "all" ? [LOCAL, ...members] : members);
  const [rows, round] = useRows(useMemo(() => listed && JSON.parse(listed), [listed]));
  return (
    <Page title="Hosts" lead="The health of every host, worst first. Pick one to look at it.">
      <div className="filters">
        <select
          className="input"
          aria-label="Group"
          value={group}
          onChange={(event) => setGroup(event.target.value)}
        >
          {[...groups].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <RefreshButton resources={[round]} />
      </div>
      <Loaded resource={{ ...round, data: known }}>
        {() => (
          <Panel title={counted(rows.length, "host")}>
            <table className="hosts">
              <tbody>
                {rows.map((row) => (
                  <HostRow key={row.host} row={row} />
                ))}
              </tbody>
            </table>
          </Panel>
        )}
      </Loaded>
    </Page>
  );
}
